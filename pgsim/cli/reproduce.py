"""`pgsim reproduce`: run the threads' experiments, and print reported beside simulated."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

DEFAULT_RECORD = Path("pgsim-full-size.json")


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    summary = "run the threads' experiments, and compare with the numbers that they report"
    parser = subparsers.add_parser("reproduce", help=summary, description=summary)
    parser.add_argument(
        "prefix", nargs="?", default="", metavar="ID-PREFIX", help="such as hot/ or hot/initial"
    )
    parser.add_argument("--json", action="store_true", help="print a list of objects")
    parser.add_argument(
        "--reported", type=Path, metavar="FILE", help="another copy of reported.csv to fit from"
    )
    parser.add_argument(
        "--full",
        action="store_true",
        help="run the original sizes in place of the scale models, which takes an hour or two",
    )
    parser.add_argument(
        "--record",
        type=Path,
        metavar="FILE",
        help=f"where --full keeps the runs that have finished (default: {DEFAULT_RECORD})",
    )
    parser.add_argument(
        "--jobs",
        type=int,
        metavar="N",
        help="the most runs at once, for --full (default: all cores)",
    )
    parser.set_defaults(handler=reproduce)


def reproduce(args: argparse.Namespace) -> int:
    from pgsim.cli.full_size import run_at_full_size
    from pgsim.lessons.studies import score
    from pgsim.scoring.reported import read_reported
    from pgsim.scoring.verdicts import recorded
    from pgsim.views.score_text import as_text

    try:
        if not args.full and (args.record or args.jobs is not None):
            raise ValueError("--record and --jobs go with --full")
        full = run_at_full_size(args, args.record or DEFAULT_RECORD) if args.full else None
        with _progress_bar() as progress:
            scores = score(args.prefix, args.reported, progress, full)
    except ValueError as error:
        print(f"pgsim: {error}", file=sys.stderr)
        return 2

    if args.json:
        print(json.dumps([each._asdict() for each in scores], indent=2))
    elif args.full and not args.reported:
        print(as_text(recorded(args.prefix), full_size=scores))
    else:
        print(as_text(scores))
    left = sum(row.startswith(args.prefix) for row in read_reported(args.reported)) - len(scores)
    if left:
        print(f"pgsim has no experiment for the table's other {left} rows.", file=sys.stderr)
    return 0


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    from tqdm import tqdm

    with tqdm(unit="", unit_scale=True, leave=False, disable=None) as bar:

        def progress(label: str, done: int, total: int) -> None:
            if not bar.disable and (done <= bar.n or total != bar.total):
                bar.reset(total)
                bar.set_description(label)
            bar.update(done - bar.n)

        yield progress
