"""Storage parameters: WITH (fillfactor = 50), and ALTER ... SET and RESET.

There is no clock, so those about delays are kept and shown, but change nothing.
"""

import re
from typing import Any

from pgsim.engine.btree.index import DEFAULT_FILLFACTOR, Index
from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.table import Table
from pgsim.sql.commands.catalog import change
from pgsim.sql.context import Context
from pgsim.sql.syntax import tree
from pgsim.sql.values.types import read_bool

Bounds = tuple[float, float] | None  # None for a switch. Whole bounds want a whole number
MOST = 2**31 - 1

OF_VACUUM: dict[str, Bounds] = {
    "autovacuum_enabled": None,
    "autovacuum_vacuum_threshold": (0, MOST),
    "autovacuum_vacuum_scale_factor": (0.0, 100.0),
    "autovacuum_vacuum_insert_threshold": (-1, MOST),
    "autovacuum_vacuum_insert_scale_factor": (0.0, 100.0),
    "autovacuum_freeze_min_age": (0, 10**9),
    "autovacuum_freeze_table_age": (0, 2 * 10**9),
    "autovacuum_freeze_max_age": (100_000, 2 * 10**9),
    "autovacuum_vacuum_cost_delay": (0.0, 100.0),
    "autovacuum_vacuum_cost_limit": (1, 10_000),
    "log_autovacuum_min_duration": (-1, MOST),
    "vacuum_index_cleanup": None,
    "vacuum_truncate": None,
}
OF_A_TABLE: dict[str, Bounds] = OF_VACUUM | {
    "fillfactor": (10, 100),
    "toast_tuple_target": (128, 8160),
    "autovacuum_analyze_threshold": (0, MOST),
    "autovacuum_analyze_scale_factor": (0.0, 100.0),
    "parallel_workers": (0, 1024),
    **{f"toast.{name}": bounds for name, bounds in OF_VACUUM.items()},
}
OF_AN_INDEX: dict[str, Bounds] = {"fillfactor": (10, 100), "deduplicate_items": None}
OTHERS = re.compile(r"(toast\.)?autovacuum_multixact_.*|user_catalog_table|oids|vacuum_cleanup_.*")


def checked(given: tree.Options, known: dict[str, Bounds]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for name, value in given:
        if name in texts:
            raise PgError("22023", f'parameter "{name}" specified more than once')
        if name not in known:
            if OTHERS.fullmatch(name):
                raise NotModelled(f"the storage parameter {name}")
            raise PgError("22023", f'unrecognized parameter "{name.removeprefix("toast.")}"')
        texts[name] = "true" if value is None else str(value)
        _read(name, texts[name], known[name])
    return texts


def values(texts: dict[str, str], known: dict[str, Bounds]) -> dict[str, Any]:
    return {name: _read(name, text, known[name]) for name, text in texts.items()}


def _read(name: str, text: str, bounds: Bounds) -> Any:
    if bounds is None:
        auto = name.endswith("vacuum_index_cleanup") and text.lower() == "auto"
        if read_bool(text) is None and not auto:
            raise PgError("22023", f'invalid value for boolean option "{name}": {text}')
        return read_bool(text)
    whole = isinstance(bounds[0], int)
    if not re.fullmatch(r"[-+]?([0-9]{1,10}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", text):
        kind = "integer" if whole else "floating point"
        raise PgError("22023", f'invalid value for {kind} option "{name}": {text}')
    number = round(float(text)) if whole else float(text)
    if not bounds[0] <= number <= bounds[1]:
        valid = 'Valid values are between "{}" and "{}".'.format(*bounds)
        raise PgError("22023", f'value {text} out of bounds for option "{name}"', detail=valid)
    return number


def put(relation: Table | Index, texts: dict[str, str], context: Context) -> None:
    """These become all of its parameters."""
    change(relation, context, options_as_given=texts)
    if isinstance(relation, Index):
        read = values(texts, OF_AN_INDEX)
        fillfactor, merges = (
            read.get("fillfactor", DEFAULT_FILLFACTOR),
            read.get("deduplicate_items", True),
        )
        change(relation, context, fillfactor=fillfactor, deduplicate_items=merges)
    else:
        read = values(texts, OF_A_TABLE)
        target = read.get("toast_tuple_target", relation.toast_threshold)
        change(
            relation,
            context,
            options=read,
            fillfactor=read.get("fillfactor", 100),
            toast_tuple_target=target,
        )


def alter(relation: Table | Index, node: tree.SetOptions, context: Context) -> None:
    if node.reset and any(value is not None for _, value in node.options):
        raise PgError("42601", "RESET must not include values for parameters")
    named = dict(node.options)
    kept = {name: text for name, text in relation.options_as_given.items() if name not in named}
    known = OF_AN_INDEX if isinstance(relation, Index) else OF_A_TABLE
    put(relation, kept if node.reset else kept | checked(node.options, known), context)
