"""Which page a new tuple goes to.

    1. the page that this session filled last time;
    2. failing that, whatever the free space map offers;
    3. failing that, a new page at the end.

The tuple must fit without using the free space that fillfactor leaves. The key plays no part:
a heap has no order. Nor does placement prune, so it can skip a page that is full of dead tuples.

This is a policy seam: the setting `placement_policy` takes a function that suggests a page
for a new row, to be tried before all of those. There the fillfactor does not apply.
"""

from pgsim.engine.format.columns import Row
from pgsim.engine.format.heap_page import HeapPage
from pgsim.engine.mvcc.session import Session
from pgsim.engine.table import Table


def suggested_page(table: Table, values: Row, size: int, session: Session) -> HeapPage | None:
    """The page that the policy asks for, if there is a policy and the tuple fits there."""
    suggest = table.policies.placement
    if suggest is None or (block := suggest(table, values, session)) is None:
        return None
    if block not in range(len(table.pages)):
        raise ValueError(f"the placement policy suggested page {block!r}, and there is none")
    page = session.read(table, block)
    free = page.free_space()
    fits = size <= free  # as for an update, the fillfactor does not apply
    if session.trace:
        kind, verdict = ("page chosen", "takes") if fits else ("page refused", "cannot take")
        reason = (
            f"The placement policy suggests page {block}, which {verdict} the tuple: "
            f"it has room for {free:,} bytes, and the tuple needs {size:,}."
        )
        session.trace.note(kind, reason, page)
    return page if fits else None


def find_page(table: Table, size: int, session: Session) -> HeapPage:
    """A page with room for `size` aligned bytes, already visited."""
    need = size + table.reserve
    if need > table.nearly_empty:  # no page could meet that, so an empty one must do
        need = max(size, table.nearly_empty)

    block = table.target_blocks.get(session)
    how = ""  # staying on the same page is not news
    if block is None:
        block, how = table.free_space_map.search(need, session), "the free space map offered it"
    if block is None and table.pages:
        block, how = len(table.pages) - 1, "it is the last, and the free space map offered none"

    refusal, refused = "the table had no pages", []
    while block is not None:
        page = session.read(table, block, table.load_ring)
        free = page.free_space()
        if free >= need:
            table.target_blocks[session] = block
            if how and session.trace:
                session.trace.note("page chosen", f"Page {block} takes the tuple: {how}.", page)
            return page
        if session.trace:
            kept = f" plus {need - size:,} left free by fillfactor" if need > size else ""
            refusal = (
                f"page {block} could take {free:,} bytes, the tuple needs {size:,}{kept}, "
                "and the free space map knows of no other"
            )
            refused = [page.place]
        if table.appending:
            break
        block = table.free_space_map.record_and_search(block, free, need, session)
        how = "the free space map offered it"

    page = table.new_page(table, table.settings)
    session.pool.admit(page, table.load_ring)
    table.target_blocks[session] = page.block
    if session.trace:
        session.trace.note(
            "page added", f"Page {page.block} is new: {refusal}.", page, also=refused
        )
    return page
