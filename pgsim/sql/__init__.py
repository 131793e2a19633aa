"""The SQL front: text in, engine calls out, and answers as PostgreSQL would give them.

    script, psql           from a script, or lines pasted from psql, to its statements
    copy_formats           from COPY's lines to fields
    syntax/                from a statement to a tree
    values/                types, and what can be done with their values
    context                what a running statement can reach; see also limits and interrupts
    definitions, settings  views and sequences; what SET can change
    drafts                 what a plan must tell if it is to be run again
    query/                 from a tree to a plan, and the functions and views that look inside
    commands/              the other statements
    connection             transactions, and errors
    player                 several connections, taking turns
    result                 output

It covers what a tutorial on storage would type, and refuses the rest by name: docs/sql.md.
"""

from pgsim.sql.connection import Connection
from pgsim.sql.player import Player, Turn
from pgsim.sql.result import Result, format_error
from pgsim.sql.script import Statement, split

__all__ = ["Connection", "Player", "Result", "Statement", "Turn", "format_error", "split"]
