"""Run the lessons in a real JupyterLab, and time every control from key press to painted picture.

    python benchmarks/sliders.py [05 09 ...]

First each control goes to its neighbours: up to two steps one way, and one the other. Before the
first it waits until the kernel has stopped working ahead, as while a student reads down to it, and
between moves for up to three seconds, as while they look. Then it jumps to its ends, with no wait.

The burst is measured if lesson 04 is run, and memory if lesson 05 is. The last line is JSON.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil
from playwright.sync_api import ElementHandle, JSHandle, Page

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.lessons import browser
from tests.lessons.running import LESSONS

NEIGHBOUR_MS = 300
LOOK_SECONDS = 3
SLOW_MS = 500  # a move that takes longer must have shown the sign of work
PAUSE_MS = 120  # between moves, as a student would leave to glance at the picture
KEY_REPEAT_MS = 33
MOVES, WARM_UP_MOVES = 500, 100

# The lesson and the control. `step` has more pictures than are kept, so some are always redrawn.
BURST_ON, MEMORY_ON = ("04", "percent"), ("05", "step")

STOPWATCH = Path(__file__).with_name("stopwatch.js").read_text(encoding="utf-8")


class Move(NamedTuple):
    ms: float | None  # None if the new picture is the same as the old
    pictures: int
    sign_ms: float | None  # when the sign of work went up
    blank: bool
    failed: bool
    jumped: bool


class Control:
    """A slider or a row of buttons, and a stopwatch on its picture."""

    def __init__(self, page: Page, widget: ElementHandle, stopwatch: JSHandle) -> None:
        self.page, self.widget, self.stopwatch = page, widget, stopwatch
        self.name: str = widget.evaluate("widget => widget.querySelector('label').textContent")
        self.handle = widget.query_selector(".noUi-handle")
        self.buttons = widget.query_selector_all("button")

    def position(self) -> int:
        if self.handle:
            return round(float(self.handle.get_attribute("aria-valuenow") or 0))
        active = "all => all.findIndex(each => each.matches('.mod-active'))"
        return int(self.widget.eval_on_selector_all("button", active))

    def last(self) -> int:
        if self.handle:
            return round(float(self.handle.get_attribute("aria-valuemax") or 0))
        return len(self.buttons) - 1

    def focus(self) -> None:
        self.widget.evaluate("widget => widget.scrollIntoView({block: 'start'})")
        if self.handle:
            self.handle.focus()
        self.page.wait_for_timeout(PAUSE_MS)

    def finish(self, quiet_ms: int = PAUSE_MS) -> Move:
        return Move(**self.stopwatch.evaluate("(watch, ms) => watch.finish(ms)", quiet_ms))

    def press(self, key: str, quiet_ms: int = PAUSE_MS) -> Move:
        self.page.keyboard.press(key)
        return self.finish(quiet_ms)

    def click(self, position: int) -> Move:
        self.buttons[position].click()
        return self.finish()

    def step(self, way: int) -> Move:
        if self.handle:
            return self.press("ArrowRight" if way > 0 else "ArrowLeft")
        return self.click(self.position() + way)

    def jump(self, position: int) -> Move:
        return self.press("End" if position else "Home") if self.handle else self.click(position)

    def slide_to(self, position: int) -> None:
        if distance := position - self.position():
            for _ in range(abs(distance)):
                self.page.keyboard.press("ArrowRight" if distance > 0 else "ArrowLeft")
            self.finish()


@dataclass
class Timing:
    lesson: str
    picture: str
    control: str
    near: list[Move] = field(default_factory=list)
    far: list[Move] = field(default_factory=list)
    seen: list[Move] = field(default_factory=list)

    @property
    def keeps_up(self) -> bool:
        return (slowest_ms(self.near) or 0) < NEIGHBOUR_MS

    def __str__(self) -> str:
        figures = map(slowest_ms, (self.near, self.far, self.seen))
        return row(self.lesson, self.picture, self.control, *figures, "MISS" * (not self.keeps_up))


def row(*cells: object) -> str:
    shown = ("-" if cell is None else str(cell) for cell in cells)
    return "{:3}{:40.38}{:20}{:>10}{:>7}{:>7}  {}".format(*shown).rstrip()


def median_ms(moves: list[Move]) -> int | None:
    times = [move.ms for move in moves if move.ms is not None]
    return round(median(times)) if times else None


def slowest_ms(moves: list[Move]) -> int | None:
    return max((round(move.ms) for move in moves if move.ms is not None), default=None)


def kernel_of(page: Page) -> psutil.Process:
    return psutil.Process(int(browser.ask_kernel(page, "__import__('os').getpid()")))


def rest(kernel: psutil.Process, most_seconds: float = 600) -> float:
    """Wait until the kernel's workers have nothing to do. Returns how long that took."""

    def worked() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in kernel.children())

    began, before = time.monotonic(), -1.0
    while before != (before := worked()) and time.monotonic() < began + most_seconds:
        time.sleep(0.15)
    return time.monotonic() - began


def controls_of(page: Page) -> Iterator[tuple[str, Control]]:
    """Each control in the notebook, after the text alternative of its first picture."""
    for output in page.locator(".jp-OutputArea-output:has(.widget-vbox)").all():
        text = output.locator(browser.SHOWN).evaluate("it => it.ariaLabel ?? it.textContent")
        stopwatch = output.evaluate_handle(STOPWATCH)
        for widget in output.locator(".widget-slider, .widget-toggle-buttons").element_handles():
            yield text, Control(page, widget, stopwatch)


def time_neighbours(control: Control, timing: Timing, look: Callable[[float], object]) -> None:
    control.focus()
    start, last = control.position(), control.last()
    onward = 1 if last - start >= start else -1
    visited = {start}
    for way in (onward, onward, -onward, -onward, -onward, onward):
        if 0 <= (position := control.position() + way) <= last and abs(position - start) <= 2:
            if position in visited:
                timing.seen.append(control.step(way))
            else:
                look(LOOK_SECONDS)
                timing.near.append(control.step(way))
            visited.add(position)
    while way := (start > control.position()) - (start < control.position()):
        control.step(way)


def time_jumps(control: Control, timing: Timing) -> None:
    control.focus()
    start = control.position()
    timing.far += [control.jump(end) for end in (0, control.last()) if abs(end - start) > 2]
    if control.handle:
        control.slide_to(start)
    elif control.position() != start:
        control.click(start)


def time_controls(
    page: Page, lesson: str, look: Callable[[float], object]
) -> list[tuple[Control, Timing]]:
    """`look` waits, for up to so many seconds, until nothing is being drawn ahead."""
    found = [(control, Timing(lesson, text, control.name)) for text, control in controls_of(page)]
    for control, timing in found:
        time_neighbours(control, timing, look)
    for control, timing in found:
        time_jumps(control, timing)
    return found


def hold_a_key(control: Control) -> dict[str, float | None]:
    """Sweep a slow slider at the rate of a held key, which is faster than it can work ahead."""
    control.focus()
    presses = control.last() - 3
    control.press("Home")
    for _ in range(presses):
        control.page.keyboard.press("ArrowRight")
        control.page.wait_for_timeout(KEY_REPEAT_MS)
    burst = control.finish(quiet_ms=500)
    single = control.press("ArrowRight")
    return {
        "presses": presses,
        "pictures_drawn": burst.pictures,
        "ms_after_last_press": median_ms([burst]),
        "ms_for_one_press": median_ms([single]),
    }


def memory_over_moves(control: Control, rules: Control) -> dict[str, list[float]]:
    """Each measure before and after, once the cache is full. `rules` is clicked at each end."""
    page, last = control.page, control.last()
    devtools = page.context.new_cdp_session(page)
    kernel = kernel_of(page)

    def sweep(moves: int) -> None:
        for move in range(moves):
            lap, position = divmod(move, last)
            if position == 0:
                rules.click((rules.position() + 1) % (rules.last() + 1))
                control.focus()
            control.press("ArrowLeft" if lap % 2 else "ArrowRight", quiet_ms=0)

    def measure() -> dict[str, float]:
        objects = "(gc := __import__('gc')).collect() * 0 + len(gc.get_objects())"
        devtools.send("HeapProfiler.collectGarbage")
        return {
            "kernel_objects": int(browser.ask_kernel(page, objects)),
            "kernel_mb": round(kernel.memory_info().rss / 1e6, 1),
            "page_heap_mb": round(devtools.send("Runtime.getHeapUsage")["usedSize"] / 1e6, 1),
            "page_nodes": devtools.send("Memory.getDOMCounters")["nodes"],
        }

    def at_rest() -> dict[str, float]:
        rules.click(1)
        rules.click(0)
        control.focus()
        control.slide_to(0)
        return measure()

    sweep(WARM_UP_MOVES)
    before = at_rest()
    sweep(MOVES)
    return {name: [before[name], after] for name, after in at_rest().items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    by_number = {path.name[:2]: path for path in LESSONS}
    parser.add_argument("lessons", nargs="*", help="their numbers, such as 05 (default: all)")
    numbers = [number.zfill(2) for number in parser.parse_args().lessons] or list(by_number)
    if unknown := set(numbers) - set(by_number):
        parser.error(f"there is no lesson {min(unknown)}")

    timings: list[Timing] = []
    seconds: dict[str, float] = {}
    extras: dict[str, Any] = {}
    ready: dict[str, float] = {}
    worker_mb = 0
    print(row("", "the slowest move, in ms", "control", "neighbour", "far", "seen", ""))
    with tempfile.TemporaryDirectory() as folder, browser.jupyterlab(Path(folder)) as address:
        for number in numbers:
            with browser.offline_page() as page:
                browser.open_lesson(page, address(by_number[number].name))
                began = time.monotonic()
                browser.run_all(page)
                seconds[number] = round(time.monotonic() - began, 1)
                if page.locator(".jp-OutputArea [data-mime-type$=stderr]").count():
                    sys.exit(f"lesson {number} showed an error")
                kernel = kernel_of(page)
                ready[number] = round(rest(kernel), 1)
                found = time_controls(page, number, partial(rest, kernel))
                timings += (timing for _, timing in found)
                print(*(timing for _, timing in found), sep="\n", flush=True)
                used = sum(each.memory_info().rss for each in kernel.children())
                worker_mb = max(worker_mb, round(used / 1e6))
                controls = {control.name: control for control, _ in reversed(found)}
                if number == BURST_ON[0]:
                    extras["burst"] = hold_a_key(controls[BURST_ON[1]])
                if number == MEMORY_ON[0]:
                    extras["memory"] = memory_over_moves(controls[MEMORY_ON[1]], controls["rule"])
                browser.shut_down_kernel(page)
            print(f"{number} ran in {seconds[number]} s, and worked ahead {ready[number]} s more")

    kinds = {
        "neighbour": [move for each in timings for move in each.near],
        "far": [move for each in timings for move in each.far],
        "seen": [move for each in timings for move in each.seen],
    }
    moves = [move for each in kinds.values() for move in each]
    slow = [move for move in moves if (move.ms or 0) > SLOW_MS]
    signs = [move.sign_ms for move in moves if move.sign_ms is not None]
    figures = {
        "controls": len(timings),
        "missed": [[each.lesson, each.control] for each in timings if not each.keeps_up],
        "median_ms": {kind: median_ms(each) for kind, each in kinds.items()},
        "slowest_ms": {kind: slowest_ms(each) for kind, each in kinds.items()},
        "moves": len(moves),
        "slow_moves": len(slow),
        "slow_moves_without_a_sign": sum(move.sign_ms is None for move in slow),
        "median_ms_to_the_sign": round(median(signs)) if signs else None,
        "flickers": sum(move.blank for move in moves),
        "jumps": sum(move.jumped for move in moves),
        "errors": sum(move.failed for move in moves),
        "lesson_seconds": seconds,
        "seconds_working_ahead": ready,
        "most_mb_in_workers": worker_mb,
    }
    print(json.dumps(figures | extras))


if __name__ == "__main__":
    main()
