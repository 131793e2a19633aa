"""Finding PostgreSQL's programs, starting a server that nobody else can reach, and connecting."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pgsim.arguments import BadArgument, wrong
from pgsim.browser import IN_BROWSER

if TYPE_CHECKING:
    import psycopg

    Client = psycopg.Connection[tuple[Any, ...]]

VERSIONS = range(15, 20)
USUAL_PLACES = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
    "Program Files/PostgreSQL/*/bin",
)
HOW_TO_INSTALL = (
    "Install PostgreSQL 15 to 19 (apt install postgresql, brew install postgresql@15, or conda "
    "install -c conda-forge postgresql), set PGSIM_POSTGRES to the folder that has its initdb, "
    "or give a connection string."
)
# Nothing may happen behind the script's back, and nothing need survive a crash.
SERVER_SETTINGS = "listen_addresses = ''\nautovacuum = off\nfsync = off\ncheckpoint_timeout = 1d\n"
# Whatever the server, its database or its role would say, where it bears on a page or an answer.
SESSION_SETTINGS = """
    default_toast_compression=pglz default_table_access_method=heap default_tablespace=
    synchronous_commit=on default_transaction_read_only=off
    default_transaction_isolation=read\\ committed
    vacuum_freeze_min_age=50000000 vacuum_freeze_table_age=150000000
    vacuum_failsafe_age=1600000000 default_statistics_target=100
    max_parallel_workers_per_gather=0 max_parallel_maintenance_workers=0 jit=off
    enable_sort=on enable_hashagg=on synchronize_seqscans=on
    work_mem=4MB maintenance_work_mem=64MB effective_cache_size=4GB seq_page_cost=1
    random_page_cost=4 cpu_tuple_cost=0.01 cpu_index_tuple_cost=0.005 cpu_operator_cost=0.0025
    lock_timeout=2s statement_timeout=0 idle_in_transaction_session_timeout=0
    idle_session_timeout=0 exit_on_error=off stats_fetch_consistency=cache
    search_path=public standard_conforming_strings=on backslash_quote=safe_encoding
    transform_null_equals=off quote_all_identifiers=off
    timezone=UTC datestyle=ISO,MDY intervalstyle=postgres extra_float_digits=1 bytea_output=hex
"""
# These need a superuser or a later version, so they are given only to a server that will take them.
OTHER_SETTINGS = {
    "track_counts": "on",
    "vacuum_buffer_usage_limit": "256kB",
    "transaction_timeout": "0",
    "vacuum_truncate": "on",
    "vacuum_max_eager_freeze_failure_rate": "0",
}
NAME_A_SERVER = (
    'a connection string that names its host, such as "host=localhost user=postgres" or '
    '"host=/var/run/postgresql". Leave it out to compare on a throw-away server'
)


class NoPostgres(Exception):
    """There is no PostgreSQL to compare with. The message says what to do about it."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]  # what a notebook shows in place of a traceback


def driver() -> ModuleType:
    if IN_BROWSER:
        raise NoPostgres("This needs a real PostgreSQL, which cannot run in a browser.")
    try:
        import psycopg
    except ImportError:
        raise NoPostgres('Comparing needs psycopg: pip install "psycopg[binary]"') from None
    return psycopg


def find_programs() -> Path:
    """The folder that PGSIM_POSTGRES names, or else the oldest PostgreSQL that will do."""
    if chosen := os.environ.get("PGSIM_POSTGRES"):
        folders = [Path(chosen)]
    else:
        root = Path(Path.cwd().anchor)
        folders = [Path(found).resolve().parent for found in [shutil.which("initdb")] if found]
        folders += [folder for pattern in USUAL_PLACES for folder in sorted(root.glob(pattern))]
    usable = [(version, folder) for folder in folders if (version := _version(folder)) in VERSIONS]
    if not usable:
        where = f" in {chosen}" if chosen else ""
        raise NoPostgres(f"Found no PostgreSQL to compare with{where}. {HOW_TO_INSTALL}")
    return min(usable)[1]


def _version(folder: Path) -> int:
    if not (initdb := shutil.which("initdb", path=folder)):
        return 0
    said = subprocess.run([initdb, "--version"], capture_output=True, text=True, check=False)
    return int(found[1]) if (found := re.search(r"\) (\d+)", said.stdout)) else 0


@contextmanager
def throwaway_server(shared_buffers: int = 16384) -> Iterator[str]:
    """Start a server on a socket in a private folder, and yield its connection string."""
    conninfo, _ = driver().conninfo, find_programs()
    with tempfile.TemporaryDirectory(prefix="pgsim-") as folder:
        data = Path(folder, "data")
        _run(
            folder, "initdb", "-U", "pgsim", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"
        )
        with (data / "postgresql.conf").open("a", encoding="utf-8") as settings:
            quoted = Path(folder).as_posix().replace("'", "''")
            settings.write(
                f"{SERVER_SETTINGS}shared_buffers = {shared_buffers}\n"
                f"port = 5432\nunix_socket_directories = '\"{quoted}\"'\n"
            )
        try:
            _run(folder, "pg_ctl", "--wait", "start")
            yield conninfo.make_conninfo(host=folder, port=5432, user="pgsim", dbname="postgres")
        finally:
            if (data / "postmaster.pid").exists():
                _run(folder, "pg_ctl", "--wait", "--mode=immediate", "stop")


def control(dsn: str, *arguments: str) -> None:
    """Run pg_ctl on a throw-away server."""
    _run(driver().conninfo.conninfo_to_dict(dsn)["host"], "pg_ctl", "--wait", *arguments)


def _run(folder: str, name: str, *arguments: str) -> None:
    program, log = find_programs() / name, Path(folder, "log")
    # A pipe would stay open for as long as the server lives, so output goes to a file.
    with log.open("a") as output:
        status = subprocess.call(
            [program, "-D", Path(folder, "data"), *arguments],
            stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=folder, **_account(folder),
        )  # fmt: skip
    if status:
        said = " ".join(log.read_text(errors="replace").splitlines()[-5:])
        raise NoPostgres(f"{program} failed: {said}")


def _account(folder: str) -> dict[str, Any]:
    """PostgreSQL will not run as root, so root hands the folder to nobody."""
    if sys.platform == "win32" or os.geteuid() != 0:
        return {}
    import pwd

    try:
        nobody = pwd.getpwnam("nobody")
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    except (KeyError, OSError):
        raise NoPostgres("PostgreSQL will not run as root, and there is no other user.") from None
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def check_dsn(dsn: object) -> None:
    """Given no host, libpq would pick a server itself, and that may be one that matters."""
    if not isinstance(dsn, str):
        raise wrong("dsn", "a connection string or None", dsn)
    parts = {}
    if dsn.strip() and "\0" not in dsn:
        with suppress(driver().ProgrammingError, UnicodeError):
            parts = driver().conninfo.conninfo_to_dict(dsn)
    hosts = parts.get("hostaddr") or parts.get("host")
    if not (all(map(str.strip, hosts.split(","))) if hosts else _names_service(parts)):
        raise BadArgument(f"dsn must be {NAME_A_SERVER}")  # and is not shown, for its password


def _names_service(parts: dict[str, Any]) -> bool:
    return bool(parts.get("service")) and "host" not in parts


def connect(dsn: str, database: str | None = None, settings: Iterable[str] = ()) -> Client:
    pinned = [*re.findall(r"(?:\\ |\S)+", SESSION_SETTINGS), *settings]
    given = driver().conninfo.conninfo_to_dict(dsn)
    client: Client = driver().connect(
        dsn,
        dbname=database,
        # Left unsaid, it would be taken from PGHOSTADDR, and would overrule the host.
        hostaddr=given.get("hostaddr", "" if "host" in given else None),
        client_encoding="UTF8",
        options=" ".join(f"-c {setting}" for setting in pinned),
        autocommit=True,
        prepare_threshold=None,
    )
    return client


def other_settings(client: Client) -> list[str]:
    known = client.execute("SELECT name FROM pg_settings WHERE name = ANY(%s)", [[*OTHER_SETTINGS]])
    return [f"{name}={OTHER_SETTINGS[name]}" for (name,) in known]


@contextmanager
def scratch_database(dsn: str) -> Iterator[str]:
    """Create an empty database, yield its name, and drop it again."""
    name = f"pgsim_scratch_{secrets.token_hex(6)}"
    with connect(dsn) as admin:
        if (version := admin.info.server_version // 10000) not in VERSIONS:
            raise NoPostgres(f"That is PostgreSQL {version}. {HOW_TO_INSTALL}")
        plain = "TEMPLATE template0 ENCODING 'UTF8' LOCALE_PROVIDER libc LOCALE 'C'"
        admin.execute(f"CREATE DATABASE {name} {plain}")
        try:
            yield name
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
