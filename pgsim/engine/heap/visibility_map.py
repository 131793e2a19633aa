"""The visibility map: two bits for each page of a table.

*All-visible* says that every tuple on the page is visible to everyone, so VACUUM can pass
it by and an index-only scan need not read it. *All-frozen* says that they are frozen too.
VACUUM sets the bits, and any write to the page clears them.
"""

from pgsim.engine.format.heap_page import ALL_VISIBLE, HeapPage
from pgsim.engine.format.page import Fork, Page
from pgsim.engine.mvcc.session import Session
from pgsim.engine.pool.records import VISIBLE

BLOCKS_PER_PAGE = 32672


class VisibilityMap(Fork[Page]):
    def __init__(self, name: str) -> None:
        super().__init__(name, "vm")
        self.all_visible: set[int] = set()
        self.all_frozen: set[int] = set()

    def number_for(self, block: int) -> int | None:
        """Which of the map's own pages has this block's bits, if it is that long."""
        number = block // BLOCKS_PER_PAGE
        return number if number < len(self.pages) else None

    def mark(self, page: HeapPage, frozen: bool, session: Session) -> None:
        block = page.block
        if block in self.all_visible and frozen == (block in self.all_frozen):
            return
        page.flags |= ALL_VISIBLE
        session.pool.mark_dirty(page)
        own = self._visit(block, session)
        self.all_visible.add(block)
        if frozen:
            self.all_frozen.add(block)
        session.pool.log(VISIBLE, session.xid, ((own, 0, "changes"), (page, 0, "names")), frozen)
        if session.trace:
            reason = f"Everything on page {block} is visible to everyone, and the map now says so."
            session.trace.note("all-visible", reason, page)

    def clear(self, page: HeapPage, session: Session) -> None:
        """This has no record of its own. That of the write, which comes next, stands for it."""
        self._unmark(page, session, still_visible=False)
        page.flags &= ~ALL_VISIBLE
        if session.trace:
            reason = f"Page {page.block} was written to, so it loses its all-visible mark."
            session.trace.note("not all-visible", reason, page)

    def thaw(self, page: HeapPage, session: Session) -> None:
        """A lock hides nothing, but leaves an XID that will have to be frozen."""
        if page.block in self.all_frozen:
            self._unmark(page, session, still_visible=True)

    def _unmark(self, page: HeapPage, session: Session, *, still_visible: bool) -> None:
        session.pin_again(page)
        session.pool.mark_dirty(self._visit(page.block, session))
        session.unpin(page)
        self.forget(page.block, still_visible=still_visible)
        if keeper := session.pool.wal.keeper:
            keeper.unmarked(page, still_visible=still_visible)

    def forget(self, block: int, *, still_visible: bool = False) -> None:
        self.all_frozen.discard(block)
        if not still_visible:
            self.all_visible.discard(block)

    def truncate(self, blocks: int, session: Session) -> None:
        self.all_visible = {block for block in self.all_visible if block < blocks}
        self.all_frozen &= self.all_visible
        keep = -(-blocks // BLOCKS_PER_PAGE)
        session.pool.truncate(self, keep)
        if self.number_for(blocks) is not None:
            session.pool.mark_dirty(self._visit(blocks, session))

    def _visit(self, block: int, session: Session) -> Page:
        while (number := self.number_for(block)) is None:
            Page(self)
        return session.read(self, number)
