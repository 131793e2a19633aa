"""The types, and how their values are read from text and written to it.

A value is the nearest Python one: int, float, Decimal, str, bool, date, datetime or UUID.
NULL is None, and a tid, an array or a record is a tuple. The time zone is always UTC.

Left out: NaN and infinities, arrays of arrays, JSON, and dates in any format but ISO's.
"""

import math
import re
import uuid
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache
from typing import Any, NamedTuple

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import (
    BOOL,
    BYTEA,
    CHAR,
    DATE,
    FLOAT4,
    FLOAT8,
    INT2,
    INT4,
    INT8,
    LETTER,
    LSN,
    NAME,
    NUMERIC,
    TEXT,
    TIMESTAMP,
    TIMESTAMPTZ,
    UUID,
    VARCHAR,
    VARIABLE,
    Type,
)
from pgsim.engine.format.printing import as_real, printed
from pgsim.engine.trace import show_tid
from pgsim.sql.limits import LONGEST_STRING
from pgsim.sql.syntax.statements import Parser
from pgsim.sql.syntax.tree import TypeName

# Types that an expression can have, and a column cannot.
UNKNOWN = Type("unknown", VARIABLE, 1)  # a quoted literal or NULL, until its use decides
TID = Type("tid", 6, 2)
XID = Type("xid", 4, 4)
XID8 = Type("xid8", 8, 8)
CID = Type("cid", 4, 4)
OID = Type("oid", 4, 4)
REGCLASS = Type("regclass", 4, 4)  # these three are oids that print as names
REGTYPE = Type("regtype", 4, 4)
REGNAMESPACE = Type("regnamespace", 4, 4)
INTERVAL = Type("interval", 16, 8)
POINT = Type("point", 16, 8)
BIT = Type("bit", VARIABLE, 4)  # held as a string of 0 and 1
VARBIT = Type("bit varying", VARIABLE, 4)
PAGE = Type("bytea", 8192, 4)  # what get_raw_page returns, held as the engine's own page


@dataclass(frozen=True, slots=True)
class ArrayType(Type):
    element: Type


@dataclass(frozen=True, slots=True)
class RecordType(Type):
    fields: tuple[tuple[str, Type], ...]


@cache
def array_of(element: Type) -> ArrayType:
    if isinstance(element, ArrayType):
        raise NotModelled("arrays of arrays")
    return ArrayType(f"{element.name}[]", VARIABLE, 4, element)


@cache
def record_of(*fields: tuple[str, Type]) -> RecordType:
    return RecordType("record", VARIABLE, 8, fields)


class Named(int):
    """A relation's oid, which knows its name."""

    name: str

    def __new__(cls, oid: int, name: str) -> "Named":
        self = super().__new__(cls, oid)
        self.name = name
        return self


INTEGERS = (INT2, INT4, INT8)
NUMBERS = (*INTEGERS, NUMERIC, FLOAT4, FLOAT8)  # each converts to any later one unasked
TIMES = (DATE, TIMESTAMP, TIMESTAMPTZ)  # and so do these
STRINGS = (CHAR, VARCHAR, TEXT, NAME, LETTER)
BITS = (BIT, VARBIT)
LONG = (*STRINGS, *BITS, BYTEA)  # a value may run to megabytes
NAMED = (REGCLASS, REGTYPE, REGNAMESPACE)
IDS = (XID, XID8, CID, OID)
STORABLE = (BOOL, UUID, LSN, *NUMBERS, *TIMES, *STRINGS)

MOST_DIGITS = 1000
EXACT = Context(prec=4 * MOST_DIGITS, rounding=ROUND_HALF_UP)

# What the catalog calls them.
BY_NAME = {"bool": BOOL, "int2": INT2, "int4": INT4, "int8": INT8, "float4": FLOAT4}
BY_NAME |= {"float8": FLOAT8, "bpchar": CHAR, "varchar": VARCHAR, "varbit": VARBIT}
BY_NAME |= {"name": NAME, "char": LETTER}
BY_NAME |= {"timestamp": TIMESTAMP, "timestamptz": TIMESTAMPTZ}
BY_NAME |= {
    kind.name: kind
    for kind in (NUMERIC, TEXT, DATE, UUID, LSN, TID, INTERVAL, POINT, BIT, BYTEA, *IDS, *NAMED)
}
NAMES = {kind: name for name, kind in BY_NAME.items()}
TYPE_OIDS = {
    BOOL: 16, BYTEA: 17, INT8: 20, INT2: 21, INT4: 23, TEXT: 25, OID: 26, TID: 27, XID: 28, CID: 29,
    FLOAT4: 700, FLOAT8: 701, CHAR: 1042, VARCHAR: 1043, DATE: 1082, TIMESTAMP: 1114,
    TIMESTAMPTZ: 1184, NUMERIC: 1700, UUID: 2950, LETTER: 18, NAME: 19, INTERVAL: 1186, POINT: 600,
    BIT: 1560, VARBIT: 1562, LSN: 3220,
}  # fmt: skip
NAMESPACES = {"pg_catalog": 11, "pg_toast": 99, "public": 2200, "pg_temp": 16383}
KNOWN_OIDS = {
    REGTYPE: {kind.name: oid for kind, oid in TYPE_OIDS.items()},
    REGNAMESPACE: NAMESPACES,
}
NOT_MODELLED = re.compile(
    r"(_|pg_|reg).*|.*range|time(tz)?|json(b|path)?|xml|money|inet|cidr|macaddr8?"
    r"|ts(vector|query)|line|lseg|box|path|polygon|circle|txid_snapshot|record|unknown"
    r"|any.*|void|trigger|internal|cstring"
)
UNITS = {"microsecond": 1e-6, "millisecond": 1e-3, "ms": 1e-3, "second": 1, "sec": 1, "s": 1}
UNITS |= {"minute": 60, "min": 60, "hour": 3600, "h": 3600, "day": 86400, "week": 604800}

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]{1,9})?")
_TIME = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:[ t](\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)?)?"
    r" ?(?:z|utc|([-+]\d\d?)(?::?(\d\d))?)?"
)


class Declared(NamedTuple):
    """A type as it is written, with the numbers in its parentheses."""

    type: Type
    limit: int | None = None
    scale: int = 0


def declared(written: TypeName) -> Declared:
    name, numbers = written
    if name.endswith("[]"):
        return Declared(array_of(declared(TypeName(name[:-2])).type))
    kind = BY_NAME.get(name)
    if kind is None:
        if NOT_MODELLED.fullmatch(name):
            raise NotModelled(f"the type {name}")
        raise PgError("42704", f'type "{name}" does not exist')
    if not numbers:
        return Declared(kind)
    if kind is INTERVAL:
        raise NotModelled("a precision for intervals")
    if kind not in (CHAR, VARCHAR, *BITS, NUMERIC, TIMESTAMP, TIMESTAMPTZ):
        raise PgError("42601", f'type modifier is not allowed for type "{name}"')
    if len(numbers) > (2 if kind is NUMERIC else 1) or numbers[0] < 0:
        raise PgError("22023", "invalid type modifier")
    if kind in TIMES:
        return Declared(kind, min(numbers[0], 6))  # decimal places of a second
    most = MOST_DIGITS if kind is NUMERIC else LONGEST_STRING
    if not 1 <= numbers[0] <= most or abs(numbers[-1]) > most:
        raise PgError("22023", f"length for type {name} must be between 1 and {most}")
    return Declared(kind, *numbers)


def in_range(value: Any, kind: Type) -> Any:
    """A number as its type holds it, or else the error of its not fitting."""
    if kind is NUMERIC:
        exponent = value.as_tuple().exponent
        if value.adjusted() > MOST_DIGITS or exponent < -MOST_DIGITS:
            raise NotModelled(f"numbers of over {MOST_DIGITS:,} digits")
        value = value.quantize(1, context=EXACT) if exponent > 0 else value
        return value if value else value.copy_abs()
    if isinstance(value, int):
        if not -(limit := 1 << 8 * kind.length - 1) <= value < limit:
            raise PgError("22003", f"{kind.name} out of range")
        return value
    if math.isinf(value) or (kind is FLOAT4 and abs(value) >= 2.0**128 - 2.0**103):
        raise PgError("22003", "value out of range: overflow")
    return as_real(value) if kind is FLOAT4 else value


def read_bool(text: str) -> bool | None:
    word = text.strip().lower()
    for value, whole, stems in (
        (True, ("on", "1"), "true yes"),
        (False, ("of", "off", "0"), "false no"),
    ):
        if word in whole or (word and any(stem.startswith(word) for stem in stems.split())):
            return value
    return None


def read(text: str, kind: Type) -> Any:
    """A type's input function."""
    if kind in (NAME, LETTER):
        return text.encode()[: max(kind.length - 1, 1)].decode(errors="ignore")
    if kind in STRINGS:
        return text
    word = text.strip().lower()
    if kind is BOOL and (truth := read_bool(word)) is not None:
        return truth
    if kind in KNOWN_OIDS and not word.isdigit():
        return _known_oid(word, kind)
    if isinstance(kind, ArrayType):
        return _read_array(text, kind)
    if kind in (*INTEGERS, *IDS, *NAMED) and re.fullmatch("[-+]?[0-9]{1,1000}", word):
        if kind in INTEGERS and not -(limit := 1 << 8 * kind.length - 1) <= int(word) < limit:
            raise PgError("22003", f'value "{text}" is out of range for type {kind.name}')
        return int(word)
    if kind in (NUMERIC, FLOAT4, FLOAT8):
        if _NUMBER.fullmatch(word):
            return in_range(Decimal(word) if kind is NUMERIC else float(word), kind)
        if word.lstrip("+-") in ("nan", "inf", "infinity"):
            raise NotModelled("NaN and infinity")
    if kind in TIMES:
        return _read_time(word, kind)
    if kind is INTERVAL:
        return _read_interval(word)
    if kind in (TID, POINT) and (pair := re.fullmatch(r"\( *(\d{1,10}), *(\d{1,5})\)", word)):
        if kind is POINT:
            return tuple(map(float, pair.groups()))
        if int(pair[1]) < 2**32 and int(pair[2]) < 2**16:
            return tuple(map(int, pair.groups()))
    if kind is UUID and re.fullmatch(r"([0-9a-f]{4}-?){7}[0-9a-f]{4}", word.strip("{}")):
        return uuid.UUID(word)
    if kind is LSN and (halves := re.fullmatch("([0-9a-f]{1,8})/([0-9a-f]{1,8})", text.lower())):
        return int(halves[1], 16) << 32 | int(halves[2], 16)
    if kind in BITS:
        return (
            read_bits(text[1:], text[0].lower())
            if re.match("[bBxX]", text)
            else read_bits(text, "b")
        )
    if kind is BYTEA and re.fullmatch(r"\\x(\s*[0-9a-fA-F]{2})*\s*", text):
        return bytes.fromhex(text[2:])
    if kind is BYTEA and re.fullmatch(r"(?:[^\\]|\\\\|\\[0-3][0-7]{2})*+", text):
        return re.sub(rb"\\(\\|...)", _escaped_byte, text.encode())
    if kind is BYTEA and text.startswith("\\x"):
        raise PgError("22023", "invalid hexadecimal data")
    if kind is POINT or isinstance(kind, RecordType):
        raise NotModelled(f"reading this {kind.name} from a string")
    raise PgError("22P02", f'invalid input syntax for type {kind.name}: "{text}"')


def _escaped_byte(escape: re.Match[bytes]) -> bytes:
    return escape[1] if len(escape[1]) == 1 else bytes([int(escape[1], 8)])


def read_bits(text: str, base: str) -> str:
    what, digits, width = ("binary", "01", 1) if base == "b" else ("hexadecimal", "0-9a-fA-F", 4)
    if wrong := re.search(f"[^{digits}]", text):
        raise PgError("22P02", f'"{wrong[0]}" is not a valid {what} digit')
    return "".join(f"{int(digit, 16):0{width}b}" for digit in text)


def _known_oid(name: str, kind: Type) -> int:
    if kind is REGTYPE:
        name = declared(Parser(name).type_name()).type.name
    if name not in KNOWN_OIDS[kind]:
        raise NotModelled(f'the {kind.name} "{name}"')
    return KNOWN_OIDS[kind][name]


def _read_array(text: str, kind: ArrayType) -> tuple[Any, ...]:
    element = r' *("(?:[^"\\]|\\.)*+"|[^"\\{}, ](?:[^"\\{},]*[^"\\{}, ])?) *'
    if not re.fullmatch(rf"{{(?:{element}(?:,{element})*+| *)}}", text.strip(), re.DOTALL):
        if re.match(r"\[|{ *{", text.strip()) or "\\" in text:
            raise NotModelled("arrays of arrays, or with bounds or bare escapes")
        raise PgError("22P02", f'malformed array literal: "{text}"')
    return tuple(
        None if part.lower() == "null" else read(_unquoted(part), kind.element)
        for part in re.findall(element, text.strip()[1:-1], re.DOTALL)
    )


def _unquoted(part: str) -> str:
    return re.sub(r"\\(.)", r"\1", part[1:-1], flags=re.DOTALL) if part[0] == '"' else part


def _read_time(text: str, kind: Type) -> date:
    match = _TIME.fullmatch(text)
    if not match and re.search(r"\d|now|today|tomorrow|yesterday|epoch|infinity", text):
        raise NotModelled(f'dates written as "{text}"', hint="Write 2007-03-01 14:30:00.")
    if not match:
        name = kind.name.removesuffix(" without time zone")
        raise PgError("22007", f'invalid input syntax for type {name}: "{text}"')
    year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
    try:
        moment = datetime(year, month, day, hour, minute, second)
    except ValueError:
        raise PgError("22008", f'date/time field value out of range: "{text}"') from None
    moment += timedelta(seconds=float(match[7] or 0))
    if kind is not TIMESTAMPTZ:
        return moment.date() if kind is DATE else moment
    hours, minutes = match[8] or "+0", int(match[9] or 0)
    offset = timedelta(hours=int(hours), minutes=-minutes if hours[0] == "-" else minutes)
    return (moment - offset).replace(tzinfo=UTC)


def _read_interval(text: str) -> timedelta:
    part = r"(-?\d+(?:\.\d+)?) *([a-z]+?)s?\b *"
    parts = re.findall(part, text) if re.fullmatch(f"({part})+", text) else []
    if not parts or any(unit not in UNITS for _, unit in parts):
        raise NotModelled(f'the interval "{text}"', hint="Use days, hours, minutes or seconds.")
    return timedelta(seconds=sum(float(count) * UNITS[unit] for count, unit in parts))


def show(value: Any, kind: Type) -> str:
    """A type's output function."""
    if isinstance(value, str):
        return value
    if kind is TID:
        return show_tid(value)
    if kind is POINT:
        return f"({printed(value[0], FLOAT8)},{printed(value[1], FLOAT8)})"
    if isinstance(kind, ArrayType):
        return "{" + ",".join(_in_array(each, kind.element) for each in value) + "}"
    if isinstance(kind, RecordType):
        pairs = zip(value, kind.fields, strict=True)
        return "(" + ",".join(_in_record(each, field) for each, (_, field) in pairs) + ")"
    if kind in NAMED:
        names = (name for name, oid in KNOWN_OIDS.get(kind, {}).items() if oid == value)
        return value.name if isinstance(value, Named) else next(names, str(value or "-"))
    if kind is INTERVAL:
        raise NotModelled("intervals, except to add them to timestamps")
    return printed(value, kind)


def _in_array(value: Any, kind: Type) -> str:
    text = "NULL" if value is None else show(value, kind)
    if value is None or not re.search(r'^$|^null$|[{},"\\ \t-\r]', text, re.IGNORECASE):
        return text
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _in_record(value: Any, kind: Type) -> str:
    text = "" if value is None else show(value, kind)
    if value is None or not re.search(r'^$|[(),"\\ \t-\r]', text):
        return text
    return '"' + re.sub(r'(["\\])', r"\1\1", text) + '"'
