"""Your own workload: pgbench's scripts and flags, run on pgsim.

flags, workload          what is to be run
draws, functions         pgbench's random numbers and arithmetic
expressions              what \\set can say
script, builtin          a script as commands, and pgbench's own three
clients                  who take turns
samples, findings        what was counted, and what it means
report, pictures         a run as a student holds it
real                     the same run on PostgreSQL
run                      all of that in order
"""
