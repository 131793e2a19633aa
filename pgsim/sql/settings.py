"""The settings that SET can change and SHOW can tell.

Few make a difference: those that steer scans and joins, the ages at which VACUUM freezes, and
synchronous_commit. Some that tutorials and dumps set are accepted at any value, as they tune what
pgsim does not have. Some more are accepted only at the value that pgsim behaves as if they had.
"""

import re
from difflib import get_close_matches
from typing import Any

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.pool.local import TEMP_BUFFERS
from pgsim.engine.settings import PAGE_SIZE
from pgsim.engine.upkeep import vacuum
from pgsim.sql.context import Context
from pgsim.sql.syntax.keywords import words
from pgsim.sql.values.types import read_bool

SCANS = ("seqscan", "indexscan", "indexonlyscan", "bitmapscan", "tidscan")
JOINS = ("hashjoin", "mergejoin", "nestloop")
STEERING = [f"enable_{kind}" for kind in (*SCANS, *JOINS, "sort", "hashagg", "material", "memoize")]
SYNCHRONIZE, TIMEOUT = "synchronize_seqscans", "deadlock_timeout"
WAIT_FOR_FLUSH = "synchronous_commit"
AS_GOOD_AS_ON = ("local", "remote_write", "remote_apply")  # where there is no standby
CHANGEABLE: dict[str, Any] = dict.fromkeys(STEERING, True) | {
    SYNCHRONIZE: True,
    WAIT_FOR_FLUSH: True,
    "vacuum_freeze_min_age": vacuum.FREEZE_MIN_AGE,
    "vacuum_freeze_table_age": vacuum.FREEZE_TABLE_AGE,
    "check_function_bodies": True,
    TIMEOUT: 1000,
    "row_security": True,
    "track_io_timing": False,
    "client_min_messages": "notice",
    "search_path": '"$user", public',
}
RANGES = {
    TIMEOUT: (1, 2**31 - 1),
    "vacuum_freeze_min_age": (0, 10**9),
    "vacuum_freeze_table_age": (0, 2 * 10**9),
}
UNITS = {"d": 86_400_000, "h": 3_600_000, "min": 60_000, "s": 1000, "ms": 1, "us": 0.001}
LEVELS = words("debug debug1 debug2 debug3 debug4 debug5 log info notice warning error")
FIXED = dict.fromkeys(
    (
        "lock_timeout",
        "statement_timeout",
        "idle_in_transaction_session_timeout",
        "transaction_timeout",
    ),
    "0",
) | {
    "max_parallel_workers_per_gather": "0",
    "max_parallel_maintenance_workers": "0",
    "jit": "off",
    "client_encoding": "UTF8",
    "timezone": "UTC",
    "standard_conforming_strings": "on",
    "xmloption": "content",
    "default_tablespace": "",
    "default_table_access_method": "heap",
    "default_toast_compression": "pglz",
}
CONSTANTS = {
    "block_size": PAGE_SIZE,
    "autovacuum_freeze_max_age": vacuum.FREEZE_MAX_AGE,
    "vacuum_failsafe_age": vacuum.FAILSAFE_AGE,
    "temp_buffers": TEMP_BUFFERS,
}
OF_THE_SERVER = words("""
    shared_buffers autovacuum full_page_writes autovacuum_max_workers autovacuum_vacuum_threshold
    autovacuum_vacuum_scale_factor autovacuum_vacuum_insert_threshold wal_buffers
""")
KNOWN = {*CHANGEABLE, *FIXED, *CONSTANTS, *OF_THE_SERVER, "transaction_isolation"}


def value_of(name: str, context: Context) -> Any:
    if name == "transaction_isolation":
        return "repeatable read" if context.session.repeatable_read else "read committed"
    if name in context.settings:
        return context.settings[name]
    if name in OF_THE_SERVER or name in (SYNCHRONIZE, WAIT_FOR_FLUSH):
        return getattr(context.server.settings, name)
    if name not in KNOWN:
        raise _unknown(name)
    return {**CHANGEABLE, **FIXED, **CONSTANTS}[name]


def heading(name: str) -> str:
    return "TimeZone" if name == "timezone" else name


def in_base_units(name: str, context: Context) -> tuple[str, str | None]:
    value = value_of(name, context)
    unit = "8kB" if name.endswith("_buffers") else "ms" if name.endswith("_timeout") else None
    return (("on" if value else "off") if isinstance(value, bool) else str(value)), unit


def show(name: str, context: Context) -> str:
    text, unit = in_base_units(name, context)
    if name in (TIMEOUT, "client_min_messages") or name.startswith("enable_"):
        context.unrepeatable.add(f"SHOW {name}")  # a comparison sets these for itself
    if unit == "8kB":
        kilobytes = int(text) * PAGE_SIZE // 1024
        return f"{kilobytes}kB" if kilobytes % 1024 else f"{kilobytes // 1024}MB"
    if name == TIMEOUT:
        unit = next(unit for unit, size in UNITS.items() if int(text) % size == 0)
        return f"{int(text) // UNITS[unit]:.0f}{unit}"
    return text


def assign(name: str, text: str | None, local: bool, context: Context) -> None:
    """None is the default. A rollback undoes any SET, and a commit SET LOCAL."""
    if name not in (*CHANGEABLE, *FIXED):
        if name in KNOWN - {"temp_buffers", "transaction_isolation"}:
            hint = f"Give it to a new database: Database({name}=...)." * (name in OF_THE_SERVER)
            raise PgError("55P02", f'parameter "{name}" cannot be changed', hint=hint)
        raise _unknown(name)
    if name in FIXED:
        _check_fixed(name, text)
        return
    before, session = context.settings.get(name), context.session
    value = None if text is None else _read(name, text)

    def put(new: Any) -> None:
        context.settings.pop(name, None)
        context.settings |= {} if new is None else {name: new}
        session.synchronize_seqscans = value_of(SYNCHRONIZE, context)
        session.synchronous_commit = bool(value_of(WAIT_FOR_FLUSH, context))

    put(value)
    session.on_rollback.append(lambda: put(before))
    if local:  # the last plain SET, if there is one, is done again after this
        session.on_commit.insert(0, lambda: put(before))
    else:
        session.on_commit.append(lambda: put(value))


def _check_fixed(name: str, text: str | None) -> None:
    fixed = FIXED[name].lower()
    read = read_bool if fixed in ("on", "off") else str
    if text is not None and read(text.lower()) != read(fixed):
        hint = "There is no clock. Use NOWAIT, or cancel the wait." * (name == "lock_timeout")
        raise NotModelled(f"any value of {name} but {FIXED[name] or 'none'}", hint=hint)


def _read(name: str, text: str) -> Any:
    invalid = PgError("22023", f'invalid value for parameter "{name}": "{text}"')
    if name == "search_path":
        if not {each.strip(' "') for each in text.split(",")} <= {
            "",
            "$user",
            "public",
            "pg_catalog",
        }:
            raise NotModelled("schemas")
        return text
    if name == "client_min_messages":
        if text.lower() not in LEVELS:
            raise invalid
        return text.lower()
    if name == WAIT_FOR_FLUSH and text.lower() in AS_GOOD_AS_ON:
        return text.lower()
    if name == WAIT_FOR_FLUSH and read_bool(text) is None:
        raise invalid
    if name not in RANGES:
        if (value := read_bool(text)) is None:
            raise PgError("22023", f'parameter "{name}" requires a Boolean value')
        return value
    units = "|".join(UNITS) * (name == TIMEOUT)
    if not (found := re.fullmatch(rf" *(-?[0-9]{{1,18}}(?:\.[0-9]*)?) *({units})? *", text)):
        raise invalid
    number, (low, high) = round(float(found[1]) * UNITS[found[2] or "ms"]), RANGES[name]
    if not low <= number <= high:
        valid = f'the valid range for parameter "{name}" ({low} .. {high})'
        raise PgError("22023", f"{number}{' ms' * (name == TIMEOUT)} is outside {valid}")
    return number


def _unknown(name: str) -> PgError:
    for close in get_close_matches(name, [*STEERING[:4], SYNCHRONIZE], n=1, cutoff=0.85):
        message = f'unrecognized configuration parameter "{name}"'
        return PgError("42704", message, hint=f"Did you mean {close}?")
    return NotModelled(
        f'a setting "{name}" in SQL',
        hint="SELECT name FROM pg_settings lists those that pgsim has.",
    )
