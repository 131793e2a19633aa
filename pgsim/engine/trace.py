"""The reasons. With tracing on, every decision leaves an event that says why."""

from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from pgsim.engine.format.columns import Row
from pgsim.engine.format.page import Fork, Page
from pgsim.engine.format.printing import differs

# A bulk load makes the same decision a million times, and the first few tell the story.
EVENTS_PER_KIND_AND_STATEMENT = 1000
EVENTS_KEPT = REFERENCES_KEPT = 200_000
REASONS_PER_KIND_AND_PAGE = 2
MOST_NAMED = 4  # sessions, in one reason

# A relation and one of its pages. No page means all of it, and no relation the whole database.
Place = tuple[str | None, int | None]


class Event(NamedTuple):
    statement: int
    session: str
    kind: str
    relation: str | None
    block: int | None
    slot: int | None
    reason: str


@dataclass(slots=True)
class Tally:
    """The decisions of one kind that one statement made about one place."""

    order: int  # of the first, among all the statement's decisions
    count: int = 0
    reasons: list[str] = field(default_factory=list)  # the first few


class Trace:
    def __init__(self) -> None:
        self.events: deque[Event] = deque(maxlen=EVENTS_KEPT)
        # For each table, the columns that updates have changed, with the last statement to do so.
        self.changed_columns: WeakKeyDictionary[Fork[Any], dict[int, int]] = WeakKeyDictionary()
        self.references: deque[tuple[str, int]] = deque(maxlen=REFERENCES_KEPT)
        self.references_made = array("Q")  # by each statement, kept or not
        self.statement = -1
        self.next_statement("")

    def next_statement(self, session: str) -> None:
        self.statement += 1
        self.session = session
        self.references_made.append(0)
        self.latest: list[Event] = []  # the current statement's events
        self.counts: Counter[str] = Counter()  # and how many of each kind, kept or not
        self.tallies: dict[Place, dict[str, Tally]] = defaultdict(dict)  # these miss none
        self.fetches: list[tuple[str, tuple[int, int]]] = []  # its heap fetches, with their indexes
        self._decisions = 0
        self._unplaced: dict[Fork[Any], list[tuple[str, str]]] = defaultdict(list)

    def resume(self, session: str, cancelled: bool) -> None:
        """What a statement does once it is released counts as part of the one that released it."""
        self.session = session
        if cancelled:
            self.note("cancelled", f'Session "{session}" is told to stop waiting.')
        else:
            self.note("goes on", f'Session "{session}" is woken. What follows is its work.')

    def note(
        self,
        kind: str,
        reason: str | Callable[[], str],
        where: Page | Fork[Any] | None = None,
        slot: int | None = None,
        *,
        also: Iterable[Place] = (),
    ) -> None:
        """`also` are the other places that it bears on, such as the page that an entry leads to.

        Most of a bulk load's reasons are never read, so one may be a function that gives the words.
        """
        place = (None, None) if where is None else where.place
        if self.counts[kind] < EVENTS_PER_KIND_AND_STATEMENT:
            reason = reason if isinstance(reason, str) else reason()
            self._keep(Event(self.statement, self.session, kind, place[0], place[1], slot, reason))
        self.counts[kind] += 1
        self._tally(kind, reason, place)
        for other in also:
            if other != place:
                self._tally(kind, reason, other)

    def refer_to(self, page: Page) -> None:
        self.references.append(page.place)
        self.references_made[-1] += 1

    def note_new_row(self, kind: str, reason: str, table: Fork[Any]) -> None:
        """A decision about a row that has no page yet. `placed` says which it gets."""
        self._unplaced[table].append((kind, reason))
        if self.counts[kind] < EVENTS_PER_KIND_AND_STATEMENT:
            self._keep(Event(self.statement, self.session, kind, *table.place, None, reason))
        self.counts[kind] += 1

    def placed(self, page: Page) -> None:
        for kind, reason in self._unplaced.pop(page.fork, ()):
            self._tally(kind, reason, page.place)

    def note_changes(self, table: Fork[Any], old: Row, new: Row) -> None:
        changed = self.changed_columns.setdefault(table, {})
        for column, value in enumerate(new):
            if value is not old[column] and differs(value, old[column]):
                changed[column] = self.statement

    def _keep(self, event: Event) -> None:
        self.events.append(event)
        self.latest.append(event)

    def _tally(self, kind: str, reason: str | Callable[[], str], place: Place) -> None:
        self._decisions += 1
        kinds = self.tallies[place]
        tally = kinds.get(kind) or kinds.setdefault(kind, Tally(self._decisions))
        tally.count += 1
        if tally.count <= REASONS_PER_KIND_AND_PAGE:
            tally.reasons.append(reason if isinstance(reason, str) else reason())


def show_tid(tid: tuple[int, int]) -> str:
    return f"({tid[0]},{tid[1]})"


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {nouns or noun + 's'}"


def sessions_named(names: Iterable[str]) -> str:
    """As in `sessions "a", "b" and "c"`."""
    quoted = [f'"{name}"' for name in names]
    if len(quoted) > MOST_NAMED:
        quoted[MOST_NAMED - 1 :] = [f"{len(quoted) - MOST_NAMED + 1:,} more"]
    *others, last = quoted
    return f"sessions {', '.join(others)} and {last}" if others else f"session {last}"
