"""Sliders on any function that returns a picture, a query's result or a chart."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Any

from pgsim.arguments import BadArgument, wrong
from pgsim.views.ahead import Ahead
from pgsim.views.ahead_worker import Drawn, Positions
from pgsim.views.album import Album
from pgsim.views.cell_widgets import close_with_cell, somebody_is_watching
from pgsim.views.picture import Bundle, Picture
from pgsim.views.saved import show_widget_and_note

MOST_CHOICES = 2000


def sliders(view: Callable[..., Any], /, **choices: Iterable[Any]) -> "Sliders":
    """Call `view` with one value from each of `choices`, and again whenever a control moves.

    A control starts at the default of its parameter if that is a choice, or else at the first.
    """
    return Sliders(view, choices)


class Sliders:
    def __init__(self, view: Callable[..., Any], choices: Mapping[str, Iterable[Any]]) -> None:
        if not callable(view):
            raise wrong("the first argument of sliders", "a function", view)
        self.view = view
        self.choices = {name: _listed(name, values) for name, values in choices.items()}
        self.start = {name: values[0] for name, values in self.choices.items()}
        signature = inspect.signature(view)
        try:
            signature.bind_partial(**self.start)
            signature.bind(**self.start)
        except TypeError as error:
            takes = ", ".join(signature.parameters) or "nothing"
            raise BadArgument(f"the function takes {takes}: {error}") from None
        for name, parameter in signature.parameters.items():
            if parameter.default in self.choices.get(name, ()):
                self.start[name] = parameter.default
        self._draw = partial(_draw, view, self.choices)
        self._album = Album(self._draw)
        # Only the student can vouch that a function of theirs is safe to call unasked.
        self._works_ahead = str(getattr(view, "__module__", "")).startswith("pgsim.lessons.")
        self.first = self.picture()

    def open_at(self, **values: Any) -> "Sliders":
        """Start these controls here. A saved notebook shows this picture."""
        self.first = self.picture(**values)
        self.start |= values
        return self

    def work_ahead(self) -> "Sliders":
        """Draw nearby pictures in advance. The function must change nothing outside itself."""
        self._works_ahead = True
        return self

    def picture(self, **values: Any) -> Any:
        """What is shown at these positions, with the other controls where they start."""
        for name, value in values.items():
            if name not in self.choices:
                raise BadArgument(f"there is no control {name!r}, only {', '.join(self.choices)}")
            if value not in (choices := self.choices[name]):
                raise BadArgument(
                    f"{name} goes from {choices[0]!r} to {choices[-1]!r}, without {value!r}"
                )
        values = self.start | values
        return self._album.draw(tuple(self.choices[name].index(values[name]) for name in values))

    def widget(self) -> Any:
        from pgsim.views.control import Control
        from pgsim.views.panel import Panel

        controls = [
            Control(name, values, [*map(_label, values)], values.index(self.start[name]))
            for name, values in self.choices.items()
        ]
        if self._works_ahead and somebody_is_watching() and not self._album.ahead:
            opening = tuple(control.chooser.index for control in controls)
            drawn = Drawn(self._album.draw(opening), self._album.latest_seconds)
            self._album.ahead = Ahead(self._draw, [len(each) for each in self.choices.values()])
            self._album.ahead.keep(opening, drawn)
        widget = Panel(self._album, controls).widget
        # IPython's Out keeps this object for good, so its pictures have to be let go of.
        close_with_cell(widget, and_then=self._album.clear)
        return widget

    def _positions(self) -> str:
        return ", ".join(f"{name} = {_label(value)}" for name, value in self.start.items())

    def __repr__(self) -> str:
        return f"[{self._positions()}]\n{self.first!r}"

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        self.first = first = self.picture()  # its database may have moved on
        show_widget_and_note(self.widget(), self._positions() or "its only position")
        if isinstance(first, Picture):
            data, metadata = first._repr_mimebundle_()
        else:
            data, metadata = {"text/html": first._repr_html_()}, {}
        return data | {"text/plain": repr(self)}, metadata


def _draw(view: Callable[..., Any], choices: Mapping[str, list[Any]], positions: Positions) -> Any:
    chosen = zip(choices.items(), positions, strict=True)
    shown = view(**{name: values[position] for (name, values), position in chosen})
    if type(shown).__module__.startswith("pgsim.") and hasattr(shown, "report"):
        return shown.report()
    if type(shown).__module__.startswith(("altair.", "pgsim.")) and hasattr(shown, "to_dict"):
        from pgsim.views.own_chart import draw_own_chart

        return draw_own_chart(shown.to_dict())
    if not isinstance(shown, Picture) and not hasattr(shown, "_repr_html_"):
        raise BadArgument(
            "a function with sliders must return a picture, a query's result or a chart, "
            f"and this one returned {type(shown).__name__}"
        )
    return shown


def _listed(name: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise BadArgument(f"{name} needs a list or a range of choices, not {values!r}")
    listed = list(islice(values, MOST_CHOICES + 1))
    if not 0 < len(listed) <= MOST_CHOICES:
        raise BadArgument(f"{name} needs from 1 to {MOST_CHOICES:,} choices")
    # numpy's numbers become Python's, which is what a function expects.
    return [each.item() if type(each).__module__ == "numpy" else each for each in listed]


def _label(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, type):  # such as a policy
        return value.__name__
    if isinstance(value, float):
        return str(float(f"{value:.12g}"))  # 0.1 + 0.2 is 0.3
    return f"{value:,}" if isinstance(value, Integral) else str(value)
