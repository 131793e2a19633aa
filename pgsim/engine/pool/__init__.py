"""Between a page and the disk.

records, wal      what is logged, and the log
buffers, seams    the cache, and where policies plug into it
local             a session's own cache, for its temporary tables
"""
