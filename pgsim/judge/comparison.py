"""A whole script on both: the answer to each statement, and then every page."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from textwrap import shorten
from typing import NamedTuple

from pgsim.arguments import check_switch, check_text, check_whole
from pgsim.engine.btree.index import Index
from pgsim.engine.errors import NotModelled
from pgsim.engine.locks.modes import Lock
from pgsim.engine.locks.waits import Party
from pgsim.engine.table import Table
from pgsim.engine.trace import plural
from pgsim.judge.log import LogWatch
from pgsim.judge.pages import mismatches
from pgsim.judge.postgres import NoPostgres, check_dsn, driver, throwaway_server
from pgsim.judge.twin import Answer, Pair, Twin
from pgsim.sql import Result, Statement, split
from pgsim.sql.limits import PastLimit

MOST_SHOWN = 20
MOST_CONSUMED = 100_000
FIRST_FEW = 3  # differences in one result or one relation; the rest mostly follow from them
# These succeed whatever the rest of a script does, so they are no evidence.
HOUSEKEEPING = ("BEGIN", "START", "COMMIT", "ROLLBACK", "SET", "RESET", "DROP", "SAVE", "RELEASE")


class Difference(NamedTuple):
    line: int  # of the statement that gave it, or after which it was seen
    what: str
    pgsim: str
    postgres: str


@dataclass(repr=False)
class Comparison:
    version: str
    statements: int = 0
    compared: int = 0  # those that did some work on both, with an answer that could be compared
    failed: int = 0  # those that failed on both
    pages: int = 0
    records: int = 0  # of the log, if that was compared
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # likely causes, and what was not compared
    other_scans: list[tuple[int, str]] = field(default_factory=list)  # by line

    @property
    def agrees(self) -> bool:
        return self.verdict == "agree"

    @property
    def verdict(self) -> str:
        return "differ" if self.differences else "agree" if self.compared else "nothing compared"

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def __repr__(self) -> str:
        lines = []
        for line, what, ours, theirs in self.differences[:MOST_SHOWN]:
            lines += [f"line {line}: {what}", f"  pgsim:      {ours}", f"  PostgreSQL: {theirs}"]
        if len(self.differences) > MOST_SHOWN:
            lines.append(f"... and {len(self.differences) - MOST_SHOWN:,} more")
        lines.append(self._summary())
        return "\n".join(lines + [f"Note: {note}" for note in (*self.notes, *self._scan_notes())])

    def _scan_notes(self) -> list[str]:
        lines: dict[str, list[str]] = {}
        for line, choice in self.other_scans:
            lines.setdefault(choice, []).append(str(line))
        return [
            f"line{'s' * (len(at) > 1)} {shorten(', '.join(at), 60, placeholder=' ...')}: {choice}."
            for choice, at in lines.items()
        ]

    def _summary(self) -> str:
        both, statements = (
            f"pgsim and PostgreSQL {self.version}",
            plural(self.statements, "statement"),
        )
        failed = f" {plural(self.failed, 'statement')} failed on both." * bool(self.failed)
        if not self.statements:
            return "Nothing was compared: the script has no statements."
        if self.verdict == "nothing compared":
            return f"Nothing was compared: no statement did any work on both {both}.{failed}"
        verdict = "agree on" if self.agrees else "differ, in"
        statements += f", {plural(self.records, 'log record')}" * bool(self.records)
        return f"{both} {verdict} {statements} and {plural(self.pages, 'page')}.{failed}"


def compare(
    script: str,
    dsn: str | None = None,
    *,
    pages_every: int | None = None,
    log: bool = False,
) -> Comparison:
    """Run a script on an empty pgsim and an empty PostgreSQL, and say where they differ.

    Without `dsn` this starts a throw-away server. With one, which must name its host, it needs a
    superuser, and works in a scratch database that it drops afterwards. Pages are compared at
    the end, and also after every `pages_every` statements until one differs. With `log`, so are
    the records that each statement logs, and a CHECKPOINT is sent even to a server of yours.
    """
    check_text("script", script)
    if dsn is not None:
        check_dsn(dsn)
    if pages_every is not None:
        check_whole("pages_every", pages_every, 1, 10**9)
    check_switch("log", log)
    statements = split(script)
    try:
        with ExitStack() as stack:
            server = stack.enter_context(throwaway_server()) if dsn is None else dsn
            twin = Twin(server, stack, may_checkpoint=log or dsn is None)
            return _judge(statements, twin, pages_every, LogWatch(twin) if log else None)
    except OSError as error:
        raise NoPostgres(f"Could not run PostgreSQL: {error}") from None
    except driver().Error as error:
        advice = {
            "42501": " Comparing needs a superuser, as pageinspect does.",
            "0A000": " Install PostgreSQL's contrib modules.",
            "58P01": " Install PostgreSQL's contrib modules.",
        }
        said = str(error).partition("\n")[0]
        raise NoPostgres(f"PostgreSQL says: {said}.{advice.get(error.sqlstate, '')}") from None


def _judge(
    statements: list[Statement], twin: Twin, pages_every: int | None, watch: LogWatch | None
) -> Comparison:
    version = (twin.inspector.info.parameter_status("server_version") or "").partition(" ")[0]
    comparison = Comparison(version)
    if twin.inspector.execute("SHOW autovacuum").fetchall() == [("on",)]:
        comparison.note("autovacuum is on in that server, and could clean up behind the script.")
    raced = []
    for number, statement in enumerate(statements, start=1):
        comparison.statements = number
        for pair in twin.play(statement):
            _compare_answers(pair, twin, comparison)
        if watch:
            watch.statement_ended(statement.line)
        comparison.other_scans += [(statement.line, each) for each in twin.left_alone]
        consumed = twin.player.connection(statement.session).context.xids_consumed
        if consumed > MOST_CONSUMED:
            many = f"over {MOST_CONSUMED:,} transactions go by"
            comparison.differences.append(
                Difference(statement.line, "consume_xids", many, "not run")
            )
            comparison.note(
                f"line {statement.line} would take PostgreSQL too long, so it stops there."
            )
            break
        if twin.raced:
            raced.append(statement.line)
        if not twin.in_step:
            comparison.note(
                f"after line {statement.line} they wait differently, so it stops there."
            )
            break
        if twin.align_xids() and not consumed:
            comparison.note(
                f"line {statement.line} used more or fewer transaction ids in PostgreSQL. A "
                "statement that fails can do that, and so can other work on the server."
            )
        if number == len(statements):
            for name in _compare_pages(statement.line, twin, comparison):
                comparison.note(f'an open transaction has locked "{name}", which hid its pages.')
        elif pages_every and number % pages_every == 0 and not comparison.differences:
            _compare_pages(statement.line, twin, comparison)
    if watch:
        comparison.records = sum(len(records) for _, records in watch.statements)
        found = islice(watch.mismatches(), FIRST_FEW)
        comparison.differences += [Difference(line, "the log", *sides) for line, *sides in found]
    for name, statement in twin.player.waiting.items() if twin.in_step else ():
        comparison.note(f'session "{name}" is still waiting on both, at line {statement.line}.')
    if comparison.differences and raced:
        comparison.note(
            f"line {raced[0]} lets several sessions go on at once. In pgsim they take turns, in "
            "the order of their queue. In PostgreSQL they race, and another run may end otherwise."
        )
    if comparison.differences and not version.startswith("15"):
        comparison.note(
            "pgsim models PostgreSQL 15. docs/comparing.md lists what has changed since."
        )
    return comparison


def _compare_answers(pair: Pair, twin: Twin, comparison: Comparison) -> None:
    (session, statement, outcome, _), ours, theirs = pair
    context = twin.player.connection(session).context
    for cause in sorted(context.unrepeatable):
        comparison.note(f"{cause} cannot give the same on both, so its rows are not compared.")
        if context.rows_written:
            comparison.note(f"a page that holds what {cause} gave is bound to differ.")
    if len({kind for kind, _, _ in context.scans_used}) > 1:
        comparison.note(f"line {statement.line} uses two kinds of scan, which cannot be forced.")
    if isinstance(outcome, NotModelled | PastLimit):
        found = [(outcome.message, "not run")]
    elif not theirs.sent:
        found = []
        if not isinstance(outcome, Result):
            comparison.note(f"line {statement.line} failed in pgsim, and was not sent.")
    elif context.unrepeatable and ours.columns and ours.columns == theirs.columns:
        found = []  # not even the number of rows need match
    elif ours[:2] != theirs[:2]:
        found = [(_headline(ours), _headline(theirs))]
    else:
        pairs = enumerate(zip_longest(ours.rows, theirs.rows), start=1)
        found = [(_row(n, a), _row(n, b)) for n, (a, b) in pairs if a != b]
        if not isinstance(outcome, Result):
            comparison.failed += 1
        elif not outcome.waiting and not outcome.tag.startswith(HOUSEKEEPING):
            comparison.compared += 1
    what = shorten(statement.text, 80, placeholder=" ...")
    comparison.differences += [
        Difference(statement.line, what, *sides) for sides in found[:FIRST_FEW]
    ]


def _headline(answer: Answer) -> str:
    columns = f" ({', '.join(answer.columns)})" if answer.columns else ""
    return answer.status + columns + (f": {answer.message}" if answer.message else "")


def _row(number: int, row: list[str | None] | None) -> str:
    if row is None:
        return f"no row {number}"
    return f"row {number}: " + " | ".join("NULL" if value is None else value for value in row)


def _compare_pages(line: int, twin: Twin, comparison: Comparison) -> list[str]:
    """Returns the tables that could not be looked at."""
    comparison.pages, locked = 0, []
    manager, onlooker = twin.server.lock_manager, Party("", set())
    for table in twin.server.tables.values():
        # Only its own session can see a temporary table, and looking must not disturb that.
        owner = twin.owner_of(table)
        if owner and (owner.busy or owner.client.pgconn.transaction_status):
            locked.append(table.name)
            continue
        client = owner.client if owner else twin.inspector
        # Even a request that is only waiting would keep PostgreSQL from showing them.
        hidden = not manager.is_free(onlooker, table, Lock.ACCESS_SHARE)
        if hidden or any(i.created_by in twin.server.transactions.running for i in table.indexes):
            locked.append(table.name)
            continue
        relations: list[Table | Index] = [table, *table.indexes]
        if table.toast:
            relations.append(table.toast)
        for relation in relations:
            comparison.pages += len(relation.pages)
            found = islice(mismatches(relation, client, twin.xids_with_ddl), FIRST_FEW)
            comparison.differences += [Difference(line, *mismatch) for mismatch in found]
    return locked
