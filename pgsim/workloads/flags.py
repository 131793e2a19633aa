"""The flags of `pgsim bench`. Those that pgbench has too mean what they mean there."""

import argparse
from typing import Any

from pgsim.history.eras import ERAS

NOT_MODELLED = {
    ("-T", "--time"): "there is no clock, so count transactions with -t",
    ("-R", "--rate", "-L", "--latency-limit"): "there is no clock",
    ("-i", "--initialize"): "every run starts empty, and makes its tables with --setup or for -b",
}


class _Refuse(argparse.Action):
    def __call__(self, parser: Any, _namespace: Any, _values: Any, flag: str | None = None) -> None:
        parser.error(f"pgsim has no {flag}: {self.const}")


def add_flags(parser: argparse.ArgumentParser) -> None:
    what = parser.add_argument_group("what to run")
    what.add_argument(
        "--setup", metavar="FILE", help="SQL that makes the tables. It is not counted"
    )
    what.add_argument(
        "-f", "--file", dest="scripts", action="append", metavar="FILE[@WEIGHT]",
        type=lambda text: ("file", text), help="a pgbench script",
    )  # fmt: skip
    what.add_argument(
        "-b", "--builtin", dest="scripts", action="append", metavar="NAME[@WEIGHT]",
        type=lambda text: ("builtin", text), help="tpcb-like, simple-update or select-only",
    )  # fmt: skip
    for flags, name in (
        (("-N", "--skip-some-updates"), "simple-update"),
        (("-S", "--select-only"), "select-only"),
    ):
        what.add_argument(
            *flags,
            dest="scripts",
            action="append_const",
            const=("builtin", name),
            help=f"-b {name}",
        )
    what.add_argument(
        "--workload", metavar="NAME", help="one that comes with pgsim, or a folder like it"
    )
    how = parser.add_argument_group("how")
    how.add_argument("-t", "--transactions", type=int, metavar="N", help="for each client (10)")
    how.add_argument("-c", "--client", dest="clients", type=int, metavar="N", help="clients (1)")
    how.add_argument(
        "-s", "--scale", type=int, metavar="N", help=":scale, and the size of -b's bank"
    )
    how.add_argument("-D", "--define", action="append", default=[], metavar="NAME=VALUE")
    how.add_argument("--random-seed", dest="seed", type=int, metavar="N", help="(0)")
    how.add_argument(
        "-n", "--no-vacuum", action="store_true", help="leave pgbench's tables untidied"
    )
    how.add_argument("--era", choices=ERAS, help="the PostgreSQL to model (15)")
    how.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE",
        help="any setting. A size is in pages, or kB, MB or GB",
    )  # fmt: skip
    cure = parser.add_argument_group("variants")
    cure.add_argument("-F", "--fillfactor", type=int, metavar="N", help="for every table")
    cure.add_argument("--then", metavar="SQL", help="run after the setup, as in 'DROP INDEX i'")
    cure.add_argument(
        "--old-snapshot", action="store_const", const=True, help="hold one throughout"
    )
    cure.add_argument(
        "--table-to-cache", type=float, metavar="RATIO", help="size the pool against the tables"
    )
    parser.add_argument(
        "--compare", action="store_const", const=True, help="run real pgbench too, and show both"
    )
    # These change only how a real client talks to its server.
    parser.add_argument("-j", "--jobs", type=int, help=argparse.SUPPRESS)
    parser.add_argument(
        "-M", "--protocol", choices=("simple", "extended", "prepared"), help=argparse.SUPPRESS
    )
    for names, why in NOT_MODELLED.items():
        parser.add_argument(*names, action=_Refuse, nargs="?", const=why, help=argparse.SUPPRESS)
