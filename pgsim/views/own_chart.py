"""A student's own altair chart as a picture, for sliders, and for a browser's kernel."""

from typing import Any
from xml.etree import ElementTree

from pgsim.views.charts import as_svg
from pgsim.views.picture import Picture
from pgsim.views.style import MARGIN


def draw_own_chart(specification: dict[str, Any]) -> Picture:
    svg = as_svg(specification)
    root = ElementTree.fromstring(svg)
    width, height = (int(float(root.attrib[side])) + MARGIN for side in ("width", "height"))
    # Vega describes its title, axes and marks for screen readers.
    described = [label for each in root.iter() if (label := each.get("aria-label"))]
    body = f'<g transform="translate({MARGIN / 2},{MARGIN / 2})">{svg}</g>'
    return Picture(body, width, height, "\n".join(["A chart.", *described[:40]]))
