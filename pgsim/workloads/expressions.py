"""What follows \\set and \\if, turned into a function of a client's variables."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any, NamedTuple

from pgsim.workloads.draws import Draws
from pgsim.workloads.functions import COMPARISONS, FUNCTIONS, OPERATORS, Mistake, Value

NAME = r"[A-Za-z_\x80-\U0010ffff][A-Za-z0-9_\x80-\U0010ffff]*"
_REAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(rf":?{NAME}|{_REAL}|<<|>>|<=|>=|<>|!=|\S")
_WORDS: dict[str, Value] = {"null": None, "true": True, "false": False}
# How tightly each binds.
OR, AND, NOT, IS, COMPARES, BITS, SUM, PRODUCT, SIGN = range(9)
_BINDING = {
    "or": OR,
    "and": AND,
    **dict.fromkeys(("is", "isnull", "notnull"), IS),
    **dict.fromkeys(COMPARISONS, COMPARES),
    **dict.fromkeys(("|", "#", "&", "<<", ">>"), BITS),
    **dict.fromkeys("+-", SUM),
    **dict.fromkeys("*/%", PRODUCT),
}


class State(NamedTuple):
    """A client's. What -D or \\gset gave is text, until an expression needs its value."""

    variables: dict[str, Any]
    draws: Draws


Evaluate = Callable[[State], Value]


def read_value(name: str, text: str) -> Value:
    word = text.strip().lower()
    if re.fullmatch(r"[-+]?[0-9]+", word):
        if len(word) > 20 or not -(2**63) <= int(word) < 2**63:
            raise Mistake(f"{word[:40]} is too large for a 64-bit integer")
        return int(word)
    if re.fullmatch(rf"[-+]?(?:{_REAL}|inf|infinity|nan)", word):
        return float(word)
    for truth, words in ((True, ("true", "yes")), (False, ("false", "no"))):
        if word and any(each.startswith(word) for each in words):
            return truth
    if word in ("null", "on", "of", "off"):
        return None if word == "null" else word == "on"
    raise Mistake(f'the variable {name} is "{text[:40]}", which is not a number')


class Parser:
    def __init__(self, text: str) -> None:
        self.tokens = [*_TOKEN.findall(text), ""][::-1]
        self.variables: list[str] = []  # that it reads
        self.evaluate = self._expression(OR)
        self._expect("")

    def _take(self, *wanted: str) -> str | None:
        return self.tokens.pop().lower() if self.tokens[-1].lower() in wanted else None

    def _expect(self, wanted: str) -> None:
        if self._take(wanted) is None:
            raise self._unexpected()

    def _unexpected(self) -> Mistake:
        token = self.tokens[-1]
        return Mistake(f'syntax error at "{token}"' if token else "the expression ends too soon")

    def _expression(self, loosest: int) -> Evaluate:
        left, last = self._operand(), None
        while (binding := _BINDING.get(self.tokens[-1].lower(), -1)) >= loosest:
            if binding == last == COMPARES:
                raise self._unexpected()
            symbol, last = self.tokens.pop().lower(), binding
            if binding == IS:
                left = self._is(left, symbol)
            elif binding in (AND, OR):
                left = _connected(left, self._expression(binding + 1), decisive=binding == OR)
            else:
                left = _binary(OPERATORS[symbol], left, self._expression(binding + 1))
        return left

    def _is(self, value: Evaluate, symbol: str) -> Evaluate:
        negated = symbol == "notnull" or (symbol == "is" and bool(self._take("not")))
        if (word := self._take(*_WORDS) if symbol == "is" else "null") is None:
            raise self._unexpected()
        return lambda state: (value(state) is _WORDS[word]) != negated

    def _operand(self) -> Evaluate:
        if sign := self._take("+", "-", "~", "not"):
            if sign == "-" and self._take(str(2**63)):
                return _constant(-(2**63))
            inner = self._expression({"~": BITS + 1, "not": NOT}.get(sign, SIGN))
            if sign == "not":
                return lambda state: None if (found := _truth(inner(state))) is None else not found
            left, symbol = (-1, "#") if sign == "~" else (0, sign)
            return inner if sign == "+" else _binary(OPERATORS[symbol], _constant(left), inner)
        if self._take("("):
            inner = self._expression(OR)
            self._expect(")")
            return inner
        if word := self._take(*_WORDS):
            return _constant(_WORDS[word])
        if self._take("case"):
            return self._case()
        if re.fullmatch(_REAL, token := self.tokens[-1]):
            return _constant(read_value("", self.tokens.pop()))
        if re.fullmatch(f":{NAME}", token):
            return self._variable(self.tokens.pop()[1:])
        if re.fullmatch(NAME, token):
            return self._call(self.tokens.pop())
        raise self._unexpected()

    def _variable(self, name: str) -> Evaluate:
        self.variables.append(name)

        def evaluate(state: State) -> Value:
            try:
                value: Value | str = state.variables[name]
            except KeyError:
                raise Mistake(f"the variable {name} has not been set yet") from None
            return read_value(name, value) if isinstance(value, str) else value

        return evaluate

    def _case(self) -> Evaluate:
        branches = []
        while self._take("when"):
            test = self._expression(OR)
            self._expect("then")
            branches.append((test, self._expression(OR)))
        if not branches:
            raise self._unexpected()
        otherwise = self._expression(OR) if self._take("else") else _constant(None)
        self._expect("end")
        return lambda state: next((b for a, b in branches if a(state)), otherwise)(state)

    def _call(self, name: str) -> Evaluate:
        if not self._take("("):
            raise Mistake(f'syntax error at "{name}": a variable is written :{name}')
        if not (function := FUNCTIONS.get(name.lower())):
            close = get_close_matches(name.lower(), FUNCTIONS, n=1)
            raise Mistake(
                f"there is no function {name}" + "".join(f": try {each}" for each in close)
            )
        arguments: list[Evaluate] = []
        while not self._take(")"):
            if arguments:
                self._expect(",")
            arguments.append(self._expression(OR))
        if not function.least <= len(arguments) <= function.most:
            counts = " to ".join(map(str, dict.fromkeys((function.least, function.most))))
            raise Mistake(f"{name} takes {counts} arguments, and not {len(arguments)}")
        if function.is_seeded and len(arguments) < function.most:
            arguments.append(self._variable("default_seed"))
        apply, is_random, takes_null = function.apply, function.is_random, name.lower() == "debug"

        def evaluate(state: State) -> Value:
            values = [argument(state) for argument in arguments]
            if None in values and not takes_null:
                return None
            return apply(state.draws, *values) if is_random else apply(*values)

        return evaluate


def _constant(value: Value) -> Evaluate:
    return lambda _: value


def _binary(apply: Callable[[Value, Value], Value], left: Evaluate, right: Evaluate) -> Evaluate:
    def evaluate(state: State) -> Value:
        first, second = left(state), right(state)
        return None if first is None or second is None else apply(first, second)

    return evaluate


def _truth(value: Value) -> bool | None:
    if value is None or type(value) is bool:
        return value
    raise Mistake(f"AND, OR and NOT need true or false, and not {value}")


def _connected(left: Evaluate, right: Evaluate, *, decisive: bool) -> Evaluate:
    """The right side draws no random number unless it is needed."""

    def evaluate(state: State) -> Value:
        found = _truth(left(state))
        return found if found in (None, decisive) else _truth(right(state))

    return evaluate
