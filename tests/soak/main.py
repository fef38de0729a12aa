"""The fault campaign. scripts/soak starts it."""

import argparse
import math
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from campaign import Campaign
from faults import KINDS
from judge import Violation
from report import Report
from rig import GPUSONDE

LEAST_MINUTES = 2
MOST_PRINTED = 20


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/soak", allow_abbrev=False)
    parser.add_argument("--minutes", type=float, default=30, help="at least this long (30)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="(random)")
    parser.add_argument("--tsan", action="store_true", help="under ThreadSanitizer")
    parser.add_argument("--keep", action="store_true", help="keep the logs of a good run too")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="PATH=VALUE",
        help="a setting that the oracle is not told of, to see the campaign fail",
    )
    parser.add_argument(
        "--only",
        type=lambda text: text.split(","),
        default=KINDS,
        metavar="FAULT,...",
        help="only these, and plain reloads: " + ", ".join(KINDS),
    )
    arguments = parser.parse_args()
    if unknown := [kind for kind in arguments.only if kind not in KINDS]:
        parser.error(f"there is no fault '{unknown[0]}'; --help lists them")
    if not LEAST_MINUTES <= arguments.minutes < math.inf:
        parser.error(f"--minutes needs {LEAST_MINUTES} or more")
    if not Path(GPUSONDE).exists():
        parser.error(f"there is no {GPUSONDE}")
    if arguments.tsan and b"__tsan_init" not in Path(GPUSONDE).read_bytes():
        parser.error(f"{GPUSONDE} was not built with ThreadSanitizer")
    return arguments


def time_of_day(moment: float) -> str:
    """As in the server's log."""
    return time.strftime("%H:%M:%S", time.gmtime(moment - time.monotonic() + time.time()))


def sanitizer_reports(campaign: Campaign) -> list[Violation]:
    return [
        Violation(time.monotonic(), "sanitizer", f"{log}: {line}")
        for log in ("serve.log", "simulator.log")
        for line in campaign.read(log).splitlines()
        if "ThreadSanitizer" in line
    ]


def keep_logs(campaign: Campaign, violations: list[Violation]) -> Path:
    folder = Path(tempfile.mkdtemp(prefix=f"gpusonde-soak-{campaign.seed}-"))
    for log in campaign.logs():
        shutil.copy(log, folder / "-".join(log.relative_to(campaign.home).parts))
    events = [(one.time, f"VIOLATION {one.verdict}: {one.words}") for one in violations]
    for fault in campaign.faults:
        events += [(fault.possible.start, f"begin {fault}"), (fault.possible.end, f"end {fault}")]
    for one in campaign.receiver.notices:
        events.append((one.time, f"notice {one.status} {one.level} {one.key}: {one.words}"))
    (folder / "timeline.txt").write_text(
        "".join(f"{time_of_day(at)} {words}\n" for at, words in sorted(events) if math.isfinite(at))
    )
    (folder / "samples.txt").write_text(
        "".join(f"{time_of_day(sample.time)} {sample}\n" for sample in campaign.samples)
    )
    return folder


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"Seed {arguments.seed}, for {arguments.minutes:g} minutes, on {GPUSONDE}", flush=True)
    with Campaign(arguments.seed, arguments.minutes, arguments.set, arguments.only) as campaign:
        try:
            campaign.run()
            report = Report(campaign, arguments.tsan)
            print(report.text())
            violations = report.violations
        except (RuntimeError, KeyboardInterrupt) as error:
            violations = [Violation(time.monotonic(), "cut short", str(error) or "interrupted")]
        violations += sanitizer_reports(campaign)
        for violation in violations[:MOST_PRINTED]:
            print(f"{time_of_day(violation.time)} {violation.verdict}: {violation.words}")
        if violations or arguments.keep:
            print(f"Logs: {keep_logs(campaign, violations)} (see timeline.txt and serve.log)")
    print(f"FAILED. Violations: {len(violations)}" if violations else "PASSED")
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
