"""The three scripts that pgbench has built in, and the bank that `pgbench -i` makes for them."""

LARGEST_SCALE = 20

_ACCOUNT = "\\set aid random(1, 100000 * :scale)\n"
_PAYMENT = f"""{_ACCOUNT}\\set bid random(1, :scale)
\\set tid random(1, 10 * :scale)
\\set delta random(-5000, 5000)
BEGIN;
UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid;
"""
_BALANCE = "SELECT abalance FROM pgbench_accounts WHERE aid = :aid;\n"
_TOTALS = """UPDATE pgbench_tellers SET tbalance = tbalance + :delta WHERE tid = :tid;
UPDATE pgbench_branches SET bbalance = bbalance + :delta WHERE bid = :bid;
"""
_HISTORY = """INSERT INTO pgbench_history (tid, bid, aid, delta, mtime)
    VALUES (:tid, :bid, :aid, :delta, CURRENT_TIMESTAMP);
END;
"""
SCRIPTS = {
    "tpcb-like": _PAYMENT + _BALANCE + _TOTALS + _HISTORY,
    "simple-update": _PAYMENT + _BALANCE + _HISTORY,
    "select-only": _ACCOUNT + _BALANCE,
}
TIDY = "VACUUM pgbench_branches; VACUUM pgbench_tellers; TRUNCATE pgbench_history;"


def bank(scale: int) -> str:
    return f"""
CREATE TABLE pgbench_history (tid int, bid int, aid int, delta int, mtime timestamp,
    filler char(22));
CREATE TABLE pgbench_tellers (tid int NOT NULL, bid int, tbalance int, filler char(84));
CREATE TABLE pgbench_accounts (aid int NOT NULL, bid int, abalance int, filler char(84));
CREATE TABLE pgbench_branches (bid int NOT NULL, bbalance int, filler char(88));
INSERT INTO pgbench_branches SELECT n, 0 FROM generate_series(1, {scale}) n;
INSERT INTO pgbench_tellers SELECT n, (n + 9) / 10, 0 FROM generate_series(1, {10 * scale}) n;
INSERT INTO pgbench_accounts SELECT n, (n + 99999) / 100000, 0, ''
    FROM generate_series(1, {100_000 * scale}) n;
VACUUM FREEZE ANALYZE;
ALTER TABLE pgbench_branches ADD PRIMARY KEY (bid);
ALTER TABLE pgbench_tellers ADD PRIMARY KEY (tid);
ALTER TABLE pgbench_accounts ADD PRIMARY KEY (aid);
"""
