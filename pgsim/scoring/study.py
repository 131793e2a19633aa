"""A study: one thread's experiments, and the machine that turns their counts into its numbers.

It is handed the reported values that it may fit and no others, so no other reported value
can reach a simulated one. It runs its own scale model, unless it is also handed the counts of
its jobs at the original size.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

from pgsim.scoring.jobs import Finished, Job
from pgsim.scoring.reported import Reported, read_reported

Progress = Callable[[str, int, int], None]  # what is running, how much is done, out of how much
Full = Mapping[str, Finished]


class Assumption(NamedTuple):
    """Something that a thread does not say, and other values that would have been as sensible."""

    value: Any
    instead: Mapping[str, Any]  # by how a picture names each


class Finding(NamedTuple):
    """A number that a thread's author argued from: one row, or else one divided by another."""

    row: str
    divided_by: str | None = None

    def in_(self, values: Mapping[str, float]) -> float:
        return values[self.row] / (values[self.divided_by] if self.divided_by else 1)


class Study(ABC):
    prefixes: ClassVar[tuple[str, ...]]
    fitted_rows: ClassVar[Mapping[str, str]]  # and what each of them sets
    likely_causes: ClassVar[Mapping[str, str]]  # of the rows that it misses
    # Of the rows whose verdict is another at the original size, why.
    changes_with_size: ClassVar[Mapping[str, str]] = {}
    assumptions: ClassVar[Mapping[str, Assumption]] = {}
    findings: ClassVar[Mapping[str, Finding]] = {}

    def __init__(
        self, given: Mapping[str, float], progress: Progress | None = None, full: Full | None = None
    ) -> None:
        self.given = given
        self.progress = progress
        self.full = full
        self.assumed = {name: each.value for name, each in self.assumptions.items()}

    def assuming(self, **changes: Any) -> Self:
        """Its scale model, to be fitted afresh under other assumptions."""
        other = type(self)(self.given, self.progress)
        other.assumed |= changes
        return other

    @classmethod
    def fitted_to(
        cls,
        table: Mapping[str, Reported] | None = None,
        progress: Progress | None = None,
        full: Full | None = None,
    ) -> Self:
        table = read_reported() if table is None else table
        for row, purpose in cls.fitted_rows.items():
            if row not in table or table[row].value <= 0:
                raise ValueError(f"the reported table needs {row} to be above 0: it {purpose}")
        return cls({row: table[row].value for row in cls.fitted_rows}, progress, full)

    @abstractmethod
    def rows(self) -> dict[str, Callable[[], float]]:
        """How to get each number. Nothing runs until one is asked for."""

    @abstractmethod
    def jobs(self) -> list[Job]:
        """Its runs at the original size."""
