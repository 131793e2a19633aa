"""Check the scripts, run the setup, empty the pool, and then run the clients and count."""

import argparse
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NoReturn

from pgsim.arguments import BadArgument, check_text
from pgsim.browser import IN_BROWSER
from pgsim.engine.errors import PgError
from pgsim.engine.server import Server
from pgsim.engine.setup import Setup
from pgsim.output import SqlError
from pgsim.sql import Statement, format_error, split
from pgsim.sql.connection import Connection
from pgsim.sql.context import Cancelled
from pgsim.sql.interrupts import interrupts_deferred
from pgsim.sql.syntax.statements import parse
from pgsim.sql.syntax.tokens import quote
from pgsim.views.cell_widgets import somebody_is_watching
from pgsim.workloads import builtin, real, samples
from pgsim.workloads.clients import Clients
from pgsim.workloads.findings import OLD_SNAPSHOT, findings
from pgsim.workloads.flags import add_flags
from pgsim.workloads.report import Run
from pgsim.workloads.script import Script, Source, check
from pgsim.workloads.workload import Workload, from_flags

SAMPLES, SMALLEST_POOL, PATIENCE = 50, 16, 2  # the last in seconds, before progress is shown


class _Flags(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadArgument(message)


def bench(flags: str = "", /, **arguments: Any) -> Run:
    """Run a workload, as `pgsim bench` does. Flags and arguments can be mixed.

    bench("--setup setup.sql -f bump.sql@9 -f read.sql -t 6000")
    bench(setup=TABLES, scripts={BUMP: 9, READ: 1}, transactions=6000, shared_buffers=1024)
    """
    check_text("flags", flags)
    add_flags(parser := _Flags(add_help=False, allow_abbrev=False))
    try:
        words = shlex.split(flags.replace("\\", "\\\\"))
    except ValueError:
        raise BadArgument("the flags have a quotation mark that is never closed") from None
    return run(from_flags(parser.parse_args(words), **arguments))


def run(workload: Workload) -> Run:
    scripts = [Script(source) for source in workload.scripts]
    check(scripts, workload.variables)
    _for_clients(Connection(Server()), workload)
    if workload.compare:
        real.check_comparable(workload)

    settings = workload.server_settings
    server, setup = _set_up(workload, settings)
    if workload.table_to_cache:
        pages = sum(len(table.pages) for table in server.with_toast().values())
        buffers = max(round(pages / workload.table_to_cache), SMALLEST_POOL)
        server, setup = _set_up(workload, replace(settings, shared_buffers=buffers))
    if workload.uses_bank and (branches := server.tables.get("pgbench_branches")):
        workload = replace(workload, scale=max(branches.stats.n_live_tup, 1))
    server.restart()
    samples.start_counting(server)
    done = _measure(server, Clients(server, scripts, workload), workload)
    if workload.compare and not done.interrupted:
        done.real = real.on_postgres(workload, setup, server.settings.shared_buffers)
    return done


def _set_up(workload: Workload, settings: Setup) -> tuple[Server, list[Statement]]:
    """Also gives every statement that it ran, for a real server to run too."""
    bank = Source("pgbench's tables", builtin.bank(workload.scale) * workload.uses_bank)
    sources = [workload.setup or bank, Source("--then", workload.then)]
    if workload.setup and workload.uses_bank and not workload.no_vacuum:
        sources.append(Source("the tidying that -n leaves out", builtin.TIDY))
    statements = [(source, each) for source in sources for each in split(source.text)]
    for source, statement in statements:
        if statement.session:
            raise source.error(statement.line, "the setup has only one session")
        with _blamed_on(source, statement):
            parse(statement.text)

    connection, ran = Connection(server := Server(settings), "setup"), list[Statement]()
    for source, statement in statements:
        known = set(server.tables.values())
        with _blamed_on(source, statement):
            for each in _with_fillfactor(statement, server, known, workload.fillfactor):
                connection.execute(each.text, each.data)
                ran.append(each)
    if connection.context.in_block:
        raise BadArgument("the setup ends with its transaction still open: add a COMMIT")
    return server, ran


def _with_fillfactor(
    statement: Statement, server: Server, known: set[Any], fillfactor: int | None
) -> Iterator[Statement]:
    """The statement, and then whatever gives the fillfactor to a table that it has made."""
    yield statement
    for table in [each for each in server.tables.values() if fillfactor and each not in known]:
        more = [f"ALTER TABLE {quote(table.name)} SET (fillfactor = {fillfactor})"]
        more += [f"VACUUM FULL {quote(table.name)}"] * bool(table.pages)
        yield from (Statement(text, statement.line, None) for text in more)


@contextmanager
def _blamed_on(source: Source, statement: Statement) -> Iterator[None]:
    try:
        yield
    except PgError as error:
        line = statement.line + statement.text.count("\n", 0, getattr(error, "position", 0))
        raise SqlError(
            f"{source.name}, line {line}: {format_error(error)}", error.sqlstate
        ) from None


def _for_clients(connection: Connection, workload: Workload) -> None:
    for name, value in workload.of_clients.items():
        try:
            connection.execute(f"""SET {name} = '{value.replace("'", "''")}'""")
        except PgError as error:
            raise BadArgument(error.message) from None


def _measure(server: Server, clients: Clients, workload: Workload) -> Run:
    holder = "a transaction that was still open"
    if workload.old_snapshot:
        idle, holder = server.session("idle"), OLD_SNAPSHOT
        idle.start_statement()
    for connection in clients.connections:
        _for_clients(connection, workload)
        connection.hears_interrupts = False  # once will do for them all
        connection.context.minds_sizes = True
    sampler, total = samples.Sampler(server), workload.transactions * workload.clients
    every, done, interrupted = -(-total // SAMPLES), 0, False
    contexts = [each.context for each in clients.connections]
    sampler.take(0)
    with _progress(total) as advance:
        began = time.perf_counter()
        try:
            with interrupts_deferred(*contexts):
                for done, _ in enumerate(clients.run(), start=1):
                    if done % 256 == 0:
                        advance(256)
                        contexts[0].safe_point()  # a script may have no SQL at all
                    if done % every == 0 and done < total:
                        sampler.take(done)
        except (KeyboardInterrupt, Cancelled):
            interrupted = True
        seconds = time.perf_counter() - began
    if done > sampler.latest:
        sampler.take(done)
    why = findings(server, holder)
    failures: Mapping[str, int] = dict(clients.failures)
    return Run(workload, done, sampler.samples, why, failures, clients.waits, seconds, interrupted)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], object]]:
    from tqdm import tqdm

    if IN_BROWSER:
        tqdm.monitor_interval = 0  # which would take a thread
    in_kernel = IN_BROWSER or "ipykernel" in sys.modules
    is_unseen = in_kernel and not somebody_is_watching()
    often = 0.2 if in_kernel or sys.stderr.isatty() else 10  # seconds
    with tqdm(
        total=total, unit=" transactions", leave=False, disable=is_unseen,
        delay=max(PATIENCE, often), mininterval=often,
        file=sys.stdout if in_kernel else sys.stderr,  # which a notebook would colour as an error
    ) as bar:  # fmt: skip
        yield bar.update
