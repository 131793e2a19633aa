"""pgbench's clients. They take turns at random, a statement at a time, and may wait for locks."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from random import Random

from pgsim.engine.errors import PgError
from pgsim.engine.server import Server
from pgsim.output import SqlError
from pgsim.sql import Result, format_error
from pgsim.sql.connection import Connection
from pgsim.sql.context import Cancelled, Context
from pgsim.workloads.draws import Draws, signed
from pgsim.workloads.expressions import State
from pgsim.workloads.functions import Mistake
from pgsim.workloads.script import Jump, Script, Set, Sql
from pgsim.workloads.workload import Workload

COUNTED = {"40001": "serialization failure", "40P01": "deadlock"}  # any other error ends the run
WAITS, GOES_ON, ENDED = range(3)  # how a turn can end


class Clients:
    def __init__(self, server: Server, scripts: Sequence[Script], workload: Workload) -> None:
        self.server, self.scripts, self.workload = server, scripts, workload
        self.failures: Counter[str] = Counter()
        self.waits = 0
        self._weights = list(accumulate(script.source.weight for script in scripts))
        peers: dict[str, Context] = {}
        self.connections = [
            Connection(server, f"client {number}", peers) for number in range(workload.clients)
        ]
        # In the order in which pgbench takes them from its seed.
        seeds = Draws(workload.seed)
        self._draws = [Draws(seeds.bits()) for _ in self.connections]
        self._preset = {"scale": workload.scale, "random_seed": signed(workload.seed)}
        if "default_seed" not in workload.variables:
            self._preset["default_seed"] = signed(seeds.bits())
        self._chooser = Draws(seeds.bits())

    def run(self) -> Iterator[None]:
        """Yields at the end of each transaction, whether or not that failed."""
        work = {
            each.session.party: self._client(n, each) for n, each in enumerate(self.connections)
        }
        awake, woken, left = list(work.values()), self.server.lock_manager.woken, len(work)
        random = Random(self.workload.seed).random
        while left:
            while woken:
                awake.append(work[woken.popleft()])
            if not awake:
                raise SqlError(f"Every client is waiting. {self._why_stuck()}", "55P03")
            place = int(random() * len(awake)) if left > 1 else 0
            if (outcome := next(awake[place], None)) == ENDED:
                yield
            elif outcome != GOES_ON:
                del awake[place]
                left -= outcome is None

    def _why_stuck(self) -> str:
        return next(each.why_waiting() for each in self.connections if each.session.party.waiting)

    def _client(self, number: int, connection: Connection) -> Iterator[int]:
        variables = {**self._preset, "client_id": number, **self.workload.variables}
        state, scripts = State(variables, self._draws[number]), self.scripts
        takes_turns, total = self.workload.clients > 1, self._weights[-1]
        for _ in range(self.workload.transactions):
            chosen = self._chooser.uniform(0, total - 1) if len(scripts) > 1 else 0
            script = scripts[bisect_right(self._weights, chosen)]
            commands, place = script.commands, 0
            try:
                while place < len(commands):
                    command = commands[place]
                    place += 1
                    if type(command) is Set:
                        variables[command.name] = command.value(state)
                    elif type(command) is Sql:
                        result = connection.execute(command.text(variables))
                        while result.waiting:
                            self.waits += 1
                            yield WAITS
                            result = connection.resume()
                        if command.stores:
                            _store(result, command, state)
                        if takes_turns:
                            yield GOES_ON
                    elif type(command) is Jump and not (command.unless and command.unless(state)):
                        place = command.to
                if connection.context.in_block:
                    raise Mistake("the script ends with its transaction still open")
            except Mistake as mistake:
                raise script.source.error(command.line, mistake) from None
            except Cancelled:
                raise
            except PgError as error:
                if error.sqlstate not in COUNTED:
                    where = f"{script.source.name}, line {command.line}"
                    raise SqlError(f"{where}: {format_error(error)}", error.sqlstate) from None
                self.failures[COUNTED[error.sqlstate]] += 1
                connection.execute("ROLLBACK")
            yield ENDED


def _store(result: Result, command: Sql, state: State) -> None:
    if command.stores == "gset" and len(result.rows) != 1:
        raise Mistake(f"\\gset needs one row, and the query gave {len(result.rows):,}")
    if result.rows:
        for name, value, text in zip(
            result.columns, result.rows[-1], result.text_rows()[-1], strict=True
        ):
            if not name.isidentifier():
                raise Mistake(f'"{name}" cannot name a variable: give the column a name with AS')
            state.variables[command.prefix + name] = value if type(value) is int else text
