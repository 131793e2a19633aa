"""Rigs that the lessons share: a workload in, counts out. None knows a reported number.

work               a record of what was done
pgbench            a toy bank
bench, hardware    pages without tuples, and the caches beneath them
disk               the same with a clock, for jobs that share it
caching            a busy pool, and what a bulk change does to it
packing            the size of a load, without doing it
"""
