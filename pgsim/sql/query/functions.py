"""The register of functions, and how a call finds its own. They are in `library/`."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import INT2, INT4, TEXT, TIMESTAMPTZ, Row, Toasted, Type
from pgsim.sql import drafts
from pgsim.sql.context import Context
from pgsim.sql.limits import check_length
from pgsim.sql.syntax.keywords import words
from pgsim.sql.syntax.reader import FROM_EXTENSIONS, Public
from pgsim.sql.values import types
from pgsim.sql.values.casts import can_cast, cast, settled, unify
from pgsim.sql.values.conditions import binary, comparable_form, compare
from pgsim.sql.values.expression import STABLE, VOLATILE, Expression, apply, constant, reads_of

Implementation = TypeVar("Implementation", bound=Callable[..., Any])


class Function(NamedTuple):
    parameters: Sequence[Type]
    result: Type | dict[str, Type]  # a dict gives the columns of a function that returns rows
    implementation: Callable[..., Any]
    depends_on: int | None = None  # STABLE or VOLATILE, if on more than its arguments
    takes_context: bool = False  # before them
    one_row: bool = False  # and so a row of NULLs, where another would give none
    strict: bool = True
    optional: int = 0  # how many of its parameters have defaults
    definition: Any = None  # if it is a user's

    def signature(self, name: str) -> tuple[str, ...]:
        return (name, *(kind.name for kind in self.parameters))


FUNCTIONS: dict[str, list[Function]] = {}
GENERIC: dict[str, Callable[[list[Type]], Function | None]] = {}  # made to fit the arguments
TYPES = types.BY_NAME | {"page": types.PAGE}
TYPES |= {f"{name}[]": types.array_of(kind) for name, kind in TYPES.items()}
# Names that are more likely PostgreSQL's than a slip of the finger.
ELSEWHERE = re.compile(
    r"(pg|txid|bt|heap|tuple|page|fsm|gin|gist|brin|hash|to|array|jsonb?|regexp|string|make|bool)_.*"
    r"|(pgstat|pgrow|current_|uuid|date_|justify_|regr_|covar_|var_|percent|quote_|bit_|stddev|xml).*"
    r"|lastval|.*_(timestamp|value|rank|privilege|description)|sha[0-9]+|a?(sin|cos|cot|tan)2?[hd]?|hash.*"
    r"|(inet|lo|ts|enum|range|xpath)_.*|.*(_send|_to_xml|_tsquery)|(int[248]|text|float[48])send"
    r"|(int[48]|num|date|ts|tstz)(multi)?range"
)
OTHERS = words("""
    convert corr cot cume_dist host lag lead like mode mxid_age
    normalize ntile num_nonnulls num_nulls overlay rank row_number row_to_json session_user time
    timeofday timezone variance verify_heapam generate_subscripts
    box circle getdatabaseencoding isempty isfinite min_scale overlaps parse_ident set_byte
    trim_array trim_scale unistr xpath
""")


def columns_of(text: str) -> dict[str, Type]:
    """Read `"lower upper int4, prune_xid xid"`: names, and then the type that they share."""
    groups = [group.split() for group in text.split(",")]
    return {name: TYPES[group[-1]] for group in groups for name in group[:-1]}


def function(
    *signatures: str,
    stateful: bool = False,
    stable: bool = False,
    one_row: bool = False,
    strict: bool = True,
) -> Callable[[Implementation], Implementation]:
    """Register a function under signatures such as `"repeat(text, int4) text"`.

    One that is `stateful` or `stable` takes the Context first. The second kind gives the same
    answer all through a statement, so an index can look that up.
    """
    depends_on = STABLE if stable else VOLATILE if stateful else None

    def register(implementation: Implementation) -> Implementation:
        for signature in signatures:
            names, parameters, result = re.split(r"\(|\) ", signature)
            kinds = [TYPES[name] for name in re.findall(r"[^, ]+", parameters)]
            returns = TYPES.get(result) or columns_of(result)
            entry = Function(
                kinds, returns, implementation, depends_on, bool(depends_on), one_row, strict
            )
            for name in names.split("|"):
                FUNCTIONS.setdefault(name, []).append(entry)
        return implementation

    return register


def no_function(name: str, arguments: Sequence[Expression]) -> PgError:
    call = f"{name}({', '.join(argument.type.name for argument in arguments)})"
    ours = name in FUNCTIONS or name in GENERIC
    if name == "unnest" and arguments[1:]:
        return NotModelled("unnest of several arrays")
    if not ours and (name in OTHERS or name in TYPES or ELSEWHERE.fullmatch(name)):
        return NotModelled(f"the function {call}")
    hint = "No function of pgsim's matches the given name and argument types."
    return PgError("42883", f"function {call} does not exist", hint=hint)


def schema_of(found: Function, name: str) -> str:
    return "public" if found.definition or name.startswith(FROM_EXTENSIONS) else "pg_catalog"


def call(
    name: str, arguments: Sequence[Expression], context: Context
) -> tuple[Expression, Function]:
    """A call of the closest overload. If that returns rows, the expression's value is them."""
    given = [argument.type for argument in arguments]
    generic = GENERIC[name](given) if name in GENERIC else None
    known = [generic] if generic else FUNCTIONS.get(name, [])
    if isinstance(name, Public) and not name.startswith(FROM_EXTENSIONS):
        known = []
    own = [each.definition.current() for each in context.defined("function", name) or []]
    fitting = [
        each
        for each in known + own
        if 0 <= len(each.parameters) - len(given) <= each.optional
        and all(map(can_cast, given, each.parameters))
    ]
    if not fitting:
        raise no_function(name, arguments)
    if name == "pg_size_pretty" and given[0] in (INT2, INT4, types.UNKNOWN):
        message = f"function {name}({given[0].name}) is not unique"
        raise PgError("42725", message, hint="Cast it to bigint.")
    best = max(fitting, key=lambda each: sum(map(_closeness, given, each.parameters)))
    if best.definition and not best.depends_on:  # it may be run now, and read pages
        drafts.not_reusable()
    run = partial(best.implementation, context) if best.takes_context else best.implementation
    if types.PAGE in given and name in ("encode", "substr", "substring", "md5", "get_byte"):
        context.unrepeatable.add("a page's LSN")
    context.volatile_calls += best.depends_on == VOLATILE
    return apply(
        run,
        list(map(cast, arguments, best.parameters)),
        best.result if isinstance(best.result, Type) else types.UNKNOWN,
        call_text(name, list(map(_as_shown, arguments, best.parameters))),
        strict=best.strict,
        also_reads=filter(None, [best.depends_on, STABLE * (TIMESTAMPTZ in best.parameters)]),
    ), best


def _closeness(given: Type, parameter: Type) -> float:
    return 1 if given is parameter else 0.1 * (given is types.UNKNOWN and parameter is TEXT)


def _as_shown(argument: Expression, parameter: Type) -> Expression:
    return cast(argument, parameter) if argument.type is types.UNKNOWN else argument


# Functions that no signature can describe


def call_text(name: str, arguments: Sequence[Expression]) -> str:
    return f"{name}({', '.join(argument.text for argument in arguments)})"


def choice(name: str, arguments: list[Expression]) -> Expression:
    """COALESCE, NULLIF, GREATEST and LEAST, each of which gives one of its arguments."""
    values, text = unify(arguments, name.upper()), call_text(name, arguments)
    kind = values[0].type
    if name == "coalesce":

        def first(row: Row) -> Any:
            return next((v for value in values if (v := value.evaluate(row)) is not None), None)

        return Expression(kind, first, text, reads_of(values))
    if name == "nullif":
        both = [values[0], compare("=", *arguments)]
        return apply(lambda value, same: None if same else value, both, kind, text, strict=False)

    def extreme(*found: Any) -> Any:
        pick = max if name == "greatest" else min
        present = (each for each in found if each is not None)
        return pick(present, key=comparable_form(kind), default=None)

    return apply(extreme, values, kind, text, strict=False)


def special_form(name: str, arguments: list[Expression]) -> Expression | None:
    """The functions that take any type, or that do not give NULL for a NULL."""
    text = call_text(name, arguments)
    if name == "concat" and arguments:
        values = [settled(argument) for argument in arguments]

        def concat(row: Row) -> str:
            parts, length = [], 0
            for value in values:
                if (found := value.evaluate(row)) is not None:
                    parts.append(types.show(found, value.type))
                    check_length(length := length + len(parts[-1]))
            return "".join(parts)

        if all(value.constant for value in values):
            return constant(concat(()), TEXT, text)
        return Expression(TEXT, concat, text, reads_of(values) | {STABLE})
    if name in ("mod", "power", "pow") and len(arguments) == 2:
        return binary("%" if name == "mod" else "^", *arguments)
    if name == "pg_column_compression" and len(arguments) == 1:
        return apply(
            lambda value: "pglz" if isinstance(value, Toasted) and value.compressed else None,
            arguments, TEXT, text,
        )  # fmt: skip
    if name == "pg_typeof" and len(arguments) == 1:
        return constant(arguments[0].type.name, TEXT, text)
    return None
