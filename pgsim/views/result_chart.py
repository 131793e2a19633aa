"""A query's result as an altair chart, for the student to give a mark and an encoding."""

import math
import re
from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, Self

import altair as alt

from pgsim.arguments import BadArgument
from pgsim.browser import IN_BROWSER
from pgsim.engine.trace import plural
from pgsim.views.own_chart import draw_own_chart
from pgsim.views.typed_rows import Kind, TypedRows

MOST_ROWS = 50_000
ALTAIR_S_MOST_ROWS = 5_000
MOST_BARS = 40

# As PostgreSQL and DuckDB name them.
NUMBERS = re.compile(r"u?(tiny|small|big|huge)?int(eger)?$|numeric|decimal|real$|float$|double")
TIMES = re.compile("date|timestamp")
FOUR_BYTE_FLOATS = ("real", "float")
# Vega takes these for a path or an escape, or for something that all JavaScript objects have.
NOT_A_FIELD = re.compile(
    r"""[.\[\]\\'":]|^(__\w+__|constructor|to(Locale)?String|valueOf|hasOwnProperty)$"""
)


def chart_of_result(
    columns: Sequence[str], rows: Sequence[Sequence[Any]], types: Sequence[str]
) -> alt.Chart:
    if not columns:
        raise BadArgument("chart() needs the result of a query, and no statement here gave one")
    if len(rows) > MOST_ROWS:
        raise BadArgument(
            f"chart() draws up to {MOST_ROWS:,} rows, and this result has {len(rows):,}: "
            "use GROUP BY or LIMIT"
        )
    fields = _fields(columns)
    kinds: dict[str, Kind] = {}
    cells = []
    for number, field in enumerate(fields):
        values = [row[number] for row in rows]
        declared = types[number].lower() if types else ""
        kinds[field] = _kind(values, declared)
        cells.append([_plain(value, kinds[field], declared, field) for value in values])
    records = [dict(zip(fields, row, strict=True)) for row in zip(*cells, strict=True)]
    renamed = {name: fields[columns.index(name)] for name in columns if name not in fields}

    draw_offline()
    transformers = alt.data_transformers
    untouched = transformers.active == "default" and not transformers.options
    if len(rows) > ALTAIR_S_MOST_ROWS and untouched:
        # altair's limit keeps rows out of saved notebooks, and a PNG has none in it.
        transformers.enable("default", max_rows=MOST_ROWS)
    table: Any = TypedRows(kinds, records, renamed)
    return ResultChart(table)


def draw_offline() -> None:
    """altair's default renderer needs the internet. One that the student chose is left alone."""
    if alt.renderers.active != "default":
        return
    if IN_BROWSER:
        alt.renderers.register("pgsim", _as_image)
        alt.renderers.enable("pgsim")
    else:
        alt.renderers.enable("png", ppi=144)


def _as_image(specification: dict[str, Any]) -> dict[str, Any]:
    return {"text/html": draw_own_chart(specification)._repr_mimebundle_()[0]["text/html"]}


class ResultChart(alt.Chart):
    """Knows its columns by their names in SQL, and has something to show before it has a mark."""

    def __repr__(self) -> str:
        if not isinstance(self.data, TypedRows):
            return super().__repr__()
        fields = ", ".join(f"{name} ({kind})" for name, kind in self.data.kinds.items())
        return f"A chart of {plural(len(self.data.values), 'row')}, with the fields {fields}"

    def encode(self, *args: Any, **kwargs: Any) -> Self:
        chart = super().encode(*args, **kwargs)
        if isinstance(self.data, TypedRows) and self.data.fields:
            encoding: Any = chart.encoding
            for name, channel in encoding._kwds.items():
                encoding[name] = _respelt(channel, self.data.fields)
        return chart

    def to_dict(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        chart = self
        if self.mark is alt.Undefined and self.encoding is not alt.Undefined:
            chart = self.mark_point()
        elif self.mark is alt.Undefined and isinstance(self.data, TypedRows):
            chart = self._first_look()
        return alt.Chart.to_dict(chart, *args, **kwargs)

    def _first_look(self) -> Any:
        """The last column of numbers against the first of the others, or else a count of rows."""
        rows: Any = self.data
        numbers = [name for name, kind in rows.kinds.items() if kind == "quantitative"]
        others = [name for name in rows.kinds if name not in numbers[-1:]]
        if not others and len(rows.values) == 1:
            return self.mark_bar().encode(x=numbers[0])
        if not others:
            return self.mark_bar().encode(x=alt.X(numbers[0], bin=True), y="count()")
        across, amount = others[0], numbers[-1] if numbers else "count()"
        if rows.kinds[across] != "nominal":
            return self.mark_point().encode(x=across, y=amount)
        labels = list(dict.fromkeys(row[across] for row in rows.values))
        chart = self
        if len(labels) > MOST_BARS:
            shown = set(labels[:MOST_BARS])
            values = [row for row in rows.values if row[across] in shown]
            title = f"The first {MOST_BARS} of {len(labels):,} values of {across}"
            chart = self.properties(title=title)
            chart.data = TypedRows(rows.kinds, values, rows.fields)
        # Stacked bars would add up rows that may have no business being added.
        repeats = numbers and len(labels) < len(rows.values)
        chart = chart.mark_tick() if repeats else chart.mark_bar()
        return chart.encode(x=amount, y=alt.Y(across, sort=None))


def _respelt(channel: Any, fields: dict[str, str]) -> Any:
    """The channel, with the field's name where it has the column's."""
    if isinstance(channel, list):
        return [_respelt(each, fields) for each in channel]
    for key in ("shorthand", "field") if isinstance(channel, alt.SchemaBase) else ():
        given = channel._get(key)
        for name, field in fields.items() if isinstance(given, str) else ():
            # It may be escaped, as altair's manual advises, or be in an aggregate, or have a type.
            spelling = "".join(rf"\\?{re.escape(letter)}" for letter in name)
            if found := re.fullmatch(rf"(\w+\()?{spelling}((?(1)\))(:\w+)?)", given):
                channel = channel.copy()
                channel[key] = f"{found[1] or ''}{field}{found[2]}"
                untitled = not found[1] and channel._kwds.get("title") is alt.Undefined
                if untitled and not name.isidentifier():  # "constructor" is no title either
                    channel["title"] = " ".join(name.split())
                return channel
    return channel


def _fields(columns: Sequence[str]) -> list[str]:
    """Names that differ, and that altair and Vega read as names and nothing more."""

    def is_plain(name: str) -> bool:
        if not name.isprintable() or NOT_A_FIELD.search(name):
            return False
        return alt.utils.parse_shorthand(name) == {"field": name}

    fields: list[str] = []
    for name in columns:
        field = stem = name if is_plain(name) else re.sub(r"\W+", "_", name).strip("_") or "column"
        copies = 1
        while field in fields or (field != name and field in columns) or not is_plain(field):
            copies += 1
            field = f"{stem}_{copies}"
        fields.append(field)
    return fields


def _kind(values: Sequence[Any], declared: str) -> Kind:
    found = {type(value) for value in values if value is not None}
    if found <= {int, float, Decimal, str} and NUMBERS.match(declared) and "[" not in declared:
        return "quantitative"
    if found and found <= {int, float, Decimal}:
        return "quantitative"
    if found <= {date, datetime} and (found or TIMES.match(declared)):
        return "temporal"
    return "nominal"


def _plain(value: Any, kind: Kind, declared: str, field: str) -> Any:
    """The value as JSON can hold it."""
    if value is None or isinstance(value, bool):
        return value
    if kind == "nominal":
        return f"\\x{value.hex()}" if isinstance(value, bytes) else str(value)
    if kind == "temporal":
        # With a time of day and no zone, Vega shows it as it is, wherever the student lives.
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment.replace(tzinfo=None).isoformat()
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        if declared not in FOUR_BYTE_FLOATS:
            return value
        import numpy as np  # only now, since a browser has to fetch it

        return float(str(np.float32(value)))
    if isinstance(value, int) and abs(value) <= 2**53:
        return value
    number = float(Decimal(value))
    if math.isinf(number):
        raise BadArgument(f'chart() cannot draw "{field}": {Decimal(value):.3g} is too large')
    return number if math.isfinite(number) else None
