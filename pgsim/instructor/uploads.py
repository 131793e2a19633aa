"""The marks, in the file that Canvas or Moodle imports. Each assignment has a file of its own."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pgsim.instructor.exports import (
    NUMBER,
    column,
    is_points,
    maximum_column,
    modified_column,
    read_worksheet,
)
from pgsim.instructor.grades import for_spreadsheets
from pgsim.instructor.names import letters
from pgsim.instructor.results import Row
from pgsim.instructor.roster import Member, value_of
from pgsim.textfile import Table, read_table, write_whole

# Words that a title in Canvas may have besides the assignment's name. "Quiz" is not one.
FILLER = {"assignment", "homework", "hw", "lab", "exercise", "notebook", "pgsim", "ipynb"}
CANVAS_HEADINGS = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]


class Upload(NamedTuple):
    rows: list[list[str]]
    marks: int
    out_of: float
    directions: str


def write_uploads(
    roster_path: Path, roster: Sequence[Member], marks: Sequence[Row], folder: Path
) -> list[str]:
    """Returns a line for each assignment, on what to do with its file or why there is none."""
    canvas = any(member.canvas_id for member in roster)
    if not (canvas or any(member.participant for member in roster)):
        return []
    system, lines = "Canvas" if canvas else "Moodle", []
    assignments = sorted({mark.assignment for mark in marks})
    for name in assignments:
        path = folder / f"{system.lower()}-{name}.csv"
        given = {mark.student: mark for mark in marks if mark.assignment == name}
        scored = {m: given[m.id] for m in roster if m.id in given and given[m.id].is_final}
        try:
            if path.resolve() == roster_path.resolve():
                lines.append(f"Nothing for {system} for {name}: it would replace the roster.")
                continue
            if not scored:
                raise ValueError("nobody on the roster has a final score")
            if canvas:
                upload = _for_canvas(roster_path, name, scored)
            elif len(assignments) == 1 or _mentioned(assignments, roster_path.name) == [name]:
                upload = _for_moodle(roster_path, name, scored)
            else:
                raise ValueError("a worksheet is for one assignment. Choose it with --assignment")
        except ValueError as error:
            path.unlink(missing_ok=True)  # or an earlier run's marks might be uploaded
            lines.append(f"Nothing for {system} for {name}: {error}.")
            continue
        write_whole(path, _as_csv(upload.rows))
        most = next(iter(scored.values())).most
        scaled = f", scaled from {most:g} to {upload.out_of:g}" * (most != upload.out_of)
        count = f"{upload.marks} of the {len(given)} marks"
        lines.append(f"{path} has {count}{scaled}. {upload.directions}")
    return lines


def _for_canvas(path: Path, assignment: str, marks: dict[Member, Row]) -> Upload:
    """An empty cell would wipe the mark that Canvas has, so a student with no score has no row."""
    header, rows = _there(read_table(path, lambda row: column(row, "ID") >= 0))
    titles = {
        n: found[1] for n, h in enumerate(header) if (found := re.fullmatch(r"(.*) \(\d+\)", h))
    }
    matches = [n for n, title in titles.items() if _is_title_of(assignment, title)]
    ours = matches[0] if len(matches) == 1 else None
    if ours is None:
        # Canvas would take a bare title for the first of its assignments that has it.
        heading = f"{assignment} from pgsim" if matches else assignment
        out_of, where = next(iter(marks.values())).most, "Canvas will ask which assignment it is"
    else:
        heading, where = header[ours], f'It fills "{header[ours]}"'
        points = next((row[ours] for row in rows.values() if is_points(row)), "")
        out_of = _positive(points, f'Points Possible for "{heading}"')

    by_id = {value_of(row[column(header, "ID")]): row for row in rows.values()}
    table = [[*CANVAS_HEADINGS, heading], ["Points Possible", "", "", "", "", _text(out_of)]]
    for member, mark in marks.items():
        row = by_id[member.canvas_id] if member.canvas_id else []
        if row and (ours is None or row[ours].upper() != "EX"):  # excused
            rest = [row[n] if (n := column(header, h)) >= 0 else "" for h in CANVAS_HEADINGS[2:]]
            table.append([member.name, member.canvas_id, *rest, _scaled(mark, out_of)])
    return Upload(table, len(table) - 2, out_of, f"In Canvas, choose Grades, then Import. {where}.")


def _for_moodle(path: Path, assignment: str, marks: dict[Member, Row]) -> Upload:
    """Moodle passes over an empty grade. It would rewrite its comments, so they are left out."""
    header, rows = worksheet = _there(read_worksheet(path))
    maximum, modified = maximum_column(worksheet), modified_column(worksheet)
    if maximum is None or modified is None:
        lacks = "Maximum Grade" if maximum is None else "Last modified (grade)"
        raise ValueError(f'the worksheet has no "{lacks}". Download one that is graded in points')
    grade = named if (named := column(header, "Grade")) > 0 else maximum - 1
    most = next(iter(rows.values()))[maximum]
    out_of = _positive(most, header[maximum])
    # In English, Moodle would cut 17,5 down to 17.
    point = "," if "," in most and named < 0 else "."

    by_participant = {member.participant: mark for member, mark in marks.items()}
    table = [header]
    for row in rows.values():
        mark = by_participant.get(row[0])
        score = _scaled(mark, out_of) if mark else ""
        table.append([*row[:grade], score.replace(".", point), *row[grade + 1 :]])
    directions = (
        f'In Moodle, open {assignment} and choose "Upload grading worksheet". It works only if '
        f"{path.name} came from there. To change marks that were given since, "
        'tick "Allow updating records".'
    )
    end = max(grade, maximum, modified) + 1
    count = sum(bool(row[grade]) for row in table[1:])
    return Upload([row[:end] for row in table], count, out_of, directions)


def _there(table: Table | None) -> Table:
    if table is None:
        raise ValueError("the roster's columns have been changed. Download it again")
    return table


def _mentioned(assignments: Sequence[str], text: str) -> list[str]:
    return [name for name in assignments if letters(name) in letters(text)]


def _is_title_of(assignment: str, title: str) -> bool:
    def words(text: str) -> list[str]:
        found = re.findall(r"\d+|[^\W\d_]+", text.casefold().replace("&", " and "))
        return [word.lstrip("0") for word in found if word not in FILLER]

    ours, theirs = words(assignment), words(title)
    unnumbered = ours[1:] if assignment[0].isdigit() else ours
    return letters(title) == letters(assignment) or (
        theirs in (ours, unnumbered) and any(word.isalpha() for word in theirs)
    )


def _positive(cell: str, what: str) -> float:
    if not NUMBER.fullmatch(cell) or not (number := float(cell.replace(",", "."))):
        raise ValueError(f'the {what} is "{cell}". Set it to a number above 0, and download again')
    return number


def _scaled(mark: Row, out_of: float) -> str:
    if mark.score is None or not mark.most:
        raise ValueError("it has no points to give")
    return _text(mark.score * out_of / mark.most)


def _text(number: float) -> str:
    return f"{number:.2f}".rstrip("0").rstrip(".")


def _as_csv(rows: list[list[str]]) -> bytes:
    """With commas, as both expect. A quote keeps a spreadsheet from seeing a formula in text."""
    text = io.StringIO()
    formula = re.compile(r"^(?=[=+@]|-(?![\d.,]*$))")
    csv.writer(text).writerows([formula.sub("'", cell) for cell in row] for row in rows)
    return for_spreadsheets(text.getvalue())
