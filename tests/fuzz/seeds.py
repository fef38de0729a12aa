"""Writes the first inputs of each fuzz target: seeds.py PROGRAM FOLDER.

They come from fixtures/, from the examples in docs/, and from recording `gpusonde simulate`, so
that they keep up with the collectors.
"""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

Seed = tuple[str, str]  # The target and the input.

ROOT = Path(__file__).resolve().parents[2]
COLLECTORS = ("gpus", "health", "nvlink", "xid", "rdma", "processes", "system", "inventory")
# What each simulated server is recorded with; the small lab is recorded with all of them.
FAULTS = {"xid": "xid", "nvlink-down": "nvlink", "port-down": "rdma", "no-fabric": "health",
          "pcie-narrow": "health", "lost": "inventory"}
READERS = {"csv": "help|query|query-one|apps|owners|remaps", "kernel-log": "dmesg.*|journal.*",
           "topology": "topology|peers|link.*|bus|cards|information|list"}

MARK = "0123456789abcde"
HASHED = "|1|" + "A" * 27 + "=|" + "B" * 27 + "="
WRITTEN: dict[str, list[str]] = {
    "kernel-log": [
        "[  12.5] NVRM: GPU at PCI:0000:3b:00: GPU-5e4c0d3a-9f6b-4c1e-8a7d-2b3c4d5e6f70\n"
        "[Fri Dec 25 03:00:00 2026] NVRM: Xid (PCI:0000:3b:00): 79, pid=7, name=python3, gone\n"
        "[  99.1] gpu1 kernel: NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.\n"
        "[ 120.0] nvidia-nvswitch0: SXid (PCI:0000:c1:00.0): 12028, Non-fatal, Link 32 egress\n"],
    "frames": [f"motd\ngpusonde-runner 1 boot 12.5\nrows\n{MARK}0\n{MARK}1\n\0gpusonde-runner 1\n"
               f"{MARK}0 pid 7\noops\n{MARK}0 exit 2\n{MARK}1 refused\n{MARK}2 pid 9\n"],
    "test-output": [
        '{"DCGM Diagnostic": {"runtime_error": "", "test_categories": [{"tests": [{"name": "a", '
        '"test_summary": {"status": "Skip"}, "results": [{"status": "Fail", "entity_id": 1, '
        '"warnings": [{"warning": "b", "error_severity": 2}]}]}]}]}}',
        "0: # Rank 0 a\n# Rank 1 a\n# size count time busbw #wrong\n8 2 20 0 0\n"
        "[1,0]<stdout>:2147483648 2 9e3 200 0\n# Out of bounds values : 0 OK\n",
        json.dumps({"nvbandwidth": {"testcases": [
            {"name": f"{name}_ce", "status": "Passed", "bandwidth_matrix": [["N/A", "2"], ["3", "4"]]}
            for name in ("host_to_device_memcpy", "device_to_host_memcpy", "device_to_device_memcpy_read")]}}),
        "9% proc'd: 9 (9 Gflop/s) - 8 (8 Gflop/s) errors: 0 - 0 (DIED!) temps: 6 C\r\n"
        "Tested 2 GPUs:\n\tGPU 0: OK\n\tGPU 1: FAULTY\n",
        "gpusonde-adapter a/1 200 Gb/sec\n #bytes BW[Gb/sec]\n 8 1 2 190 0\n",
        '{"version": 1, "cards": 2, "findings": [{"cards": [1], "outcome": "fail", "message": "a"}], '
        '"speeds": [{"metric": "peer-copy", "cards": [0, 1], "value": 3}]}'],
    "known-hosts": [
        f"# keys\ngpu1,[gpu1]:2222 ssh-ed25519 AAAA note\ngpu*,!gpu9 ssh-rsa BBBB\n{HASHED} "
        "ssh-rsa CCCC\n@revoked * ssh-rsa DDDD\n@cert-authority gpu? ssh-ed25519 EEEE\n"],
    "ssh-config": [
        "Include incl*\nHost gpu* !gpu9\n HostName %h.example.org\n ProxyJump me@bastion:22,[::1]\n"
        " IdentityFile \"~/a b/%r-cert.pub\"\n IdentityAgent ${HOME}/agent\n Port=22\n"
        "Match originalhost bastion !user root\n ProxyCommand nc %h %p\n AddressFamily inet6\n"
        "Match all\n StrictHostKeyChecking no\n UserKnownHostsFile %d/%k none\n ForwardX11 yes\n"],
    "host-list": [
        "# lab\nme@ws[1-2]:22, [::1]:23\ngpu[01-09/2]\n",
        'Lab\nrack;Host;note\nA3;gpu[01:04];"a;\n""b"""\n', "STATE NODELIST\nidle  gpu[1-2]\n",
        json.dumps({"_meta": {"hostvars": {
            "a": {"ansible_port": 2, "ansible_host": {"__ansible_unsafe": "b"},
                  "ansible_user": "me", "ansible_ssh_args": "-J b",
                  "ansible_ssh_common_args": "-o ProxyCommand='ssh -W %h:%p -q b'"}}},
            "gpus": {"hosts": ["c", "a"]}})],
    "ranges": ["80", "10:", "~:1e3", "@10:20.5", "r[1-2]n[01-04,7]-ib,[::1]:22", "me@a[1-9/2]:22"],
    "settings": [json.dumps({
        "host": "gpu1", "collectors": list(COLLECTORS), "timeout": 5, "labels": {"rack": "a"},
        "protocol": {"ssh": {"port": 22, "jump": "b", "fingerprint": "SHA256:" + "A" * 43}},
        "watch": {"hot": {"model": {"*T4*": {"warning": "@1:7"}}, "runs": 2}}})],
}


def replies_in(transcript: str) -> Iterator[Seed]:
    request = r"(?ms)^request nvidia\.(\S+) ?(\S*)(.*?)^exit"
    for name, words, body in re.findall(request, transcript):
        text = "\n".join(re.findall(r"(?m)^out\| ?(.*)", body)) + "\n"
        text = re.sub(r"\\x(..)", lambda escape: chr(int(escape[1], 16)), text)
        for target, names in READERS.items():
            if re.fullmatch(names, name):
                head = words.removeprefix("index,uuid,") + "\n" if target == "csv" else ""
                yield target, head + text


def of_transcript(transcript: str) -> Iterator[Seed]:
    yield "replies", transcript
    yield "transcript", transcript
    yield from replies_in(transcript)


def record(program: str, site: Path, host: str, collectors: str) -> Iterator[Seed]:
    """Two runs, so that the second starts from memos and a state."""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)

        def check(file: str) -> tuple[str, str]:
            run = subprocess.run(
                [program, "check", "-F", site / "ssh_config", "-H", host, "--collector", collectors,
                 "--runs", "1", "--state-dir", home / "state", "--record", home / file,
                 "--format", "json"], env={"HOME": name}, stdout=subprocess.PIPE, text=True)
            return (home / file).read_text(), run.stdout

        first, result = check("first")
        [state] = [file.read_text() for file in (home / "state").rglob("*.json")]
        second, _ = check("second")
    yield from of_transcript(first + second[second.index("\nrun "):])
    yield "memos", second
    yield "transcript", second
    yield "state", state + "\0" + second
    yield "results", f"[{result}]"


def simulated(program: str, options: list[str], probes: list[tuple[str, str]]) -> Iterator[Seed]:
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(
            [program, "simulate", "--dir", folder, *options], stdout=subprocess.PIPE) as simulator:
        try:
            assert simulator.stdout and simulator.stdout.readline(), "the simulator did not start"
            for host, collectors in probes:
                yield from record(program, Path(folder), host, collectors)
        finally:
            simulator.terminate()


def seeds(program: str) -> Iterator[Seed]:
    for target, texts in WRITTEN.items():
        yield from ((target, text) for text in texts)
    for file in ROOT.glob("fixtures/transcripts/*.transcript"):
        yield from of_transcript(file.read_text())
    for folder, target in (("state", "state"), ("config", "settings")):
        yield from ((target, file.read_text()) for file in (ROOT / "fixtures" / folder).iterdir())
    for page in ROOT.glob("docs/*.md"):
        for example in re.findall(r"(?s)```(?:toml|ini)\n(.*?)```", page.read_text()):
            yield "settings", example
    lab = [(host, one) for host in ("ws03", "server1") for one in COLLECTORS]
    yield from simulated(program, [], [*lab, ("ws04", ",".join(COLLECTORS))])
    mixed = [("amd1", "amdgpu-log,amdgpu-processes"), ("mig1", "mig,processes"), ("spark1", "gpus"),
             ("spark1", "ram,disks"), ("server1", "lustre")]
    yield from simulated(program, ["--mixed"], mixed)
    servers = {f"sim{number:05}": fault for number, fault in enumerate(FAULTS, 1)}
    options = [f"--fault={host}={fault}" for host, fault in servers.items()]
    yield from simulated(program, [f"--hosts={len(servers)}", *options],
                         [(host, FAULTS[fault]) for host, fault in servers.items()])


def main(program: str, folder: str) -> None:
    for target, text in seeds(program):
        file = Path(folder, target, hashlib.sha1(text.encode()).hexdigest())
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
