"""The steps that a query takes after reading its rows. None of them touches a page."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise, starmap, zip_longest
from operator import eq

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import Row, Type
from pgsim.sql.limits import check_rows
from pgsim.sql.query.expressions import Scope
from pgsim.sql.query.plan import Rows, SortKey, Step, passed_on, reader
from pgsim.sql.values.aggregates import Tally
from pgsim.sql.values.conditions import comparable
from pgsim.sql.values.expression import Expression

# What Python spends on each, in bytes, besides the values.
DICT_ENTRY, GROUP, TALLY = 100, 200, 150


def expand_series(step: Step, scope: Scope) -> Step:
    """generate_series in a select list makes many rows of each one. Several run side by side."""
    if not scope.series:
        return step
    if scope.aggregates:
        raise NotModelled("a function that returns rows beside an aggregate")

    def produce() -> Rows:
        count = 0
        for row in step.rows():
            if row is None:
                yield None
                continue
            for more in zip_longest(*[call.evaluate(row) or () for call in scope.series]):
                check_rows(count := count + 1)
                yield row + more

    return Step(step.context, "ProjectSet", produce, [step])


def project(step: Step, values: Sequence[Expression]) -> Step:
    """Not a step of its own in PostgreSQL, so it has no title and EXPLAIN passes over it."""
    read = reader(values, step.context)
    shown = step
    while not shown.title and len(shown.below) == 1:
        [shown] = shown.below
    outputs = [value.text for value in values if value.text]
    if shown is step:
        step.outputs = outputs
    return Step(
        step.context,
        "",
        partial(step.each, read),
        [step],
        selective=step.selective,
        outputs=shown.outputs,
    )


def check_grouping(scope: Scope) -> None:
    for field in scope.ungrouped:
        column = f'column "{".".join(filter(None, field[:2]))}"'
        raise PgError(
            "42803",
            f"{column} must appear in the GROUP BY clause or be used in an aggregate function",
        )


def group(step: Step, keys: list[Expression], having: Expression | None, scope: Scope) -> Step:
    aggregates = scope.aggregates
    key_of = reader([comparable(key) for key in keys], step.context)

    def produce() -> Rows:
        memory = step.context.memory
        groups: dict[Row, tuple[Row, list[Tally]]] = {}
        unsorted: defaultdict[Tally, list[Row]] = defaultdict(list)  # for an ORDER BY of their own
        if not keys:  # even no rows at all have a count
            groups[()] = ((None,) * scope.width, [each.start(memory) for each in aggregates])
        plain = not (keys or any(a.condition or a.order or a.takes_nulls for a in aggregates))
        adders = [(t.aggregate.argument.evaluate, t.add) for t in groups[()][1]] if plain else []
        for row in step.rows():
            if row is None:
                yield None
                continue
            if plain:  # tuning: the same as below, for count(*) or a sum of a whole table
                for get, add in adders:
                    if (value := get(row)) is not None:
                        add(value)
                continue
            key = key_of(row) if keys else ()
            if key not in groups:
                memory.hold(row + key, GROUP + TALLY * len(aggregates))
                groups[key] = (row, [each.start(memory) for each in aggregates])
            for tally in groups[key][1]:
                aggregate = tally.aggregate
                wanted = aggregate.condition is None or aggregate.condition.evaluate(row)
                if wanted and aggregate.order:
                    memory.hold(row)
                    unsorted[tally].append(row)
                elif wanted and (
                    (value := aggregate.argument.evaluate(row)) is not None or aggregate.takes_nulls
                ):
                    tally.add(value)
        for tally, rows in unsorted.items():
            put_in_order(rows, tally.aggregate.order)
            for value in map(tally.aggregate.argument.evaluate, rows):
                if value is not None or tally.aggregate.takes_nulls:
                    tally.add(value)
        step.context.order_is_arbitrary |= len(groups) > 1
        for first, tallies in groups.values():
            yield (*first, *(tally.result() for tally in tallies))

    details = [f"Group Key: {', '.join(key.text for key in keys)}"] if keys else []
    return Step(
        step.context, "HashAggregate" if keys else "Aggregate", produce, [step], details, having
    )


def distinct(step: Step, columns: list[Expression], *, in_order: bool = False) -> Step:
    """The first row with each set of values."""
    key_of = reader([comparable(column) for column in columns], step.context)

    def produce() -> Rows:
        seen: dict[Row, Row] = {}
        for row in step.rows():
            if row is None:
                yield None
            elif (key := key_of(row)) not in seen:
                step.context.memory.hold(row, DICT_ENTRY)
                seen[key] = row
        step.context.order_is_arbitrary |= not in_order
        yield from seen.values()

    details = [f"Group Key: {', '.join(column.text for column in columns)}"]
    return Step(step.context, "HashAggregate", produce, [step], details, outputs=passed_on(step))


def put_in_order(rows: list[Row], keys: Sequence[SortKey]) -> None:
    def rank(key: SortKey) -> Callable[[Row], Row]:
        get, null = (
            comparable(key.value).evaluate,
            (1 if key.descending == key.nulls_first else -1,),
        )
        return lambda row: null if (value := get(row)) is None else (0, value)

    for key in reversed(keys):  # each pass keeps the order of the one before among its ties
        rows.sort(key=rank(key), reverse=key.descending)


def sort(step: Step, keys: list[SortKey], kinds: Sequence[Type]) -> Step:
    def produce() -> Rows:
        rows = yield from step.context.memory.collect(step.rows(), kinds)
        put_in_order(rows, keys)
        columns = [map(key.value.evaluate, rows) for key in keys]
        ranks = zip(*columns, strict=True)
        step.context.order_is_arbitrary = any(starmap(eq, pairwise(ranks)))
        yield from rows

    shown = ", ".join(key.value.text + " DESC" * key.descending for key in keys)
    return Step(
        step.context, "Sort", produce, [step], [f"Sort Key: {shown}"], outputs=passed_on(step)
    )
