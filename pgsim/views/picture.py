"""A picture, and the three forms in which a notebook gets it.

    an image in SVG     for JupyterLab. It is wrapped in HTML, which can give it a text alternative
    a PNG               for GitHub, and wherever else HTML is not shown
    plain text          for a terminal, and for the tests to compare

None of them needs a network or a kernel. A kernel inside a browser cannot make the PNG.
"""

import base64
from dataclasses import dataclass
from html import escape
from typing import Any

from pgsim.browser import IN_BROWSER, NotInBrowser
from pgsim.views.style import PAPER, RULE

Bundle = tuple[dict[str, Any], dict[str, Any]]

PNG_SCALE = 1.25
# An untrusted notebook allows an image, but no SVG in the page. Only that can have tooltips.
UNPACK = "this.outerHTML = atob(this.src.split(',')[1])"


@dataclass(frozen=True, repr=False)
class Picture:
    body: str
    width: int
    height: int
    text: str

    def __repr__(self) -> str:
        return self.text

    def __add__(self, below: "Picture") -> "Picture":
        if not isinstance(below, Picture):
            return NotImplemented
        width = max(self.width, below.width)
        rule = f'<path d="M0,0H{width}" stroke="{RULE}"/>'
        body = f'{self.body}<g transform="translate(0,{self.height})">{rule}{below.body}</g>'
        return Picture(body, width, self.height + below.height, f"{self.text}\n\n{below.text}")

    @property
    def _label(self) -> str:
        return escape("".join(c if c.isprintable() else " " for c in self.text))

    @property
    def svg(self) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{self.width}" height="{self.height}" '
            f'viewBox="0 0 {self.width} {self.height}" role="img" aria-label="{self._label}" '
            'style="max-width:100%;height:auto;display:block">'
            f'<rect x="0.5" y="0.5" width="{self.width - 1}" height="{self.height - 1}" rx="8" '
            f'fill="{PAPER}" stroke="{RULE}"/>{self.body}</svg>'
        )

    def png(self) -> bytes:
        if IN_BROWSER:
            raise NotInBrowser("A PNG cannot be made in a browser. Use the picture's .svg instead.")
        import vl_convert

        return vl_convert.svg_to_png(self.svg, scale=PNG_SCALE)

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        svg = base64.b64encode(self.svg.encode("ascii", "xmlcharrefreplace")).decode()
        image = f'src="data:image/svg+xml;base64,{svg}" alt="{self._label}" width="{self.width}"'
        data = {"text/html": f'<img {image} onload="{UNPACK}">', "text/plain": self.text}
        if IN_BROWSER:
            return data, {}
        data["image/png"] = base64.b64encode(self.png()).decode()
        return data, {"image/png": {"width": self.width}}
