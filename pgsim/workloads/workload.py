"""What is to be run, whether flags say so or a function's arguments."""

import json
import re
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

from pgsim import history
from pgsim.arguments import BadArgument, check_number, check_switch, check_text, check_whole, wrong
from pgsim.course import DATA
from pgsim.engine.settings import PAGE_SIZE
from pgsim.engine.setup import Setup
from pgsim.history.eras import preset
from pgsim.history.seams import SEAMS
from pgsim.sql import settings as of_sessions
from pgsim.sql.values.types import read_bool
from pgsim.textfile import read_text
from pgsim.workloads import builtin
from pgsim.workloads.expressions import NAME
from pgsim.workloads.script import Source

SHIPPED = DATA / "workloads"
MOST_CLIENTS, MOST_SCRIPTS = 1000, 128
UNITS = {"b": 1, "kb": 2**10, "mb": 2**20, "gb": 2**30, "tb": 2**40}
IN_PAGES = (
    "shared_buffers",
    "wal_buffers",
    "max_wal_size",
    "scan_ring",
    "vacuum_ring",
    "load_ring",
)
_KINDS = {each.name: each.type for each in fields(Setup)}


@dataclass(kw_only=True)
class Workload:
    scripts: list[Source]
    setup: Source | None = None
    transactions: int = 10
    clients: int = 1
    seed: int = 0
    scale: int = 1
    variables: Mapping[str, str] = field(default_factory=dict)
    era: str = "15"
    settings: Mapping[str, Any] = field(default_factory=dict)
    fillfactor: int | None = None
    then: str = ""
    old_snapshot: bool = False
    table_to_cache: float | None = None
    no_vacuum: bool = False
    compare: bool = False

    def __post_init__(self) -> None:
        check_whole("transactions", self.transactions, 1, 10**9)
        check_whole("clients", self.clients, 1, MOST_CLIENTS)
        check_whole("seed", self.seed, 0, 2**64 - 1)
        check_whole("scale", self.scale, 1, builtin.LARGEST_SCALE if not self.setup else 10**9)
        check_text("then", self.then)
        for name in ("old_snapshot", "no_vacuum", "compare"):
            check_switch(name, getattr(self, name))
        if self.fillfactor is not None:
            check_whole("fillfactor", self.fillfactor, 10, 100)
        if self.table_to_cache is not None:
            check_number("table_to_cache", self.table_to_cache, 0.01, 1000)
        if len(self.scripts) > MOST_SCRIPTS or not any(each.weight for each in self.scripts):
            raise BadArgument(f"give 1 to {MOST_SCRIPTS} scripts, one with a weight above 0")
        for name in self.variables:
            if not (isinstance(name, str) and re.fullmatch(NAME, name)):
                raise wrong("a variable's name", "letters, digits and _", name)
        self.variables = {name: str(value) for name, value in self.variables.items()}
        given = {name.lower(): value for name, value in self.settings.items()}
        self.of_server = {n: _read_setting(n, v) for n, v in given.items() if _is_the_server_s(n)}
        self.of_clients = {n: str(v) for n, v in given.items() if not _is_the_server_s(n)}
        self.server_settings = preset(self.era, **self.of_server)

    @property
    def goes_by_clock_or_chance(self) -> bool:
        """In its SQL, where no seed can make a real server agree."""
        sql = "\n".join(each.text for each in (self.setup, *self.scripts) if each)
        return bool(re.search(r"(?i)\b(now\(|random\(\s*\)|current_timestamp|current_date)", sql))

    @property
    def uses_bank(self) -> bool:
        return any(each.text in builtin.SCRIPTS.values() for each in self.scripts)


def _is_the_server_s(name: str) -> bool:
    return name in _KINDS or name not in (*of_sessions.CHANGEABLE, *of_sessions.FIXED)


def _read_setting(name: str, value: Any) -> Any:
    """Text, as a flag has it. Whatever cannot be read is left for `preset` to complain of."""
    if not isinstance(value, str):
        return value
    text = value.strip().strip("'")
    if name in SEAMS:
        if text not in history.__all__:
            raise BadArgument(f"{name} must name a policy in pgsim.history, and {text!r} is none")
        return getattr(history, text)
    if _KINDS.get(name) is bool:
        return value if (truth := read_bool(text.lower())) is None else truth
    size = re.fullmatch(r"(\d{1,15}(?:\.\d+)?)\s*([kmgt]?b)", text.lower())
    if size and name in IN_PAGES:
        return round(float(size[1]) * UNITS[size[2]] / PAGE_SIZE)
    if re.fullmatch(r"-?\d{1,19}", text):
        return int(text)
    if name in ("autovacuum_naptime", "wal_writer_delay"):
        raise wrong(name, "a number of transactions, as there is no clock", value)
    return float(text) if re.fullmatch(r"\d*\.\d+", text) else value


def from_flags(flags: Namespace, **given: Any) -> Workload:
    """Arguments overrule flags, and flags a workload's folder."""
    chosen = _in_folder(given.pop("workload", None) or flags.workload)
    named = {each.name for each in fields(Workload)} - {"settings"}
    chosen |= {n: v for n, v in vars(flags).items() if n in named and v is not None}
    if flags.setup:
        chosen["setup"] = _file(Path(flags.setup))
    if flags.scripts:
        chosen["scripts"] = [_script_named(*each) for each in flags.scripts]
    variables = given.pop("variables", {})
    if not isinstance(variables, Mapping):
        raise wrong("variables", "a dict", variables)
    chosen["variables"] = _pairs("-D", flags.define) | dict(variables)
    for name in given.keys() - named - _KINDS.keys():
        if _is_the_server_s(name) and (close := get_close_matches(name, named, 1, 0.75)):
            raise BadArgument(f"there is no argument {name!r}: did you mean {close[0]}?")
    settings = chosen.get("settings", {}) | _pairs("--set", flags.set)
    chosen["settings"] = settings | {n: v for n, v in given.items() if n not in named}
    chosen |= {n: v for n, v in given.items() if n in named}
    if "setup" in given:
        chosen["setup"] = _source("the setup", given["setup"])
    if "scripts" in given:
        chosen["scripts"] = _sources(given["scripts"])
    if chosen.get("setup") and "scripts" not in chosen:
        raise BadArgument("there is a setup but no script: give one with -f, -b or scripts=")
    return Workload(**{"scripts": [_script_named("builtin", "tpcb-like")], **chosen})


def _pairs(flag: str, texts: list[str]) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise wrong(flag, "NAME=VALUE", text)
    return {name.strip(): value for name, _, value in (text.partition("=") for text in texts)}


def _file(path: Path, weight: int = 1) -> Source:
    try:
        return Source(str(path), read_text(path).replace("\ufeff", "").removesuffix("\x1a"), weight)
    except ValueError as error:
        raise BadArgument(str(error)) from None


def _script_named(kind: str, text: str) -> Source:
    name, _, weight = text.rpartition("@") if "@" in Path(text).name else (text, "", "1")
    if not re.fullmatch(r"\d{1,9}", weight):
        raise wrong(f"the weight of {name}", "a whole number", weight)
    if kind == "file":
        return _file(Path(name), int(weight))
    if len(found := [each for each in builtin.SCRIPTS if each.startswith(name)]) != 1:
        raise wrong("a built-in script", f"one of {', '.join(builtin.SCRIPTS)}", name)
    return Source(found[0], builtin.SCRIPTS[found[0]], int(weight))


def _source(name: str, given: object, weight: int = 1) -> Source:
    check_whole(f"the weight of {name}", weight, 0, 10**9)
    if isinstance(given, PathLike) or (isinstance(given, str) and re.fullmatch(r"\S+\.\w+", given)):
        return _file(Path(given), weight)
    if not isinstance(given, str):
        raise wrong(name, "SQL, or the name of a file", given)
    return Source(name, given.replace("\r\n", "\n"), weight)


def _sources(given: object) -> list[Source]:
    if isinstance(given, Mapping):
        weighted = list(given.items())
    else:
        weighted = [(each, 1) for each in (given if isinstance(given, list | tuple) else [given])]
    return [_source(f"script {n}", *pair) for n, pair in enumerate(weighted, start=1)]


def _in_folder(name: object) -> dict[str, Any]:
    if name is None:
        return {}
    shipped = sorted(each.name for each in SHIPPED.iterdir() if each.is_dir())
    folder = SHIPPED / str(name) if name in shipped else Path(str(name))
    if not (path := folder / "workload.json").is_file():
        raise wrong("workload", f"{', '.join(shipped)} or a folder with a workload.json", name)
    try:
        plan = dict(json.loads(_file(path).text))
        weights = dict(plan.pop("scripts"))
    except json.JSONDecodeError as error:
        raise BadArgument(f"{path} is not JSON: {error}") from None
    except (ValueError, TypeError, KeyError):
        raise BadArgument(f'{path} must be JSON, with each script\'s weight in "scripts"') from None
    scripts = [_source(script, folder / script, weight) for script, weight in weights.items()]
    counts = {key: plan.pop(key) for key in ("transactions", "clients") if key in plan}
    return counts | {"setup": _file(folder / "setup.sql"), "scripts": scripts, "settings": plan}
