"""Which of a table's columns the list of slots has room for.

The key comes first, then whatever tells a row's versions apart, and then the rest in order.
"""

from collections.abc import Iterable
from typing import NamedTuple

from pgsim.engine.format.columns import Column
from pgsim.engine.format.printing import differs
from pgsim.engine.format.tuples import HeapTuple
from pgsim.views.lettering import BOLD, clip_apart, text_width
from pgsim.views.page.scene import Scene, Slot
from pgsim.views.values import BLANKS, name_of, show_value

WIDEST = (170, 130, 100, 76, 56)  # tried in turn, until the columns that matter fit
GUTTER = 12


class Cell(NamedTuple):
    """One column of the list."""

    heading: str
    width: float
    field: str  # as `Slot.changed` names it
    texts: dict[int, str]  # by slot


class Columns:
    def __init__(self, scene: Scene, slots: list[Slot]) -> None:
        columns = scene.table.columns
        self.names = [name_of(column) for column in columns]
        self._texts = [
            {s.number: _shown(s.version, number, column) for s in slots if s.version}
            for number, column in enumerate(columns)
        ]
        changed = scene.table.changed
        lately = sorted(
            changed.keys() & range(len(columns)), key=lambda number: (-changed[number], number)
        )
        self.telling = list(dict.fromkeys([*scene.table.key, *_differing(scene, slots), *lately]))
        # The flags leave little room, so a column that is only padding gives way to them.
        self.worthwhile = self.telling + [
            number
            for number, texts in enumerate(self._texts)
            if number not in self.telling and not (scene.flags and {*texts.values()} == {BLANKS})
        ]

    def width_of(self, numbers: Iterable[int], widest: float = WIDEST[0]) -> float:
        return sum(self._width(number, widest) for number in numbers)

    def _width(self, number: int, widest: float) -> float:
        longest = [text_width(text[:100], 12) for text in self._texts[number].values()]
        return min(max([text_width(self.names[number], 11) * BOLD, *longest]) + GUTTER, widest)

    def cells(self, room: float) -> dict[int, Cell]:
        """Those that fit, by their numbers, in the table's order."""
        widest = next((n for n in WIDEST if self.width_of(self.telling, n) <= room), WIDEST[-1])
        widths = {}
        for number in self.worthwhile:
            width = min(self._width(number, widest), max(room, WIDEST[-1]))
            if width <= room:
                widths[number], room = width, room - width
        cells = {}
        for number in sorted(widths):
            texts, space = self._texts[number], widths[number] - GUTTER + 0.01
            short = clip_apart(texts.values(), space, 12)
            heading = clip_apart(self.names, space / BOLD, 11)[self.names[number]]
            shown = {slot: short[text] for slot, text in texts.items()}
            cells[number] = Cell(heading, widths[number], "values", shown)
        return cells


def _shown(version: HeapTuple, number: int, column: Column) -> str:
    if number < len(version.values):
        return show_value(version.values[number], column)
    return "not stored" if version.xmin else "zeros"


def _differing(scene: Scene, slots: list[Slot]) -> list[int]:
    """The columns that change along the chains in these slots."""
    found = set()
    for slot in slots:
        if slot.version and (later := scene.successor(slot)) and later.version:
            pairs = zip(slot.version.values, later.version.values, strict=False)
            found |= {number for number, pair in enumerate(pairs) if differs(*pair)}
            found |= {*range(len(slot.version.values), len(later.version.values))}
    return sorted(found.intersection(range(len(scene.table.columns))))  # one may be rolled back
