"""The `pgsim` command. Each subcommand is a module that imports what it needs when it runs."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from pgsim.cli import bench, instructor, lab, reproduce, run

INTERRUPTED, BROKEN_PIPE = 130, 141  # what a shell reports for those two signals


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="pgsim", description="A model of PostgreSQL's storage.")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    lab.add_parser(subparsers)
    run.add_parser(subparsers)
    bench.add_parser(subparsers)
    reproduce.add_parser(subparsers)
    instructor.add_parsers(subparsers)
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console has every letter
    try:
        status: int = args.handler(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more on its way out, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except KeyboardInterrupt:
        print("pgsim: interrupted", file=sys.stderr)
        return INTERRUPTED
    return status
