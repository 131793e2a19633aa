"""grades.csv, which is written afresh on every run, and the corrections that were typed into it."""

import csv
import io
import re
from collections import defaultdict
from pathlib import Path

from pgsim.instructor.ledger import Ledger, digest
from pgsim.instructor.results import Results
from pgsim.textfile import read_table, write_whole

NAME = "grades.csv"
COLUMNS = ("student", "assignment", "score", "max_score", "status")


def take_corrections(ledger: Ledger) -> list[str]:
    """A score that is not the one last written is a correction. Returns what to say of them."""
    path = ledger.root / NAME
    if not path.exists() or digest(path.read_bytes()) == ledger.grades:
        return []
    table = read_table(path, lambda row: set(COLUMNS[:3]) <= set(map(str.lower, row)))
    if not table:
        return [f"{NAME} has lost its headings, so no correction was taken from it."]
    header, rows = table
    columns = [[heading.lower() for heading in header].index(name) for name in COLUMNS[:3]]
    known = defaultdict(list)
    for student, assignment in ledger.rows():
        known[_as_typed(student), assignment].append(student)

    said, seen = [], dict[tuple[str, str], float | None]()
    for line, row in rows.items():
        typed, assignment, text = (row[column] for column in columns)
        students, where = known[_as_typed(typed), assignment], f"{path}, line {line}"
        students = [each for each in students if each == typed] or students
        if len(students) != 1:
            said += [f'{where}: cannot tell who "{typed}" is, so it is left out.'] * bool(text)
            continue
        student, score = students[0], _number(text, where)
        if seen.setdefault((student, assignment), score) != score:
            raise ValueError(f"{where}: {student} has two different scores. Delete one")
        record = ledger.record(student, assignment)
        if score != _number(record.score, where):
            record.correction, record.corrected_work = score, record.work
            record.score = "" if score is None else f"{score:g}"
            change = f"corrected to {record.score}" if text else "back to what was marked"
            said.append(f"{student}, {assignment}: {change}.")
    return said


def _as_typed(student: str) -> str:
    """What is left of an id after a spreadsheet has opened it and saved it."""
    return student.lstrip("'0").casefold()


def _number(text: str, where: str) -> float | None:
    if not re.fullmatch(r"(-?\d{0,6}[.,]?\d+)?", text):
        advice = "Type a number, or empty the cell to go back to what was marked"
        raise ValueError(f'{where}: the score "{text}" is not a number. {advice}')
    return float(text.replace(",", ".")) if text else None


def for_spreadsheets(text: str) -> bytes:
    """Excel needs a byte order mark to read accents, and plainer tools are happier without it."""
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def write_grades(results: Results) -> Path | None:
    """Returns where the last grades.csv was put, if somebody had edited it."""
    ledger, text = results.ledger, io.StringIO()
    rows = results.rows()
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    for student, assignment, score, most, status in (row.cells for row in rows):
        writer.writerow([_as_text(student), assignment, score, most, _as_text(status)])
    content = for_spreadsheets(text.getvalue())
    path, edited = results.root / NAME, None
    ledger.save()  # in case a spreadsheet has the file locked
    if path.exists() and digest(path.read_bytes()) != ledger.grades:
        edited = results.replace(path, content)
    write_whole(path, content)
    for row in rows:
        ledger.record(row.student, row.assignment).score = row.cells[2]
    ledger.grades = digest(content)
    ledger.save()
    return edited


def _as_text(cell: str) -> str:
    """A leading quote keeps a spreadsheet from taking text for a formula."""
    return re.sub(r"^(?=[=+\-@])", "'", " ".join(cell.split()))
