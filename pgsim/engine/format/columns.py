"""How many bytes a row takes, and where each one goes.

    | header 23 | NULL bitmap? | pad | column | pad | column | ...
    '------------ t_hoff ------------'

A fixed-width value starts at a multiple of its alignment. A string starts with its own
length: one unaligned byte if it is short, otherwise four aligned ones. A NULL takes no
room at all, but the first NULL in a row brings in a bitmap with a bit for every column.

A string in a very wide row may be compressed, or give way to a pointer: see `toast`.
"""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from pgsim.engine.settings import Settings

Row = tuple[Any, ...]

VARIABLE = -1
SHORT_VARLENA_LIMIT = 126
POINTER_SIZE = 18  # two bytes to say what it is, two sizes, the chunk id and the TOAST table's id


@dataclass(frozen=True, slots=True)
class Type:
    name: str
    length: int
    alignment: int


BOOL = Type("boolean", 1, 1)
INT2 = Type("smallint", 2, 2)
INT4 = Type("integer", 4, 4)
INT8 = Type("bigint", 8, 8)
FLOAT4 = Type("real", 4, 4)
FLOAT8 = Type("double precision", 8, 8)
DATE = Type("date", 4, 4)
TIMESTAMP = Type("timestamp without time zone", 8, 8)
TIMESTAMPTZ = Type("timestamp with time zone", 8, 8)
UUID = Type("uuid", 16, 1)
LSN = Type("pg_lsn", 8, 8)
NUMERIC = Type("numeric", VARIABLE, 4)
TEXT = Type("text", VARIABLE, 4)
VARCHAR = Type("character varying", VARIABLE, 4)
CHAR = Type("character", VARIABLE, 4)
NAME = Type("name", 64, 1)  # these two are the catalog's, and a table that copies it has them too
LETTER = Type('"char"', 1, 1)
BYTEA = Type("bytea", VARIABLE, 4)


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: Type
    limit: int | None = None  # the n of char(n), varchar(n) and numeric(n, scale)
    not_null: bool = False
    scale: int = 0
    storage: str = ""  # if SET STORAGE has changed it: plain, main, external or extended
    missing: Any = None  # its value in the tuples that were written before ADD COLUMN
    dropped: bool = False  # it keeps its place, and is NULL in new tuples


class Span(NamedTuple):
    """A run of bytes in a tuple."""

    kind: Literal["header", "bitmap", "padding", "length", "value"]
    size: int
    column: int | None = None


class Digits(NamedTuple):
    """A numeric as it is stored: in base 10,000, without the zeros at either end."""

    digits: list[int]
    weight: int  # the power of 10,000 that the first digit stands for
    scale: int  # decimal places shown

    @classmethod
    def of(cls, value: Decimal) -> "Digits":
        whole, _, fraction = f"{value.copy_abs():f}".partition(".")
        whole = "0" * (-len(whole) % 4) + whole
        text = whole + fraction + "0" * (-len(fraction) % 4)
        digits = [int(text[start : start + 4]) for start in range(0, len(text), 4)]
        used = [position for position, digit in enumerate(digits) if digit]
        if not used:
            return cls([], 0, len(fraction))
        return cls(digits[used[0] : used[-1] + 1], len(whole) // 4 - 1 - used[0], len(fraction))

    @property
    def short(self) -> bool:
        """Do the sign, scale and weight fit in two bytes? If not they take four."""
        return self.scale < 64 and -64 <= self.weight < 64


class Toasted(str):
    """A string that is stored compressed, or out of line, or both. If neither, it is in a column
    with PLAIN storage, and has a four-byte length word however short it is.

    It is still the whole string to whoever reads it. Whatever is worked out from it is a
    plain string again, as in PostgreSQL.
    """

    compressed: bytes | None
    chunk_id: int | None

    def __new__(
        cls, text: str, compressed: bytes | None = None, chunk_id: int | None = None
    ) -> "Toasted":
        self = super().__new__(cls, text)
        self.compressed, self.chunk_id = compressed, chunk_id
        return self

    def brought_in(self) -> str:
        """The value once its chunks have been read and joined: compressed still, if it was."""
        return Toasted(self, self.compressed) if self.compressed else str(self)

    @property
    def payload(self) -> bytes:
        """What is stored, in the tuple or in chunks. Compressed bytes follow their old size."""
        if self.compressed is None:
            return self.encode()
        return stored_size(self).to_bytes(4, "little") + self.compressed


def stored_size(value: str | Decimal) -> int:
    """The bytes of a variable-width value, without its length word, and before TOAST."""
    if isinstance(value, str):
        return len(value) if value.isascii() else len(value.encode())
    number = Digits.of(value)
    return (2 if number.short else 4) + 2 * len(number.digits)


def bitmap_size(columns: Sized) -> int:
    return (len(columns) + 7) // 8


class Layout:
    """The placing of one list of columns, in a table or in an index."""

    def __init__(self, columns: Sequence[Column], settings: Settings) -> None:
        self.settings = settings
        self.longest_short = SHORT_VARLENA_LIMIT if settings.short_varlena else -1
        self.shapes = [
            (column.type.length, min(column.type.alignment, settings.maxalign))
            for column in columns
        ]
        self.variable_columns = [
            number for number, column in enumerate(columns) if column.type.length == VARIABLE
        ]
        # Up to the first string or NULL, each column starts at the same offset in every row.
        # PostgreSQL remembers those too, as attcacheoff.
        self.known_offsets = [0]
        for size, alignment in self.shapes[: min(self.variable_columns, default=len(columns))]:
            offset = self.known_offsets[-1]
            self.known_offsets.append(offset + -offset % alignment + size)
        self.fixed_columns = len(self.known_offsets) - 1
        # With no strings and no NULLs, as in most index keys, the size is always the same.
        self.fixed_size = None if self.variable_columns else self.known_offsets[-1]
        self.plain_header = settings.align(settings.tuple_header)
        self.bitmap_header = settings.align(settings.tuple_header + bitmap_size(columns))

    def header_size(self, values: Row) -> int:
        """The tuple's t_hoff."""
        if None not in values:
            return self.plain_header
        return self.settings.align(self.settings.tuple_header + bitmap_size(values))

    def data_size(self, values: Row, spans: list[Span] | None = None) -> int:
        """The bytes after the header. Pass `spans` to be told what each one is for."""
        known = values[: self.fixed_columns]
        start = len(known) if spans is None and None not in known else 0
        offset = self.known_offsets[start]
        for number in range(start, len(values)):
            value = values[number]
            if value is None:
                continue
            size, alignment = self.shapes[number]
            length_word = 0
            if size == VARIABLE:
                length_word, size, alignment = self.variable_shape(value)
            padding = -offset % alignment
            offset += padding + length_word + size
            if spans is not None:
                spans.append(Span("padding", padding))
                spans.append(Span("length", length_word, number))
                spans.append(Span("value", size, number))
        return offset

    def variable_shape(self, value: str | Decimal | bytes) -> tuple[int, int, int]:
        """The bytes of its length word, the bytes after that, and its alignment."""
        if type(value) is str and value.isascii():
            size = len(value)
        elif isinstance(value, bytes):  # a chunk in a TOAST table, whose length word is never short
            return 4, len(value), 4
        elif isinstance(value, Toasted):
            inline = value.chunk_id is None
            return (4, len(value.payload), 4) if inline else (2, POINTER_SIZE - 2, 1)
        else:
            size = stored_size(value)
        return (1, size, 1) if size <= self.longest_short else (4, size, 4)

    def spans(self, values: Row) -> list[Span]:
        """Every byte of a heap tuple, in order."""
        header = self.settings.tuple_header
        bitmap = bitmap_size(values) if None in values else 0
        spans = [
            Span("header", header),
            Span("bitmap", bitmap),
            Span("padding", self.header_size(values) - header - bitmap),
        ]
        self.data_size(values, spans)
        return [span for span in spans if span.size]
