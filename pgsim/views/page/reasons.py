"""The panel beside the page: the statement that just ran, and why it did what it did."""

from pgsim.engine.mvcc.claims import xids_on
from pgsim.engine.trace import Tally
from pgsim.views.canvas import Canvas
from pgsim.views.lettering import clip, wrap
from pgsim.views.page.geometry import DIAGRAM_WIDTH
from pgsim.views.page.scene import Scene
from pgsim.views.style import (
    BLUE,
    GREEN,
    GREY,
    MARGIN,
    MUTED,
    ORANGE,
    PANEL,
    PURPLE,
    RED,
    WHITE,
    WIDTH,
)

LEFT = DIAGRAM_WIDTH + 2 * MARGIN
PAD = 12
TEXT_WIDTH = WIDTH - LEFT - 12 - 2 * PAD
LINE = 14.5
MOST_LINES = 10

KIND_HUES = {
    "HOT update": PURPLE,
    "non-HOT update": RED,
    "pruned": GREEN,
    "not pruned": ORANGE,
    "vacuum": GREEN,
    "slots freed": GREEN,
    "index vacuumed": GREEN,
    "rewritten": GREEN,
    "insert": BLUE,
    "delete": RED,
    "row locked": ORANGE,
    "waits": ORANGE,
    "recheck": PURPLE,
    "deadlock": RED,
    "write conflict": RED,
    **dict.fromkeys(("redone", "rebuilt"), BLUE),
    **dict.fromkeys(("committed", "recovered", "nothing lost"), GREEN),
    **dict.fromkeys(("restored", "aborted"), ORANGE),
    **dict.fromkeys(("skipped", "no page", "no file"), GREY),
    **dict.fromkeys(("misfit", "rows lost", "ghost rows", "damage", "crash", "second crash"), RED),
}
# When there is no room for everything, these go first, in this order.
ROUTINE = (
    "evicted",
    "left the ring",
    "WAL flushed",
    "commit",
    "goes on",
    "page chosen",
    "hint set",
    "all-visible",
)


def draw_reasons(canvas: Canvas, scene: Scene, bottom: float) -> tuple[float, list[str]]:
    """Returns the y of the panel's lower edge, and the same in plain text."""
    now, x = scene.now, LEFT + PAD
    notes = {"ERROR": now.error} if now.error else {}
    notes |= {kind: _summary(kind, tally) for kind, tally in _tallies(scene).items()}
    sql = wrap(now.sql, TEXT_WIDTH - 12, 11.5, most=3, mono=True)
    blocks = {kind: wrap(each, TEXT_WIDTH - 9, 11.5, MOST_LINES) for kind, each in notes.items()}
    above = 58.5 + LINE * len(sql)
    rest = _make_fit(blocks, bottom - above) if blocks else ["Nothing happened to this page."]
    bottom = max(bottom, above + _height(blocks, rest))

    canvas.rect(LEFT, 12, TEXT_WIDTH + 2 * PAD, bottom - 12, PANEL, radius=6)
    heading = f"Step {now.number}" + f", in session {now.session}" * bool(now.session)
    canvas.text(x, 31, clip(heading, TEXT_WIDTH, 11.5), size=11.5, fill=MUTED)
    canvas.rect(x, 39, TEXT_WIDTH, len(sql) * LINE + 10, WHITE, radius=4)
    y = 54.5
    for line in sql:
        canvas.text(x + 6, y, line, size=11.5, mono=True)
        y += LINE
    y += 12

    for kind, lines in blocks.items():
        hue = RED if kind == "ERROR" else KIND_HUES.get(kind, GREY)
        canvas.rect(x, y - 10, 3, LINE * (len(lines) + 1) - 1, hue.strong, radius=1.5)
        canvas.text(x + 9, y, kind, size=11.5, fill=hue.dark, bold=True)
        for line in lines:
            y += LINE
            canvas.text(x + 9, y, line, size=11.5)
        y += LINE + 6
    for number, line in enumerate(rest):
        canvas.text(x, y + number * LINE, line, size=11.5, fill=MUTED)

    step = f"Step {now.number}" + f", {now.session}" * bool(now.session)
    text = [f"{step}: {' '.join(now.sql.split())[:200]}"]
    told = [f"{kind}: {reason}" for kind, reason in notes.items()] or rest
    return bottom, text + [f"  {line}" for line in told]


def _tallies(scene: Scene) -> dict[str, Tally]:
    """What was decided about this page or its whole table, in the order that it first was."""
    name, tallies = scene.table.name, scene.now.tallies
    found = dict(tallies.get((name, None), {}))
    if "rewritten" not in found:  # or else they are about the old file's page
        found |= tallies.get((name, scene.block), {})
    everywhere = tallies.get((None, None), {})
    if found or scene.changed or _was_waiting(scene) or "waits" in everywhere:
        found |= everywhere
    if not scene.flags and len(found) > 1:
        found.pop("hint set", None)
    # A statement may come back to the page many times, and one success is the whole story.
    if "pruned" in found:
        found.pop("not pruned", None)
    if "entry killed" in found:
        found.pop("not killed", None)
    return dict(sorted(found.items(), key=lambda each: each[1].order))


def _was_waiting(scene: Scene) -> bool:
    """Had a transaction that has just ended written to this page?"""
    ended = scene.before.running - scene.now.running
    versions = [slot.version for slot in scene.slots if slot.version]
    return any(ended.intersection((version.xmin, *xids_on(version))) for version in versions)


def _summary(kind: str, tally: Tally) -> str:
    if kind == "not pruned":
        return tally.reasons[0]
    if tally.count > len(tally.reasons):
        return f"{tally.reasons[0]} And {tally.count - 1:,} more like it."
    return " ".join(dict.fromkeys(tally.reasons))


def _make_fit(blocks: dict[str, list[str]], room: float) -> list[str]:
    """Drop the lesser blocks until the rest fit. Returns the lines that say which."""
    hidden: list[str] = []
    rest: list[str] = []
    lesser = [kind for kind in reversed(blocks) if kind not in KIND_HUES and kind != "ERROR"]
    for kind in (*ROUTINE, *lesser):
        if kind in blocks and _height(blocks, rest) > room:
            del blocks[kind]
            hidden.append(kind)
            rest = wrap(f"Also: {', '.join(hidden)}.", TEXT_WIDTH, 11.5, MOST_LINES)
    return rest


def _height(blocks: dict[str, list[str]], rest: list[str]) -> float:
    return sum(LINE * (len(lines) + 1) + 6 for lines in blocks.values()) + LINE * len(rest)
