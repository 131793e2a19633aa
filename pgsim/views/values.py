"""A column's value in a picture: as SELECT prints it, with quotes round a string."""

from collections.abc import Sequence

from pgsim.engine.format.columns import CHAR, Column, Row
from pgsim.engine.format.printing import printed

BLANKS = "blanks"


def name_of(column: Column) -> str:
    return "(dropped)" if column.dropped else column.name


def show_row(row: Row, columns: Sequence[Column]) -> str:
    """Enough of it to know it by."""
    shown = [show_value(v, c)[:20] for v, c in zip(row, columns, strict=False) if not c.dropped]
    return f"({', '.join(shown[:3])}{', …' * (len(shown) > 3)})"


def show_value(value: object, column: Column) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        return f"<{len(value):,} bytes>"
    if not isinstance(value, str):
        return printed(value, column.type)
    if column.type is not CHAR:
        return f"'{value}'"
    return f"'{bare}'" if (bare := value.rstrip(" ")) else BLANKS
