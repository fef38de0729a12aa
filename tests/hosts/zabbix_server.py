"""Debian's Zabbix server and front end on a PostgreSQL of their own, all from build/servers."""

import gzip
import json
import os
import pwd
import re
import shutil
import subprocess
import urllib.request
from pathlib import Path
from typing import Any

from manual import localized
from rig import SERVERS, Rig, eventually, free_port, is_listening, unpacked

# Enough to log in. The other stock rows are slow to load, and hold a host and a network to poll.
STOCK_TABLES = {"role", "role_rule", "users", "usrgrp", "users_groups", "hstgrp", "config"}
PHP_EXTENSIONS = "pgsql bcmath mbstring ctype xml dom xmlreader xmlwriter gettext".split()
UNUSED_WORKERS = "Trappers Pingers Discoverers HTTPPollers ProxyPollers ODBCPollers".split()


def newest(pattern: str) -> Path:
    found = sorted(SERVERS.glob(pattern))
    return found[-1] if found else Path(unpacked(pattern))


def packaged_sql(name: str) -> str:
    with gzip.open(unpacked(f"usr/share/zabbix-server-pgsql/{name}.sql.gz"), "rt") as file:
        return file.read()


class Database:
    """Listens only on a socket in its own folder."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.folder = rig, rig.home / "postgres"
        self.folder.mkdir(0o700)
        programs = newest("usr/lib/postgresql/*/bin")
        self._psql = str(programs / "psql")
        switch, environment = [], {}
        if os.geteuid() == 0:
            switch, environment = self._hand_to_nobody()
            programs = self.folder / programs.relative_to(SERVERS)
        data = str(self.folder / "data")
        options = ["-D", data, "-U", "zabbix", "-A", "trust", "-E", "UTF8", "--no-sync"]
        if rig.start("postgres.log", [*switch, f"{programs}/initdb", *options], environment).wait():
            raise RuntimeError("initdb failed: " + rig.read("postgres.log"))
        options = ["-D", data, "-k", str(self.folder), "-h", "", "-F", "-c", "jit=off"]
        rig.start(
            "postgres.log", [*switch, f"{programs}/postgres", *options], environment
        )
        if not eventually(lambda: "ready to accept" in rig.read("postgres.log")):
            raise RuntimeError("PostgreSQL did not start: " + rig.read("postgres.log"))
        self._run("CREATE DATABASE zabbix", "postgres")
        rows = re.split(r"^(?=INSERT INTO |COMMIT;)", packaged_sql("data"), flags=re.M)[1:-1]
        wanted = "".join(row for row in rows if row.split(maxsplit=3)[2] in STOCK_TABLES)
        self._run(packaged_sql("schema") + wanted, "zabbix")

    def _hand_to_nobody(self) -> tuple[list[str], dict[str, str]]:
        """PostgreSQL refuses root. It runs from a copy, as the checkout may be private."""
        libraries = [Path(path) for path in self.rig.environment["LD_LIBRARY_PATH"].split(":")]
        only_for_jit = shutil.ignore_patterns("bitcode", "libLLVM*", "libz3*")
        for source in [*SERVERS.glob("usr/*/postgresql"), *libraries]:
            copy = self.folder / source.relative_to(SERVERS)
            shutil.copytree(source, copy, symlinks=True, ignore=only_for_jit)
        nobody = pwd.getpwnam("nobody")
        os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        self.rig.home.chmod(0o711)
        ids = [f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
        path = ":".join(str(self.folder / each.relative_to(SERVERS)) for each in libraries)
        return ["setpriv", *ids, "env", "-C", str(self.folder)], {"LD_LIBRARY_PATH": path}

    def _run(self, sql: str, database: str) -> None:
        command = [self._psql, "-Xq", "-v", "ON_ERROR_STOP=1", "-h", str(self.folder)]
        subprocess.run(
            [*command, "-U", "zabbix", database],
            input=sql.encode(),
            env=self.rig.environment,
            check=True,
        )


class Api:
    """The real front end, in PHP's built-in server, logged in as the stock administrator."""

    def __init__(self, rig: Rig, database: Database) -> None:
        pages, port = unpacked("usr/share/zabbix"), free_port()
        config = rig.write(
            "php/zabbix.conf.php",
            f"<?php $DB = ['TYPE' => 'POSTGRESQL', 'SERVER' => '{database.folder}', 'PORT' => '0',"
            " 'DATABASE' => 'zabbix', 'USER' => 'zabbix', 'PASSWORD' => ''];",
        )
        # Debian fixes the path of that file in a class, so a copy of the class is loaded first.
        reader = Path(pages, "include/classes/core/CConfigFile.php").read_text()
        reader = localized(reader, {"/etc/zabbix/zabbix.conf.php": config})
        settings = rig.write(
            "php/php.ini",
            f"extension_dir={newest('usr/lib/php/*/pgsql.so').parent}\n"
            + "".join(f"extension={name}\n" for name in PHP_EXTENSIONS)
            + f"auto_prepend_file={rig.write('php/CConfigFile.php', reader)}\n"
            "display_errors=0\nlog_errors=1\nmax_execution_time=0\ndate.timezone=UTC\n",
        )
        php = str(newest("usr/bin/php[0-9]*"))
        command = [php, "-c", settings, "-S", f"127.0.0.1:{port}", "-t", pages]
        rig.start("php.log", command, {"PHP_INI_SCAN_DIR": ""})
        if not eventually(lambda: is_listening(port)):
            raise RuntimeError("PHP did not start: " + rig.read("php.log"))
        self.url = f"http://127.0.0.1:{port}"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self._token = None
        self._token = self("user.login", username="Admin", password="zabbix")

    def __call__(self, method: str, **parameters: Any) -> Any:
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
        request = urllib.request.Request(
            f"{self.url}/api_jsonrpc.php",
            json.dumps(call | {"auth": self._token}).encode(),
            {"Content-Type": "application/json-rpc"},
        )
        with self._opener.open(request, timeout=120) as response:
            answer = json.load(response)
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']['data']}")
        return answer["result"]

    def import_template(self, text: str) -> None:
        """With the boxes that the import form ticks."""
        kinds = "groups templates items discoveryRules triggers graphs templateDashboards valueMaps"
        rules = {kind: {"createMissing": True, "updateExisting": True} for kind in kinds.split()}
        self("configuration.import", format="yaml", source=text, rules=rules)


def start_server(rig: Rig, database: Database, etc: Path) -> None:
    """On Debian's own configuration file, with `etc` standing for /etc/zabbix."""
    packaged = Path(unpacked("usr/share/zabbix-server-pgsql/zabbix_server.conf")).read_text()
    config = rig.write(
        "zabbix_server.conf",
        localized(packaged, {"/etc/zabbix": etc, "/run/zabbix": rig.home})
        + f"ExternalScripts={etc}/externalscripts\nDBHost={database.folder}\n"
        + f"SocketDir={rig.home}\nTmpDir={rig.home}\nLogType=console\nAllowRoot=1\n"
        + "CacheUpdateFrequency=1\n"
        + "".join(f"Start{workers}=0\n" for workers in UNUSED_WORKERS),
    )
    rig.start("zabbix.log", [unpacked("usr/sbin/zabbix_server"), "-f", "-c", config])
    if not eventually(lambda: "started [poller" in rig.read("zabbix.log")):
        raise RuntimeError("Zabbix did not start: " + rig.read("zabbix.log"))
