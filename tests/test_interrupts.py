"""Jupyter's stop button stops the cell, whenever it comes."""

import signal

import pytest

from pgsim import Database
from pgsim.engine.mvcc.session import Session
from pgsim.engine.write import modify
from pgsim.views.moments import Recorder


@pytest.fixture
def stop_at(monkeypatch, stop_button):
    def stop_at(owner, name):
        real = getattr(owner, name)

        def stop_once(*arguments):
            monkeypatch.undo()
            signal.raise_signal(signal.SIGINT)
            return real(*arguments)

        monkeypatch.setattr(owner, name, stop_once)

    return stop_at


@pytest.mark.parametrize("stop_on_error", [True, False])
@pytest.mark.parametrize(
    ("moment", "rows", "state"),
    [
        ((modify, "insert"), 0, "rolled back"),
        ((Session, "commit"), 3, "live"),
        ((Recorder, "record"), 3, "live"),
    ],
    ids=["working", "committing", "recording"],
)
def test_no_statement_runs_after_it(stop_at, stop_on_error, moment, rows, state):
    db = Database()
    db.sql("CREATE TABLE t (n int)")
    stop_at(*moment)
    with pytest.raises(KeyboardInterrupt):
        db.sql("INSERT INTO t VALUES (1), (2), (3);" * 5, stop_on_error=stop_on_error)
    assert f"lp 1 {state}" in db.page("t").text
    assert db.sql("SELECT count(*) FROM t").value == rows
