"""The log: a strip drawn to scale, and under it a line for each record, as pg_waldump has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pgsim.engine.format.printing import show_lsn
from pgsim.engine.pool.records import Record
from pgsim.engine.pool.wal import Wal
from pgsim.engine.recovery.describe import Line, name_of
from pgsim.engine.trace import plural
from pgsim.views.canvas import Canvas, Key
from pgsim.views.lettering import clip
from pgsim.views.picture import Picture
from pgsim.views.style import (
    BLUE,
    CHANGED_WASH,
    ENTRY,
    GREEN,
    GREY,
    INK,
    MARGIN,
    MUTED,
    ORANGE,
    RED,
    RULE,
    WIDTH,
    Hue,
)

MOST_LISTED = 24
ROW, STRIP_Y, STRIP_HEIGHT, SPAN = 19, 64, 26, WIDTH - 2 * MARGIN
TABLE, INDEX, OTHER = Key("table", BLUE), Key("index", ENTRY), Key("other", GREY)
KEYS = {
    "Heap": TABLE,
    "Heap2": TABLE,
    "Btree": INDEX,
    "Transaction": Key("end of a transaction", GREEN),
}
IMAGE, UNFLUSHED = Key("full-page image (FPW)", ORANGE), Key("only in memory", RED, "hatched")
# Each heading, where its column starts, and where it ends. A number stands at the end.
PLACES = {
    "lsn": (36, 112), "rmgr": (118, 196), "len": (196, 232), "tx": (240, 290),
    "desc": (304, 600), "blkref": (606, 940),
}  # fmt: skip
VERDICT_X = 826


@dataclass(frozen=True, repr=False)
class LogPicture(Picture):
    """`rows` has the records, even those for which the picture has no room."""

    rows: list[Line]
    columns = Line._fields


def draw_log(wal: Wal, last: int | None) -> LogPicture:
    records = list(wal.latest)[-(last or 0) :]
    rows = [Line.of(record, wal.flushed_lsn) for record in records]
    shown, canvas = records[-MOST_LISTED:], Canvas()
    facts = (
        f"{plural(len(shown), 'record')} of {plural(sum(each.size for each in shown), 'byte')} · "
        f"ends at {show_lsn(wal.lsn)} · flushed to {show_lsn(wal.flushed_lsn)} · "
        f"redo would start at {show_lsn(wal.checkpoint_lsn)}"
    )
    title = "The write-ahead log" + ", its latest records" * (len(shown) < len(wal.latest))
    canvas.title(title, facts)
    y = _draw_strip(canvas, shown, wal.flushed_lsn)
    y = draw_headings(canvas, y + 24)
    text, in_memory = [f"{title}: {facts.replace(' · ', '; ')}"], False
    for record, row in zip(shown, rows[-MOST_LISTED:], strict=True):
        if not (row.flushed or in_memory):
            in_memory, words = True, "Flushed to here. A crash would lose the rest."
            canvas.line((MARGIN, y + 2), (WIDTH - MARGIN, y + 2), RED.strong, 1.5)
            canvas.text(MARGIN, y + 16, words, size=11.5, fill=RED.dark, bold=True)
            text.append(f"  {words}")
            y += ROW + 2
        y = draw_line(canvas, y, record, row)
        text.append(f"  {row}")
    picture = canvas.finish(y + 14, "\n".join(text))
    return LogPicture(picture.body, picture.width, picture.height, picture.text, rows)


def _draw_strip(canvas: Canvas, records: Sequence[Record], flushed_lsn: int) -> float:
    """Returns the y of its legend."""
    if not records:
        canvas.text(MARGIN, STRIP_Y + 18, "Nothing has been logged yet.", fill=MUTED)
        return STRIP_Y + 10
    start, scale = records[0].start, SPAN / (records[-1].end - records[0].start)
    keys: dict[Key, None] = {}
    for record in records:
        x, width = MARGIN + (record.start - start) * scale, (record.end - record.start) * scale
        key, image = _key_for(record), record.image_bytes * scale
        tip = f"{name_of(record)}: {plural(record.size, 'byte')}"
        canvas.rect(x, STRIP_Y, width, STRIP_HEIGHT, key.hue.pale, key.hue.strong, tip=tip)
        keys[key] = None
        if image:
            canvas.rect(x + width - image, STRIP_Y, image, STRIP_HEIGHT, *IMAGE.hue[:2], tip=tip)
            keys[IMAGE] = None
    if flushed_lsn < records[-1].end:
        x = MARGIN + max(flushed_lsn - start, 0) * scale
        canvas.hatch(x, STRIP_Y, MARGIN + SPAN - x, STRIP_HEIGHT, RED.dark)
        canvas.line((x, STRIP_Y - 5), (x, STRIP_Y + STRIP_HEIGHT + 5), RED.strong, 2)
        keys[UNFLUSHED] = None
    return canvas.legend(keys, MARGIN, STRIP_Y + STRIP_HEIGHT + 22)


def _key_for(record: Record) -> Key:
    return KEYS.get(record.kind.manager, OTHER)


def draw_headings(canvas: Canvas, y: float, verdicts: str = "") -> float:
    _draw_cells(canvas, y, dict(zip(PLACES, PLACES, strict=True)), WIDTH, fill=MUTED, bold=True)
    canvas.text(VERDICT_X, y, verdicts, size=11.5, fill=MUTED, bold=True)
    canvas.line((MARGIN, y + 6), (WIDTH - MARGIN, y + 6), GREY.strong)
    return y + 6


def draw_line(
    canvas: Canvas,
    y: float,
    record: Record,
    row: Line,
    verdict: tuple[str, Hue] | None = None,
    *,
    picked: bool = False,
) -> float:
    """Returns the y of its lower edge. An empty `verdict` marks a record that is still to come."""
    if picked:
        canvas.rect(MARGIN, y + 0.5, SPAN, ROW - 1, CHANGED_WASH)
    canvas.rect(MARGIN + 2, y + 5, 9, 9, *_key_for(record).hue[:2], radius=2)
    cells = {name: str(getattr(row, name)) for name in PLACES}
    ink = GREY.strong if verdict and not verdict[0] else INK
    _draw_cells(canvas, y + 13.5, cells, VERDICT_X - 8 if verdict else WIDTH, fill=ink)
    if verdict:
        words = clip(verdict[0], (WIDTH - MARGIN - VERDICT_X) / 1.1, 11.5)
        canvas.text(VERDICT_X, y + 13.5, words, size=11.5, fill=verdict[1].dark, bold=True)
    canvas.line((MARGIN, y + ROW), (WIDTH - MARGIN, y + ROW), RULE, 0.6)
    return y + ROW


def _draw_cells(canvas: Canvas, y: float, cells: dict[str, str], limit: float, **look: Any) -> None:
    for name, (left, right) in PLACES.items():
        if name in ("len", "tx"):
            canvas.text(right, y, cells[name][-8:], size=11.5, anchor="end", **look)
        else:
            canvas.text(
                left, y, clip(cells[name], min(right, limit) - left, 11.5), size=11.5, **look
            )
