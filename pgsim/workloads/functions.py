"""The operators and functions of pgbench's expressions: on integers, doubles, booleans and NULL."""

import math
import operator
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from pgsim.workloads import draws
from pgsim.workloads.draws import MASK, Draws, signed

Number = TypeVar("Number")
Value = int | float | bool | None


class Mistake(Exception):
    """In a script. Whoever catches it knows the line."""


def as_text(value: Value | str) -> str:
    if type(value) is int or isinstance(value, str):
        return str(value)
    if type(value) is float and not math.isfinite(value):
        return str(value).replace("inf", "Infinity").replace("nan", "NaN")
    return (
        f"{value:.15g}" if type(value) is float else "NULL" if value is None else str(value).lower()
    )


def number(value: Value) -> int | float:
    if value is None or type(value) is bool:
        raise Mistake(f"{as_text(value)} is not a number")
    return value


def whole(value: Value) -> int:
    if type(value) is int:
        return value
    if not math.isfinite(value := number(value)):
        raise Mistake(f"{value} is not an integer")
    return _in_range(round(value))


def _in_range(value: Number) -> Number:
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise Mistake("the result is too large for a 64-bit integer")
    return value


def _divide(left: Value, right: Value) -> int | float:
    left, right = number(left), number(right)
    if type(left) is int and type(right) is int:
        return _in_range((left - _remainder(left, right)) // right)
    return left / right if right else left * math.copysign(math.inf, right)


def _remainder(left: Value, right: Value) -> int:
    if type(left) is int and type(right) is int and left >= 0 < right:
        return left % right
    left, right = whole(left), whole(right)
    if not right:
        raise Mistake("division by zero")
    return left % abs(right) if left >= 0 else -(-left % abs(right))


def _on_numbers(calculate: Callable[[Any, Any], Any]) -> Callable[[Value, Value], Value]:
    def apply(left: Value, right: Value) -> Any:
        if (
            type(left) is int is type(right)
            and -(2**63) <= (found := calculate(left, right)) < 2**63
        ):
            return found
        return _in_range(calculate(number(left), number(right)))

    return apply


def _on_bits(calculate: Callable[[int, int], int]) -> Callable[[Value, Value], Value]:
    return lambda left, right: signed(calculate(whole(left), whole(right)) & MASK)


def _real(calculate: Callable[..., float], at_zero: float = math.nan) -> Callable[..., float]:
    """As C does it, with no error."""

    def apply(*values: Value) -> float:
        try:
            return calculate(*map(number, values))
        except OverflowError:
            return math.inf
        except ValueError:
            return math.nan if values[0] else at_zero

    return apply


def _extreme(pick: Callable[[Any], Any]) -> Callable[..., Value]:
    def apply(*values: Value) -> Value:
        found: int | float = pick(map(number, values))
        return float(found) if float in map(type, values) else found

    return apply


def _debug(value: Value) -> Value:
    print(f"debug: {as_text(value)}", file=sys.stderr)
    return value


def _permute(value: Value, size: Value, seed: Value) -> int:
    if whole(size) <= 0:
        raise Mistake("the size given to permute must be above zero")
    return draws.permute(whole(value), whole(size), whole(seed))


def _drawn(
    draw: Callable[..., int], allows: Callable[[float], bool] = bool, wanted: str = ""
) -> Callable[..., int]:
    def apply(source: Draws, low: Value, high: Value, *shape: Value) -> int:
        low, high = whole(low), whole(high)
        if not 0 < high - low + 1 < 2**63:
            raise Mistake(f"the range {low} to {high} is {'empty' if high < low else 'too large'}")
        if shape and not allows(number(shape[0])):
            raise Mistake(f"this distribution's parameter must be {wanted}, not {shape[0]}")
        return draw(source, low, high, *shape)

    return apply


COMPARISONS = {
    "=": operator.eq, "<>": operator.ne, "!=": operator.ne,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
OPERATORS: dict[str, Callable[[Value, Value], Value]] = {
    **{symbol: _on_numbers(compare) for symbol, compare in COMPARISONS.items()},
    "+": _on_numbers(operator.add),
    "-": _on_numbers(operator.sub),
    "*": _on_numbers(operator.mul),
    "/": _divide,
    "%": _remainder,
    "&": _on_bits(operator.and_),
    "|": _on_bits(operator.or_),
    "#": _on_bits(operator.xor),
    "<<": _on_bits(lambda bits, by: bits << by % 64),
    ">>": _on_bits(lambda bits, by: bits >> by % 64),
}


class Function(NamedTuple):
    apply: Callable[..., Value]
    least: int  # arguments
    most: int
    is_random: bool = False  # and so takes the client's `Draws` first
    is_seeded: bool = False  # its last argument is :default_seed, if that is left out


_MURMUR = Function(lambda a, seed: draws.murmur2(whole(a), whole(seed)), 1, 2, is_seeded=True)
FUNCTIONS = {
    "abs": Function(lambda a: _in_range(abs(number(a))), 1, 1),
    "debug": Function(_debug, 1, 1),
    "double": Function(lambda a: float(number(a)), 1, 1),
    "exp": Function(_real(math.exp), 1, 1),
    "greatest": Function(_extreme(max), 1, 16),
    "hash": _MURMUR,
    "hash_fnv1a": _MURMUR._replace(apply=lambda a, seed: draws.fnv1a(whole(a), whole(seed))),
    "hash_murmur2": _MURMUR,
    "int": Function(whole, 1, 1),
    "least": Function(_extreme(min), 1, 16),
    "ln": Function(_real(math.log, -math.inf), 1, 1),
    "mod": Function(_remainder, 2, 2),
    "permute": Function(_permute, 2, 3, is_seeded=True),
    "pi": Function(lambda: math.pi, 0, 0),
    **dict.fromkeys(("pow", "power"), Function(_real(math.pow, math.inf), 2, 2)),
    "random": Function(_drawn(Draws.uniform), 2, 2, True),
    "random_exponential": Function(
        _drawn(Draws.exponential, lambda p: p > 0, "above 0"), 3, 3, True
    ),
    "random_gaussian": Function(_drawn(Draws.gaussian, lambda p: p >= 2, "at least 2"), 3, 3, True),
    "random_zipfian": Function(
        _drawn(Draws.zipfian, lambda p: 1.001 <= p <= 1000, "from 1.001 to 1000"), 3, 3, True
    ),
    "sqrt": Function(_real(math.sqrt), 1, 1),
}
