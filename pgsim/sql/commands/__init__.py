"""The statements that are not queries.

execute                      planning and running a query or a change, with its waits
prepared                     keeping the plan of one that comes again
modify, upsert, copy         INSERT, UPDATE and DELETE; ON CONFLICT; COPY
columns, writer              what goes into a column; writing one row
foreign_keys                 keeping a parent and its children in step
define                       CREATE, ALTER and DROP, which it hands on to:
  tables, indexes, views, routines, sequences
  alter, alter_columns, drop
  constraints, options, catalog      what those share
maintain                     VACUUM and its like
cursors                      DECLARE, FETCH and CLOSE
transactions                 BEGIN, COMMIT, savepoints, LOCK and SET
explain                      EXPLAIN
"""
