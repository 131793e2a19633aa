"""What a statement gives back, and how psql would print it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import zip_longest
from typing import Any
from unicodedata import category, east_asian_width

from pgsim.engine.errors import PgError
from pgsim.engine.format.columns import LSN, Row, Type
from pgsim.sql.syntax.reader import BadSyntax
from pgsim.sql.values import types

WIDEST_QUOTED, AFTER_THE_CARET = 60, 10  # characters of a line with an error in it, as in psql


@dataclass
class _TextRows(Sequence[list[str]]):
    """A row becomes text only when it is asked for. Of a long result, few ever are."""

    result: "Result"
    null: Any

    def __len__(self) -> int:
        return len(self.result.rows)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return [self[each] for each in range(len(self))[place]]
        pairs = zip(self.result.rows[place], self.result.column_types, strict=True)
        return [self.null if value is None else types.show(value, kind) for value, kind in pairs]


@dataclass(repr=False)
class Result:
    tag: str  # such as "UPDATE 1"
    columns: list[str] = field(default_factory=list)
    column_types: list[Type] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    waiting: str = ""  # if so, there is no result yet, and this says why
    blockers: Sequence[str] = ()  # and these sessions are in its way
    is_query: bool = False  # which gives rows, even if they have no columns

    @property
    def returns_rows(self) -> bool:
        return self.is_query or bool(self.columns)

    @property
    def right_aligned(self) -> list[bool]:
        return [kind in types.NUMBERS or kind in types.IDS for kind in self.column_types]

    def text_rows(self, null: Any = "") -> Sequence[list[str]]:
        return _TextRows(self, null)

    def json_rows(self) -> Iterator[list[Any]]:
        """Numbers, booleans and NULL as themselves, and all else as its text."""
        return (list(map(_for_json, row, self.column_types)) for row in self.rows)

    def lines(self) -> Iterator[str]:
        """One at a time, as padding can make them far more than the values are."""
        if self.waiting:
            yield f"-- {self.waiting}"
            return
        yield from self.notices
        if self.returns_rows:
            yield from table_lines(self.columns, self.text_rows(), self.right_aligned)
            yield f"({len(self.rows)} row{'' if len(self.rows) == 1 else 's'})"
        if not self.returns_rows or self.tag.startswith(("INSERT", "UPDATE", "DELETE")):
            yield from ["", self.tag] if self.returns_rows else filter(None, [self.tag])

    def __str__(self) -> str:
        return "\n".join(self.lines())

    __repr__ = __str__


def format_error(error: PgError) -> str:
    lines = [f"ERROR:  {error.sqlstate}: {error.message}"]
    lines += _pointing_at(error.statement, error.position) if isinstance(error, BadSyntax) else []
    lines += [f"DETAIL:  {error.detail}"] if error.detail else []
    lines += [f"HINT:  {error.hint}"] if error.hint else []
    lines += [f"CONTEXT:  {error.context}"] if error.context else []
    return "\n".join(lines)


def _pointing_at(statement: str, position: int) -> list[str]:
    """The line that holds a position, cut short if it is long, and a caret under the place."""
    *earlier, before = statement[:position].split("\n")
    line = (before + statement[position:].partition("\n")[0]).replace("\t", " ")
    end = min(len(line), max(WIDEST_QUOTED, len(before) + AFTER_THE_CARET))
    start = max(end - WIDEST_QUOTED, 0)
    lead = f"LINE {len(earlier) + 1}: {'...' if start else ''}"
    caret = " " * sum(_width(c) or 1 for c in lead + line[start : len(before)]) + "^"
    return [lead + line[start:end] + ("..." if end < len(line) else ""), caret]


def table_lines(
    columns: list[str], rows: Sequence[list[str]], right_aligned: list[bool]
) -> Iterator[str]:
    def cells() -> Iterator[list[list[str]]]:
        return ([text.expandtabs().split("\n") for text in row] for row in rows)

    if not columns:
        yield "--"
        return
    widths = list(map(_width, columns))
    for row in cells():
        widths = [max(width, *map(_width, cell)) for width, cell in zip(widths, row, strict=True)]
    headings = []
    for name, width in zip(columns, widths, strict=True):
        spare = width - _width(name)
        headings.append(" " * (spare // 2 + 1) + name + " " * (spare - spare // 2 + 1))
    yield "|".join(headings)
    yield "+".join("-" * (width + 2) for width in widths)
    for row in cells():
        for depth, texts in enumerate(zip_longest(*row, fillvalue="")):
            parts = []
            for number, text in enumerate(texts):
                padding = " " * (widths[number] - _width(text))
                goes_on = depth + 1 < len(row[number])  # psql marks a line break with a plus
                if number == len(texts) - 1 and not goes_on:
                    parts.append(" " + (padding + text if right_aligned[number] else text))
                else:
                    padded = padding + text if right_aligned[number] else text + padding
                    parts.append(f" {padded}{'+' if goes_on else ' '}")
            yield "|".join(parts)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    # This is psql's own rule. The library wcwidth differs from it on some 900 characters.
    spacing = (c for c in text if category(c) not in ("Mn", "Me"))
    return sum(2 if east_asian_width(c) in "WF" else 1 for c in spacing)


def _for_json(value: Any, kind: Type) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, float):
        return float(types.show(value, kind))
    as_text = kind in (types.XID, types.XID8, types.CID, LSN)
    if value is None or (isinstance(value, int) and not as_text):
        return value
    if isinstance(kind, types.ArrayType):
        return [_for_json(each, kind.element) for each in value]
    return types.show(value, kind)
