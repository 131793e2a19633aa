"""VACUUM, ANALYZE, CLUSTER and REINDEX."""

from pgsim.engine import relcache
from pgsim.engine.btree.index import Index
from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.locks.modes import Lock
from pgsim.engine.locks.waits import Waits, patiently
from pgsim.engine.table import Table, ToastTable
from pgsim.engine.upkeep import rewrite
from pgsim.engine.upkeep.analyze import Analyze
from pgsim.engine.upkeep.concurrently import announce
from pgsim.engine.upkeep.vacuum import Vacuum, VacuumReport
from pgsim.engine.upkeep.wraparound import on_the_circle
from pgsim.sql.commands import indexes
from pgsim.sql.commands.alter import clustering_index
from pgsim.sql.commands.catalog import change
from pgsim.sql.context import Context
from pgsim.sql.query.access import INDEX
from pgsim.sql.settings import value_of
from pgsim.sql.syntax.tree import Options, Upkeep

AS_IF_UNSAID = (
    ("VACUUM", "index_cleanup", "auto"),
    ("VACUUM", "parallel", 0),
    ("EXPLAIN", "format", "text"),
)
VACUUM_OPTIONS = (
    "full freeze verbose analyze index_cleanup truncate disable_page_skipping process_toast"
)
OTHER_OPTIONS = (
    "skip_locked process_main parallel buffer_usage_limit "
    "skip_database_stats only_database_stats settings format generic_plan memory serialize "
    "tablespace"
)


def run(node: Upkeep, context: Context) -> Waits[str]:
    """Returns the command's tag."""
    if node.verb in ("vacuum", "analyze"):
        return (yield from (vacuum if node.verb == "vacuum" else analyze)(node, context))
    return cluster(node, context) if node.verb == "cluster" else (yield from reindex(node, context))


def switches(options: Options, verb: str, known: str) -> dict[str, bool]:
    """Check a statement's options against those that it knows."""
    found = {}
    for name, value in options:
        value = value.lower() if isinstance(value, str) else value
        if (verb, name, value) in AS_IF_UNSAID:
            continue
        if name not in known.split():
            if name in OTHER_OPTIONS.split():
                raise NotModelled(f"the {verb} option {name.upper()}")
            raise PgError("42601", f'unrecognized {verb} option "{name}"')
        found[name] = value in (None, 1, "true", "on")
        if not found[name] and value not in (0, "false", "off"):
            raise PgError("42601", f"{name} requires a Boolean value")
    return found


def _table_names(node: Upkeep, context: Context) -> list[str]:
    if not node.names:
        context.implied_tables = [table.name for table in context.tables()]
    return context.implied_tables or list(node.names)


def vacuum(node: Upkeep, context: Context) -> Waits[str]:
    chosen = switches(node.options, "VACUUM", VACUUM_OPTIONS)
    if chosen.get("full") and (
        chosen.get("disable_page_skipping") or not chosen.get("process_toast", True)
    ):
        raise PgError("0A000", "VACUUM FULL always reads every page, and the TOAST table")
    names = _table_names(node, context)
    if context.in_block:
        raise PgError("25001", "VACUUM cannot run inside a transaction block")
    verbose = chosen.get("verbose", False)
    for name, has_no_heap in (yield from _look_up(names, context)):
        if has_no_heap:
            context.notice(
                f'skipping "{name}" --- cannot vacuum non-tables or special system tables',
                "WARNING",
            )
            continue
        mode = Lock.ACCESS_EXCLUSIVE if chosen.get("full") else Lock.SHARE_UPDATE_EXCLUSIVE
        if not chosen.get("full"):
            context.session.end_statement()  # however long it waits, it holds no horizon back
        table = yield from patiently(context.table, name, mode)
        if chosen.get("full"):
            _rewrite(table, None, verbose, context)
        else:
            _vacuum(table, chosen, context)
            toast = table.toast if chosen.get("process_toast", True) else None
            if toast and toast.pages:
                _next_transaction(context)
                _vacuum(toast, chosen, context)
            elif toast:
                relcache.update_pg_class(toast, 0, context.session.horizon_for(table))
        context.server.wraparound.update_limit()
        _next_transaction(context)
        if chosen.get("analyze"):
            table = yield from patiently(context.table, name, Lock.SHARE_UPDATE_EXCLUSIVE)
            _analyze(table, verbose, context)
            _next_transaction(context)
    return "VACUUM"


def _look_up(names: list[str], context: Context) -> Waits[list[tuple[str, bool]]]:
    """Before any work is done, so that a mistake in the last name costs nothing."""
    found = []
    for name in names:
        relation = context.defined("relation", name) or (
            yield from patiently(context.relation, name)
        )
        if isinstance(relation, Table) and context.implied_tables is None:
            yield from patiently(context.lock_briefly, relation)
        context.release_brief_locks()
        found.append((name, not isinstance(relation, Table)))
    if not context.in_block:
        _next_transaction(context)
    return found


def _vacuum(table: Table, chosen: dict[str, bool], context: Context) -> None:
    report = Vacuum(
        table,
        context.session,
        freeze=chosen.get("freeze", False),
        every_page=chosen.get("disable_page_skipping", False),
        index_cleanup=chosen.get("index_cleanup"),
        truncate=chosen.get("truncate"),
        freeze_min_age=value_of("vacuum_freeze_min_age", context),
        freeze_table_age=value_of("vacuum_freeze_table_age", context),
    ).run()
    if chosen.get("verbose"):
        _tell(table, report, context)


def _next_transaction(context: Context) -> None:
    """Each table is a transaction of its own, so that its lock is not held for long."""
    context.session.commit()
    context.session.start_statement()
    context.safe_point()


def _tell(table: Table, report: VacuumReport, context: Context) -> None:
    def share(pages: int) -> str:
        return (
            f"({100 * pages / report.pages_before if report.pages_before else 100:.2f}% of total)"
        )

    remain = max(table.pg_class.reltuples, 0) + report.tuples_not_yet_removable
    age = context.server.transactions.next_xid - report.horizon
    pages, items = (report.pages_with_dead_items, report.dead_items)
    if report.index_scans or not (items and table.indexes):
        outcome = "needed" if report.index_scans else "not needed"
        fate = f"had {items} dead item identifiers removed"
    else:
        outcome, fate = "bypassed", f"have {items} dead item identifiers"
    name = f'"{"pg_toast" if isinstance(table, ToastTable) else "public"}.{table.name}"'
    context.notice(f"{'aggressively ' * report.aggressive}vacuuming {name}", "INFO")
    frozen, before = table.pg_class.relfrozenxid, report.relfrozenxid_before
    advanced = f"new relfrozenxid: {on_the_circle(frozen)}, "
    advanced += f"which is {frozen - before} XIDs ahead of previous value"
    context.notice(f"finished vacuuming {name}: index scans: {report.index_scans}", "INFO")
    context.notices += [
        f"pages: {report.pages_removed} removed, {len(table.pages)} remain, "
        f"{report.pages_scanned} scanned {share(report.pages_scanned)}",
        f"tuples: {report.tuples_removed} removed, {remain} remain, "
        f"{report.tuples_not_yet_removable} are dead but not yet removable",
        f"removable cutoff: {on_the_circle(report.horizon)}, "
        f"which was {age} XIDs old when operation ended",
        *[advanced] * (frozen > before),
        f"index scan {outcome}: {pages} pages from table {share(pages)} {fate}",
    ]


def analyze(node: Upkeep, context: Context) -> Waits[str]:
    verbose = switches(node.options, "ANALYZE", "verbose").get("verbose", False)
    for name, _ in (yield from _look_up(_table_names(node, context), context)):
        table = yield from patiently(context.table, name, Lock.SHARE_UPDATE_EXCLUSIVE)
        _analyze(table, verbose, context)
        if not context.in_block:
            _next_transaction(context)
    return "ANALYZE"


def _analyze(table: Table, verbose: bool, context: Context) -> None:
    done = Analyze(table, context.session).run()
    if verbose:
        scanned = f"scanned {len(done.blocks)} of {done.pages} pages"
        context.notice(f'analyzing "public.{table.name}"', "INFO")
        found = f"containing {done.live} live rows and {done.dead} dead rows"
        context.notice(f'"{table.name}": {scanned}, {found}', "INFO")


def cluster(node: Upkeep, context: Context) -> str:
    verbose = switches(node.options, "CLUSTER", "verbose").get("verbose", False)
    [name], index_name = node.names, node.using
    context.scans_used.add((INDEX, name, ""))  # even if it has to wait
    table = context.table(name, Lock.ACCESS_EXCLUSIVE)
    index = clustering_index(table, index_name, context) if index_name else table.clustered_on
    if index is None or index not in table.indexes:
        raise PgError("42704", f'there is no previously clustered index for table "{name}"')
    change(table, context, clustered_on=index)
    _rewrite(table, index, verbose, context)
    return "CLUSTER"


def _rewrite(table: Table, order: Index | None, verbose: bool, context: Context) -> None:
    pages = len(table.pages)
    removed, kept = rewrite.rewrite(table, order, context.session)
    if verbose:
        name = f'"public.{table.name}"'
        doing = (
            f'clustering {name} using index scan on "{order.name}"'
            if order
            else f"vacuuming {name}"
        )
        context.notice(doing, "INFO")
        found = f"found {removed} removable, {kept} nonremovable row versions in {pages} pages"
        context.notice(f"{name}: {found}", "INFO")


def reindex(node: Upkeep, context: Context) -> Waits[str]:
    chosen = switches(node.options, "REINDEX", "concurrently verbose")
    if chosen.get("concurrently"):
        indexes.check_alone("REINDEX CONCURRENTLY", context)
    kind, relation = node.verb.removeprefix("reindex "), context.relation(node.names[0])
    if isinstance(relation, Index) != (kind == "index"):
        raise PgError(
            "42809", f'"{relation.name}" is not {"an index" if kind == "index" else "a table"}'
        )
    table = context.server.table_of(relation) if isinstance(relation, Index) else relation
    gently = chosen.get("concurrently") and not table.local
    context.lock(table, Lock.SHARE_UPDATE_EXCLUSIVE if gently else Lock.SHARE)
    named = [relation] if isinstance(relation, Index) else list(relation.indexes)
    if not gently:
        for index in named:
            rewrite.reindex(table, index, context.session)
    elif named := [index for index in named if index.valid or index is relation]:
        if relation is table and table.toast:  # building its index takes a transaction too
            announce(table, context.session)
        yield from indexes.rebuild_concurrently(table, named, context)
    if isinstance(relation, Table) and relation.toast:
        rewrite.reindex(relation.toast, relation.toast.index, context.session)
    for index in named if chosen.get("verbose") else ():
        context.notice(f'index "{index.name}" was reindexed', "INFO")
    return "REINDEX"
