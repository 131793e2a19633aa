"""Command ids: which of its own changes a transaction's statement sees.

A transaction numbers the statements that write, from 0. A version has a cmin, the command that made
it, and a cmax, the command that ended it, but only one field for the two. Only a transaction that
did both needs both. So it keeps the pair in its own memory, and stores a *combo id* in their place:

                          cid   COMBOCID   the session's pairs
    command 0   INSERT    0     no
    command 1   DELETE    0     yes        0: (0, 1)
"""

from pgsim.engine.format.tuples import COMBOCID, HeapTuple
from pgsim.engine.mvcc.session import Session


def cmin(version: HeapTuple, session: Session) -> int:
    return session.combo_pairs[version.cid][0] if version.infomask & COMBOCID else version.cid


def cmax(version: HeapTuple, session: Session) -> int:
    return session.combo_pairs[version.cid][1] if version.infomask & COMBOCID else version.cid


def stamp_cmax(version: HeapTuple, session: Session) -> None:
    if version.xmin not in session.xids:
        version.cid = session.command_id
        version.infomask &= ~COMBOCID
        return
    pair = (cmin(version, session), session.command_id)
    if pair not in session.combo_ids:
        session.combo_ids[pair] = len(session.combo_pairs)
        session.combo_pairs.append(pair)
    version.cid = session.combo_ids[pair]
    version.infomask |= COMBOCID
