"""CPU time and memory at the usual size, at ten times that, and at the stated limit."""

import itertools
import json
import re
import socket
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from large_host import PROCESSES_EACH, LargeHost
from measuring import GPUS, Footprint, MeasuringRig, report
from rig import GPUSONDE, uuid
from simulated_fleet import simulator

GPU_COUNTS = (8, 80, 1_024)
HOST_COUNTS = (2_000, 20_000, 100_000)
PAIRED_COUNTS = (8, 80, 400)  # The paths of many more do not fit in one cell of a result.
FLEET_SIZES = (50, 500)
EVERY_COLLECTOR = ("--collector", "default,processes,inventory,system")
FORMATS = ("nagios", "json", "table", "zabbix", "checkmk", "influx", "prometheus")
MOST_GROWTH = 2


@dataclass
class Series:
    name: str
    items: Sequence[int]
    costs: list[Footprint]

    def growth(self, of: Callable[[Footprint], float]) -> float:
        """Between any two sizes, since the cost of starting flatters the smallest."""
        each = [of(cost) / count for cost, count in zip(self.costs, self.items)]
        return max(larger / smaller for smaller, larger in itertools.combinations(each, 2))


class Runner:
    def __init__(self, rig: MeasuringRig) -> None:
        self.rig = rig
        self._states = itertools.count()

    def cost(self, words: Sequence[str], must_print: str, times: int = 1) -> Footprint:
        """From a cold state. Short runs are repeated, and the cheapest counts."""
        costs: list[Footprint] = []
        while len(costs) < 5 and sum(cost.cpu_seconds for cost in costs) < 0.3:
            state = self.rig.home / f"state-{next(self._states)}"
            more = [] if words[0] == "config" else ["--state-dir", str(state)]
            cost, text = self.rig.footprint([GPUSONDE, *words, *more])
            if len(re.findall(must_print, text)) < times or "transcript has no reply" in text:
                raise RuntimeError(f"{' '.join(words)} did not do the work: {text[:500]}")
            costs.append(cost)
        return min(costs, key=lambda cost: cost.cpu_seconds)


def record_one_host(rig: MeasuringRig) -> str:
    with simulator(rig, 1) as fleet:
        command = [GPUSONDE, "check", "-F", f"{fleet}/ssh_config", "-H", "sim00001"]
        command += [*EVERY_COLLECTOR, "--record", f"{rig.home}/recording"]
        subprocess.run(command, env=rig.client_environment, stdout=subprocess.DEVNULL, check=True)
    return rig.read("recording")


def one_host(runner: Runner, recording: str) -> Iterator[Series]:
    def replay(host: LargeHost, name: str) -> list[str]:
        return ["--replay", runner.rig.write(name, host.transcript(recording)), *EVERY_COLLECTOR]

    for health, is_sick in (("healthy", False), ("sick", True)):
        hosts = {n: replay(LargeHost(n, is_sick), f"{health}{n}") for n in GPU_COUNTS}
        # Where the output is not cut short, it must reach the last card or process.
        proofs: dict[tuple[str, ...], str]
        proofs = {("check", "--runs", "1", "--format", name): "{card}" for name in FORMATS}
        headline = "GPU CRITICAL" if is_sick else "{n} GPUs"
        proofs[("check", "--runs", "1", "--format", "nagios")] = headline
        proofs[("status",)] = "{n} GPUs: .* {n} sick" if is_sick else "{n} busy"
        proofs[("who",)] = "user{user}"
        proofs[("collect", "--runs", "1")] = "{card}"
        for words, proof in proofs.items():
            costs = []
            for n, host in hosts.items():
                card, user = uuid(n - 1).split("-")[1], 9_999 + n * PROCESSES_EACH // 10
                costs.append(runner.cost([*words, *host], proof.format(n=n, card=card, user=user)))
            name = f"check, {words[-1]}" if words[0] == "check" else words[0]
            yield Series(f"{name}, {health}", GPU_COUNTS, costs)


def pairs_of_cards(runner: Runner, recording: str) -> Iterator[Series]:
    costs = []
    for n in PAIRED_COUNTS:
        transcript = runner.rig.write("paired", LargeHost(n, False, n).transcript(recording))
        words = ["inventory", "--format", "json", "--replay", transcript]
        costs.append(runner.cost(words, "NV18", n * (n - 1)))
    yield Series("inventory, json", [n * n for n in PAIRED_COUNTS], costs)


def fleets(runner: Runner) -> Iterator[Series]:
    proofs = {"status": "{n} hosts, {gpus} GPUs", "who": "user17", "collect": '"sim{n:05}"'}
    for health in ("healthy", "sick"):
        costs: dict[str, list[Footprint]] = {view: [] for view in proofs}
        for n in FLEET_SIZES:
            faults = ["--fault", f"sim[00001-{n:05}]=xid"] if health == "sick" else []
            with simulator(runner.rig, n, *faults) as fleet:
                hosts = ["-F", f"{fleet}/ssh_config", "--hosts-file", f"{fleet}/hosts"]
                for view, proof in proofs.items():
                    pattern = proof.format(n=n, gpus=n * GPUS)
                    costs[view].append(runner.cost([view, *hosts, *EVERY_COLLECTOR], pattern))
        for view in proofs:
            yield Series(f"{view}, {health}", FLEET_SIZES, costs[view])


def names(count: int) -> list[str]:
    return [f"n{number:06}" for number in range(1, count + 1)]


def inventory(count: int) -> str:
    variables = {name: {"ansible_host": "127.0.0.1", "ansible_user": name} for name in names(count)}
    return json.dumps({"_meta": {"hostvars": variables}, "gpu": {"hosts": names(count)}})


def own_threshold(number: int) -> str:
    return f"watch.hot.warning = {60 + number % 20}"


def host_lists(runner: Runner) -> Iterator[Series]:
    write = runner.rig.write
    # Every name leads to a port that is ours and refuses, so that the list is most of the work.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ssh_config = write(
            "ssh_config",
            f"HostName 127.0.0.1\nPort {closed.getsockname()[1]}\nIdentityFile {runner.rig.key}\n",
        )

        def status(text: Callable[[int], str], count: int) -> Footprint:
            words = ["status", "-F", ssh_config, "--hosts-file", write("hosts", text(count))]
            return runner.cost(words, f"{count} hosts")

        def config_check(setting: Callable[[int], str], count: int) -> Footprint:
            # Every probe is read, but open files are needed only for one shard's.
            text = f'version = 1\nprotocol.ssh.config = "{ssh_config}"\nserver.shard = "1/50"\n'
            text += "".join(
                f'[[probe]]\nhosts = ["{name}"]\n{setting(n)}\n'
                for n, name in enumerate(names(count))
            )
            return runner.cost(["config", "check", write("site.toml", text)], "The file is good")

        cases = {
            "status, a range": partial(status, lambda count: f"n[000001-{count:06}]"),
            "status, single names": partial(status, lambda count: "\n".join(names(count))),
            "status, Ansible": partial(status, inventory),
            "config check, own labels": partial(config_check, lambda n: f'labels.slot = "{n}"'),
            "config check, own watches": partial(config_check, own_threshold),
        }
        for name, cost in cases.items():
            yield Series(name, HOST_COUNTS, [cost(count) for count in HOST_COUNTS])


def table(title: str, sizes: Sequence[int], rows: Iterator[Series]) -> bool:
    print(title)
    print(" " * 28 + "".join(f"{size:>19,}" for size in sizes) + "   growth: CPU, memory")
    worst = 0.0
    for series in rows:
        cells = (f"{c.cpu_seconds * 1e3:8.0f} ms{c.peak_megabytes:5.0f} MB" for c in series.costs)
        cpu = series.growth(lambda cost: cost.cpu_seconds)
        memory = series.growth(lambda cost: cost.peak_megabytes)
        print(f"  {series.name:26}{''.join(cells)}{cpu:14.1f}{memory:6.1f}", flush=True)
        worst = max(worst, cpu, memory)
    return report("worst growth of the cost for each item", worst, MOST_GROWTH, False)


def run(rig: MeasuringRig) -> bool:
    runner, recording = Runner(rig), record_one_host(rig)
    replayed = f"GPUs on one replayed host, with {PROCESSES_EACH} processes each"
    return all(
        [
            table(replayed, GPU_COUNTS, one_host(runner, recording)),
            table("The same, for each pair", PAIRED_COUNTS, pairs_of_cards(runner, recording)),
            table("Simulated hosts over SSH", FLEET_SIZES, fleets(runner)),
            table("Hosts in a list", HOST_COUNTS, host_lists(runner)),
        ]
    )
