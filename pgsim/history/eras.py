"""PostgreSQL as it was when each thread was written, as far as the settings can say it.

The byte layout and the switches are each era's own. The B-tree's order of equal keys and its
choice of split point are today's in all of them.
"""

from dataclasses import fields, replace
from difflib import get_close_matches
from typing import Any

from pgsim.arguments import BadArgument
from pgsim.engine.settings import shown
from pgsim.engine.setup import Setup
from pgsim.history.old_buffers import FreeListVacuum, LeastRecentlyUsed
from pgsim.history.old_free_space import FreeSpaceList
from pgsim.history.seams import SEAMS, fitted

POSTGRES_15 = Setup()

# April 2011, on the way to 9.1. There is a visibility map, but no query uses it yet.
APRIL_2011 = replace(
    POSTGRES_15,
    wal_format=2007,
    bottom_up_deletion=False,
    deduplication=False,
    index_only_scans=False,
    tid_range_scans=False,
    vacuum_index_bypass=False,
    vacuum_skips_pinned_pages=False,
    autovacuum_vacuum_insert_threshold=-1,
)

# February 2007, on the way to 8.3: before HOT, and before short length words on strings.
FEBRUARY_2007 = replace(
    APRIL_2011,
    page_header=20,
    short_varlena=False,
    hot=False,
    pruning=False,
    visibility_map=False,
    rings=False,
    synchronize_seqscans=False,
    ring_policy=FreeListVacuum,
    free_space_policy=FreeSpaceList,
    autovacuum_vacuum_threshold=500,
    autovacuum_analyze_threshold=250,
    autovacuum_max_workers=1,
    analyze_sample_pages=3000,
    wal_buffers=8,
)

# May 2002, on the way to 7.3, on the eve of killed index entries. Every row has an OID.
MAY_2002 = replace(
    FEBRUARY_2007,
    tuple_header=31,
    wal_format=2002,
    killed_entries=False,
    deletion_before_split=False,
    replacement_policy=LeastRecentlyUsed,
    ring_policy=None,
)

ERAS = {"2002": MAY_2002, "2007": FEBRUARY_2007, "2011": APRIL_2011, "15": POSTGRES_15}


def preset(era: str | int = "15", **switches: Any) -> Setup:
    """An era's settings, with some of them moved."""
    if not isinstance(era, str | int) or str(era) not in ERAS:
        raise BadArgument(f"there is no era {shown(era)}: choose from {', '.join(ERAS)}")
    names = [field.name for field in fields(Setup)]
    for name, value in switches.items():
        if name not in names:
            close = get_close_matches(name.lower(), names, n=1)
            advice = f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"
            raise BadArgument(f"there is no setting {name!r}: {advice}")
        if name in SEAMS and value is not None:
            switches[name] = fitted(name, value)
    try:
        return replace(ERAS[str(era)], **switches)
    except (TypeError, ValueError) as error:
        raise BadArgument(str(error)) from None
