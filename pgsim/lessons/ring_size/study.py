"""The 73 times of "Seq scans roadmap", from the counts of `workload`.

One session does one thing at a time, so a run's time is a sum: each kind of work, times what
one of that kind costs. There are nine kinds, and nine of the reported times set their costs.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from statistics import median
from typing import ClassVar

from pgsim.experiments.bench import Counts
from pgsim.lessons.ring_size import workload as ring_tests
from pgsim.lessons.ring_size.workload import (
    LINEITEM_RING,
    LINEITEM_ROWS,
    MEGABYTE,
    RINGS,
    ROWS,
    WRITING_RINGS,
    Guesses,
    RingSize,
    Runs,
)
from pgsim.scoring.jobs import Job
from pgsim.scoring.prices import Prices, Work, solve_prices
from pgsim.scoring.study import Assumption, Finding, Study

MEMORY, DISK = "CPU cache misses", "disk reads"
WRITES, LOG, FLUSHES = "page writes", "WAL bytes", "WAL flushes"
ROW_WORK = {
    "select": "rows counted",
    "limit": "rows counted through LIMIT",
    "vacuum": "rows vacuumed",
    "vacuum_hintbits": "rows vacuumed",
    "vacuum_dirty": "rows vacuumed",
    "copy": "rows loaded",
    "copy_unlogged": "rows loaded",
}

# Each cost, and the run that is used up to find it. The ends of a curve leave its shape free.
READING_FITS: dict[str, tuple[str, RingSize]] = {
    ROW_WORK["vacuum"]: ("vacuum", 4),
    MEMORY: ("vacuum", 1024),
    ROW_WORK["select"]: ("select", 4),
    ROW_WORK["limit"]: ("limit", 4),
    DISK: ("select", "head"),
}
WRITING_FITS: dict[str, tuple[str, RingSize]] = {
    WRITES: ("vacuum_hintbits", 1024),
    LOG: ("vacuum_dirty", 1024),
    FLUSHES: ("vacuum_dirty", 1),
    ROW_WORK["copy"]: ("copy", 1024),
}
OTHER_MACHINE = "ring-lineitem/head"
ALL_SIZES: tuple[RingSize, ...] = (*WRITING_RINGS, "head")
MINIATURE = 512
DIRTY_MINIATURE = 64  # in a smaller pool, the DELETE's ring would wipe out what came before

MISSES = {
    "ring/copy/4": "noise: the mail has ring 4 as slow as ring 2, with half the flushes",
    "ring/copy/16": "in band if flushes overlap a quarter of the other work, but COPY's times vary",
    "ring/vacuum_dirty/32": "in band if flushes overlap a quarter of the rest, but then 16 is not",
    "ring-limit/select/1": "in band if the page cache evicts at random, but then many are not",
}


def row_id(test: str, ring: RingSize) -> str:
    return f"ring-limit/select/{ring}" if test == "limit" else f"ring/{test}/{ring}"


def work_of(test: str, counts: Counts, rows: float = ROWS) -> dict[str, float]:
    return {
        ROW_WORK[test]: rows,
        MEMORY: counts.cpu_misses,
        DISK: counts.disk_reads,
        # Whoever writes it in the end, a dirtied page is one more for the same disks.
        WRITES: counts.dirtied,
        LOG: counts.wal_bytes,
        FLUSHES: counts.wal_flushes,
    }


def _copies(test: str, shrink: int) -> dict[str, Runs]:
    return {test: {ring: [ring_tests.copy(ring, test == "copy", shrink)] for ring in ALL_SIZES}}


def _dirty(ring: RingSize, shrink: int) -> dict[str, Runs]:
    return {"vacuum_dirty": {ring: [ring_tests.vacuum_dirty(ring, shrink)]}}


def _hintbits(shrink: int) -> dict[str, Runs]:
    return {"vacuum_hintbits": ring_tests.vacuum_hintbits(shrink)}


def _lineitem(shrink: int) -> dict[str, Runs]:
    sizes: list[RingSize] = ["head", LINEITEM_RING]
    return {"lineitem": {ring: [ring_tests.lineitem(ring, shrink)] for ring in sizes}}


# Each takes `shrink`, and gives its runs by test and ring.
REPLAYS: dict[str, Callable[[int], dict[str, Runs]]] = {
    "ring/reading": ring_tests.replay_reading,
    "ring/vacuum_hintbits": _hintbits,
    **{f"ring/vacuum_dirty/{ring}": partial(_dirty, ring) for ring in ALL_SIZES},
    **{f"ring/{test}": partial(_copies, test) for test in ("copy", "copy_unlogged")},
    "ring/lineitem": _lineitem,
}


class RingStudy(Study):
    prefixes = ("ring/", "ring-limit/", "ring-lineitem/")
    fitted_rows = {
        row_id(*run): f"sets the cost of {kind}"
        for kind, run in (READING_FITS | WRITING_FITS).items()
    } | {OTHER_MACHINE: "sets the speed of the other machine"}
    likely_causes = MISSES
    changes_with_size: ClassVar[Mapping[str, str]] = {
        "ring/copy/16": "it is at the band's edge at either size"
    }
    assumptions: ClassVar[Mapping[str, Assumption]] = {
        "evicts_at_random": Assumption(False, {"the page cache evicts at random": True}),
        "kept_by_system": Assumption(
            0, {"the system keeps 256 MB": 256 * MEGABYTE, "it keeps 1 GB": 1024 * MEGABYTE}
        ),
        "copying_uses_ring": Assumption(False, {"SELECT INTO scans through the ring": True}),
        "overlap": Assumption(
            0, {"flushes overlap a quarter of the rest": 0.25, "or all of it": 1}
        ),
    }
    findings: ClassVar[Mapping[str, Finding]] = {
        "A scan: ring 1,024 ÷ ring 4": Finding("ring/select/1024", "ring/select/4"),
        "A scan: ring 1 ÷ ring 4": Finding("ring/select/1", "ring/select/4"),
        "VACUUM: baseline ÷ ring 32": Finding("ring/vacuum_dirty/head", "ring/vacuum_dirty/32"),
    }

    def rows(self) -> dict[str, Callable[[], float]]:
        sizes: list[RingSize] = [*RINGS, "head"]
        rows: dict[str, Callable[[], float]] = {
            row_id(test, ring): partial(self.seconds, test, ring)
            for test in ROW_WORK
            for ring in sizes
            if (test, ring) != ("limit", "head") and test != "copy_unlogged"
        }
        rows[OTHER_MACHINE] = partial(self.lineitem_seconds, "head")
        rows["ring-lineitem/patch"] = partial(self.lineitem_seconds, LINEITEM_RING)
        return rows

    def seconds(self, test: str, ring: RingSize) -> float:
        if self.progress:
            self.progress(f"{test}, ring {ring}", 0, 1)
        runs = self.runs_reported(test, ring)
        return median(self.total(work_of(test, counts)) for counts in runs)

    def runs(self, test: str, ring: RingSize) -> list[Counts]:
        if self.full:
            return self._full_size_runs[test, str(ring)]
        guesses = Guesses(*(self.assumed[name] for name in Guesses._fields))
        if test.startswith("copy"):
            return [ring_tests.copy(ring, logged=test == "copy")]
        if test == "vacuum_dirty":
            return [ring_tests.vacuum_dirty(ring, guesses=guesses)]
        if test == "vacuum_hintbits":
            return ring_tests.vacuum_hintbits(guesses=guesses)[ring]
        if test == "lineitem":
            return [ring_tests.lineitem(ring)]
        return ring_tests.reading(guesses)[test][ring]

    def runs_reported(self, test: str, ring: RingSize) -> list[Counts]:
        """As the reported table has it: every run at ring 1 or of the baseline, else the last."""
        runs = self.runs(test, ring)
        return runs if ring in (1, "head") else runs[-1:]

    def jobs(self) -> list[Job]:
        return [
            Job(
                name,
                partial(run, 1),
                partial(run, DIRTY_MINIATURE if "dirty" in name else MINIATURE),
            )
            for name, run in REPLAYS.items()
        ]

    @cached_property
    def _full_size_runs(self) -> dict[tuple[str, str], list[Counts]]:
        assert self.full
        return {
            (test, ring): [Counts(**run) for run in runs]
            for name in REPLAYS
            for test, by_ring in self.full[name].counts.items()
            for ring, runs in by_ring.items()
        }

    def prices_for(self, work: Work) -> Prices:
        only_reads = all(kind in READING_FITS for kind, amount in work.items() if amount)
        return self.reading_prices if only_reads else self.prices

    def total(self, work: Work) -> float:
        times = self.prices_for(work).split(work)
        flushing, total = times.get(FLUSHES, 0), sum(times.values())
        return total - min(flushing, self.assumed["overlap"] * (total - flushing))

    def lineitem_seconds(self, ring: RingSize) -> float:
        """CK Tan says nothing of his machine. We take it to be this one, at another speed."""

        def here(ring: RingSize) -> float:
            work = work_of("select", self.runs("lineitem", ring)[0], LINEITEM_ROWS)
            return self.total(work)

        return here(ring) * self.given[OTHER_MACHINE] / here("head")

    @cached_property
    def reading_prices(self) -> Prices:
        """In seconds. These need no run that writes, and those are the slow ones to replay."""
        return solve_prices(list(READING_FITS), self._equations(READING_FITS, {}))

    @cached_property
    def prices(self) -> Prices:
        known = self.reading_prices
        found = solve_prices(list(WRITING_FITS), self._equations(WRITING_FITS, known))
        if overlap := self.assumed["overlap"]:  # then the run that prices a flush hid some of them
            work = work_of("vacuum_dirty", self.runs("vacuum_dirty", 1)[-1])
            found[FLUSHES] += (
                overlap * Prices(known | found).total(work | {FLUSHES: 0}) / work[FLUSHES]
            )
        return Prices(known | found)

    def _equations(
        self, fits: Mapping[str, tuple[str, RingSize]], known: Mapping[str, float]
    ) -> Sequence[tuple[Work, float]]:
        equations = []
        for test, ring in fits.values():
            work = work_of(test, self.runs_reported(test, ring)[-1])
            spent = sum(work.get(kind, 0) * cost for kind, cost in known.items())
            equations.append((work, max(self.given[row_id(test, ring)] - spent, 1e-9)))
        return equations
