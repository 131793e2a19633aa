"""The database: PostgreSQL's storage engine. Each layer uses only those before it.

    errors, settings                 what can go wrong, and what can be switched
    format/                          what is stored, to the byte
    trace, stats                     the reasons and the counters
    pool/                            what is cached, and how it gets to disk
    replacement, rings, sync_scans   who gets a buffer, and where a scan starts
    locks/                           who waits for whom
    mvcc/                            who sees what
    free_space, heap/                pages of tuples, and tidying them
    btree/                           the index
    scans, tid_scans                 reading a table
    table, placement                 a heap with its indexes, and choosing a page in it
    relcache                         what a change to the catalog makes sessions forget
    sequences                        counters that outlast a rollback
    write/                           INSERT, UPDATE, DELETE and row locks
    upkeep/                          VACUUM, CLUSTER, ANALYZE and CREATE INDEX
    image                            a page as its 8,192 bytes
    setup, server                    all of it, put together
    recovery/                        a disk, a crash and redo

It uses the standard library only, and has no clock and no threads: a statement that must wait is
suspended. docs/architecture.md gives an order in which to read it.
"""
