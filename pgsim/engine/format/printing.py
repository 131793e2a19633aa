"""A stored value as text, the way that SELECT prints it. The time zone is always UTC."""

import math
import struct
from datetime import datetime
from decimal import Context, Decimal
from typing import Any

from pgsim.engine.format.columns import BOOL, FLOAT4, FLOAT8, LSN, NUMERIC, Type

LARGEST_REAL = 3.4028236e38
_EXACT = Context(prec=20)  # whatever the program around us has set


def printed(value: Any, kind: Type) -> str:
    if isinstance(value, str):
        return value
    if kind is BOOL:
        return "t" if value else "f"
    if kind is FLOAT4 or kind is FLOAT8:
        return _printed_float(value, kind)
    if kind is NUMERIC:
        return f"{Decimal(value):f}"
    if kind is LSN:
        return show_lsn(value)
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, datetime):
        text = value.replace(tzinfo=None).isoformat(" ")
        return (text.rstrip("0") if value.microsecond else text) + ("+00" if value.tzinfo else "")
    return str(value)


def show_lsn(lsn: int) -> str:
    return "{:X}/{:X}".format(*divmod(lsn, 2**32))


def differs(one: object, other: object) -> bool:
    """1.0 equals 1.00, and 0.0 equals -0.0, but they are stored and printed differently."""
    return one != other or str(one) != str(other)


def as_real(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def _printed_float(value: float, kind: Type) -> str:
    """The fewest digits that read back as the same number."""
    if math.isnan(value):  # no sum gives one, but pgstatindex does
        return "NaN"
    text = repr(value)
    if kind is FLOAT4:
        tries = (f"{value:.{digits}e}" for digits in range(9))
        text = next(t for t in tries if abs(float(t)) < LARGEST_REAL and as_real(float(t)) == value)
    number = Decimal(text).normalize(_EXACT)
    if -4 <= number.adjusted() < (6 if kind is FLOAT4 else 15):
        return f"{number:f}"
    return f"{number.scaleb(-number.adjusted(), _EXACT):f}e{number.adjusted():+03d}"
