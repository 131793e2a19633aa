"""What the site downloads, and how its sliders compare with the same ones in JupyterLab.

    make site
    python benchmarks/in_browser.py [05 09 ...]

Each lesson is run in JupyterLab and then from the site, in a browser with an empty cache, and its
controls are moved as sliders.py moves them. The server compresses nothing. The last line is JSON.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from playwright.sync_api import Page

sys.path.insert(0, str(Path(__file__).parents[1]))

from sliders import Timing, kernel_of, median_ms, rest, time_controls

from pgsim.course import ROOT
from tests.lessons import browser
from tests.lessons.running import LESSONS
from tests.site.visiting import FileServer, serving, student, text_of

AIM = 3
MOVES = ("near", "far")
WORKING_AHEAD = "import pgsim.views.ahead as _ahead; bool(_ahead._busy_in_browser)"


def megabytes(server: FileServer) -> float:
    return round(sum(size for _, size in server.sent) / 1e6, 1)


def first_picture(server: FileServer) -> dict[str, float]:
    """From the link to lesson 00's first live picture, with the cells run in turn."""
    with browser.chromium_page() as page:
        began = time.monotonic()
        page.goto(server.live(f"notebooks/{LESSONS[0].name}"))
        page.wait_for_selector(".jp-OutputArea img", state="attached")
        saved = time.monotonic() - began
        student(page, "opened")
        while not page.locator(".jp-OutputArea svg[role=img]").count():
            browser.command(page, "notebook:run-cell-and-select-next")
        return {
            "mb": megabytes(server),
            "seconds_to_saved_pictures": round(saved, 1),
            "seconds_to_live_picture": round(time.monotonic() - began, 1),
        }


def rest_in_browser(page: Page, most_seconds: float = 600) -> None:
    end = time.monotonic() + most_seconds
    while time.monotonic() < end and text_of(student(page, "run", WORKING_AHEAD)) == "True":
        time.sleep(0.15)


def timed(page: Page, number: str, look: Callable[..., object]) -> tuple[float, list[Timing]]:
    began = time.monotonic()
    browser.run_all(page)
    seconds = time.monotonic() - began
    look()
    return seconds, [timing for _, timing in time_controls(page, number, look)]


def main(numbers: list[str]) -> None:
    if not (ROOT / "site/live").exists():
        sys.exit("Run `make site` first.")
    ratios: dict[str, list[float]] = {kind: [] for kind in (*MOVES, "run_all")}
    slowest, downloads = dict.fromkeys(MOVES, 0), {}
    with (
        tempfile.TemporaryDirectory() as folder,
        browser.jupyterlab(Path(folder)) as address,
        serving(ROOT / "site") as server,
    ):
        opening = first_picture(server)
        print(opening, "\nlesson, control, and for near and far moves: median ms here/natively")
        for lesson in (each for each in LESSONS if not numbers or each.name[:2] in numbers):
            number = lesson.name[:2]
            with browser.chromium_page() as page:
                browser.open_lesson(page, address(lesson.name))
                native_seconds, natively = timed(page, number, partial(rest, kernel_of(page)))
                browser.shut_down_kernel(page)
            server.sent.clear()
            with browser.chromium_page() as page:
                page.goto(server.live(f"notebooks/{lesson.name}"))
                student(page, "opened")
                seconds, here = timed(page, number, partial(rest_in_browser, page))
            downloads[number] = megabytes(server)
            ratios["run_all"].append(seconds / native_seconds)
            print(f"{number} ran in {seconds:.0f}/{native_seconds:.0f} s; {downloads[number]} MB")
            for ours, theirs in zip(here, natively, strict=True):
                shown = f"{number} {ours.control:20}"
                for kind in MOVES:
                    ms, native_ms = median_ms(getattr(ours, kind)), median_ms(getattr(theirs, kind))
                    if ms and native_ms:
                        ratios[kind].append(ms / native_ms)
                        slowest[kind] = max(slowest[kind], ms)
                        shown += f"{ms:>7}/{native_ms:<5}{'MISS' * (ms > AIM * native_ms):4}"
                print(shown.rstrip(), flush=True)
    summary = {
        kind: {
            "count": len(each),
            "geometric_mean": round(geometric_mean(each), 2),
            "worst": round(max(each), 2),
            "over_the_aim": sum(ratio > AIM for ratio in each),
        }
        for kind, each in ratios.items()
        if each
    }
    print(
        json.dumps(
            {"lesson_00": opening, "ratios": summary, "slowest_ms": slowest, "mb": downloads}
        )
    )


if __name__ == "__main__":
    main([number.zfill(2) for number in sys.argv[1:]])
