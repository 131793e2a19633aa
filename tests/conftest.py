import os
import signal
from contextlib import ExitStack

import pytest
from hypothesis import settings

from pgsim.judge import NoPostgres
from pgsim.judge.postgres import connect, throwaway_server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SMALL_POOL = 2048


def skip_unless_ci(reason):
    """A laptop may lack a browser or PostgreSQL. CI may not."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture
def stop_button():
    """A test run that was started in the background would ignore SIGINT."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.fixture
def salts(tmp_path_factory, monkeypatch):
    """Where `pgsim assign` keeps its secrets, which is not among those of whoever runs this."""
    home = tmp_path_factory.mktemp("data")
    for name in ("XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.delenv("PGSIM_SALT", raising=False)
    return home / "pgsim/salts"


@pytest.fixture(scope="session")
def dsn():
    """A throw-away PostgreSQL."""
    with ExitStack() as stack:
        try:
            found = stack.enter_context(throwaway_server())
            with connect(found) as client:
                version = client.info.server_version // 10000
            if version != 15 and not os.environ.get("PGSIM_POSTGRES"):
                raise NoPostgres(f"These tests are for PostgreSQL 15, and found {version}.")
        except NoPostgres as error:
            skip_unless_ci(str(error))
        yield found


@pytest.fixture(scope="session")
def small_dsn(dsn):
    """Another, whose pool is so small that a modest table counts as large."""
    with throwaway_server(shared_buffers=SMALL_POOL) as found:
        yield found
