"""A crash, and recovery from it. The rest of the engine knows of this only by two seams.

A running server keeps each page as one object, in the pool or out of it. With recovery on, there is
also a disk, which holds a copy of each page as it was last written, and a journal, which holds what
each record says. A crash throws every page object away, and makes new ones from the disk.

    images, disk                    a page as it was written, whole or torn, and the files of those
    heap_records, btree_records     what each kind of record holds, and how to do it again
    journal                         the records since the last checkpoint
    crash                           what is lost
    replay                          redo
    damage                          what is wrong afterwards, if a rule was switched off
    describe, reasons               a record in pg_waldump's words, and why redo did as it did

Left out: the catalog has no pages and no records. What an open transaction did to it is undone.
"""
