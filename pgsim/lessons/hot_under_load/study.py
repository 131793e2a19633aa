"""The 26 numbers of the HOT mail, from the counts of `workload`.

Five things that the mail does not say are each solved from one of its numbers. The pace of
autovacuum takes several runs to find, so the original size borrows the scale model's.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import ClassVar

from pgsim.engine.setup import Setup
from pgsim.experiments.pgbench import TPCB, Step
from pgsim.lessons.hot_under_load import workload as hot
from pgsim.lessons.hot_under_load.workload import Counts, Workload
from pgsim.scoring.fit import solve
from pgsim.scoring.jobs import Job
from pgsim.scoring.machine import Machine
from pgsim.scoring.study import Assumption, Finding, Full, Progress, Study

TABLE_SIZE = "hot/initial/accounts"
DISK_BOUND_TPS = "hot/accounts-only/head/tps"
CPU_BOUND_TPS = "hot/tpcb/hot/tps"

TESTS = {"accounts-only": hot.ACCOUNTS_ONLY, "tpcb": TPCB}
HEAP_GROWTH = {test: f"hot/{test}/head/growth/accounts" for test in TESTS}

FITS = {
    TABLE_SIZE: "sets the alignment, 4 bytes or 8",
    DISK_BOUND_TPS: "sets the cost of a page write, and the transactions in a minute",
    CPU_BOUND_TPS: "sets the CPU cost of a statement",
    **dict.fromkeys(HEAP_GROWTH.values(), "sets the pace of autovacuum in this test"),
}
MOST_TPS = 5000  # a minute's worth of transactions is run on the small tables, unscaled

MINIATURE, MINIATURE_CLIENTS, MINIATURE_NAP = 1000, 4, 1500

BUILDS = {"head": "baseline", "hot": "with HOT"}  # as the ids of rows say it, and as we do
LARGE = ("accounts", "accounts_pkey")
SMALL = ("tellers", "tellers_pkey", "branches", "branches_pkey")

SNAPSHOT_HELD = "in band if the snapshot of ANALYZE lasts ten times as long"
TOO_COARSE = "in band at full size: here there is one client, and a page stands for 90"
MISSES = {
    "hot/tpcb/head/growth/tellers": TOO_COARSE,
    "hot/tpcb/head/growth/tellers_pkey": SNAPSHOT_HELD,
    "hot/tpcb/head/growth/branches": "it swells while the worker is busy: 0 with three workers",
    "hot/tpcb/head/growth/branches_pkey": SNAPSHOT_HELD,
    "hot/tpcb/hot/growth/tellers": TOO_COARSE,
    "hot/tpcb/hot/growth/branches": TOO_COARSE,
}


class HotStudy(Study):
    prefixes = ("hot/",)
    fitted_rows = FITS
    likely_causes = MISSES
    changes_with_size: ClassVar[Mapping[str, str]] = {
        row: "it takes 90 real clients, and pages counted one by one"
        for row, cause in MISSES.items()
        if cause == TOO_COARSE
    }
    assumptions: ClassVar[Mapping[str, Assumption]] = {
        "patch": Assumption("hot", {"HOT as it shipped": "shipped"}),
        "naps_per_checkpoint": Assumption(5, {"a checkpoint every minute": 1}),
        "analyze_slowness": Assumption(1, {"ANALYZE takes ten times as long": 10}),
        "workers": Assumption(1, {"three workers": 3}),
    }
    findings: ClassVar[Mapping[str, Finding]] = {
        "HOT's gain, accounts only": Finding("hot/accounts-only/hot/tps", DISK_BOUND_TPS),
        "HOT's gain, TPC-B": Finding(CPU_BOUND_TPS, "hot/tpcb/head/tps"),
        "Unpatched branches_pkey": Finding("hot/tpcb/head/growth/branches_pkey"),
    }

    def __init__(
        self, given: Mapping[str, float], progress: Progress | None = None, full: Full | None = None
    ) -> None:
        if given[DISK_BOUND_TPS] > MOST_TPS:
            raise ValueError(
                f"{DISK_BOUND_TPS} is over {MOST_TPS:,}, the most that the model takes"
            )
        super().__init__(given, progress, full)

    def rows(self) -> dict[str, Callable[[], float]]:
        rows: dict[str, Callable[[], float]] = {
            f"hot/initial/{name}": partial(self.initial_pages, name) for name in LARGE + SMALL
        }
        for test, names in (("accounts-only", LARGE), ("tpcb", LARGE + SMALL)):
            for build in BUILDS:
                rows[f"hot/{test}/{build}/tps"] = partial(self.tps, test, build)
                for name in names:
                    row = f"hot/{test}/{build}/growth/{name}"
                    rows[row] = partial(self.growth, test, build, name)
        return rows

    def initial_pages(self, name: str) -> int:
        if self.full:
            return self.counts("tpcb", "head").initial_pages[name]
        return hot.initial_pages(self.settings("head"))[name]

    def growth(self, test: str, build: str, name: str) -> int:
        return self.counts(test, build).growth[name] * (1 if self.full else hot.SHRINK[TESTS[test]])

    def tps(self, test: str, build: str) -> float:
        return self.machine.tps(*self.work(test, build))

    def work(self, test: str, build: str) -> tuple[float, float]:
        """Page writes and statements, for each transaction."""
        counts = self.counts(test, build)
        return counts.writes / counts.transactions, counts.statements / counts.transactions

    # The fitted constants

    @cached_property
    def maxalign(self) -> int:
        def error(maxalign: int) -> float:
            pages = hot.initial_pages(hot.build("head", maxalign))["accounts"]
            return abs(pages - self.given[TABLE_SIZE])

        return min((8, 4), key=error)

    @cached_property
    def naptime(self) -> int:
        """A minute, in transactions."""
        return max(round(hot.NAPTIME_SECONDS * self.given[DISK_BOUND_TPS]), 1)

    def vacuum_pace(self, test: str) -> float:
        """The pages that autovacuum gets through while one transaction runs.

        It shares the disk with the clients, and so need not keep one pace in both tests.
        """
        if self.full:
            return self.full[f"hot/{test}/head"].given["vacuum_pace"]
        script = hot.ACCOUNTS_ONLY  # at one pace it grows as much as in TPC-B, and is far quicker

        def growth(transactions_per_page: float) -> float:
            workload = self._workload(script, self.settings("head"), 1 / transactions_per_page)
            return (
                self._run("the pace of autovacuum", workload).growth["accounts"]
                * hot.SHRINK[script]
            )

        return 1 / solve(growth, self.given[HEAP_GROWTH[test]], guesses=(5, 7.5), bounds=(0.01, 20))

    @cached_property
    def machine(self) -> Machine:
        writes, _ = self.work("accounts-only", "head")
        return Machine(
            ms_per_write=1000 / (self.given[DISK_BOUND_TPS] * writes),
            ms_per_statement=1000 / (self.given[CPU_BOUND_TPS] * len(TPCB)),
        )

    # The runs

    def settings(self, build: str) -> Setup:
        settings = hot.build(self.assumed["patch"] if build == "hot" else build, self.maxalign)
        sample = settings.analyze_sample_pages * self.assumed["analyze_slowness"]
        return replace(
            settings, autovacuum_max_workers=self.assumed["workers"], analyze_sample_pages=sample
        )

    def _workload(
        self, script: tuple[Step, ...], settings: Setup, pace: float, shrink: int | None = None
    ) -> Workload:
        workload = hot.scale_model(
            settings,
            script,
            naptime=self.naptime,
            vacuum_pace=pace,
            shrink=shrink or hot.SHRINK[script],
        )
        return replace(workload, naps_per_checkpoint=self.assumed["naps_per_checkpoint"])

    def scale_workload(self, test: str, settings: Setup, shrink: int | None = None) -> Workload:
        return self._workload(TESTS[test], settings, self.vacuum_pace(test), shrink)

    def counts(self, test: str, build: str) -> Counts:
        if self.full:
            return Counts(**self.full[f"hot/{test}/{build}"].counts)
        return self._run(
            f"{test}, {BUILDS[build]}", self.scale_workload(test, self.settings(build))
        )

    def jobs(self) -> list[Job]:
        given = {"maxalign": self.maxalign, "naptime": self.naptime}

        def job(name: str, full: Workload, small: Workload, **more: float) -> Job:
            runs = partial(hot.for_the_record, full), partial(hot.for_the_record, small)
            return Job(f"hot/{name}", *runs, given | more, reports_progress=True)

        jobs = []
        for build in BUILDS:
            for test in TESTS:
                full, small = (
                    self.scale_workload(test, self.settings(build), n) for n in (1, MINIATURE)
                )
                analyzing = replace(small.settings, autovacuum_analyze_threshold=0)
                small = replace(small, clients=MINIATURE_CLIENTS, settings=analyzing)
                jobs.append(job(f"{test}/{build}", full, small, vacuum_pace=self.vacuum_pace(test)))
            # These are for a picture, and no row rests on them.
            settings = self.settings("shipped" if build == "hot" else build)
            naps = [hot.busy_model(settings, transactions=n) for n in (self.naptime, MINIATURE_NAP)]
            jobs.append(job(f"small-tables/{build}", *naps))
        return jobs

    def _run(self, label: str, workload: Workload) -> Counts:
        def on_progress(share: float) -> None:
            if self.progress:
                self.progress(label, round(share * workload.transactions), workload.transactions)

        return hot.run(workload, on_progress)
