"""Older releases' rules, and ideas that never shipped. The engine knows of none of them.

eras, seams                               the settings of 2002, 2007 and 2011, and what fits where
old_buffers, old_free_space, old_planner  rules that PostgreSQL has since replaced
textbook                                  FIFO and OPT, which PostgreSQL has never had
dead_tuples, hot_in_place                 proposals from the threads of 2002 and of March 2007
roadmap, batches                          from that of May 2007
cluster_order, slim_table                 and from those of July 2007 and of 2011
"""

from pgsim.history.batches import BatchRing, BatchScan
from pgsim.history.cluster_order import beside_neighbour
from pgsim.history.dead_tuples import DeadBitmapScan, DeadFlagScan
from pgsim.history.hot_in_place import ReuseInPlace
from pgsim.history.old_buffers import FreeListVacuum, LeastRecentlyUsed
from pgsim.history.old_free_space import FreeSpaceList
from pgsim.history.roadmap import (
    CacheTrail,
    ClockWithWriter,
    GrowingRing,
    RingForEachPass,
    RingsAbove,
    RingsFromUsageCounts,
    RingsOffWhileShared,
    RingsOfOneSize,
    SetAsideRing,
    StartInPageCache,
)
from pgsim.history.textbook import FirstInFirstOut

__all__ = [
    "BatchRing",
    "BatchScan",
    "CacheTrail",
    "ClockWithWriter",
    "DeadBitmapScan",
    "DeadFlagScan",
    "FirstInFirstOut",
    "FreeListVacuum",
    "FreeSpaceList",
    "GrowingRing",
    "LeastRecentlyUsed",
    "ReuseInPlace",
    "RingForEachPass",
    "RingsAbove",
    "RingsFromUsageCounts",
    "RingsOfOneSize",
    "RingsOffWhileShared",
    "SetAsideRing",
    "StartInPageCache",
    "beside_neighbour",
]
