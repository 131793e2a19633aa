"""Multiversion concurrency control (MVCC): who sees what.

transactions    XIDs, the commit log (pg_xact), snapshots and the horizon
session         one connection, and all that it holds
visibility      the rules
command_ids     which of its own changes a transaction sees
claims          row locks and multixacts: all that an xmax can say
savepoints      subtransactions, and waiting for one
reasons         the words in which the core explains itself
"""
