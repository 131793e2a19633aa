"""Charts, made with altair and drawn here as SVG, so that they show without a network."""

import json
import re
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

import altair as alt

from pgsim import browser
from pgsim.views.canvas import Canvas
from pgsim.views.picture import Picture
from pgsim.views.style import BLUE, GREEN, INK, MARGIN, MUTED, ORANGE, PURPLE, RED, RULE, SANS

PANEL_HEIGHT = 190
SERIES_DASHES = ([1, 0], [7, 3], [2, 3], [9, 3, 2, 3], [4, 4])
SERIES_COLOURS = tuple(hue.strong for hue in (BLUE, RED, GREEN, PURPLE, ORANGE))

_VEGA_ID = re.compile(r'( id="|="url\(#)((?:clip|gradient_)\d+)(?=[^<>]*>)')
_STYLE = {
    "font": SANS,
    "background": None,
    "padding": {"bottom": 4},
    "view": {"stroke": None},
    "title": {"fontSize": 13, "color": INK, "anchor": "start", "frame": "group", "offset": 8},
    "axis": {
        "labelColor": MUTED,
        "labelFontSize": 11,
        "titleColor": MUTED,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
        "gridColor": RULE,
        "gridWidth": 0.6,
        "domainColor": MUTED,
    },
    "legend": {"labelColor": INK, "labelFontSize": 12, "orient": "bottom", "labelLimit": 260},
}


def chart_of(
    rows: list[dict[str, Any]], title: str, width: int, height: int = PANEL_HEIGHT
) -> alt.Chart:
    # A plain dict, because alt.Data checks every row against a schema and is far slower.
    return alt.Chart({"values": rows}, title=title, width=width, height=height)


def bars(
    lengths: Mapping[str, float],
    title: str,
    unit: str,
    width: int,
    height: int,
    *,
    at_least: float,
    colours: Sequence[str] = (BLUE.strong,),
) -> Any:
    """A bar under each label.

    The axis reaches `at_least`, so that a slider moves bars and not axes, and further if it must.
    """
    most = max(at_least, *lengths.values())
    rows = [
        {"label": label, "length": length, "colour": colours[number % len(colours)]}
        for number, (label, length) in enumerate(lengths.items())
    ]
    base = chart_of(rows, title, width, height).encode(y=alt.Y("label:N", sort=None, axis=None))
    axis = {"tickCount": 4, "grid": False}
    x = alt.X("length:Q", title=unit, scale={"domain": [0, most], "nice": False}, axis=axis)
    marks = base.mark_bar(size=10, yOffset=8).encode(x=x, fill=alt.Fill("colour:N", scale=None))
    labels = base.mark_text(align="left", dy=-6, fontSize=11.5, color=INK)
    return marks + labels.encode(x=alt.value(0), text="label:N")


def lines(
    series: Mapping[str, Mapping[float, float]],
    title: str,
    x: Any,
    y: Any,
    width: int,
    height: int = PANEL_HEIGHT,
) -> Any:
    """A line for each series. `x` and `y` encode the fields of those names."""
    rows = [
        {"series": name, "x": across, "y": up}
        for name, points in series.items()
        for across, up in points.items()
    ]
    names = {"domain": list(series)}
    legend: Any = {} if len(series) > 1 else None
    return (
        chart_of(rows, title, width, height)
        .mark_line(strokeWidth=2.5, clip=True)
        .encode(
            x=x,
            y=y,
            color=alt.Color(
                "series:N", scale=names | {"range": SERIES_COLOURS}, title=None, legend=legend
            ),
            strokeDash=alt.StrokeDash(
                "series:N", scale=names | {"range": SERIES_DASHES}, title=None, legend=legend
            ),
        )
    )


def as_svg(specification: dict[str, Any]) -> str:
    """Vega numbers its ids from 1 in each process, and a page has the pictures of several."""
    svg, numbers = _drawn_by_vega(specification), dict[str, int]()
    own = sha256(_VEGA_ID.sub("", svg).encode()).hexdigest()[:10]
    return _VEGA_ID.sub(lambda m: f"{m[1]}v{own}-{numbers.setdefault(m[2], len(numbers))}", svg)


def _drawn_by_vega(specification: dict[str, Any]) -> str:
    if browser.IN_BROWSER:
        return str(browser.call("Drawing a chart", "chartAsSvg", json.dumps(specification)))
    import vl_convert

    return vl_convert.vegalite_to_svg(specification)


def draw_panels(
    title: str, subtitle: str, panels: list[Any], description: str, notes: Sequence[str] = ()
) -> Picture:
    """Charts side by side, under one title."""
    specification = alt.hconcat(*panels, spacing=34).to_dict(validate=False) | {"config": _STYLE}
    svg = as_svg(specification)
    height = float(svg.split(' height="', 1)[1].split('"', 1)[0])
    canvas = Canvas()
    canvas.title(title, subtitle)
    canvas.parts.append(f'<g transform="translate({MARGIN},68)">{svg}</g>')
    return canvas.finish(canvas.notes(notes, MARGIN, height + 68) + 14, description)
