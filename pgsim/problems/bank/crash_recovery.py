"""Lesson 14."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from pgsim.database import Database
from pgsim.engine.format.page import Fork, Page
from pgsim.engine.pool.records import CHANGE, Record
from pgsim.engine.recovery.images import Image
from pgsim.engine.recovery.journal import Kept
from pgsim.engine.recovery.replay import APPLIED, apply
from pgsim.lessons.crash_recovery import costs
from pgsim.problems.kinds import (
    Construction,
    Diagnosis,
    Mechanism,
    Prediction,
    Tuning,
    database_after,
)
from pgsim.problems.problem import Dice, sql_block

TABLE = "CREATE TABLE t (n int);"
Logged = tuple[int, int, str, str | None]  # where it ends, its XID, what it is, and its page


def _recovered(script: str, **settings: Any) -> Database:
    db = database_after(script, recovery=True, **settings)
    db.crash()
    db.recover()
    return db


def _numbers(db: Database) -> list[int]:
    return [n for (n,) in db.sql("SELECT n FROM t ORDER BY n").rows]


class Survivors(Prediction):
    hints = (
        "Which statements flush the log? Find the last of them.",
        "A row survives if its transaction's commit record is in the flushed part of the log.",
    )

    def draw(self, dice: Dice) -> None:
        numbers = iter(dice.shuffled(range(10, 100)))
        early = dice.shuffled(["bob", "cy", "ann", "dee"])
        flushes = dice.shuffled(["bob", "checkpoint", "ann"])
        late = dice.shuffled(["bob", "cy", "dee"])
        self.steps = [(who, next(numbers)) for who in (*early, *flushes, *late)]

    def script(self) -> str:
        sql = {
            "ann": "INSERT INTO t VALUES ({});",
            "bob": "INSERT INTO t VALUES ({});",
            "cy": "INSERT INTO t VALUES ({});",
            "dee": "BEGIN; INSERT INTO t VALUES ({}); ROLLBACK;",
        }
        start = "-- session bob\nSET synchronous_commit = off;\n-- session cy\nBEGIN;\n"
        return f"{TABLE}\n{start}" + "".join(
            f"-- session {who}\n{sql[who].format(n)}\n"
            if who in sql
            else "-- session dba\nCHECKPOINT;\n"
            for who, n in self.steps
        )

    def statement(self) -> str:
        return sql_block(self.script())

    def truth(self) -> list[int]:
        return _numbers(_recovered(self.script()))

    def mistakes(self) -> Mapping[str, list[int]]:
        def by(*names: str, steps: Sequence[tuple[str, int]] = self.steps) -> list[int]:
            return sorted(n for who, n in steps if who in names)

        written = self.steps[: [who for who, _ in self.steps].index("checkpoint")]
        return {
            "Bob was told that he had committed, but his session does not wait for the flush.":
                by("ann", "bob"),
            "Bob's commits are safe once anybody has flushed the log past them.": by("ann"),
            "A checkpoint writes uncommitted rows too, but that does not commit them.":
                sorted(self.truth() + by("cy", steps=written)),
            "A commit survives though its page was never written. Redo sees to that.":
                by("ann", "bob", steps=written),
        }  # fmt: skip


class WhatWasOff(Diagnosis):
    causes: ClassVar = {
        "nothing": "every precaution was on",
        "no waiting": "`synchronous_commit` was off",
        "no rule": "the write-ahead rule and images were off, and the pool wrote a page",
        "torn": "`full_page_writes` was off, and the crash tore the table's page",
        "unlogged": "the table was `UNLOGGED`",
    }
    signs: ClassVar = {
        "nothing": "Then every payment that was reported would be there, and no other.",
        "no waiting": "Then the log itself would lack the last commits.",
        "no rule": "Then the disk could have a part of the payment that never committed.",
        "torn": "Then the log would have every commit, and yet the page would not.",
        "unlogged": "What does recovery do with a table that has no records?",
    }
    hints = (
        "Compare what was reported with what the log has, and then that with what the table has.",
        "Whole payments never change the total. What could?",
    )

    def examine(self, cause: str, dice: Dice) -> Mapping[str, float]:
        payments, start = dice.between(6, 20), dice.between(300, 900)
        debit = "UPDATE accounts SET balance = balance - 10 WHERE id = 1;"
        payment = f"BEGIN; {debit} UPDATE accounts SET balance = balance + 10 WHERE id = 2; COMMIT;"
        db = database_after(
            f"""CREATE TABLE big AS SELECT ''::char(1900) FROM generate_series(1, 400);
            CREATE {"UNLOGGED" * (cause == "unlogged")} TABLE accounts (id int, balance int);
            INSERT INTO accounts VALUES (1, {start}), (2, 0); CHECKPOINT; {payment * 3}""",
            recovery=True,
            shared_buffers=16,
            rings=False,
            write_ahead_rule=cause != "no rule",
            full_page_writes=cause not in ("torn", "no rule"),  # an image would undo the damage
        )
        db.sql(f"SET synchronous_commit = {cause != 'no waiting'}; {payment * (payments - 3)}")
        db.sql(f"BEGIN; {debit}")
        if cause == "no rule":
            db.sql("SELECT count(*) FROM big", session="report")
        db.crash(tear="accounts" if cause == "torn" else None)
        steps = db.recover().steps
        db.sql("INSERT INTO big VALUES ('')")
        balances = dict(db.sql("SELECT id, balance FROM accounts").rows)
        return {
            "payments_reported": payments,
            "commits_in_log": sum(step.record.type == "COMMIT" for step in steps),
            "payments_received": balances.get(2, 0) // 10,
            "total_before": start,
            "total_after": sum(balances.values()),
        }


class StageACrash(Construction):
    allowed = ("BEGIN", "INSERT", "COMMIT", "CHECKPOINT", "SET")
    most_statements = 10
    settings: ClassVar = {"recovery": True}
    hints = (
        "A transaction that stays open needs a session of its own: `-- session NAME`.",
        "Work backwards. What must come after the last flush, and what after the checkpoint?",
    )

    def draw(self, dice: Dice) -> None:
        self.stolen, self.redone, self.lost = dice.shuffled(range(2, 20))[:3]

    def setup(self) -> str:
        return TABLE

    def goal(self) -> str:
        return (
            f"the disk has {self.stolen} rows, of which none was ever committed. Recovery adds "
            f"{self.redone} more, all committed. Another {self.lost} were reported as committed, "
            "and are lost."
        )

    def faults(self, db: Database) -> Iterator[str]:
        db.crash()
        on_disk = sum(len(page.tuples()) for page in db._server.tables["t"].pages)
        lost = len(db.recover().lost_rows.get("t", ()))
        tuples = [each for page in db._server.tables["t"].pages for each in page.tuples()]
        aborted = [each.xmin in db._server.transactions.aborted for each in tuples]
        if on_disk != self.stolen:
            yield f"The disk has {on_disk} rows, and not {self.stolen}. What writes a dirty page?"
        if not all(aborted[:on_disk]):
            yield "Some of the rows on the disk were committed."
        if any(aborted[on_disk:]):
            yield "Recovery adds rows that were never committed."
        if (redone := len(tuples) - on_disk) != self.redone:
            yield f"Recovery adds {redone} rows, and not {self.redone}. What was flushed?"
        if lost != self.lost:
            yield f"{lost} committed rows are lost, and not {self.lost}. Which commits wait?"


class Distance(Tuning):
    choices = range(20, 401, 10)
    advice: ClassVar = {
        "log kB": "Each checkpoint makes every page log another image.",
        "records to replay": "Recovery starts from the last checkpoint.",
    }
    hints = (
        "One cost rises with the distance, and the other falls.",
        "Find the longest distance that recovery's budget allows.",
    )
    UPDATES = 800

    def draw(self, dice: Dice) -> None:
        self.pages, self._good = dice.between(20, 50), dice.pick(range(50, 341, 10))

    def workload(self) -> str:
        return f"There are {self.UPDATES} updates, of random rows on {self.pages} pages."

    def costs(self, choice: int) -> Mapping[str, float]:
        found = costs(choice, True, self.pages, self.UPDATES)
        return {
            "log kB": round(found.log_bytes / 1000),
            "records to replay": found.records_replayed,
        }

    def budget(self) -> Mapping[str, float]:
        return {name: round(1.02 * cost) for name, cost in self.costs(self._good).items()}


def _recover_if(
    *,
    behind: Callable[[int, int], bool] = int.__gt__,
    images_trusted: bool = True,
    lsn_moves: bool = True,
    redoes_losers: bool = True,
    needs_abort: bool = False,
    sees_skipped: bool = True,
) -> Any:
    """Redo, with one thing misunderstood."""

    def recover(records: Sequence[Logged], on_disk: Mapping[str, int]) -> Any:
        ended = {xid: action for _, xid, action, page in records if not page}
        lsns, redone, seen = dict(on_disk), [], []
        for lsn, xid, action, page in (record for record in records if record[3]):
            assert page is not None
            counts = ended.get(xid, "commit" * needs_abort) == "commit"
            wanted = behind(lsn, lsns[page]) or (action == "image" and images_trusted)
            if wanted and (counts or redoes_losers):
                redone.append(lsn)
                lsns[page] = lsn if lsn_moves else lsns[page]
            if counts and (wanted or sees_skipped):
                seen.append(lsn)
        return redone, seen

    return recover


class _NoChange:
    def __init__(self, record: Record) -> None: ...

    def redo(self, page: Page, position: int) -> None: ...


class Redo(Mechanism):
    parameters = ("records", "on_disk")
    mistakes: ClassVar = {
        "A page whose LSN is the end of a record has that record's change.":
            _recover_if(behind=int.__ge__),
        "A change that the page has already must not be made twice.":
            _recover_if(behind=lambda *_: True),
        "An image is restored whatever the page's LSN, as a torn page may lie.":
            _recover_if(images_trusted=False),
        "An image takes the page back, LSN and all. The later changes must be made again.":
            _recover_if(lsn_moves=False),
        "Redo repeats history, even that of transactions that never committed.":
            _recover_if(redoes_losers=False),
        "A transaction with no commit record counts as aborted, even with no abort record.":
            _recover_if(needs_abort=True),
        "A change that was skipped is on the page, and counts like any other.":
            _recover_if(sees_skipped=False),
    }  # fmt: skip
    hints = (
        "Keep each page's LSN in a dict of your own, and move it whenever the page changes.",
        "The second list does not depend on the first. Collect the XIDs that commit.",
    )

    def draw(self, dice: Dice) -> None:
        self.cases = [
            self._history(dice, length, images=length % 2 == 0) for length in range(3, 15)
        ]

    def _history(self, dice: Dice, length: int, *, images: bool) -> tuple[Any, ...]:
        records: list[Logged] = []
        lsn, running, written = 100, [7, 8, 9], {page: [dice.between(1, 9) * 10] for page in "AB"}
        for _ in range(length):
            lsn, xid, page = lsn + dice.between(3, 9) * 10, dice.pick(running), dice.pick("AB")
            records.append(
                (lsn, xid, "image" if images and len(written[page]) == 1 else "change", page)
            )
            written[page].append(lsn)
            if dice.random() < 0.4:
                records.append((lsn := lsn + 40, xid, dice.pick(["commit"] * 3 + ["abort"]), None))
                running[running.index(xid)] = max(running) + 1
        return records, {page: dice.pick(lsns) for page, lsns in written.items()}

    def boundary_cases(self) -> list[tuple[Any, ...]]:
        plain: list[Logged] = [(110, 7, "change", "A"), (111, 8, "change", "A")]
        plain += [(130, 9, "change", "B"), (140, 7, "change", "A"), (150, 8, "abort", None)]
        plain += [(160, 7, "commit", None)]
        imaged = [(110, 7, "image", "A"), *plain[1:]]
        cases: list[tuple[Any, ...]] = [([], {"A": 50})]
        for lsn in (50, 109, 110, 111, 140):
            cases += [(records, {"A": lsn, "B": 60}) for records in (plain, imaged)]
        return [*cases, ([*plain, (170, 9, "commit", None)], {"A": 50, "B": 130})]

    def truth(self, *case: Any) -> tuple[list[int], list[int]]:
        records, on_disk = case
        pages = {name: Page(Fork(name)) for name in on_disk}
        for name, lsn in on_disk.items():
            pages[name].lsn = lsn
        redone = []
        for lsn, xid, action, name in (record for record in records if record[3]):
            page, image = pages[name], Image(pages[name])
            image.lsn = lsn
            record = Record(0, lsn, 0, CHANGE, xid, [(page, 0, "changes")], [page], 0, ())
            kept = Kept(record, _NoChange(record), {0: image} if action == "image" else {}, ())
            redone += [lsn] * (apply(kept, 0, page) in APPLIED)
        committed = {xid for _, xid, action, _ in records if action == "commit"}
        return redone, [lsn for lsn, xid, _, name in records if name and xid in committed]
