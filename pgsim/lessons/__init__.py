"""What is particular to a lesson, or to the thread that it teaches.

01 pages             06 hot_under_load/        07, 08 ring_size/, rings_at_work, proposals
03 killed_entries/   09 synchronized_scans/    11 visibility_cost/
05 buffer_cache/     10 cluster_order/         12 scoreboard/
14 crash_recovery
studies, reproduction    all five threads' models, and `pgsim.reproduce`

A package opens with the functions that its lesson calls. Beside them, `workload` runs the thread's
test and counts, `study` turns those counts into its numbers, and `pictures` draws them.

The names in each `__all__` are public, since students' notebooks import them.
"""
