"""A pgbench script as a list of commands. Its mistakes are found here, before anything runs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import product
from typing import Any, NamedTuple

from pgsim.arguments import BadArgument
from pgsim.engine.errors import PgError
from pgsim.sql.syntax import tree
from pgsim.sql.syntax.reader import BadSyntax
from pgsim.sql.syntax.statements import parse
from pgsim.sql.syntax.tokens import scan
from pgsim.workloads.expressions import NAME, Evaluate, Parser
from pgsim.workloads.functions import Mistake, as_text

_VARIABLE = re.compile(rf"(?<!:):({NAME})")
_CONTINUED = re.compile(r"(?:[^\n\\]|\\[ \t]*\n|\\)*")
KNOWN = ("set", "gset", "aset", "if", "elif", "else", "endif", "sleep")
PRESET = ("client_id", "default_seed", "random_seed", "scale")


class Source(NamedTuple):
    name: str
    text: str
    weight: int = 1

    def error(self, line: int, problem: object) -> BadArgument:
        return BadArgument(f"{self.name}, line {line}: {problem}")


@dataclass(slots=True)
class Set:
    line: int
    name: str
    value: Evaluate


@dataclass(slots=True)
class Jump:
    """To another command, unless the condition holds."""

    line: int
    unless: Evaluate | None = None
    to: int = 0


@dataclass(slots=True)
class Sql:
    line: int
    parts: list[str]  # text, and the names of variables, by turns
    stores: str = ""  # gset or aset
    prefix: str = ""

    def text(self, variables: Mapping[str, Any]) -> str:
        """As in pgbench, a variable is replaced even between quotes, and an unknown one is left."""
        parts = self.parts.copy()
        for place in range(1, len(parts), 2):
            name = parts[place]
            parts[place] = as_text(variables[name]) if name in variables else f":{name}"
        return "".join(parts)


Command = Set | Jump | Sql


@dataclass
class _If:
    line: int
    test: Jump | None  # the latest, which has yet to be told where to go. None after \\else
    exits: list[Jump] = field(default_factory=list)


class Script:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.commands: list[Command] = []
        self.reads: list[tuple[int, str]] = []  # the variables in its expressions, by line
        self._open: list[_If] = []
        after_sql = False
        for line, text, is_sql, is_ended in _pieces(source.text):
            try:
                if is_sql and (quoted := re.search(rf"(?<![\w:']):'({NAME})'", text)):
                    raise Mistake(f"{quoted[0]} is psql's way: pgbench's is ':{quoted[1]}'")
                if is_sql:
                    self.commands.append(Sql(line, _VARIABLE.split(text)))
                else:
                    self._meta_command(line, text, after_sql)
            except Mistake as mistake:
                raise source.error(line, mistake) from None
            except RecursionError:
                raise source.error(line, "the expression is too deeply nested") from None
            after_sql = is_sql and not is_ended
        if self._open:
            raise source.error(self._open[-1].line, "this \\if has no \\endif")
        if not self.commands:
            raise BadArgument(f"{source.name} has no commands")

    def _meta_command(self, line: int, text: str, after_sql: bool) -> None:
        word, rest = re.findall(r"(?s)\\(\w+|.?)(.*)", re.sub(r"\\[ \t]*\n", " ", text))[0]
        word, words = word.lower(), rest.split()
        if word == "set":
            if len(words) < 2 or not re.fullmatch(NAME, words[0]):
                raise Mistake("\\set needs a name with no colon, and then an expression")
            self.commands.append(Set(line, words[0], self._read(line, rest.split(None, 1)[1])))
        elif word in ("gset", "aset"):
            if not (after_sql and isinstance(query := self.commands[-1], Sql)) or words[1:]:
                raise Mistake(
                    f"\\{word} takes the place of a query's semicolon, with one prefix at most"
                )
            query.stores, query.prefix = word, "".join(words)
        elif word in ("if", "elif", "else", "endif"):
            self._branch(line, word, rest)
        elif word != "sleep":  # there is no clock, and the clients take turns anyway
            close = "".join(f": try \\{each}" for each in get_close_matches(word, KNOWN, 1, 0.7))
            raise Mistake(f"pgsim does not run \\{word}{close}")
        elif not re.fullmatch(rf"(?i)\s*(?:\d+\s*|:{NAME}\s*)(?:us|ms|s)?\s*", rest):
            raise Mistake("\\sleep needs a number, and then us, ms or s")

    def _read(self, line: int, text: str) -> Evaluate:
        parser = Parser(text)
        self.reads += [(line, name) for name in parser.variables]
        return parser.evaluate

    def _branch(self, line: int, word: str, rest: str) -> None:
        if word == "if":
            self._open.append(_If(line, None))
        elif not self._open:
            raise Mistake(f"\\{word} has no \\if")
        elif word != "endif" and not self._open[-1].test:
            raise Mistake(f"\\{word} comes after \\else")
        block = self._open[-1]
        if word in ("elif", "else"):
            block.exits.append(Jump(line))
            self.commands.append(block.exits[-1])
        if block.test:
            block.test.to, block.test = len(self.commands), None
        if word in ("if", "elif"):
            block.test = Jump(line, self._read(line, rest))
            self.commands.append(block.test)
        elif rest.strip():
            raise Mistake(f"nothing may follow \\{word}")
        for jump in self._open.pop().exits if word == "endif" else ():
            jump.to = len(self.commands)


def _pieces(text: str) -> Iterator[tuple[int, str, bool, bool]]:
    """Each command's line and text, whether it is SQL, and whether it ends with a semicolon."""
    position, first, last = 0, None, 0

    def line_at(place: int) -> int:
        return text.count("\n", 0, place) + 1

    while position <= len(text):
        begin, position = position, len(text) + 1
        for kind, start, end in scan(text + "\n;", begin):
            if kind == "psql" or text[start:end] in (";", ""):
                if first is not None:
                    yield line_at(first), text[first:last], True, kind != "psql"
                first = None
            elif kind == "unclosed":
                yield line_at(start if first is None else first), text[first or start :], True, True
            elif kind != "comment":
                first, last = start if first is None else first, end
            if kind == "psql":
                meta = _CONTINUED.findall(text, start)[0]
                yield line_at(start), meta, False, True
                position = start + len(meta)
                break


def check(scripts: Sequence[Script], defined: Mapping[str, str]) -> None:
    """A variable may be set in any of the scripts, as a client keeps its own between them."""
    commands = [(script.source, each) for script in scripts for each in script.commands]
    made = {each.name for _, each in commands if isinstance(each, Set)} | {*PRESET}
    prefixes = tuple(each.prefix for _, each in commands if isinstance(each, Sql) and each.stores)

    def may_be_set(name: str) -> bool:
        return name in made or name in defined or name.startswith(prefixes)

    for script in scripts:
        for line, name in script.reads:
            if not may_be_set(name):
                raise script.source.error(line, _never_set(name))
    for source, command in commands:
        if isinstance(command, Sql):
            changing = {n for n in command.parts[1::2] if n in made or n not in defined}
            _check_sql(source, command, defined, [*filter(may_be_set, sorted(changing))])


def _never_set(name: str) -> str:
    return f"nothing sets the variable {name}. Use \\set, or give it with -D {name}=..."


def _check_sql(
    source: Source, command: Sql, defined: Mapping[str, str], unknown: list[str]
) -> None:
    """It is wrong only if it is wrong whether its variables hold numbers or names."""
    errors = []
    for guess in list(product(("1", "x"), repeat=min(len(unknown), 4))):
        values = dict(zip(unknown, [*guess, *"1" * len(unknown)], strict=False))
        try:
            statement = parse(text := command.text({**defined, **values}))
        except PgError as error:
            errors.append((error, text))
            continue
        if isinstance(statement, tree.Copy):
            raise source.error(command.line, "COPY belongs in the setup")
        return
    found, text = errors[0]
    place = found.position if isinstance(found, BadSyntax) else 0
    for _, start, _ in scan(text):
        if (unset := _VARIABLE.match(text, start)) and "[" not in text[:start]:
            raise source.error(command.line + text.count("\n", 0, start), _never_set(unset[1]))
    raise source.error(command.line + text.count("\n", 0, place), found.message)
