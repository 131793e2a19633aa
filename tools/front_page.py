"""The top of the book's front page: the case for the course, and a picture to step through.

The engine draws every frame when the book is built. Radio buttons choose among them, so stepping
needs no kernel and no script, and the arrow keys work.
"""

from html import escape

import pgsim

TABLE = "CREATE TABLE stock (item text PRIMARY KEY, count int, notes char(1200))"
SALE = "UPDATE stock SET count = count - 1 WHERE item = 'fig';"
# A button, the SQL that leads to its frame, and what to see there.
STEPS = (
    (
        "Insert two rows",
        "INSERT INTO stock VALUES ('fig', 100, ''), ('kiwi', 20, '')",
        "The long bar is one 8 kB page of a table. Rows fill it from the right.",
    ),
    (
        "Update one",
        SALE,
        "Nothing was overwritten. The figs have a new version, and the old one stays behind, dead.",
    ),
    (
        "Three more times",
        SALE * 3,
        "Two rows now fill the page. Where will the next version go?",
    ),
    (
        "And once more",
        SALE,
        "The page cleaned itself, with no VACUUM. This is pruning, and lesson 04 explains it.",
    ),
)
CASE = """\
# See how PostgreSQL stores your data

Type SQL, watch the pages change, rewind, and ask why. Then rerun the benchmarks that shaped
PostgreSQL. The lessons use a model of its storage engine, which is tested against the real one.
"""


def frames() -> list[str]:
    db = pgsim.Database()
    db.sql(TABLE)
    steps = []
    for _, script, _ in STEPS:
        db.sql(script)
        steps.append(db.timeline("stock", flags=False).start["step"])
    timeline = db.timeline("stock", flags=False)  # whose frames are all of one height
    return [timeline.picture(step=step).svg for step in steps]


def stepper() -> str:
    parts = []
    for number, ((label, _, caption), svg) in enumerate(zip(STEPS, frames(), strict=True), 1):
        checked = " checked" * (number == 1)
        parts.append(
            f'<input type="radio" name="step" id="step-{number}"{checked}>'
            f'<label for="step-{number}">{number}. {escape(label)}</label>'
            f"<figure><figcaption>{escape(caption)}</figcaption>{svg}</figure>"
        )
    name = "Step through the life of a page"
    return f'<div class="stepper" role="radiogroup" aria-label="{name}">{"".join(parts)}</div>'


def opening(start: str) -> str:
    """`start` is the HTML of the button that leads to the first lesson."""
    html = f"{start}{stepper()}".replace("\n", "&#10;")
    return f"{CASE}\n```{{raw}} html\n{html}\n```\n\n"
