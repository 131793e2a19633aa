"""Tuning: a statement that comes again, with other constants, is not parsed or planned again.

    UPDATE t SET n = n + 1 WHERE id = 7
    UPDATE t SET n = n + 1 WHERE id = 9       is also planned as    ... n + 1 WHERE id = $1

Only the constants that have differed become parameters. If the plan could turn on the value of one,
or if anything goes wrong, the statement is planned afresh as usual. So this changes no result.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from operator import call, itemgetter
from typing import Any

from pgsim.engine.errors import PgError
from pgsim.engine.format.columns import INT4, INT8, NUMERIC, Type
from pgsim.sql import drafts
from pgsim.sql.commands import modify
from pgsim.sql.commands.execute import Runnable
from pgsim.sql.context import Context
from pgsim.sql.query.names import Field
from pgsim.sql.query.select import new_scope
from pgsim.sql.syntax import tree
from pgsim.sql.syntax.statements import parse
from pgsim.sql.values.expression import PARAMETERS, Expression
from pgsim.sql.values.types import UNKNOWN

LONGEST, MOST_SHAPES, LONGEST_NUMBER = 4000, 200, 19
_CONSTANT = re.compile(r"('(?:[^']|'')*'|(?<![\w.\x80-\U0010ffff])[0-9]+(?:\.[0-9]+)?(?![\w.]))")
# With any of these outside its constants, only the tokenizer could say where those are.
_HARD_TO_READ = re.compile(r"""["'$\\]|--|/\*|[\w&]\0'""")


def _read(text: str) -> tuple[Any, Type | None]:
    if text[0] == "'":
        return text[1:-1].replace("''", "'"), UNKNOWN if text.isprintable() else None
    if len(text) > LONGEST_NUMBER:
        return None, None
    if "." in text:
        return Decimal(text), NUMERIC
    number = int(text)  # the two that are left out have another type after a minus sign
    return number, INT4 if number < 2**31 else INT8 if 2**31 < number < 2**63 else None


class Plan:
    def __init__(self, parts: list[str], varying: Sequence[int], context: Context) -> None:
        """`parts` are the text between the constants and the constants, by turns."""
        self.context, self.values = context, list[Any]()
        scope, generic, self.kinds = new_scope(context), list(parts), []
        for number, place in enumerate(varying):
            value, kind = _read(parts[place])
            if not kind:
                raise drafts.NotReusable
            generic[place] = name = f"${number + 1}"
            self.values.append(value)
            self.kinds.append((number, place, kind))
            parameter = Expression(kind, self._getter(number), name, PARAMETERS)
            scope.fields.append(Field("", name, parameter))
        self.fixed = itemgetter(0, *(n for n in range(1, len(parts), 2) if n not in varying))
        self.as_fixed = self.fixed(parts)
        node = parse("".join(generic))
        assert isinstance(node, tree.Plannable)
        with drafts.drafting() as self.draft:
            self.runnable = Runnable(modify.plan(node, scope))
        self.writes, self.locks_rows = context.writes, context.locks_rows
        self.settings, self.catalog = dict(context.settings), context.server.catalog_changes

    def _getter(self, number: int) -> Callable[[object], Any]:
        values = self.values
        return lambda _: values[number]

    def is_current(self) -> bool:
        context = self.context
        if self.catalog != context.server.catalog_changes or self.settings != context.settings:
            return False
        return all(map(call, self.draft.conditions))

    def bind(self, parts: list[str]) -> bool:
        """Make it ready to run with these constants, and take its locks, if it need not wait."""
        for number, place, kind in self.kinds:
            self.values[number], found = _read(parts[place])
            if found is not kind:
                return False
        context, manager = self.context, self.context.server.lock_manager
        for table, mode in self.draft.locks:
            if table in manager.queues and not manager.is_free(context.session.party, table, mode):
                return False
            manager.take(context.session.party, table, mode)
        try:
            for action in self.draft.before_each_run:
                action()
        except (PgError, ArithmeticError):
            return False
        context.writes, context.locks_rows = self.writes, self.locks_rows
        return True


class _Shape:
    def __init__(self, parts: list[str]) -> None:
        self.first, self.varying = parts, list[int]()
        self.plan: Plan | None = None
        self.refused_at: object = None


class Plans:
    """One connection's."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.shapes: dict[tuple[str, ...], _Shape] = {}

    def find(self, text: str) -> tuple[Plan | None, list[str]]:
        parts = _CONSTANT.split(text) if len(text) <= LONGEST else [""]
        shape = self.shapes.get(tuple(parts[::2]))
        if shape and (plan := shape.plan) and plan.fixed(parts) == plan.as_fixed:
            return plan if plan.is_current() else None, parts
        return None, parts

    def learn(self, parts: list[str]) -> None:
        """From a statement that has just been planned, and so has its locks."""
        key, context, server = tuple(parts[::2]), self.context, self.context.server
        if not (shape := self.shapes.get(key)):
            if len(self.shapes) == MOST_SHAPES:
                self.shapes.clear()
            outline = "".join("\0" + part[0] if n % 2 else part for n, part in enumerate(parts))
            if parts[0] and not _HARD_TO_READ.search(re.sub(r"(?<![\w&])\0'", "", outline)):
                self.shapes[key] = _Shape(parts)
            return
        differing = (n for n, part in enumerate(parts) if part != shape.first[n])
        varying = sorted({*shape.varying, *differing})
        if varying == shape.varying and shape.plan and shape.plan.is_current():
            return
        shape.varying, shape.plan = varying, None
        occasion = len(varying), server.catalog_changes, dict(context.settings)
        is_settled = not any(each.changes_catalog for each in server.sessions.values())
        if is_settled and shape.refused_at != occasion:
            shape.refused_at, held = occasion, context.memory.held
            with suppress(drafts.NotReusable, PgError, ArithmeticError):
                shape.plan, shape.refused_at = Plan(parts, varying, context), None
            context.memory.held = held
