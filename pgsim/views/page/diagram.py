"""The diagram, in the order that a lookup goes: index entry, line pointer, tuple, next version."""

from collections.abc import Iterable
from itertools import islice

from pgsim.engine.format.heap_page import Redirect
from pgsim.engine.format.tuples import HOT_UPDATED
from pgsim.engine.trace import show_tid
from pgsim.engine.write.upsert import SPECULATIVE
from pgsim.views.canvas import Canvas, Key
from pgsim.views.lettering import clip_apart, fits, text_width
from pgsim.views.moments import EntryCopy
from pgsim.views.page.bar import draw_bar
from pgsim.views.page.geometry import (
    BAR_HEIGHT,
    INDEX_ROW,
    INDEXES_Y,
    LEFT,
    MOST_INDEXES,
    POINTER_HEIGHT,
    SPAN,
    Geometry,
    caption,
    caption_lines,
)
from pgsim.views.page.scene import Scene, Slot, writer_of
from pgsim.views.style import (
    BLANK,
    CHANGED,
    ENTRY,
    GREY,
    JUST_CHANGED,
    KILLED,
    MUTED,
    PURPLE,
    SLATE,
    STATE_HUES,
)

HOT_LINK = Key("HOT link", PURPLE, "line")
ORDINARY_LINK = Key("ordinary link", SLATE, "dashed")
ROLLED_BACK_LINK = Key("rolled-back link", BLANK, "line")
LINKS = (HOT_LINK, ORDINARY_LINK, ROLLED_BACK_LINK)
DEEPEST_PULL = 62  # an arc reaches three quarters of the way to it


def draw_diagram(canvas: Canvas, scene: Scene) -> float:
    """Returns the y of its lower edge."""
    at = Geometry(scene)
    legend_y = at.bar_bottom + 82
    if scene.page is None:
        canvas.rect(LEFT, at.bar_y, SPAN, BAR_HEIGHT, "none", GREY.strong, dashed=True)
        message = f"There is no page {scene.block} at this point."
        canvas.text(LEFT + SPAN / 2, at.bar_y + 36, message, fill=MUTED, anchor="middle")
    else:
        draw_bar(canvas, scene, scene.page, at)
        _draw_index_entries(canvas, scene, at)
        caption(canvas, at.pointers_y + POINTER_HEIGHT / 2, "line", "pointers")
        for slot in scene.slots:
            _draw_line_pointer(canvas, slot, at)
        keys = _keys(scene, _draw_links(canvas, scene, at))
        legend_y = canvas.legend(keys, LEFT, legend_y, LEFT + SPAN)
    return legend_y + 10


def _draw_index_entries(canvas: Canvas, scene: Scene, at: Geometry) -> None:
    lowest: dict[int, float] = {}  # by slot: where its arrow starts
    alive = set()
    for row, (name, entries) in enumerate(islice(scene.entries.items(), MOST_INDEXES)):
        top = INDEXES_Y + row * INDEX_ROW
        caption(canvas, top + 10, *caption_lines(name))
        labels = {} if at.crowded else _key_labels(entries.values(), at.pointer_width - 5)
        for number, entry in entries.items():
            if scene.entry_changed(name, entry):
                _draw_halo(canvas, at, number, top, 20, radius=13)
            _draw_entry(canvas, name, entry, labels.get(entry.key, ""), top, at)
            lowest[number] = top + 20
            if not entry.killed:
                alive.add(number)
    if (unshown := len(scene.entries) - MOST_INDEXES) > 0:
        caption(canvas, at.pointers_y - 16, f"and {unshown} more")

    for number, top in lowest.items():
        x, end = at.pointer_x(number), at.pointers_y - 1
        canvas.curve(
            ((x, top), (x, top), (x, end - 8), (x, end)),
            SLATE.strong if number in alive else GREY.strong,
            weight=0.5 if at.crowded else 1.4,
            head=0 if at.crowded else 7,
            dashed=number not in alive,
        )


def _key_labels(entries: Iterable[EntryCopy], width: float) -> dict[str, str]:
    keys = [entry.key for entry in entries]
    if all(fits(f"key {key}", width, 11) for key in keys):
        return {key: f"key {key}" for key in keys}  # so that none is taken for a slot number
    return clip_apart(keys, width, 11)


def _draw_entry(
    canvas: Canvas, index: str, entry: EntryCopy, label: str, top: float, at: Geometry
) -> None:
    x, width, hue = at.pointer_x(entry.tid[1]), at.pointer_width, KILLED if entry.killed else ENTRY
    tip = f"{index}: {entry.key} → {show_tid(entry.tid)}{', killed' * entry.killed}"
    edge, radius = 0.4 if at.crowded else 1, min(width / 2, 10)
    canvas.rect(
        x - width / 2, top, width, 20, hue.pale, hue.strong, radius=radius, weight=edge, tip=tip
    )
    if label.strip("…") and fits(label, width, 11):
        canvas.text(
            x, top + 14, label, size=11, fill=hue.dark, anchor="middle", struck=entry.killed
        )


def _draw_line_pointer(canvas: Canvas, slot: Slot, at: Geometry) -> None:
    x, width, hue = at.pointer_x(slot.number), at.pointer_width, STATE_HUES[slot.state]
    top, bottom = at.pointers_y, at.pointers_y + POINTER_HEIGHT
    if slot.version:
        left, length = at.extent(slot)
        end = (left + length / 2, at.bar_y - 1)
        canvas.curve(
            ((x, bottom), (x, bottom + 40), (end[0], end[1] - 44), end),
            hue.strong,
            weight=0.6 if at.crowded else 1.4,
            head=0 if at.crowded else 7,
            opacity=0.5 if at.crowded else 0.85,
        )
    if "item" in slot.changed:
        _draw_halo(canvas, at, slot.number, top, POINTER_HEIGHT, radius=7)
    canvas.rect(
        x - width / 2,
        top,
        width,
        POINTER_HEIGHT,
        hue.pale,
        hue.strong,
        radius=1 if at.crowded else 4,
        weight=0.5 if at.crowded else 1.2,
        dashed=slot.state == "LP_UNUSED",
        tip=f"slot {slot.number}: {slot.state}",
    )
    label = str(slot.number)
    if isinstance(slot.item, Redirect):
        _draw_redirect(canvas, slot.number, slot.item.target, at)
        longer = [label + arrow + str(slot.item.target) for arrow in (" → ", "→")]
        label = next((each for each in longer if fits(each, width - 2, 12.5)), label)
    elif slot.state == "LP_DEAD":
        label += " †" * (width > 30)
    if not at.crowded:
        canvas.text(x, top + 17.5, label, size=12.5, fill=hue.dark, anchor="middle", bold=True)


def _draw_redirect(canvas: Canvas, source: int, target: int, at: Geometry) -> None:
    lean = at.pointer_width / 4 * (1 if target > source else -1)
    start, end = at.pointer_x(source) + lean, at.pointer_x(target) - lean
    top = at.pointers_y - 1
    peak = top - min(20 + abs(end - start) / 12, 34)
    canvas.curve(
        ((start, top), (start, peak), (end, peak), (end, top)),
        PURPLE.strong,
        weight=0.6 if at.crowded else 1.8,
        head=0 if at.crowded else 7,
    )


def _draw_links(canvas: Canvas, scene: Scene, at: Geometry) -> set[Key]:
    """An arrow under the bar for each t_ctid that leads on. Returns the kinds drawn."""
    top, kinds = at.bar_bottom + 1, set()
    has_arcs = any(slot.version and scene.successor(slot) for slot in scene.slots)
    drop = DEEPEST_PULL * 0.75 + 3 if has_arcs else 24  # so that no arc crosses a TID
    label_limit = float("inf")
    for slot in sorted(scene.slots, key=lambda each: -each.offset):
        version = slot.version
        if not version or version.ctid == version.tid or version.ctid[1] in (0, SPECULATIVE):
            continue
        kind = HOT_LINK if version.infomask2 & HOT_UPDATED else ORDINARY_LINK
        if scene.now.rolled_back(writer_of(version)):
            kind = ROLLED_BACK_LINK
        left, width = at.extent(slot)
        start = left + width * 0.3
        if version.ctid[0] != scene.block:
            end, pull = (start, top + drop), top + drop / 2
            label = show_tid(version.ctid)
            half = text_width(label, 11) / 2
            middle = min(max(start, LEFT + half), LEFT + SPAN + 16 - half)
            if middle + half < label_limit:
                ink = kind.hue.dark
                canvas.text(middle, top + drop + 13, label, size=11, fill=ink, anchor="middle")
                label_limit = middle - half - 4
        elif successor := scene.successor(slot):
            left, width = at.extent(successor)
            end = (left + width * 0.7, top)
            pull = top + min(26 + abs(end[0] - start) / 5, DEEPEST_PULL)
        else:
            continue
        canvas.curve(
            ((start, top), (start, pull), (end[0], pull), end),
            kind.hue.strong,
            weight=0.7 if at.crowded else 1.3 if kind is ORDINARY_LINK else 1.8,
            head=4 if at.crowded else 7,
            dashed=kind is ORDINARY_LINK,
        )
        kinds.add(kind)
    if kinds:
        caption(canvas, top + 30, "next version", "(t_ctid)")
    return kinds


def _keys(scene: Scene, links: set[Key]) -> list[Key]:
    present = {slot.state for slot in scene.slots}
    keys = [Key(state, hue) for state, hue in STATE_HUES.items() if state in present]
    drawn = islice(scene.entries.values(), MOST_INDEXES)
    if any(entry.killed for entries in drawn for entry in entries.values()):
        keys.append(Key("killed entry", KILLED))
    if any(slot.changed for slot in scene.slots):
        keys.append(Key("just changed", JUST_CHANGED))
    return keys + [kind for kind in LINKS if kind in links]


def _draw_halo(
    canvas: Canvas, at: Geometry, slot: int, top: float, height: float, radius: float
) -> None:
    width = at.pointer_width + min(at.gap + 0.4, 7)
    left = at.pointer_x(slot) - width / 2
    canvas.rect(left, top - 3.5, width, height + 7, CHANGED, radius=0 if at.crowded else radius)
