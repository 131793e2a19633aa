"""The built-in functions and system views. Importing a module registers those that it has.

strings, numbers, binary, arrays, times    the ordinary ones
sequences, xids, sizes, log                nextval; transaction ids; bytes on disk; LSNs
pageinspect, maps, bloat                   the extensions that look inside
catalog, server                            pg_class and its like; settings and pg_buffercache
statistics, activity                       counters; sessions and locks
"""

from pgsim.sql.query.library import (
    activity,
    arrays,
    binary,
    bloat,
    catalog,
    log,
    maps,
    numbers,
    pageinspect,
    sequences,
    server,
    sizes,
    statistics,
    strings,
    times,
    xids,
)  # fmt: skip

__all__ = [
    "activity", "arrays", "binary", "bloat", "catalog", "log", "maps", "numbers", "pageinspect",
    "sequences", "server", "sizes", "statistics", "strings", "times", "xids",
]  # fmt: skip
