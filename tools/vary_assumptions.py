"""Rerun the scale models under each other assumption, into data/assumptions.json.

python tools/vary_assumptions.py [THREAD ...]
"""

import json
import sys
from concurrent.futures import ProcessPoolExecutor

from pgsim.course import DATA
from pgsim.lessons.studies import BY_THREAD
from pgsim.scoring.sensitivity import simulate, variations

PATH = DATA / "assumptions.json"


def run(job: tuple[str, str]) -> dict[str, float]:
    thread, label = job
    return simulate(variations(BY_THREAD[thread].fitted_to())[label])


def main(threads: list[str]) -> None:
    record = json.loads(PATH.read_text(encoding="utf-8")) if PATH.exists() else {}
    with ProcessPoolExecutor() as pool:
        for thread in threads or BY_THREAD:
            labels = list(variations(BY_THREAD[thread].fitted_to()))
            values = pool.map(run, [(thread, label) for label in labels])
            record[thread] = dict(zip(labels, values, strict=True))
            PATH.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
