"""Why a run's updates were not HOT, and what held its cleanup back."""

from collections.abc import Iterator
from typing import NamedTuple

from pgsim.engine.server import Server
from pgsim.engine.table import Table
from pgsim.engine.trace import plural

NOT_HOT, HELD_BACK = "Updates that were not HOT", "What held cleanup back"
OLD_SNAPSHOT = "the old snapshot"


class Finding(NamedTuple):
    topic: str
    relation: str
    count: int  # type: ignore[assignment]
    cause: str


def findings(server: Server, holder: str) -> list[Finding]:
    """`holder` is whoever could have held the horizon back."""
    tables = [table for table in server.with_toast().values() if not table.local]
    found = [
        Finding(topic, table.name, count, cause)
        for topic, causes in ((NOT_HOT, _not_hot), (HELD_BACK, _held_back))
        for table in tables
        for count, cause in causes(table, holder)
        if count
    ]
    return sorted(found, key=lambda each: (each.topic == HELD_BACK, -each.count))


def _not_hot(table: Table, _: str) -> Iterator[tuple[int, str]]:
    for indexes, count in table.stats.not_hot.items():
        if indexes:
            yield count, f"changed a column of {' and '.join(indexes)}"
        elif table.settings.hot:
            yield count, f"found no room on their page, at fillfactor {table.fillfactor}"
        else:
            yield count, "could not be, as HOT is off"


def _held_back(table: Table, holder: str) -> Iterator[tuple[int, str]]:
    stats = table.stats
    yield (
        stats.prunes_held_back["still needed"],
        f"visits to a full page could not prune it, because of {holder}",
    )
    yield (
        stats.prunes_held_back["pinned"],
        "visits to a full page could not prune it, as another client had it pinned",
    )
    vacuums, spared = stats.vacuum_count + stats.autovacuum_count, stats.spared_by_last_vacuum
    yield spared, f"old versions were spared by the last VACUUM, because of {holder}"
    if vacuums:
        since = f"have died since the last of {plural(vacuums, 'VACUUM')}"
    elif holder == OLD_SNAPSHOT:
        since = f"are left, and no VACUUM will help while {holder} lasts"
    elif table.settings.autovacuum and table.option("autovacuum_enabled", True):
        since = "wait for a VACUUM, and autovacuum has not finished one"
    else:
        since = "wait for a VACUUM, and autovacuum is off"
    yield max(stats.dead_on_pages - spared, 0), f"dead tuples {since}"
