"""The conversions from one type to another.

Some conversions happen unasked (integer to bigint), some only on the way into a column
(bigint to integer), and the rest need a CAST (text to integer).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from enum import IntEnum
from functools import partial
from typing import Any

from pgsim.engine.btree.index import Index
from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import (
    BOOL,
    BYTEA,
    CHAR,
    DATE,
    FLOAT4,
    FLOAT8,
    INT4,
    INT8,
    LETTER,
    NAME,
    NUMERIC,
    TEXT,
    TIMESTAMPTZ,
    Type,
)
from pgsim.engine.format.heap_page import HeapPage
from pgsim.engine.format.page import Page
from pgsim.engine.image import heap_image, index_image
from pgsim.engine.settings import PAGE_SIZE
from pgsim.engine.table import Table
from pgsim.engine.upkeep.wraparound import on_the_circle
from pgsim.sql.limits import check_length
from pgsim.sql.values import types
from pgsim.sql.values.expression import STABLE, Expression, apply
from pgsim.sql.values.types import (
    BITS,
    EXACT,
    INTEGERS,
    NUMBERS,
    STRINGS,
    TIMES,
    UNKNOWN,
    ArrayType,
    Declared,
    RecordType,
    in_range,
)


class PageImage(bytes):
    """A page's bytes, which pageinspect can read for as long as the page stays as it was."""

    page: Page
    revision: int


class Need(IntEnum):
    IMPLICIT = 0
    ASSIGNMENT = 1
    EXPLICIT = 2


def _same(value: Any) -> Any:
    return value


def converter(source: Type, target: Type) -> tuple[Callable[[Any], Any], Need] | None:
    if source is target:
        return _same, Need.IMPLICIT
    if source in (UNKNOWN, BYTEA) and target is types.PAGE:
        return _page, Need.IMPLICIT
    if source is UNKNOWN:  # whoever takes a regclass looks the name up
        read = _same if target is types.REGCLASS else partial(types.read, kind=target)
        return read, Need.IMPLICIT
    if isinstance(source, ArrayType) and isinstance(target, ArrayType):
        if not (each := converter(source.element, target.element)):
            return None
        return lambda array: tuple(v if v is None else each[0](v) for v in array), each[1]
    if isinstance(source, RecordType) and isinstance(target, RecordType):
        alike = [kind for _, kind in source.fields] == [kind for _, kind in target.fields]
        return (_same, Need.IMPLICIT) if alike else None
    for family, change in ((NUMBERS, _change_number), (TIMES, _change_time)):
        if source in family and target in family:
            wider = family.index(source) < family.index(target)
            free = wider and (target in INTEGERS or source is FLOAT4)
            convert = _same if free else partial(change, source=source, target=target)
            return convert, Need.IMPLICIT if wider else Need.ASSIGNMENT
    if source in STRINGS and target in (NAME, LETTER):
        return partial(types.read, kind=target), Need.ASSIGNMENT
    if source in STRINGS and target in (*STRINGS, types.REGCLASS):
        return (lambda value: value.rstrip(" ")) if source is CHAR else _same, Need.IMPLICIT
    if source is types.PAGE and target is BYTEA:
        return _image, Need.IMPLICIT
    if source is BOOL and target in STRINGS:
        return lambda value: "true" if value else "false", Need.ASSIGNMENT
    if source is BYTEA and target in STRINGS:
        return _in_hex, Need.ASSIGNMENT
    if target in STRINGS and source is not types.PAGE:
        return partial(types.show, kind=source), Need.ASSIGNMENT
    if source in STRINGS:
        return partial(types.read, kind=target), Need.EXPLICIT
    if source in BITS and target in BITS:
        return _same, Need.IMPLICIT
    if (source in (*INTEGERS, types.OID) and target in types.NAMED) or (
        source in (*INTEGERS, *types.NAMED) and target is types.OID
    ):
        return _same, Need.IMPLICIT
    if source in (types.OID, *types.NAMED) and target in (INT4, INT8):
        return int, Need.ASSIGNMENT
    if source is types.XID8 and target is types.XID:
        return on_the_circle, Need.EXPLICIT
    if (source, target) in ((BOOL, INT4), (INT4, BOOL)):
        return bool if target is BOOL else int, Need.EXPLICIT
    if source is types.BIT and target in (INT4, INT8):
        return partial(_from_bits, target=target), Need.EXPLICIT
    return None


def can_cast(source: Type, target: Type, need: Need = Need.IMPLICIT) -> bool:
    found = converter(source, target)
    return found is not None and found[1] <= need


def cast(value: Expression, target: Type) -> Expression:
    found = converter(value.type, target)
    if found is None:
        if value.type is types.PAGE:
            return cast(cast(value, BYTEA), target)
        raise PgError("42846", f"cannot cast type {value.type.name} to {target.name}")
    if found[0] is _same:
        if value.type is target:
            return value
        column = None if target is CHAR else value.column  # as char(n) it would sort otherwise
        return replace(value, type=target, limit=None, column=column)
    text = f"{value.text}::{label(target)}" if value.type is UNKNOWN else value.text
    zoned = TIMESTAMPTZ in (value.type, target) or (value.type in TIMES and target in STRINGS)
    return apply(found[0], [value], target, text, also_reads=[STABLE] * (zoned and not value.bound))


def label(kind: Type) -> str:
    return "bpchar" if kind is CHAR else kind.name


def cast_to_declared(value: Expression, to: Declared, *, explicit: bool) -> Expression:
    """Cast, and then pad, round or cut to size."""
    kind, limit, scale = to
    if kind is types.BIT and value.type in (INT4, INT8):
        width = limit or 1
        return apply(lambda number: f"{number % 2**width:0{width}b}", [value], kind, value.text)
    value = cast(value, kind)
    if limit is None or (value.limit, value.scale) == (limit, scale):
        return value

    def fit_number(number: Decimal) -> Any:
        number = number.quantize(Decimal(1).scaleb(-scale), context=EXACT)
        if number and number.adjusted() >= limit - scale:
            detail = (
                f"A field with precision {limit}, scale {scale} must round to an absolute value "
                f"less than 10^{limit - scale}."
            )
            raise PgError("22003", "numeric field overflow", detail=detail)
        return in_range(number, NUMERIC)

    def fit_string(text: str) -> str:
        if not explicit and text[limit:].strip(" "):
            raise PgError("22001", f"value too long for type {kind.name}({limit})")
        padding = {CHAR: " ", types.BIT: "0"}.get(kind)
        return text[:limit].ljust(limit, padding) if padding else text[:limit]

    def fit_time(moment: datetime) -> datetime:
        step = 10 ** (6 - limit)
        rounded = (moment.microsecond + step // 2) // step * step
        return moment + timedelta(microseconds=rounded - moment.microsecond)

    fit = fit_number if kind is NUMERIC else fit_time if kind in TIMES else fit_string
    fitted = apply(fit, [value], kind, value.text)
    return replace(fitted, limit=limit, scale=scale)


def common_type(values: Sequence[Expression]) -> Type | None:
    """The one type that all of these can be read as, if there is one."""
    best = UNKNOWN
    for kind in (value.type for value in values if value.type is not UNKNOWN):
        if best is UNKNOWN or (can_cast(best, kind) and not can_cast(kind, best)):
            best = kind
        elif not can_cast(kind, best):
            return None
    return TEXT if best is UNKNOWN else best


def unify(values: Sequence[Expression], where: str) -> list[Expression]:
    kind = common_type(values)
    if kind is None:
        names = dict.fromkeys(value.type.name for value in values if value.type is not UNKNOWN)
        raise PgError("42804", f"{where} types {' and '.join(names)} cannot be matched")
    return [cast(value, kind) for value in values]


def as_condition(value: Expression, where: str) -> Expression:
    if value.type not in (BOOL, UNKNOWN):
        message = f"argument of {where} must be type boolean, not type {value.type.name}"
        raise PgError("42804", message)
    return cast(value, BOOL)


def settled(value: Expression) -> Expression:
    """As it leaves a query: a literal that nothing gave a type is text, and a page is bytes."""
    return cast(value, {UNKNOWN: TEXT, types.PAGE: BYTEA}.get(value.type, value.type))


def _change_number(value: Any, source: Type, target: Type) -> Any:
    if target in INTEGERS:  # halves go to the even neighbour in a float, outwards in a numeric
        whole = value.to_integral_value(context=EXACT) if source is NUMERIC else value
        return in_range(round(whole), target)
    if target is not NUMERIC:
        return in_range(float(value), target)
    digits = {FLOAT4: 6, FLOAT8: 15}.get(source)
    return in_range(Decimal(f"{value:.{digits}g}" if digits else value), target)


def _change_time(value: Any, source: Type, target: Type) -> Any:
    if target is DATE:
        return value.date()
    moment = datetime.combine(value, time()) if source is DATE else value
    return moment.replace(tzinfo=UTC if target is TIMESTAMPTZ else None)


def _in_hex(data: bytes) -> str:
    check_length(2 + 2 * len(data))
    return types.show(data, BYTEA)


def _from_bits(bits: str, target: Type) -> int:
    width = 8 * target.length
    if len(bits) > width:
        raise PgError("22003", f"{target.name} out of range")
    return int(bits or "0", 2) - (1 << width if len(bits) == width and bits[0] == "1" else 0)


def _image(page: Any) -> bytes:
    owner: Table | Index = page.fork
    if isinstance(owner, Table):
        assert isinstance(page, HeapPage)
        image = PageImage(heap_image(owner, page))
    else:
        image = PageImage(index_image(owner, page))
    image.page, image.revision = page, page.revision
    return image


def _page(value: str | bytes) -> Page:
    data = types.read(value, BYTEA) if isinstance(value, str) else value
    if isinstance(data, PageImage) and data.page.revision == data.revision:
        return data.page
    if len(data) != PAGE_SIZE:
        detail = f"Expected {PAGE_SIZE} bytes, got {len(data)}."
        raise PgError("22023", "invalid page size", detail=detail)
    raise NotModelled("reading a page from anything but get_raw_page, or after it has changed")
