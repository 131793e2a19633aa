"""The twelve speeds of the killed-tuples mail, from the counts of `workload`.

Three costs are unknown. Three of the four series are each ruled by one of them, and their
last runs set the three. The fourth series, which has all three at once, is left to the model.
"""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import ClassVar

from pgsim.lessons.killed_entries import workload as killed
from pgsim.lessons.killed_entries.workload import CLIENTS, RUNS, Work
from pgsim.scoring.jobs import Job
from pgsim.scoring.machine import queueing_tps, time_that_gives
from pgsim.scoring.prices import Prices
from pgsim.scoring.study import Assumption, Finding, Study

SERIES = [(scan, build) for scan in ("seqscan", "indexscan") for build in ("before", "after")]
DISK_BOUND = "killed/indexscan/after/run3"
FETCH_BOUND = "killed/indexscan/before/run3"
SCAN_BOUND = "killed/seqscan/after/run3"
RULED_BY = {DISK_BOUND: "reads", FETCH_BOUND: "heap_fetches", SCAN_BOUND: "tuples_tested"}
PASSES = 8
MINIATURE = 32


class KilledStudy(Study):
    prefixes = ("killed/",)
    fitted_rows: ClassVar[Mapping[str, str]] = {
        DISK_BOUND: "sets the cost of reading a page",
        FETCH_BOUND: "sets the cost of a heap fetch",
        SCAN_BOUND: "sets the cost of testing a tuple in a scan",
    }
    likely_causes: ClassVar[Mapping[str, str]] = {
        f"killed/seqscan/before/run{n}": "in band if half of a read's cost is CPU, but run 3 is not"
        for n in (1, 2)
    }
    changes_with_size: ClassVar[Mapping[str, str]] = {
        "killed/seqscan/before/run2": "it is at the band's edge at either size"
    }
    assumptions: ClassVar[Mapping[str, Assumption]] = {
        "clients": Assumption(None, {"no waits for locks": 5, "three clients at a time": 3}),
        "cpu_share": Assumption(0, {"half of a read's cost is CPU": 0.5, "all of it is CPU": 1}),
        "write_cost": Assumption(0, {"a write costs as much as a read": 1}),
        "keys_first": Assumption(True, {"indexes built after the load": False}),
        "maxalign": Assumption(8, {"alignment of 4 bytes": 4}),
    }
    findings: ClassVar[Mapping[str, Finding]] = {
        "Unpatched, run 3 ÷ run 1": Finding(*(f"killed/seqscan/before/run{n}" for n in (3, 1))),
        "The patch's gain in run 3": Finding(SCAN_BOUND, "killed/seqscan/before/run3"),
        "Both remedies, run 3 ÷ run 1": Finding(DISK_BOUND, "killed/indexscan/after/run1"),
    }

    def rows(self) -> dict[str, Callable[[], float]]:
        return {
            f"killed/{scan}/{build}/run{run + 1}": partial(self.tps, scan, build, run)
            for scan, build in SERIES
            for run in range(RUNS)
        }

    def tps(self, scan: str, build: str, run: int) -> float:
        if self.progress:
            self.progress(f"{scan}, {build}", run, RUNS)
        return self._speed(self.work(scan, build)[run], self.prices)

    def _speed(self, work: Work, prices: Prices) -> float:
        """The CPU and the disk are two queues, for the clients that are not waiting for a row."""
        times = self.times(work, prices)
        disk = times["reads"] * (1 - self.assumed["cpu_share"])
        clients = self.assumed["clients"] or CLIENTS - work.clients_waiting
        return queueing_tps(sum(times.values()) - disk, disk, clients)

    def times(self, work: Work, prices: Prices) -> dict[str, float]:
        reads = work.reads + self.assumed["write_cost"] * work.writes
        return prices.split({kind: work[kind] for kind in prices} | {"reads": reads})

    def work(self, scan: str, build: str) -> list[Work]:
        """Of each of the three runs."""
        if self.full:
            return [Work(**run) for run in self.full[f"killed/{scan}/{build}"].counts]
        settings = killed.build(build, maxalign=self.assumed["maxalign"])
        runs = killed.model_runs(settings, scan == "seqscan", keys_first=self.assumed["keys_first"])
        return killed.scaled_up(runs)

    def jobs(self) -> list[Job]:
        jobs = []
        for scan, build in SERIES:
            runs = partial(killed.model_runs, killed.build(build), scan == "seqscan")
            jobs.append(Job(f"killed/{scan}/{build}", partial(runs, 1), partial(runs, MINIATURE)))
        return jobs

    @cached_property
    def prices(self) -> Prices:
        """In ms. Each is solved from the run that it rules, and then again as the others settle.

        With fsync off nobody waits for a write. Its share of the disk, and all else that is the
        same in every run, is charged to the reads.
        """
        prices = Prices.fromkeys(RULED_BY.values(), 0.0)
        for row, kind in [*RULED_BY.items()] * PASSES:
            work = self.work(*row.split("/")[1:3])[-1]

            def speed(ms: float, work: Work = work, kind: str = kind) -> float:
                return self._speed(work, Prices(prices | {kind: ms / work[kind]}))

            prices[kind] = time_that_gives(self.given[row], speed) / work[kind]
        return Prices(prices)
