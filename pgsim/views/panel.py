"""A row of controls above a picture, and when to redraw it.

JupyterLab sends a control's next position only when the kernel has dealt with its last. So behind
a slow picture there waits one message for each control, and each is already out of date. A move
that comes hard on the heels of a slow picture is therefore not drawn until the controls are at
rest. Any other move is drawn at once.
"""

import asyncio
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from time import monotonic
from typing import Any

import ipywidgets

from pgsim import browser
from pgsim.views.ahead_worker import Positions
from pgsim.views.album import Album
from pgsim.views.control import STYLE, Control
from pgsim.views.picture import Picture
from pgsim.views.style import INK, PAPER, SANS, WIDTH

# In seconds.
QUICK = 0.1
AT_REST = 0.1  # longer than the gap between the repeats of a held key
SIGN_DELAY = 0.15

SIGN_OF_WORK = (
    '<span role="status" style="position:absolute;top:12px;right:12px;z-index:1;padding:0 14px;'
    f'border-radius:14px;font:13px/28px {SANS};background:{INK};color:{PAPER}">working…</span>'
)
# In a browser no thread can put it up later, so it goes up at once and is slow to be seen.
_LATE_SIGN = (
    "<style>@keyframes pgsim-late {from, to {visibility: hidden}}</style>"
    f'<div style="animation:pgsim-late {SIGN_DELAY}s">{SIGN_OF_WORK}</div>'
)
_ERROR = "padding:12px;white-space:pre-wrap;background:var(--jp-rendermime-error-background)"


class Panel:
    def __init__(self, album: Album, controls: Sequence[Control]) -> None:
        self.album, self.controls = album, [each.chooser for each in controls]
        first = album.draw(self._positions())
        self.canvas = ipywidgets.HTML(_as_html(first))
        # It has no height, and the sign hangs from it over the picture, so that nothing shifts.
        self.status = ipywidgets.HTML(
            layout={
                "height": "0",
                "margin": "0",
                "width": f"{first.width if isinstance(first, Picture) else WIDTH}px",
                "max_width": "100%",
                "overflow": "visible",
            }
        )
        style = ipywidgets.HTML(STYLE, layout={"display": "none"})
        row = ipywidgets.HBox(
            [*(each.widget for each in controls), style], layout={"flex_flow": "row wrap"}
        )
        row.add_class("pgsim-controls")
        self.widget = ipywidgets.VBox([row, self.status, self.canvas])
        self._hurried_until, self._is_drawing = 0.0, False
        self._waiting: asyncio.TimerHandle | None = None
        self._follow_drags()
        self._shown = self._positions()
        if album.ahead:
            album.ahead.expect(self._shown)
        for control in self.controls:
            control.observe(self._moved, "index")

    def _positions(self) -> Positions:
        return tuple(control.index for control in self.controls)

    def _moved(self, _change: object) -> None:
        if self._is_drawing:  # a browser's kernel hears of moves while it waits for a chart
            return
        if self._waiting:
            self._waiting.cancel()
        if monotonic() < self._hurried_until and (loop := _running_loop()):
            self._hurried_until = monotonic() + AT_REST
            self.status.value = SIGN_OF_WORK
            self._waiting = loop.call_later(AT_REST, self._redraw)
        elif browser.needs_timer_to_wait():
            self._waiting = asyncio.get_running_loop().call_later(0, self._redraw)
        else:
            self._redraw()

    def _redraw(self) -> None:
        positions, began, self._is_drawing = self._positions(), monotonic(), True
        try:
            with self._sign_if_slow(), _interruptible():
                shown = _as_html(self.album.draw(positions))
        except (Exception, KeyboardInterrupt) as error:
            # JupyterLab would put this in a log that nobody reads.
            message = escape(f"{type(error).__name__}: {error}")
            shown = f'<pre class="jp-RenderedText" style="{_ERROR}">{message}</pre>'
        quick, self._is_drawing = monotonic() - began < QUICK, False
        self.canvas.value = shown
        self.status.value = ""
        self._hurried_until = 0 if quick else monotonic() + AT_REST
        self._follow_drags()
        if self.album.ahead:
            self.album.ahead.expect(positions, came_from=self._shown)
        self._shown = positions
        if positions != self._positions():
            self._moved(None)

    @contextmanager
    def _sign_if_slow(self) -> Iterator[None]:
        """The timer's thread only puts up the sign. A quick picture costs no extra message."""
        if browser.IN_BROWSER:
            self.status.value = self.status.value or _LATE_SIGN
            yield
            return
        timer = threading.Timer(SIGN_DELAY, setattr, (self.status, "value", SIGN_OF_WORK))
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()  # or it might put the sign up just after it is taken down

    def _follow_drags(self) -> None:
        """Redraw during a drag if new pictures come quickly, and otherwise at the end of it."""
        for control in self.controls:
            if isinstance(control, ipywidgets.SelectionSlider):
                control.continuous_update = self.album.latest_seconds < QUICK


def _as_html(shown: Any) -> str:
    if isinstance(shown, Picture):
        return shown.svg
    # The class gives a query's result the look that it has in a cell of its own.
    return f'<div class="jp-RenderedHTMLCommon" style="line-height:1.4">{shown._repr_html_()}</div>'


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


@contextmanager
def _interruptible() -> Iterator[None]:
    """Between messages, which is when a timer runs, the kernel ignores Jupyter's stop button."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
