"""The B-tree (strictly a B+tree): sorted (key, TID) entries on leaves, under internal pages.

                     root  [ -inf | 367 | 733 ]
                            /        |        \\
    leaves   [ 1 ... 366 ] <-> [ 367 ... 732 ] <-> [ 733 ... ]

An entry knows nothing of transactions. Every row version has one, unless it is heap-only,
and only the heap can say which of them a query should see.

    keys, index     entries, pages and the way down
    shape           which entry a row gets: expressions, DESC, INCLUDE and WHERE
    cursor          reading a range, and killing entries on the way
    insert, split   adding an entry; split_point and quicksort say where to cut
    deletion        making room without a split, by deleting
    posting         and by merging equal keys
    cleanup         VACUUM's part
    logged          what each change puts in the log

CREATE INDEX has to read the table, so it is in `upkeep/index_build`.

Left out: operator classes, and every collation but "C".
"""
