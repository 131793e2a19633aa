"""Why recovery did what it did with each record."""

from pgsim.engine.format.printing import show_lsn
from pgsim.engine.pool import records
from pgsim.engine.recovery.replay import Outcome, Step

Reason = tuple[str, str]  # a kind of decision, and why

_ABOUT_A_PAGE = {
    "redone": "{Page} had LSN {lsn}, and this record ends at {end}. The page was behind, so the "
    "change is made again.",
    "skipped": "{Page} has LSN {lsn}, and this record ends at {end}. A page with so late an "
    "LSN is taken to have the change already.",
    "restored": "The record has an image of {page}. That replaces what the disk holds, whatever "
    "its LSN, as the page might be torn.",
    "rebuilt": "The record has all that {page} then held, so the disk's copy is not even read.",
    "no page": "The file has no {page}. A later record truncates it.",
    "no file": "The file that had {page} is gone: it was dropped, replaced or never committed.",
    "misfit": "{Page} is not as this record expects, so the change cannot be made.",
}
_ABOUT_NO_PAGE = {
    records.COMMIT: ("committed", "The commit log now has {xid} as committed. No page changes."),
    records.ABORT: ("aborted", "The commit log now has {xid} as aborted. Nothing is undone."),
    records.CHECKPOINT: ("checkpoint", "Every change before this is on disk, so redo starts here."),
    records.SHUTDOWN: ("checkpoint", "Every change before this is on disk, so redo starts here."),
    records.MULTIXACT: ("redone", "The list of this multixact's members is written again."),
    records.SEQUENCE: ("redone", "The sequence skips every value that it could have given out."),
    records.TRUNCATE: ("redone", "The file is cut short again."),
    records.REUSE: ("skipped", "Only a standby has a use for this record."),
}


def for_step(step: Step) -> list[Reason]:
    record = step.kept.record
    if record.kind in _ABOUT_NO_PAGE:
        kind, words = _ABOUT_NO_PAGE[record.kind]
        return [(kind, words.format(xid=record.xid))]
    return [(outcome.action, _for_page(step, outcome)) for outcome in step.outcomes]


def _for_page(step: Step, outcome: Outcome) -> str:
    record = step.kept.record
    page, _, use = record.blocks[outcome.position]
    words = _ABOUT_A_PAGE[outcome.action]
    if use == "names" and outcome.action == "redone":
        words = "{Page} is flagged all-visible. Its LSN does not move for that."
    return words.format(
        page=page.name,
        Page=f"P{page.name[1:]}",
        lsn=show_lsn(outcome.page_lsn),
        end=show_lsn(record.end),
    )
