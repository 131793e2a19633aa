"""The seven times of the visibility mail, from the counts of `workload`.

One session does one thing at a time, so a time is a sum. Four kinds of work have a cost that
the mail does not state, and four of its times set them.
"""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import ClassVar

from pgsim.engine.settings import PAGE_SIZE
from pgsim.lessons.visibility_cost.workload import (
    DIRTY_SHARE,
    MOST_SHRINK,
    SHRINK,
    Work,
    regimes,
    regimes_on_tuples,
)
from pgsim.scoring.jobs import Job
from pgsim.scoring.prices import Prices, solve_prices
from pgsim.scoring.study import Assumption, Finding, Study

ROW, COPY, HINT = "rows looked at", "pages copied", "hints set"
DISK = "pages from or to disk"

RUNS = (
    ("cached", 10), ("cached", 500), ("first-read", 10), ("first-read", 500),
    ("disk", 10), ("disk", 1500), ("disk", 2500),
)  # fmt: skip
# The mail's 80 MB/s follows from its widest test, so that row is no evidence for the disk.
FITS = {
    ROW: ("cached", 10),
    COPY: ("cached", 500),
    HINT: ("first-read", 10),
    DISK: ("disk", 1500),
}


def row_id(regime: str, width: int) -> str:
    return f"visibility/{regime}/{width}"


def amounts(work: Work, write_cost: float = 1) -> dict[str, float]:
    """The disk is taken to write as fast as it reads."""
    disk = work.disk_reads + write_cost * work.disk_writes
    return {ROW: work.rows, COPY: work.copies, HINT: work.hints, DISK: disk}


class VisibilityStudy(Study):
    prefixes = ("visibility/",)
    fitted_rows: ClassVar[Mapping[str, str]] = {
        row_id(*run): f"sets the cost of {kind}" for kind, run in FITS.items()
    }
    likely_causes: ClassVar[Mapping[str, str]] = {
        "visibility/first-read/500": "in band if the disk writes six times slower than it reads"
    }
    assumptions: ClassVar[Mapping[str, Assumption]] = {
        "dirty_share": Assumption(
            DIRTY_SHARE, {"writers wait at 5% of memory": 0.05, "or at 40%": 0.4}
        ),
        "write_cost": Assumption(1, {"a write takes twice a read": 2, "or six times": 6}),
        "kept_by_system": Assumption(0, {"the system keeps 1 GB": 2**30 // PAGE_SIZE}),
    }
    findings: ClassVar[Mapping[str, Finding]] = {
        "First read ÷ second, 500 bytes": Finding(row_id("first-read", 500), row_id("cached", 500)),
        "From disk: 1,500 bytes ÷ 10": Finding(row_id("disk", 1500), row_id("disk", 10)),
        "From disk: 1,500 ÷ 2,500": Finding(row_id("disk", 1500), row_id("disk", 2500)),
    }

    def rows(self) -> dict[str, Callable[[], float]]:
        return {row_id(*run): partial(self.seconds, *run) for run in RUNS}

    def seconds(self, regime: str, width: int) -> float:
        if self.progress:
            self.progress(f"{regime}, {width:,} bytes", 0, 1)
        return sum(self.split(self.work(regime, width)).values())

    def work(self, regime: str, width: int) -> Work:
        if self.full:
            return Work(**self.full[f"visibility/{width}"].counts[regime])
        return regimes(width, SHRINK, self.assumed["dirty_share"], self.assumed["kept_by_system"])[
            regime
        ]

    def jobs(self) -> list[Job]:
        return [
            Job(
                f"visibility/{width}",
                partial(regimes_on_tuples, width, 1),
                partial(regimes_on_tuples, width, MOST_SHRINK),
            )
            for width in sorted({width for _, width in RUNS})
        ]

    def split(self, work: Work) -> dict[str, float]:
        """The seconds that each kind of work takes."""
        return self.prices.split(amounts(work, self.assumed["write_cost"]))

    @cached_property
    def prices(self) -> Prices:
        runs = [
            (amounts(self.work(regime, width)), self.given[row_id(regime, width)])
            for regime, width in FITS.values()
        ]
        return solve_prices(list(FITS), runs)
