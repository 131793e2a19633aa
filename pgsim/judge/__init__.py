"""Real PostgreSQL as the judge: run one script on both, and show where they part.

postgres      finding PostgreSQL, and a throw-away server and database
backend       one real session, whose statement may be left waiting
twin          one statement on both, with the same scans and transaction ids
pages         every page of both, byte against byte
log           the records that each wrote
plans         the scans that PostgreSQL would have chosen by itself
comparison    a whole script, and the verdict
"""

from pgsim.judge.comparison import Comparison, compare
from pgsim.judge.postgres import NoPostgres

__all__ = ["Comparison", "NoPostgres", "compare"]
