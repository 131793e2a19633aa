"""Lesson 12: the whole scoreboard, a rival for it, and one experiment on a real server."""

import re

from pgsim.arguments import check_choice, check_number, check_text, check_whole, wrong
from pgsim.database import Database
from pgsim.judge import NoPostgres
from pgsim.judge.postgres import connect, driver, throwaway_server
from pgsim.lessons.reproduction import Scoreboard
from pgsim.lessons.scoreboard.assumptions import how_sure
from pgsim.lessons.scoreboard.pictures import draw_overview
from pgsim.lessons.studies import at_full_size
from pgsim.output import Output, SqlError
from pgsim.scoring.flat_line import flat_line
from pgsim.scoring.verdicts import Score, recorded, weigh
from pgsim.sql import split
from pgsim.views.picture import Picture
from pgsim.views.results import show_remark, show_table

__all__ = ["all_scores", "how_sure", "on_both", "on_record", "overview"]

EXPLAIN = "EXPLAIN (ANALYZE, BUFFERS) "
MODELS = ("pgsim", "flat line")


def all_scores(model: str = "pgsim") -> Scoreboard:
    check_choice("model", model, MODELS)
    return on_record("") if model == "pgsim" else Scoreboard(flat_line(recorded()))


def on_record(prefix: str) -> Scoreboard:
    """What `pgsim.reproduce(prefix)` gives, without the wait."""
    check_text("prefix", prefix)
    return Scoreboard(recorded(prefix), at_full_size(prefix))


def overview(model: str = "pgsim", band_percent: float = 100) -> Picture:
    """All the scores, judged by bands that are this share of their real width."""
    check_choice("model", model, MODELS)
    check_number("band_percent", band_percent, 1, 100)
    scores = recorded() if model == "pgsim" else all_scores(model)
    return draw_overview(weigh([_narrowed(each, band_percent / 100) for each in scores]), model)


def _narrowed(score: Score, share: float) -> Score:
    low, high = (end + (score.reported - end) * (1 - share) for end in (score.low, score.high))
    lost = score.verdict == "reproduced" and not low <= score.simulated <= high
    return score._replace(low=low, high=high, verdict="missed" if lost else score.verdict)


def on_both(setup: str, query: str, runs: int = 4) -> Output:
    """Run `setup` once and `query` several times, on pgsim and on a throw-away PostgreSQL."""
    check_text("setup", setup)
    check_text("query", query)
    check_whole("runs", runs, 1, 40)
    if len(list(split(query))) != 1:
        raise wrong("query", "one statement", query)
    db = Database()
    db.sql(setup)
    ours = ["\n".join(line for (line,) in db.sql(EXPLAIN + query).rows) for _ in range(runs)]
    table = {"run": list(map(str, range(1, runs + 1))), "pgsim's pages": list(map(_pages, ours))}
    try:
        with throwaway_server() as dsn, connect(dsn) as client:
            for statement in split(setup):
                client.execute(statement.text)
            theirs = ["\n".join(line for (line,) in client.execute(EXPLAIN + query)) for _ in ours]
    except NoPostgres as error:
        remark = str(error)
    except driver().Error as error:
        raise SqlError(f"PostgreSQL: {error}", error.sqlstate or "XX000") from None
    else:
        table["PostgreSQL's pages"] = list(map(_pages, theirs))
        table["PostgreSQL's ms"] = [re.findall(r"Execution Time: (\S+)", t)[0] for t in theirs]
        remark = f"pgsim's plan:       {_step(ours[0])}\nPostgreSQL's plan:  {_step(theirs[0])}"
    columns, rows = list(table), list(zip(*table.values(), strict=True))
    shown = [show_table(columns, rows, [True] * len(columns)), show_remark(remark)]
    return Output(shown, columns, rows, ["numeric"] * len(columns))


def _pages(plan: str) -> str:
    """Visits, found in the pool or not. The first such line is the whole query's."""
    line = re.search(r"Buffers: shared(.*)", plan.partition("Planning")[0])
    return str(sum(map(int, re.findall(r"(?:hit|read)=(\d+)", line[1] if line else ""))))


def _step(plan: str) -> str:
    scan = re.search(r"[A-Z][\w ]* Scan[^(]*", plan)
    return scan[0].strip() if scan else "no scan"
