"""Ways of doing one job, side by side: a panel of bars for each thing that was measured."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import altair as alt

from pgsim.views.charts import chart_of, draw_panels
from pgsim.views.lettering import text_width
from pgsim.views.picture import Picture
from pgsim.views.style import BLUE, GREY, INK, MARGIN, ORANGE, WIDTH

ROW_HEIGHT, BETWEEN_PANELS, ROOM_FOR_NUMBER = 26, 34, 1.3


class Measure(NamedTuple):
    title: str
    unit: str
    decimals: int = 0
    is_time: bool = False  # and so rests on costs, where the others are counted

    def show(self, value: float) -> str:
        return f"{value:,.{self.decimals}f}"


def draw_trials(
    title: str,
    subtitle: str,
    measures: Sequence[Measure],
    trials: Mapping[str, Sequence[float]],
    assumed: str,
) -> Picture:
    """The first trial is what the others are compared with."""
    names = list(trials)
    labels = max(text_width(name, 12) for name in names) + 14
    width = int((WIDTH - 2 * MARGIN - labels + BETWEEN_PANELS) / len(measures)) - BETWEEN_PANELS - 8
    panels: list[Any] = []
    for number, measure in enumerate(measures):
        hue = ORANGE if measure.is_time else BLUE
        rows = [
            {
                "name": name,
                "value": values[number],
                "shown": measure.show(values[number]),
                "colour": GREY.strong if name == names[0] else hue.strong,
            }
            for name, values in trials.items()
        ]
        most = max(values[number] for values in trials.values()) * ROOM_FOR_NUMBER or 1
        axis = alt.Axis(
            labelLimit=400, labelColor=INK, labelFontSize=12, labelPadding=8, ticks=False
        )
        base = chart_of(rows, measure.title, width, ROW_HEIGHT * len(names)).encode(
            x=alt.X(
                "value:Q",
                title="simulated " * measure.is_time + measure.unit,
                scale={"domain": [0, most], "nice": False},
                axis={"labels": False, "ticks": False, "grid": False},
            ),
            y=alt.Y("name:N", sort=names, title=None, axis=None if number else axis),
        )
        bars = base.mark_bar(size=14).encode(fill=alt.Fill("colour:N", scale=None))
        panels.append(bars + base.mark_text(align="left", dx=4, color=INK).encode(text="shown:N"))
    told = [
        f"  {name}: "
        + "; ".join(
            f"{measure.title} {measure.show(value)}{f' {measure.unit}' * measure.is_time}"
            for measure, value in zip(measures, values, strict=True)
        )
        for name, values in trials.items()
    ]
    note = f"Assumed: {assumed}"
    return draw_panels(title, subtitle, panels, "\n".join([title, *told, note]), [note])
