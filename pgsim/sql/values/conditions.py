"""The operators that test. Each says what it asks of a value, in case an index can answer it."""

import operator
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pgsim.engine.format.columns import BOOL, CHAR, INT2, INT4, TEXT, Row, Type
from pgsim.sql.values import operators, types
from pgsim.sql.values.casts import cast, common_type
from pgsim.sql.values.expression import Expression, Restriction, apply, conjuncts_of, reads_of
from pgsim.sql.values.operators import Binary, no_operator, operand_type
from pgsim.sql.values.types import STRINGS, UNKNOWN, ArrayType, RecordType

COMPARISONS: dict[str, Binary] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
LIKES = ("~~", "~~*", "!~~", "!~~*")  # LIKE, ILIKE, and the two with NOT
MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
UNORDERED = (types.XID, types.CID, types.POINT)  # transaction ids go round in a circle


def binary(symbol: str, left: Expression, right: Expression) -> Expression:
    """Any operator with two sides."""
    if symbol in COMPARISONS:
        return compare(symbol, left, right)
    if symbol in LIKES:
        test = _like(symbol.lstrip("!"), left, right)
        return negation(test) if symbol[0] == "!" else test
    return operators.calculation(symbol, left, right)


def comparable_form(kind: Type) -> Callable[[Any], Any] | None:
    """char(n) loses its padding, and a NULL in an array or a record comes after all else."""
    if kind is CHAR:
        return lambda text: text.rstrip(" ")
    if not isinstance(kind, ArrayType | RecordType):
        return None

    def rank(value: Any, of: Type) -> Row:
        form = comparable_form(of)
        return (1,) if value is None else (0, form(value) if form else value)

    if isinstance(kind, ArrayType):
        return lambda array: tuple(rank(each, kind.element) for each in array)
    return lambda record: tuple(map(rank, record, (field for _, field in kind.fields)))


def comparable(value: Expression) -> Expression:
    """The form in which values are compared, grouped and sorted."""
    form = comparable_form(value.type)
    return apply(form, [value], TEXT, value.text) if form else value


def compared_as(symbol: str, left: Expression, right: Expression) -> tuple[Expression, Expression]:
    """The two, in the one type in which they are compared."""
    kind = operand_type(left, right)
    if left.type is types.XID and right.type in (INT2, INT4):
        kind, right = types.XID, replace(right, type=types.XID)
    if kind is None or (kind in UNORDERED and symbol not in ("=", "<>")):
        raise no_operator(symbol, left, right)
    return cast(left, kind), cast(right, kind)


def compare(symbol: str, left: Expression, right: Expression) -> Expression:
    left, right = compared_as(symbol, left, right)
    text = f"({left.text} {symbol} {right.text})"
    test = apply(COMPARISONS[symbol], [comparable(left), comparable(right)], BOOL, text)
    if test.bound:
        return test
    ways = ((left, symbol, right), (right, MIRRORED[symbol], left))
    return replace(test, restrictions=tuple(_against(*way) for way in ways if way[0].places))


def _against(subject: Expression, symbol: str, key: Expression) -> Restriction:
    get = comparable(key).evaluate
    return Restriction(subject, symbol, lambda row: (get(row),), key.reads)


def is_null(value: Expression, *, negated: bool) -> Expression:
    words = f"IS {'NOT ' if negated else ''}NULL"
    if isinstance(value.type, RecordType):  # it asks that of every field

        def passes(found: Any) -> bool:
            return all((each is None) != negated for each in ([None] if found is None else found))

        return apply(passes, [value], BOOL, f"({value.text} {words})", strict=False)
    test = apply(
        lambda a: (a is None) != negated, [value], BOOL, f"({value.text} {words})", strict=False
    )
    return replace(test, restrictions=(Restriction(value, words.lower()),))


def is_same(left: Expression, right: Expression) -> Expression:
    """IS NOT DISTINCT FROM."""
    sides = [comparable(side) for side in compared_as("=", left, right)]
    text = f"({left.text} IS NOT DISTINCT FROM {right.text})"
    return apply(operator.eq, sides, BOOL, text, strict=False)


def as_test(value: Expression) -> Expression:
    """`WHERE paid` asks what `WHERE paid = true` does."""
    if value.restrictions or not value.places or value.conjuncts or value.disjuncts:
        return value
    return replace(value, restrictions=(Restriction(value, "=", lambda _: (True,)),))


def negation(test: Expression) -> Expression:
    negated = apply(operator.not_, [test], BOOL, f"(NOT {test.text})")
    match test.restrictions:
        case [Restriction(subject, "is null")]:
            return replace(negated, restrictions=(Restriction(subject, "is not null"),))
        case _ if test.column is not None:
            return replace(negated, restrictions=(Restriction(test, "=", lambda _: (False,)),))
    return negated


def between(value: Expression, low: Expression, high: Expression) -> Expression:
    return connect("AND", [compare(">=", value, low), compare("<=", value, high)])


def connect(word: str, tests: Sequence[Expression]) -> Expression:
    """AND or OR. One false decides an AND and one true an OR; short of that, a NULL spreads."""
    decisive = word == "OR"
    if decisive:
        tests = [part for test in tests for part in test.disjuncts or [test]]
    else:
        tests = [part for test in tests for part in conjuncts_of(test)]
    if len(tests) == 1:
        return tests[0]
    getters = [test.evaluate for test in tests]

    def evaluate(row: Row) -> bool | None:
        result: bool | None = not decisive
        for get in getters:
            value: bool | None = get(row)
            if value is decisive:
                return decisive
            if value is None:
                result = None
        return result

    text = "(" + f" {word} ".join(test.text for test in tests) + ")"
    parts = ((), tuple(tests)) if decisive else (tuple(tests), ())
    return Expression(BOOL, evaluate, text, reads_of(tests), conjuncts=parts[0], disjuncts=parts[1])


def all_of(tests: Sequence[Expression]) -> Expression | None:
    return connect("AND", tests) if tests else None


def is_in(value: Expression, choices: Sequence[Expression]) -> Expression:
    """The constants are looked up in a set, and any other choices are tried in turn."""
    if len(choices) == 1:
        return compare("=", value, choices[0])
    constants = [choice for choice in choices if choice.constant]
    # Several take on one type with the value. So a real can be IN (0.1, 0.2), yet never = 0.1.
    if len(constants) > 1 and (shared := common_type([value, *constants])):
        constants = [cast(choice, shared) for choice in constants]
    by_type: dict[Type, list[Expression]] = {}
    for choice in constants:
        _, choice = compared_as("=", value, choice)
        by_type.setdefault(choice.type, []).append(choice)
    tests = [_among_constants(cast(value, kind), members) for kind, members in by_type.items()]
    tests += [compare("=", value, choice) for choice in choices if not choice.constant]
    return connect("OR", tests)


def _among_constants(value: Expression, constants: list[Expression]) -> Expression:
    members = {comparable(each).evaluate(()) for each in constants}
    listed = f"({', '.join(each.text for each in constants)})"
    return among(value, Expression(value.type, lambda _: members, listed, frozenset()))


def among(value: Expression, members: Expression) -> Expression:
    """`members` gives a set of values in their comparable form."""
    get, get_members = comparable(value).evaluate, members.evaluate

    def evaluate(row: Row) -> bool | None:
        found, known = get(row), get_members(row)
        if known is None or not known:
            return None if known is None else False
        if found is not None and found in known:
            return True
        return None if found is None or None in known else False  # a NULL might have been the one

    text, reads = f"({value.text} IN {members.text})", value.reads | members.reads
    wanted = Restriction(value, "=", lambda row: get_members(row) or (), members.reads, False)
    return Expression(BOOL, evaluate, text, reads, restrictions=(wanted,))


def any_or_all(
    test: Expression, slot: list[Any], choices: Expression, every: bool, text: str
) -> Expression:
    """`test` reads the choice that it is to try from `slot`."""

    def evaluate(row: Row) -> bool | None:
        found: Collection[Any] | None = choices.evaluate(row)
        result: bool | None = None if found is None else every
        for slot[0] in found or ():
            if (passed := test.evaluate(row)) is None:
                result = None
            elif passed != every:
                return not every
        return result

    return Expression(BOOL, evaluate, text, test.reads | choices.reads)


def _like(symbol: str, value: Expression, pattern: Expression) -> Expression:
    any_case = symbol == "~~*"
    if not {value.type, pattern.type} <= {*STRINGS, UNKNOWN}:
        raise no_operator(symbol, value, pattern)
    pattern = cast(pattern, TEXT)  # and a char(n) value keeps its padding here
    test = apply(
        lambda text, wanted: bool(_as_regex(wanted, any_case).fullmatch(text)),
        [value, pattern], BOOL, f"({value.text} {symbol} {pattern.text})",
    )  # fmt: skip
    if not pattern.constant or (wanted := pattern.evaluate(())) is None:
        return test
    parts = _pattern_parts(wanted)
    fixed = next(
        (n for n, part in enumerate(parts) if part in "%_" or (any_case and _has_case(part[-1]))),
        len(parts),
    )
    prefix = "".join(part[-1] for part in parts[:fixed])
    return replace(test, restrictions=tuple(starting_with(value, prefix, fixed == len(parts))))


def starting_with(value: Expression, prefix: str, exactly: bool = False) -> Iterable[Restriction]:
    """Strings that start with 'pea' lie together in an index, from 'pea' up to 'peb'."""
    bounds = [("=", prefix)] if exactly else [(">=", prefix)] * bool(prefix)
    if prefix and not exactly and ord(prefix[-1]) not in (0xD7FF, 0x10FFFF):
        bounds.append(("<", prefix[:-1] + chr(ord(prefix[-1]) + 1)))
    for symbol, key in bounds:
        quoted = key.replace("'", "''")
        text = f"({value.text} {symbol} '{quoted}'::{'bpchar' if value.type is CHAR else 'text'})"
        yield Restriction(value, symbol, lambda _, key=key: (key,), looser=text)  # type: ignore[misc]


def _has_case(character: str) -> bool:
    return character.isascii() and character.isalpha()


def _pattern_parts(pattern: str) -> list[str]:
    return re.findall(r"\\?.", pattern, re.DOTALL)


@lru_cache(64)
def _as_regex(pattern: str, any_case: bool) -> re.Pattern[str]:
    pieces = [""]  # what lies between the percent signs
    for part in _pattern_parts(pattern):
        if part == "%":
            pieces.append("")
        else:
            pieces[-1] += "." if part == "_" else re.escape(part[-1])
    # The first place that a middle piece fits is as good as any, so never try another.
    middle = "".join(f"(?>.*?{piece})" for piece in pieces[1:-1])
    regex = pieces[0] + (f"{middle}.*{pieces[-1]}" if pieces[1:] else "")
    return re.compile(regex, re.S | re.A | (re.I if any_case else 0))
