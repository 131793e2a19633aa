"""The six times of Tom Lane's cluster-order test, from the counts of `workload`.

A step's time is a sum over its rows, reads and writes. The three unpatched times set those
three costs, and the patched times are left to the model.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import ClassVar, NamedTuple

from pgsim.lessons.cluster_order import workload as cluster
from pgsim.lessons.cluster_order.workload import Outcome, Round, Work
from pgsim.scoring.jobs import Job
from pgsim.scoring.prices import Prices, solve_prices
from pgsim.scoring.study import Assumption, Finding, Study

BUILDS = ("head", "patch")  # as the ids name them: unpatched, and patched
SELECT_ROUNDS = ("first", "last")  # but for the very first, which the mail sets aside
MS_PER_SECOND = 1000
MINIATURE = 400


class Day(NamedTuple):
    """The work of an average day, if a round is a day and the workload repeats."""

    inserts: Work
    cluster: Work
    query: Work  # one of them


def average_day(outcome: Outcome) -> Day:
    """Queries come all day, so they meet the table halfway between one round and the next."""
    days = outcome.rounds[1:]
    queries = [each.query for day in pairwise(outcome.rounds) for each in day]
    return Day(
        Work.mean([day.inserts for day in days]),
        outcome.cluster * (1 / len(days)),
        Work.mean(queries),
    )


class ClusterStudy(Study):
    prefixes = ("cluster/",)
    fitted_rows: ClassVar[Mapping[str, str]] = {
        "cluster/select/head/first": "sets the cost of a row",
        "cluster/select/head/last": "sets the cost of reading a page",
        "cluster/insert/head": "sets the cost of writing a page",
    }
    likely_causes: ClassVar[Mapping[str, str]] = {
        "cluster/insert/patch": "in band if each page that it writes out of order costs a seek",
    }
    assumptions: ClassVar[Mapping[str, Assumption]] = {
        "seek_ms": Assumption(0, {"a seek costs 4 ms": 4, "it costs 8 ms": 8}),
        "fillfactor": Assumption(100, {"fillfactor 95": 95, "fillfactor 90": 90}),
        "first": Assumption(2, {'"first" is round 1': 1, "it is round 3": 3}),
    }
    findings: ClassVar[Mapping[str, Finding]] = {
        "Inserts: patched ÷ unpatched": Finding("cluster/insert/patch", "cluster/insert/head"),
        "Last query: patched ÷ unpatched": Finding(
            "cluster/select/patch/last", "cluster/select/head/last"
        ),
    }

    def rows(self) -> dict[str, Callable[[], float]]:
        rows: dict[str, Callable[[], float]] = {}
        for build in BUILDS:
            rows[f"cluster/insert/{build}"] = partial(self.insert_seconds, build)
            for when in SELECT_ROUNDS:
                rows[f"cluster/select/{build}/{when}"] = partial(self.select_ms, build, when)
        return rows

    def select_ms(self, build: str, when: str) -> float:
        return self.prices.total(self.select_work(build, when))

    def insert_seconds(self, build: str) -> float:
        return self.prices.total(self.insert_work(build)) / MS_PER_SECOND

    def select_work(self, build: str, when: str) -> Work:
        rounds = self._outcome(build).rounds
        return rounds[self.assumed["first"] if when == "first" else -1].query

    def insert_work(self, build: str) -> Work:
        """Of the mean round, at the original size."""
        return average_day(self._outcome(build)).inserts * (1 if self.full else cluster.SHRINK)

    @cached_property
    def prices(self) -> Prices:
        """In ms. The unpatched runs count no seeks, so the fit cannot price them."""
        runs = [
            (self.select_work("head", when), self.given[f"cluster/select/head/{when}"])
            for when in SELECT_ROUNDS
        ]
        inserting = self.given["cluster/insert/head"] * MS_PER_SECOND
        runs.append((self.insert_work("head"), inserting))
        return Prices(
            solve_prices(("rows", "reads", "writes"), runs), seeks=self.assumed["seek_ms"]
        )

    def jobs(self) -> list[Job]:
        def run(build: str, shrink: int) -> Callable[[], Outcome]:
            return partial(
                cluster.run, cluster.scale_model(patched=build == "patch", shrink=shrink)
            )

        return [Job(f"cluster/{build}", run(build, 1), run(build, MINIATURE)) for build in BUILDS]

    def _outcome(self, build: str) -> Outcome:
        if self.full:
            rounds = [
                Round(**each | {step: Work(**each[step]) for step in ("inserts", "query")})
                for each in self.full[f"cluster/{build}"].counts["rounds"]
            ]
            return Outcome(rounds, Work())
        if self.progress:
            self.progress(f"cluster order, {build}", BUILDS.index(build), len(BUILDS))
        workload = cluster.scale_model(patched=build == "patch")
        return cluster.run(replace(workload, fillfactor=self.assumed["fillfactor"]))
