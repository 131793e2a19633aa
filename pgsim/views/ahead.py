"""Drawing the pictures next to the one on show, before a slider gets there.

Other processes do it, or web workers in a browser. They have a copy of the function, so the kernel
stays free and nothing in it is touched. Their pictures are used only if they get the kernel's own
picture right first: they would not, for a function that depends on chance, or on an altered engine.
Whatever they fail at, the kernel draws when it is asked, and shows any error then.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from typing import Any, TypeVar
from weakref import WeakSet

from pgsim import browser
from pgsim.views.ahead_worker import Drawn, Positions, WebWorker, Worker

REACH = 3  # positions, each way along each control
KEPT = 128
MOST_WORKERS = 2
ROOM_MB = 1000  # that must be free for each: it may take 400, and other notebooks need the rest
IDLE_SECONDS = 120  # after which a worker gives its memory back

_changed = threading.Condition()  # and the lock on everything here
_everyone: "WeakSet[Ahead]" = WeakSet()
_threads: set[threading.Thread] = set()
_busy_in_browser: set[int] = set()
_ticks = count(1)

T = TypeVar("T")
Job = Callable[[Worker | WebWorker], None]


class Ahead:
    def __init__(self, draw: Callable[[Positions], Any], lengths: Sequence[int]) -> None:
        self._draw, self._lengths = draw, lengths
        self._made, self._moved = next(_ticks), 0
        self._recipe = b""
        self.clear()

    def clear(self) -> None:
        with _changed:
            self._pictures: dict[Positions, Future[Drawn | None]] = {}
            self._plan: list[tuple[int, Positions]] = []
            self._trial: tuple[Positions, str] | None = None
            self._verdict: Future[bool] | None = None

    def keep(self, positions: Positions, drawn: Drawn) -> None:
        """The kernel has drawn this one itself. The first such is the workers' trial."""
        with _changed:
            self._refresh()
            if self._trial is None:
                self._trial = (positions, _appearance(drawn))
            self._pictures[positions] = done = Future[Drawn | None]()
            done.set_result(drawn)

    def take(self, positions: Positions, patience: float) -> Drawn | None:
        """The picture, if it is ready or will be within so many seconds."""
        with _changed:
            self._refresh()
            self._plan = []  # until we know where the controls have come to rest
            picture, verdict = self._pictures.get(positions), self._verdict
        with suppress(TimeoutError):
            if picture and verdict and _outcome(verdict, patience):
                return _outcome(picture, patience)
        return None

    def expect(self, positions: Positions, came_from: Positions | None = None) -> None:
        """The controls are here now, so plan to draw what is near."""
        with _changed:
            self._moved = next(_ticks) if came_from else 0
            self._plan = list(self._near(positions, came_from or positions))
            wanted = {place for _, place in self._plan}
            for old in [place for place in self._pictures if place not in wanted][:-KEPT]:
                del self._pictures[old]
            _everyone.add(self)
            _changed.notify_all()
            (_start_timers if browser.IN_BROWSER else _start_threads)()

    def _near(self, here: Positions, before: Positions) -> Iterator[tuple[int, Positions]]:
        """The nearest first, and of those, onward with the control that has just moved."""
        ways = [(control, way) for control in range(len(here)) for way in (1, -1)]
        ways.sort(key=lambda each: (here[each[0]] - before[each[0]]) * each[1] <= 0)
        for distance in range(1, REACH + 1):
            for control, way in ways:
                if 0 <= (position := here[control] + way * distance) < self._lengths[control]:
                    yield distance, (*here[:control], position, *here[control + 1 :])

    def _refresh(self) -> None:
        """Start again if the function, or anything that it names, has been changed."""
        try:
            from cloudpickle import dumps

            recipe = dumps(self._draw)
        except Exception:  # it names something that cannot be copied
            recipe = b""
        if recipe != self._recipe:
            self._recipe = recipe
            self.clear()

    def next_wish(self) -> tuple[int, Positions] | None:
        """How far off it is, and where. The trial comes first, at no distance."""
        if not (self._recipe and self._trial and self._plan):
            return None
        if self._verdict is None:
            return 0, self._trial[0]
        if self._verdict.done() and not self._verdict.result():
            return None
        return next((wish for wish in self._plan if wish[1] not in self._pictures), None)

    def urgency(self, distance: int, latest_move: int) -> tuple[bool, int, int]:
        """The sliders in the student's hand come first. The rest go from the top of the page."""
        return not 0 < self._moved == latest_move, max(distance, 1), self._made

    def begin(self, distance: int, positions: Positions) -> Job:
        recipe, trial = self._recipe, self._trial
        if trial and not distance:
            self._verdict = verdict = Future[bool]()
            return lambda worker: verdict.set_result(
                _appearance(worker.draw(recipe, positions)) == trial[1]
            )
        self._pictures[positions] = picture = Future[Drawn | None]()
        return lambda worker: picture.set_result(worker.draw(recipe, positions))


def _appearance(drawn: Drawn | None) -> str:
    return "" if drawn is None else getattr(drawn.picture, "svg", None) or repr(drawn.picture)


def _next_job() -> Job | None:
    latest_move = max((each._moved for each in _everyone), default=0)
    wishes = [(each, wish) for each in _everyone if (wish := each.next_wish())]
    if not wishes:
        return None
    ahead, wish = min(wishes, key=lambda each: each[0].urgency(each[1][0], latest_move))
    return ahead.begin(*wish)


def _start_threads() -> None:
    from pgsim.scoring import resources

    workers = min(MOST_WORKERS, resources.cores(), resources.free_mb() // ROOM_MB)
    with suppress(RuntimeError):  # the system will give us no more
        while len(_threads) < workers:
            (thread := threading.Thread(target=_work, daemon=True)).start()
            _threads.add(thread)


def _work() -> None:
    with Worker() as worker:
        while True:
            with _changed:
                if not (job := _changed.wait_for(_next_job, IDLE_SECONDS)):
                    _threads.discard(threading.current_thread())
                    return
            job(worker)


def _start_timers() -> None:
    """A timer that waits for JavaScript lets the kernel go on, so it serves as a thread."""
    workers = min(MOST_WORKERS, browser.site().cores - 1) if browser.can_wait() else 0
    for number in set(range(workers)) - _busy_in_browser:
        _busy_in_browser.add(number)
        asyncio.get_running_loop().call_soon(_work_in_browser, number)


def _work_in_browser(number: int) -> None:
    try:
        while job := _next_job():
            job(WebWorker(number, IDLE_SECONDS))
    finally:
        _busy_in_browser.discard(number)


def _outcome(future: Future[T], patience: float) -> T:
    if browser.IN_BROWSER and not future.done():
        browser.wait(asyncio.wait([asyncio.wrap_future(future)], timeout=patience))
        patience = 0
    return future.result(patience)
