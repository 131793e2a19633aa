"""The operators that calculate. As in PostgreSQL, 7/2 is 3, integers overflow and 1/0 fails."""

import math
import operator
from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import Any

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
    LSN,
    NUMERIC,
    TEXT,
    TIMESTAMP,
    TIMESTAMPTZ,
    Digits,
    Type,
)
from pgsim.sql.limits import LONGEST_REPEATED, check_length
from pgsim.sql.syntax.keywords import words
from pgsim.sql.values import types
from pgsim.sql.values.casts import can_cast, cast, common_type
from pgsim.sql.values.expression import Expression, apply
from pgsim.sql.values.numerics import power_numeric
from pgsim.sql.values.types import (
    BITS,
    EXACT,
    INTEGERS,
    INTERVAL,
    NUMBERS,
    STRINGS,
    UNKNOWN,
    ArrayType,
    in_range,
)

Binary = Callable[[Any, Any], Any]

NOT_MODELLED = words("""
    ~ ~* !~ !~* ~<~ ~<=~ ~>=~ ~>~ ||/ -> ->> #> #>> #- ? ?& ?| @? @> <@ && @@ @@@ !! -|- <->
    @ |/
    <<= >>= &< &> &<| |&> <<| |>> <^ >^ ## ?# ?- ?-| ?|| @-@ ~= *= *<> *< *<= *> *>=
""")


def _nonzero(divisor: Any) -> Any:
    if not divisor:
        raise PgError("22012", "division by zero")
    return divisor


def _quotient(a: int, b: int) -> int:
    """Rounds towards zero, where Python rounds down."""
    return a // b if (a < 0) == (_nonzero(b) < 0) else -(-a // b)


def divide_numeric(a: Decimal, b: Decimal) -> Decimal:
    """To at least 16 significant digits, reckoned in the stored base 10,000."""
    top, bottom = Digits.of(a), Digits.of(_nonzero(b))
    weight = top.weight - bottom.weight - (top.digits[:1] <= bottom.digits[:1])
    scale = min(max(16 - 4 * weight, top.scale, bottom.scale, 0), types.MOST_DIGITS)
    return EXACT.divide(a, b).quantize(Decimal(1).scaleb(-scale), context=EXACT)


def _power(a: float, b: float) -> float:
    try:
        return math.pow(a, b)
    except ValueError:
        raise PgError("2201F", f"{a:g} raised to the power {b:g} is undefined") from None


def _further(lsn: int, count: Decimal) -> int:
    if not 0 <= (moved := int(EXACT.add(count, lsn).quantize(1, context=EXACT))) < 2**64:
        raise PgError("22023", "pg_lsn out of range")
    return moved


ON_FLOATS: dict[str, Binary] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / _nonzero(b),
    "^": _power,
}
ON_INTEGERS: dict[str, Binary] = ON_FLOATS | {
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
    "&": operator.and_,
    "|": operator.or_,
    "#": operator.xor,
}
ON_NUMERICS: dict[str, Binary] = {
    "+": EXACT.add,
    "-": EXACT.subtract,
    "*": EXACT.multiply,
    "/": divide_numeric,
    "%": lambda a, b: EXACT.remainder(a, _nonzero(b)),
    "^": power_numeric,
}
ON_ARRAYS: dict[str, Binary] = {
    "@>": lambda a, b: None not in b and set(a) >= set(b),
    "<@": lambda a, b: None not in a and set(a) <= set(b),
    "&&": lambda a, b: bool(set(a) & set(b) - {None}),
}
ON_POSITIONS: list[tuple[str, Type, Type, Type, Binary]] = [  # in time, and in the log
    ("-", LSN, LSN, NUMERIC, lambda a, b: Decimal(a - b)),
    ("+", LSN, NUMERIC, LSN, _further),
    ("-", LSN, NUMERIC, LSN, lambda lsn, count: _further(lsn, count.copy_negate())),
    ("+", DATE, INT4, DATE, lambda day, count: day + timedelta(count)),
    ("-", DATE, INT4, DATE, lambda day, count: day - timedelta(count)),
    ("-", DATE, DATE, INT4, lambda a, b: (a - b).days),
    ("*", INTERVAL, FLOAT8, INTERVAL, operator.mul),
    *[
        (symbol, kind, INTERVAL, kind, ON_FLOATS[symbol])
        for kind in (TIMESTAMP, TIMESTAMPTZ, INTERVAL)
        for symbol in "+-"
    ],
    ("-", TIMESTAMPTZ, TIMESTAMPTZ, INTERVAL, operator.sub),
]


def no_operator(symbol: str, *operands: Expression) -> PgError:
    *left, right = (operand.type.name for operand in operands)
    if symbol in NOT_MODELLED and (left or symbol != "~"):
        return NotModelled(f"the operator {symbol} for {right}")
    hint = "You might need to add explicit type casts."
    return PgError(
        "42883", f"operator does not exist: {' '.join([*left, symbol, right])}", hint=hint
    )


def operand_type(left: Expression, right: Expression) -> Type | None:
    kinds = {left.type, right.type}
    if kinds & {*types.NAMED} and all(can_cast(kind, types.OID) for kind in kinds):
        return types.OID
    if FLOAT4 in kinds and len(kinds - {UNKNOWN}) > 1 and kinds <= set(NUMBERS):
        return FLOAT8
    if kinds <= {*STRINGS, UNKNOWN}:
        return CHAR if CHAR in kinds and TEXT not in kinds else TEXT
    return common_type([left, right])


def calculation(symbol: str, left: Expression, right: Expression) -> Expression:
    text = f"({left.text} {symbol} {right.text})"
    if symbol == "||":
        return _concatenation(left, right, text)
    if left.type in BITS and symbol in ("<<", ">>") and can_cast(right.type, INT4):
        way = 1 if symbol == "<<" else -1
        operands = [left, cast(right, INT4)]
        return apply(lambda bits, count: _shift_bits(bits, way * count), operands, types.BIT, text)
    if symbol == "^@" and operand_type(left, right) in STRINGS:
        return apply(str.startswith, [cast(left, TEXT), cast(right, TEXT)], BOOL, text)
    if symbol in ("<<", ">>") and left.type in INTEGERS and can_cast(right.type, INT4):
        return apply(_shifter(symbol, left.type), [left, cast(right, INT4)], left.type, text)

    kind = operand_type(left, right)
    if kind in NUMBERS:
        result = FLOAT8 if symbol == "^" and kind is not NUMERIC else kind
        table = (
            ON_INTEGERS if result in INTEGERS else ON_NUMERICS if result is NUMERIC else ON_FLOATS
        )
        if function := table.get(symbol):
            operands = [cast(left, result), cast(right, result)]
            return apply(lambda a, b: in_range(function(a, b), result), operands, result, text)
    if kind in BITS and symbol in ("&", "|", "#"):
        operands = [cast(left, types.BIT), cast(right, types.BIT)]
        return apply(partial(_on_bits, symbol), operands, types.BIT, text)
    if isinstance(kind, ArrayType) and symbol in ON_ARRAYS:
        return apply(ON_ARRAYS[symbol], [cast(left, kind), cast(right, kind)], BOOL, text)
    for a, b in ((left, right), (right, left)) if symbol in ("+", "*") else ((left, right),):
        for name, first, second, result, calculate in ON_POSITIONS:
            # A quoted literal beside a date is another date, and beside a timestamp an interval.
            guess = b.type is UNKNOWN and second in (INT4, NUMERIC)
            guess |= a.type is UNKNOWN and not (b.type is second is LSN)
            if (
                name == symbol
                and not guess
                and can_cast(a.type, first)
                and can_cast(b.type, second)
            ):
                return apply(calculate, [cast(a, first), cast(b, second)], result, text)
    raise no_operator(symbol, left, right)


def _concatenation(left: Expression, right: Expression, text: str) -> Expression:
    kinds = {left.type, right.type} - {UNKNOWN}
    if any(isinstance(kind, ArrayType) for kind in kinds):
        arrays = [_as_array(left), _as_array(right)]
        if not (kind := common_type(arrays)):
            raise no_operator("||", left, right)
        return apply(_join_arrays, [cast(each, kind) for each in arrays], kind, text, strict=False)
    if kinds and kinds <= {*BITS}:
        kind = types.VARBIT
    elif kinds and kinds <= {BYTEA, types.PAGE}:
        kind = BYTEA
    elif {left.type, right.type} & {*STRINGS, UNKNOWN}:
        kind = TEXT
    else:
        raise no_operator("||", left, right)
    return apply(_join, [cast(left, kind), cast(right, kind)], kind, text)


def _as_array(value: Expression) -> Expression:
    if value.type is UNKNOWN or isinstance(value.type, ArrayType):
        return value
    return apply(lambda one: (one,), [value], types.array_of(value.type), value.text, strict=False)


def _join(a: Any, b: Any) -> Any:
    check_length(len(a) + len(b), LONGEST_REPEATED)
    return a + b


def _join_arrays(a: Any, b: Any) -> Any:
    return b if a is None else a if b is None else _join(a, b)


def _on_bits(symbol: str, a: str, b: str) -> str:
    if len(a) != len(b):
        name = {"&": "AND", "|": "OR", "#": "XOR"}[symbol]
        raise PgError("22026", f"cannot {name} bit strings of different sizes")
    return a and f"{ON_INTEGERS[symbol](int(a, 2), int(b, 2)):0{len(a)}b}"


def _shift_bits(bits: str, leftwards: int) -> str:
    if leftwards >= 0:
        return bits[leftwards:].ljust(len(bits), "0")
    return bits[:leftwards].rjust(len(bits), "0")


def _shifter(symbol: str, kind: Type) -> Binary:
    half = 1 << 8 * kind.length - 1
    width = 32 if kind is INT2 else 8 * kind.length
    if symbol == ">>":
        return lambda value, count: value >> count % width
    return lambda value, count: ((value << count % width) + half) % (2 * half) - half


def unary(symbol: str, value: Expression) -> Expression:
    kind = value.type
    if symbol == "~" and kind in BITS:
        flipped = str.maketrans("01", "10")
        return apply(lambda bits: bits.translate(flipped), [value], types.BIT, f"(~ {value.text})")
    if kind not in {"~": INTEGERS, "-": NUMBERS, "+": NUMBERS}.get(symbol, ()):
        raise no_operator(symbol, value)
    negate = Decimal.copy_negate if kind is NUMERIC else operator.neg
    function: Any = {"-": negate, "+": lambda same: same, "~": operator.invert}[symbol]
    return apply(lambda a: in_range(function(a), kind), [value], kind, f"({symbol} {value.text})")
