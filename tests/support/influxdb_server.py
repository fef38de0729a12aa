"""A real InfluxDB on loopback, with the database "t"."""

import json
import urllib.parse
import urllib.request

from rig import eventually, free_port, is_listening, unpacked

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class InfluxDb:
    def __init__(self, rig):
        self.rig, self.port = rig, free_port()

    def start(self):
        folder = self.rig.home / "influx"
        config = self.rig.write(
            "influxdb.conf",
            f'reporting-enabled = false\nreporting-disabled = true\nbind-address = "127.0.0.1:{free_port()}"\n'
            f'[meta]\ndir = "{folder}/meta"\n[data]\ndir = "{folder}/data"\nwal-dir = "{folder}/wal"\n'
            f'[http]\nbind-address = "127.0.0.1:{self.port}"\n',
        )
        self.rig.start("influx.log", [unpacked("usr/bin/influxd"), "-config", config])
        assert eventually(lambda: is_listening(self.port)), self.rig.read("influx.log")
        self.query("CREATE DATABASE t")

    def post(self, path, body):
        with DIRECT.open(f"http://127.0.0.1:{self.port}/{path}?db=t", body.encode()) as answer:
            return answer.read()

    def query(self, text):
        answer = json.loads(self.post("query", urllib.parse.urlencode({"q": text})))
        return {
            tuple(one.get("tags", {}).values()): one["values"][0][1:]
            for one in answer["results"][0].get("series", [])
        }
