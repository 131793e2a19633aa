"""Lesson 06: the runs of the HOT mail, made small enough for a slider."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from pgsim.arguments import (
    BadArgument,
    check_choice,
    check_number,
    check_switch,
    check_text,
    check_whole,
    wrong,
)
from pgsim.engine.trace import plural
from pgsim.experiments.pgbench import TPCB
from pgsim.history.eras import preset
from pgsim.lessons.hot_under_load import workload as hot
from pgsim.lessons.hot_under_load.pictures import Run, draw_crowd, draw_runs, draw_small_tables
from pgsim.lessons.hot_under_load.study import BUILDS, HotStudy
from pgsim.scoring.jobs import shipped
from pgsim.views.picture import Picture

__all__ = ["crowd", "pgbench", "side_by_side", "whole_minute", "whole_run"]

SHRINK = 600
CROWD_TRANSACTIONS = 2000
TESTS = {"accounts only": "accounts-only", "TPC-B": "tpcb"}


@cache
def _study() -> HotStudy:
    """The mail's machine, as fitted to the recorded runs at the original size."""
    return HotStudy.fitted_to(full=shipped())


def pgbench(
    era: str = "2007",
    test: str = "accounts only",
    *,
    fillfactor: int = hot.FILLFACTOR,
    table_to_cache: float | None = None,
    old_snapshot: bool = False,
    **settings: Any,
) -> Run:
    """One run of the scale model on the mail's machine, with any of the engine's switches moved.

    `table_to_cache` sizes shared_buffers against accounts as the mail loaded it, so that
    changing the fillfactor does not change the cache.
    """
    check_choice("test", test, TESTS)
    check_whole("fillfactor", fillfactor, 10, 100)
    if table_to_cache is not None:
        check_number("table_to_cache", table_to_cache, 0.01, 16)
    check_switch("old_snapshot", old_snapshot)
    for name in settings:
        if name == "shared_buffers" or name.startswith("autovacuum"):
            raise BadArgument(f"{name} cannot be set here: the scale model works it out")

    study = _study()
    chosen = preset(era, **{"maxalign": study.maxalign} | settings)
    workload = study.scale_workload(TESTS[test], chosen, SHRINK)
    if test == "TPC-B":  # tellers and branches cannot be made so small
        workload = replace(workload, script=hot.TPCB_LARGE_TABLES, branches=0)
    table_pages = study.initial_pages("accounts")
    ratio = table_to_cache or table_pages / hot.SHARED_BUFFERS
    buffers = round(table_pages / SHRINK / ratio)
    counts = hot.run(
        replace(
            workload,
            settings=replace(workload.settings, shared_buffers=buffers),
            fillfactor=fillfactor,
            old_snapshot=old_snapshot,
        )
    )
    # The cache is sized against the mail's table, and this one may be packed otherwise.
    times_cache = ratio * counts.initial_pages["accounts"] / math.ceil(table_pages / SHRINK)
    # Tellers and branches stay in the cache, so they add statements and almost no writes.
    statements = len(TPCB) if test == "TPC-B" else counts.statements / counts.transactions
    return Run(
        counts,
        study.machine.limits(counts.writes / counts.transactions, statements),
        f"{test}  ·  fillfactor {fillfactor}  ·  "
        f"table {float(f'{times_cache:.2g}'):g} times the cache  ·  "
        f"1/{SHRINK} scale: {workload.accounts:,} accounts, {workload.transactions:,} transactions",
    )


def side_by_side(runs: Mapping[str, Run], title: str = "Growth and throughput") -> Picture:
    """Draw up to four named runs."""
    if not isinstance(runs, Mapping) or not all(isinstance(run, Run) for run in runs.values()):
        raise wrong("runs", 'a dictionary of named runs, such as {"baseline": pgbench()}', runs)
    check_whole("the number of runs", len(runs), 1, 4)
    check_text("title", title)
    return draw_runs({str(name): run for name, run in runs.items()}, title)


def crowd(clients: int = 1) -> Picture:
    """The mail's 900 tellers and 90 branches, with HOT, for the first few seconds of TPC-B."""
    check_whole("clients", clients, 1, 200)
    settings = _study().settings("shipped")
    counts = hot.run(hot.busy_model(settings, transactions=CROWD_TRANSACTIONS, clients=clients))
    title = f"{plural(clients, 'client')} on two tiny tables, with HOT"
    subtitle = f"900 tellers and 90 branches, for {CROWD_TRANSACTIONS:,} simulated transactions"
    return draw_crowd(counts, title, subtitle)


def _recorded(test: str) -> dict[str, hot.Counts]:
    return {
        name: hot.Counts(**shipped()[f"hot/{test}/{build}"].counts)
        for build, name in BUILDS.items()
    }


def whole_minute() -> Picture:
    """The same tables under 90 clients, from one autovacuum to the next."""
    subtitle = "90 clients, simulated at full size, with no vacuum"
    return draw_small_tables(_recorded("small-tables"), "A whole minute", subtitle)


def whole_run() -> Picture:
    """The same tables through all of TPC-B, while they share one worker with the accounts."""
    busy = [
        (task["began"], min(task["ended"], hot.TRANSACTIONS))
        for task in shipped()["hot/tpcb/head"].counts["tasks"]
        if (task["verb"], task["table"]) == ("vacuum", "accounts")
    ]
    subtitle = "Simulated at full size. In the shade, the baseline's worker is vacuuming accounts."
    return draw_small_tables(_recorded("tpcb"), "The whole run", subtitle, busy)
