"""`pgsim bench`: run pgbench's scripts, and say what became of the tables and why."""

import argparse
import json
import signal
import sys
from pathlib import Path
from typing import Any

from pgsim.arguments import BadArgument
from pgsim.workloads.flags import add_flags

FAILED, REFUSED, INTERRUPTED = 1, 2, 130


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "bench",
        help="run a pgbench workload",
        usage="%(prog)s [--setup FILE] [-f FILE[@WEIGHT]]... [-t N] [OPTION]...",
        description="Run pgbench's scripts on pgsim, from a cold pool, and explain what they did.",
        allow_abbrev=False,
    )
    add_flags(parser)
    parser.add_argument("--json", action="store_true", help="print the counts as JSON")
    parser.add_argument("--html", type=Path, metavar="FILE", help="write the report as one page")
    parser.set_defaults(handler=bench)


def bench(args: argparse.Namespace) -> int:
    from pgsim.judge import NoPostgres
    from pgsim.output import SqlError
    from pgsim.textfile import write_whole
    from pgsim.workloads.run import run
    from pgsim.workloads.workload import from_flags

    if args.html and (args.html.suffix not in (".html", ".htm") or args.html.is_dir()):
        return _fail(f"--html needs a file whose name ends in .html, not {args.html}", REFUSED)
    # Even a kill must stop a real server on the way out.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        done = run(from_flags(args))
    except (BadArgument, NoPostgres) as error:
        return _fail(str(error), REFUSED)
    except SqlError as error:
        return _fail(str(error), FAILED)
    finally:
        signal.signal(signal.SIGTERM, previous)
    print(json.dumps(done.counts, indent=1) if args.json else done)
    if args.html:
        try:
            write_whole(args.html, done.html().encode(errors="replace"))
        except OSError as error:
            return _fail(f"cannot write {args.html}: {error.strerror}", REFUSED)
    return INTERRUPTED if done.interrupted else 0


def _fail(message: str, status: int) -> int:
    print(f"pgsim bench: {message}", file=sys.stderr)
    return status
