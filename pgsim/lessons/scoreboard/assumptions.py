"""How a thread's findings move when one assumption is changed, and the model is fitted again."""

from typing import Any

import altair as alt

from pgsim.arguments import check_choice
from pgsim.lessons.studies import BY_THREAD
from pgsim.scoring.reported import read_reported
from pgsim.scoring.sensitivity import AS_ASSUMED, recorded_variations
from pgsim.scoring.verdicts import show_number
from pgsim.views.charts import chart_of, draw_panels
from pgsim.views.lettering import text_width
from pgsim.views.picture import Picture
from pgsim.views.style import BLUE, GREY, INK, MARGIN, RED, WIDTH

MISSES, MISSES_WIDTH, ROW_HEIGHT, BETWEEN_PANELS = "Misses", 50, 24, 44


def how_sure(thread: str = "killed") -> Picture:
    """One thread's findings on its scale model, under each other assumption that was tried."""
    check_choice("thread", thread, BY_THREAD)
    study, varied, table = BY_THREAD[thread], recorded_variations()[thread], read_reported()
    reported = {row: each.value for row, each in table.items()}
    found = {
        title: {label: finding.in_(values) for label, values in varied.items()}
        for title, finding in study.findings.items()
    }
    misses = {
        label: sum(not table[row].low <= value <= table[row].high for row, value in values.items())
        for label, values in varied.items()
    }
    labels = max(text_width(label, 12) for label in varied) + 14
    width = int((WIDTH - 2 * MARGIN - labels - MISSES_WIDTH) / len(found)) - BETWEEN_PANELS
    panels = [
        _dots(title, values, study.findings[title].in_(reported), width, labelled=not number)
        for number, (title, values) in enumerate(found.items())
    ]
    counts = chart_of(_rows(misses), MISSES, MISSES_WIDTH, ROW_HEIGHT * len(varied))
    y = alt.Y("label:N", sort=list(varied), axis=None)
    panels.append(counts.mark_text(fontSize=12, color=INK).encode(y=y, text="shown:N"))

    title = f"How sure are the findings of the {thread} thread?"
    mail = "; ".join(f"{name} {show_number(f.in_(reported))}" for name, f in study.findings.items())
    told = [
        f"  {label}: {'; '.join(show_number(each[label]) for each in found.values())}; "
        f"{misses[label]} missed"
        for label in varied
    ]
    subtitle = (
        "Each row changes one assumption of the scale model. The dashed line is the mail's figure."
    )
    return draw_panels(title, subtitle, panels, "\n".join([title, f"  the mail: {mail}", *told]))


def _rows(values: dict[str, float] | dict[str, int]) -> list[dict[str, Any]]:
    return [
        {
            "label": label,
            "value": value,
            "shown": show_number(value),
            "colour": GREY.dark if label == AS_ASSUMED else BLUE.strong,
        }
        for label, value in values.items()
    ]


def _dots(
    title: str, values: dict[str, float], reported: float, width: int, *, labelled: bool
) -> Any:
    most = 1.3 * max(reported, *values.values())
    x = alt.X(
        "value:Q", title=None, scale={"domain": [0, most], "nice": False}, axis={"tickCount": 4}
    )
    names = alt.Axis(labelLimit=400, labelColor=INK, labelFontSize=12, labelPadding=8, ticks=False)
    y = alt.Y("label:N", sort=list(values), title=None, axis=names if labelled else None)
    height = ROW_HEIGHT * len(values)
    base = chart_of(_rows(values), title, width, height).encode(x=x, y=y)
    dots = base.mark_circle(size=70, opacity=1).encode(fill=alt.Fill("colour:N", scale=None))
    mail = chart_of([{"value": reported}], title, width, height).encode(x=x)
    rule = mail.mark_rule(color=RED.strong, strokeDash=[4, 3], strokeWidth=1.5)
    # A number stands on the side away from the line, if there is room.
    on_left = (alt.datum.value < reported) & (alt.datum.value > most / 4)
    numbers = base.encode(text="shown:N")
    left = numbers.transform_filter(on_left).mark_text(align="right", dx=-8, color=INK)
    right = numbers.transform_filter(~on_left).mark_text(align="left", dx=8, color=INK)
    return rule + dots + left + right
