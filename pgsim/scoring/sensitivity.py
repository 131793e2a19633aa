"""How sure is it? Each assumption is changed by itself, and the scale model is fitted again."""

import json
from functools import cache

from pgsim.course import DATA
from pgsim.scoring.study import Study

AS_ASSUMED = "as assumed"
Varied = dict[str, dict[str, float]]  # by what was changed, each row's simulated value


def variations(study: Study) -> dict[str, Study]:
    others = {
        label: study.assuming(**{name: value})
        for name, assumption in study.assumptions.items()
        for label, value in assumption.instead.items()
    }
    return {AS_ASSUMED: study, **others}


def simulate(study: Study) -> dict[str, float]:
    return {row: round(run(), 6) for row, run in study.rows().items()}


@cache
def recorded_variations() -> dict[str, Varied]:
    """By thread. `make assumptions` writes the file, and a test holds it to the scoreboard."""
    varied: dict[str, Varied] = json.loads((DATA / "assumptions.json").read_text(encoding="utf-8"))
    return varied
