"""The verdict on a finished campaign, and its figures."""

import collections
import math
import textwrap

from campaign import Campaign
from contract import SETTLE
from faults import REAL_HOSTS, RELOADS, SERVER, SIMULATED_HOSTS, STORM, Fault, Span
from judge import VERDICTS, Judge, Violation, first_of_each, without_resends
from ledger import WRONG_RESERVATION
from oracle import BLINDING, CARD_ALERTS, Oracle
from polling import Polling
from quarantine import quarantines, wrong_quarantines
from resources import LEAK, Held, Resources
from schedule import CALM_END

# A campaign as long as this has room for every kind of fault.
FULL_MINUTES = 30
# In a shorter life, memory is still rising to its working size.
LEAST_SECONDS_FOR_MEMORY = 600


class Report:
    def __init__(self, campaign: Campaign, is_sanitized: bool) -> None:
        self._campaign = campaign
        self._downtimes = self._spans_of("kill-9")
        # The server learns that there is room again only at its next try.
        self._without_room = [Span(one.start, one.end + SETTLE) for one in self._spans_of("full-disk")]
        self._notices = without_resends(campaign.receiver.notices, self._downtimes)
        oracle = Oracle(campaign.faults)
        self._expected = oracle.expectations()
        self._polling = Polling(oracle, campaign.readers.censuses, campaign.began)
        self._ledger = campaign.bookers.ledger
        self._resources = Resources(campaign.samples, campaign.early, campaign.late)
        # ThreadSanitizer's own records grow.
        is_long = self._resources.life_seconds >= LEAST_SECONDS_FOR_MEMORY
        self._judges_memory = is_long and not is_sanitized
        judge = Judge(self._expected, self._notices)
        self.violations = sorted(
            judge.wrong_notices()
            + judge.absent_notices(campaign.ended)
            + judge.wrong_listings(campaign.readers.listings)
            + self._polling.violations
            + wrong_quarantines(self._expected, campaign.readers.rosters)
            + self._ledger.violations(self._expected, self._without_room)
            + self._resources.violations(self._judges_memory)
            + self._other_violations()
        )

    def text(self) -> str:
        campaign = self._campaign
        kinds = collections.Counter(fault.kind for fault in campaign.faults)
        verdicts = collections.Counter(violation.verdict for violation in self.violations)
        statuses = collections.Counter(notice.status for notice in self._notices)
        due = sum(one.raised_by <= campaign.ended for one in self._expected)
        crowd = campaign.server.crowd
        topics = {
            "Run": f"{(campaign.ended - campaign.began) / 60:.1f} minutes, seed {campaign.seed}, "
            f"{len(REAL_HOSTS)} hosts with a real sshd and {len(SIMULATED_HOSTS)} simulated",
            "Faults": f"{kinds.total()}: "
            + ", ".join(f"{kind} {count}" for kind, count in sorted(kinds.items())),
            "Alerts": f"{due} expected, and {len(self._expected) - due} allowed; "
            + ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in VERDICTS),
            "Notices": f"{statuses['firing']} firing, {statuses['resolved']} resolved, "
            f"{statuses['unwatched']} unwatched, "
            f"{len(campaign.receiver.notices) - len(self._notices)} sent again after a kill",
            "Overlaps": f"real cards' alerts had to stand through {self._overlaps(BLINDING)} "
            f"faults of their host, {self._overlaps(['kill-9'])} kills, "
            f"{self._overlaps([*RELOADS, STORM])} reloads and "
            f"{self._overlaps(['full-disk'])} full disks",
            "Polling": f"{len(campaign.readers.censuses)} lists of hosts compared; the last run of "
            f"a reachable host was at most {self._polling.longest_wait:.0f} s old",
            "Nodes": f"{self._due_quarantines()} quarantines expected; "
            f"{len(campaign.readers.rosters)} lists of nodes compared",
            "Grants": f"{len(self._ledger.grants)} made, {len(self._ledger.refused)} refused and "
            f"{len(self._ledger.dropped)} dropped; {self._grants_through_kills()} had to stand "
            f"through a kill; {len(self._ledger.unstored)} changes met a full disk",
            "Disk": f"{campaign.server.disk.method}; of {kinds['full-disk']} fills, "
            f"{self._fills_with('History')} stopped the history and "
            f"{self._fills_with('State')} the state",
            "HTTP": f"{len(campaign.readers.answer_times)} answers, the slowest in "
            f"{max(campaign.readers.answer_times, default=math.nan):.1f} s; "
            f"{len(campaign.readers.listings)} lists of alerts compared; "
            f"{len(crowd.answer_times)} answers to heavy readers, the slowest in "
            f"{max(crowd.answer_times, default=0):.1f} s",
        }
        page = textwrap.TextWrapper(100, subsequent_indent=10 * " ", break_on_hyphens=False)
        lines = [page.fill(f"{topic:10}{words}") for topic, words in topics.items()]
        return "\n".join([*lines, "", *self._resource_lines()])

    def _resource_lines(self) -> list[str]:
        def line(title: str, held: Held) -> str:
            return "{:32}{:10.1f}{:13}{:9}{:12}".format(title, *held)

        used = self._resources
        return [
            "Memory is the median of each period, and a count is its least.",
            f"{'':32}{'Heap, MiB':>10}{'Descriptors':>13}{'Threads':>9}{'On targets':>12}",
            line("Calm, before the faults", used.early),
            *(line(f"Longest life, quarter {n + 1}", one) for n, one in enumerate(used.quarters)),
            line("Calm, at the end of that life", used.late),
            f"That life lasted {used.life_seconds / 60:.1f} minutes, at {used.cpu_share:.0%} of a "
            "core." + ("" if self._judges_memory else " Memory is not judged in this run."),
            f"One target had at most {used.most_on_one_target} processes and "
            f"{used.most_hung.hung_programs} hung nvidia-smi. After the server's exit, all had "
            f"{len(self._campaign.left_on_targets)}.",
        ]

    def _other_violations(self) -> list[Violation]:
        campaign = self._campaign
        found = [
            Violation(asked.end, "failed request", words)
            for clients in (campaign.readers, campaign.bookers, campaign.server.crowd)
            for asked, words in clients.failures
            if not any(map(asked.meets, self._downtimes))
        ]
        if campaign.left_on_targets:
            words = "after the server's exit: " + ", ".join(campaign.left_on_targets)
            found.append(Violation(campaign.ended, LEAK, words))
        if status := campaign.server.process.returncode:
            found.append(Violation(campaign.ended, "bad exit", f"status {status} after SIGTERM"))
        if not any(one.asked.end > campaign.ended - CALM_END for one in self._ledger.grants.values()):
            found.append(Violation(campaign.ended, WRONG_RESERVATION, "none was granted at the end"))
        found += self._failures_with_room()
        untried = set(campaign.kinds) - {fault.kind for fault in campaign.faults}
        has_failed_both = self._fills_with("History") and self._fills_with("State")
        if "full-disk" in campaign.kinds and not has_failed_both:
            untried.add("a disk so full that both history and state fail")
        if untried and campaign.minutes >= FULL_MINUTES:
            found.append(Violation(campaign.ended, "not tried", ", ".join(sorted(untried))))
        return found

    def _failures_with_room(self) -> list[Violation]:
        failures = [
            (time, words)
            for time, words in self._campaign.readers.problems
            if words.startswith(("History", "State"))
            and not any(one.has(time) for one in self._without_room)
        ]
        return first_of_each("not stored", failures)

    def _due_quarantines(self) -> int:
        end = self._campaign.ended
        return sum(quarantines(one) and one.raised_by <= end for one in self._expected)

    def _grants_through_kills(self) -> int:
        spans = map(self._ledger.held, self._ledger.grants)
        return sum(any(span.has(down.end) for down in self._downtimes) for span in spans)

    def _spans_of(self, kind: str) -> list[Span]:
        return [fault.possible for fault in self._campaign.faults if fault.kind == kind]

    def _fills_with(self, problem: str) -> int:
        times = [time for time, words in self._campaign.readers.problems if problem in words]
        return sum(any(map(span.has, times)) for span in self._spans_of("full-disk"))

    def _overlaps(self, kinds: list[str]) -> int:
        def is_overlapped(fault: Fault) -> bool:
            return any(
                one.is_due
                and one.cause.kind in CARD_ALERTS
                and (fault.target == SERVER or one.key.host in fault.hosts)
                and fault.possible.meets(Span(one.raised_by, one.holds.end))
                for one in self._expected
            )

        return sum(fault.kind in kinds and is_overlapped(fault) for fault in self._campaign.faults)
