"""The five threads' studies, and running them for a scoreboard."""

from pathlib import Path

from pgsim.arguments import BadArgument
from pgsim.lessons.cluster_order.study import ClusterStudy
from pgsim.lessons.hot_under_load.study import HotStudy
from pgsim.lessons.killed_entries.study import KilledStudy
from pgsim.lessons.ring_size.study import RingStudy
from pgsim.lessons.visibility_cost.study import VisibilityStudy
from pgsim.scoring.jobs import shipped
from pgsim.scoring.reported import Reported, read_reported
from pgsim.scoring.study import Full, Progress, Study
from pgsim.scoring.verdicts import Score, judge, series_of, weigh

STUDIES: tuple[type[Study], ...] = (KilledStudy, HotStudy, RingStudy, ClusterStudy, VisibilityStudy)
BY_THREAD = {kind.prefixes[0].removesuffix("/"): kind for kind in STUDIES}


def score(
    prefix: str = "",
    reported: Path | str | None = None,
    progress: Progress | None = None,
    full: Full | None = None,
) -> list[Score]:
    """Score the rows whose ids start with `prefix`, on the scale models or on `full`'s counts."""
    studies = studies_for(prefix, reported, progress, full)
    runs = {
        row: (run, study) for study in set(studies.values()) for row, run in study.rows().items()
    }
    # A row is weighed against its whole series, even if the prefix leaves some of that out.
    series = {series_of(row.id) for row in studies}
    scores = []
    for row in read_reported(reported).values():
        if row.id in runs and series_of(row.id) in series:
            run, study = runs[row.id]
            scores.append(judge(row, run(), study))
    return [each for each in weigh(scores) if each.id.startswith(prefix)]


def studies_for(
    prefix: str,
    reported: Path | str | None = None,
    progress: Progress | None = None,
    full: Full | None = None,
) -> dict[Reported, Study]:
    """The rows whose ids start with `prefix`, each with its study. Nothing is run yet."""
    table = read_reported(reported)
    wanted = [row for row in table.values() if row.id.startswith(prefix)]
    if not wanted:
        groups = sorted({row.partition("/")[0] + "/" for row in table})
        raise BadArgument(f'no reported id starts with "{prefix}": there are {", ".join(groups)}')
    kinds = {row: kind for row in wanted for kind in STUDIES if row.id.startswith(kind.prefixes)}
    if not kinds:
        known = ", ".join(each for kind in STUDIES for each in kind.prefixes)
        raise BadArgument(f'pgsim has no experiment for "{prefix}": it has {known}')

    studies = {
        kind: kind.fitted_to(table, progress, full) for kind in dict.fromkeys(kinds.values())
    }
    simulated = {row for study in studies.values() for row in study.rows()}
    for row in kinds:
        if row.id not in simulated:
            raise BadArgument(f'pgsim has no experiment for "{row.id}": is it misspelt?')
    return {row: studies[kind] for row, kind in kinds.items()}


def at_full_size(prefix: str = "") -> list[Score]:
    """The scores from the counts that `pgsim reproduce --full` recorded."""
    return score(prefix, full=shipped())
