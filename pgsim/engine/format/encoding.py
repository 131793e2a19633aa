"""A row's values as bytes, the way a little-endian PostgreSQL stores them.

The engine keeps values, and needs their bytes only to see how much of a row an update leaves alone.
"""

import struct
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import takewhile
from operator import is_
from typing import Any

from pgsim.engine.format import columns as types
from pgsim.engine.format.columns import (
    VARIABLE,
    Column,
    Digits,
    Layout,
    Row,
    Toasted,
    Type,
    stored_size,
)

EPOCH = datetime(2000, 1, 1)
IS_POINTER = 0x01  # a short length word for no bytes at all, which no string could have
LEAST_SHARED = 3  # to say how many takes two bytes

_FORMATS = {
    types.BOOL.name: "<B",
    types.INT2.name: "<h",
    types.INT4.name: "<i",
    types.INT8.name: "<q",
    types.LSN.name: "<Q",
    types.FLOAT4.name: "<f",
    types.FLOAT8.name: "<d",
}


def value_bytes(value: Any, kind: Type) -> bytes:
    if packing := _FORMATS.get(kind.name):
        return struct.pack(packing, value)
    if isinstance(value, Toasted):
        if value.chunk_id is None:
            return value.payload
        # The last field is the TOAST table's id, and our tables have none.
        return struct.pack("<4I", stored_size(value) + 4, len(value.payload), value.chunk_id, 0)
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return value.encode().ljust(kind.length, b"\0")
    if isinstance(value, datetime):
        since = value - (EPOCH.replace(tzinfo=UTC) if value.tzinfo else EPOCH)
        return struct.pack("<q", since // timedelta(microseconds=1))
    if isinstance(value, date):
        return struct.pack("<i", (value - EPOCH.date()).days)
    if isinstance(value, Decimal):
        digits, weight, scale = number = Digits.of(value)
        if number.short:
            head = struct.pack("<H", 0x8000 | (value < 0) << 13 | scale << 7 | weight & 0x7F)
        else:
            head = struct.pack("<Hh", (value < 0) << 14 | scale, weight)
        return head + struct.pack(f"<{len(digits)}h", *digits)
    return bytes(value.bytes)  # a uuid


def data_bytes(
    values: Row, columns: Sequence[Column], layout: Layout, first: int = 0, offset: int = 0
) -> bytes:
    """What follows the header of a tuple or an index entry: pageinspect's t_data.

    Or else the part of it from the column `first`, if those before that take `offset` bytes.
    """
    data = b""
    for number in range(first, len(values)):
        if (value := values[number]) is None:
            continue
        size, alignment = layout.shapes[number]
        length_word = b""
        if size == VARIABLE:  # a length word counts itself, and its low bits say which kind it is
            word, size, alignment = layout.variable_shape(value)
            if word == 4:
                compressed = bool(getattr(value, "compressed", None))
                length_word = struct.pack("<I", word + size << 2 | compressed << 1)
            else:
                length_word = bytes([word + size << 1 | 1] if word == 1 else [IS_POINTER, 2 + size])
        padding = bytes(-(offset + len(data)) % alignment)
        data += padding + length_word + value_bytes(value, columns[number].type)
    return data


class SharedEnds:
    """How many bytes of data two versions of a row share at the front, and then at the back.

    An end that is not worth leaving out of the log counts as 0.
    """

    def __init__(self, columns: Sequence[Column], layout: Layout) -> None:
        self.columns, self.layout = columns, layout
        packing, self.numbers = "<", 0  # the columns before the first that is no plain number
        for column in takewhile(lambda each: each.type.name in _FORMATS, columns):
            padding = -struct.calcsize(packing) % layout.shapes[self.numbers][1]
            packing += "x" * padding + _FORMATS[column.type.name][1:]
            self.numbers += 1
        self.pack = struct.Struct(packing).pack

    def between(self, old: Row, new: Row, length: int) -> tuple[int, int]:
        """`length` is that of the new tuple."""
        count, offset, before, after = self.numbers, 0, b"", b""
        # Tuning: encode only what has changed, if the rest stays where it was.
        if len(old) == len(new):
            if all(map(is_, old[count:], new[count:])):
                try:  # noqa: SIM105
                    before, after = self.pack(*old[:count]), self.pack(*new[:count])
                except struct.error:  # a NULL
                    pass
            else:
                changed = [n for n in range(len(old)) if old[n] is not new[n]]
                first, end = changed[0], changed[-1] + 1
                offset = self.layout.data_size(new[:first])
                before = data_bytes(old[:end], self.columns, self.layout, first, offset)
                after = data_bytes(new[:end], self.columns, self.layout, first, offset)
        if before != after and len(before) == len(after):
            bits = int.from_bytes(before, "little") ^ int.from_bytes(after, "little")
            front = offset + ((bits & -bits).bit_length() - 1) // 8
            back = length - self.layout.header_size(new) - offset - (bits.bit_length() + 7) // 8
            return front * (front >= LEAST_SHARED), back * (back >= LEAST_SHARED)
        before, after = (data_bytes(row, self.columns, self.layout) for row in (old, new))
        front = _common_start(before, after)
        return front, _common_start(before[front:][::-1], after[front:][::-1])


def _common_start(one: bytes, other: bytes) -> int:
    shared = min(len(one), len(other))
    if bits := int.from_bytes(one[:shared], "little") ^ int.from_bytes(other[:shared], "little"):
        shared = ((bits & -bits).bit_length() - 1) // 8
    return shared * (shared >= LEAST_SHARED)
