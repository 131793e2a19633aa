"""The HOT mail: its sizes and its findings. test_scoreboard.py holds the record to the engine."""

import json
from dataclasses import replace

import pytest

from pgsim.cli import main
from pgsim.course import DATA
from pgsim.experiments import packing
from pgsim.experiments.pgbench import ACCOUNTS, Bank, account_row
from pgsim.history.eras import preset
from pgsim.lessons.hot_under_load import workload as hot
from pgsim.lessons.hot_under_load.study import HotStudy
from pgsim.lessons.studies import at_full_size
from pgsim.scoring.reported import read_reported
from pgsim.scoring.verdicts import recorded
from tests.scoring.tables import copy_with


@pytest.fixture(scope="module", params=[recorded, at_full_size])
def scores(request):
    return {each.id: each for each in request.param("hot/")}


@pytest.fixture(scope="module")
def simulated(scores):
    return lambda row: scores[f"hot/{row}"].simulated


def test_every_row_is_simulated_and_few_are_fitted(scores):
    verdicts = [each.verdict for each in scores.values()]
    assert len(verdicts) == 26
    assert verdicts.count("fitted") == 5
    assert verdicts.count("reproduced") >= 15


def test_the_initial_sizes_are_exact(scores):
    initial = [each for row, each in scores.items() if "/initial/" in row]
    assert [each.simulated for each in initial] == [each.reported for each in initial]
    assert len(initial) == 6


def test_hot_about_doubles_one_test_and_barely_helps_the_other(simulated):
    assert 1.8 < simulated("accounts-only/hot/tps") / simulated("accounts-only/head/tps") < 2.2
    assert 1.0 < simulated("tpcb/hot/tps") / simulated("tpcb/head/tps") < 1.1


@pytest.mark.parametrize("test", ["accounts-only", "tpcb"])
def test_the_baseline_doubles_the_index_and_hot_holds_both_steady(simulated, test):
    table, index = simulated("initial/accounts"), simulated("initial/accounts_pkey")
    assert simulated(f"{test}/head/growth/accounts") > 0.2 * table
    assert simulated(f"{test}/head/growth/accounts_pkey") == pytest.approx(index, rel=0.02)
    assert simulated(f"{test}/hot/growth/accounts") < 0.001 * table
    assert simulated(f"{test}/hot/growth/accounts_pkey") == 0


@pytest.mark.parametrize("table", ["tellers", "branches"])
def test_hot_keeps_the_small_tables_far_smaller(simulated, table):
    assert simulated(f"tpcb/hot/growth/{table}") < simulated(f"tpcb/head/growth/{table}") / 3


def test_an_old_snapshot_would_swell_the_small_indexes():
    workload = hot.busy_model(hot.build("head", 4), transactions=1500, clients=5)
    assert hot.run(workload).growth["branches_pkey"] == 0
    assert hot.run(replace(workload, old_snapshot=True)).growth["branches_pkey"] >= 4


def test_no_money_is_lost_among_ninety_clients():
    bank = Bank(hot.build("hot", 4), accounts=200, branches=3)
    script = ("update account", "update teller", "update branch", "insert history")
    assert list(bank.run(script, 300, 90, seed=1))[-1] == 300

    def total(table, column):
        tuples = (each for page in table.pages for each in page.tuples())
        return sum(each.values[column] for each in tuples if not each.ended_by)

    assert total(bank.accounts, 2) == total(bank.tellers, 2) == total(bank.branches, 1) != 0
    assert bank.history.stats.n_tup_ins == 300


@pytest.mark.parametrize("settings", [preset(), hot.build("head", 4)], ids=["15", "2007"])
@pytest.mark.parametrize(
    "rows", [1, 367, 368, 459, 460, 20_000, pytest.param(400_000, marks=pytest.mark.slow)]
)
def test_packing_agrees_with_a_real_load(settings, rows):
    sizes = Bank(settings, rows, branches=0, fillfactor=90).sizes()
    assert sizes["accounts"] == packing.table_pages(settings, ACCOUNTS, account_row(1), rows, 90)
    assert sizes["accounts_pkey"] == packing.index_pages(settings, ACCOUNTS[0], rows)


def test_another_table_is_fitted_afresh(tmp_path, capsys):
    changes = {"hot/accounts-only/head/growth/accounts": 40_000, "hot/tpcb/hot/tps": 600}
    path = copy_with(tmp_path, lambda row: changes.get(row.id, row.value))
    assert main(["reproduce", "hot/accounts-only", "--json", "--reported", str(path)]) == 0
    rows = {row["id"]: row for row in json.loads(capsys.readouterr().out)}
    growth = rows["hot/accounts-only/head/growth/accounts"]
    assert (growth["reported"], growth["verdict"]) == (40_000, "fitted")
    assert growth["simulated"] == pytest.approx(40_000, rel=0.02)
    assert rows["hot/accounts-only/hot/tps"]["simulated"] == pytest.approx(600 * 5 / 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["hto/"], 'no reported id starts with "hto/"'),
        (["--reported", "no-such.csv"], "cannot read no-such.csv"),
        (["--reported", str(DATA)], "cannot read"),
    ],
)
def test_the_command_names_what_is_wrong(arguments, message, capsys):
    assert main(["reproduce", *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("seed", [11, 21, 31])
def test_the_small_tables_do_not_owe_their_verdicts_to_the_seed(seed):
    study, bands = HotStudy.fitted_to(), read_reported()
    workload = hot.busy_model(study.settings("hot"), transactions=study.naptime)
    growth = hot.run(replace(workload, seed=seed)).growth
    for name in ("tellers", "tellers_pkey", "branches", "branches_pkey"):
        band = bands[f"hot/tpcb/hot/growth/{name}"]
        assert band.low <= growth[name] <= band.high
