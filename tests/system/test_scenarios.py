"""The built-in scenarios, overlays, and pairs of two releases."""

import pytest

from trials import OVERLAYS, assert_ran_cleanly, plainly

EVERYWHERE = "basic cascade crash failover isolation pitr queries replica replica-crash stress".split()


@pytest.fixture
def briefly(squall):
    return *plainly(squall), "--actions", 60, "--repeat", 1


def supported(install):
    if install.flavor == "mysql":
        return EVERYWHERE
    return [*EVERYWHERE, "logical", *(["incremental"] if install.version >= (17,) else [])]


def test_pg_stat_statements_runs_under_all_from_one_overlay(squall, postgres, briefly):
    names = supported(postgres)
    overlay = OVERLAYS / "pg_stat_statements.yaml"
    run = squall.run("all", "-i", postgres, "--seeds", f"1..{len(names)}", *briefly, "--with", overlay)
    trials = assert_ran_cleanly(run)
    assert sorted(trial["scenario"] for trial in trials) == sorted(names)
    assert sum(trial["actions"].get("top_queries", {"ok": 0})["ok"] for trial in trials) > 0


def test_an_overlay_adds_its_variables_to_the_roll(squall, postgres):
    scenario = squall.write("var_fuzz: safe\nsteps: [sql: SELECT count(*) FROM pg_stat_statements]")
    run = squall.run(scenario, "-i", postgres, "--seed", 1, "--with", OVERLAYS / "pg_stat_statements.yaml", expect=0)
    assert "pg_stat_statements.max" in [event["name"] for event in run.events("STARTUP_VARIABLE")]


@pytest.mark.parametrize("scenario", ["failover", "pitr"])
def test_recovery_scenarios_run_on_mysql(squall, mysql, briefly, scenario):
    assert_ran_cleanly(squall.run(scenario, "-i", mysql, "--seed", 1, *briefly))


def test_each_prefix_of_an_incremental_chain_is_restored(squall, release, briefly):
    run = squall.run("incremental", "-i", release("postgres-18"), "--seed", 1, *briefly)
    assert_ran_cleanly(run)
    restored = [(event["backup"], event["result"]) for event in run.events("ASSERT") if event["step"] == "restore"]
    assert restored == [("full", "pass"), ("busy", "pass"), ("quiet", "pass")]


def test_a_scenario_that_the_install_cannot_run_says_why(squall, mariadb):
    run = squall.run("logical", "-i", mariadb, expect=2)
    assert "logical subscribers need PostgreSQL" in run.stderr
    assert not run.events("NODE")


@pytest.mark.soak
@pytest.mark.parametrize("scenario", [*EVERYWHERE, "logical", "incremental"])
def test_twenty_seeds_raise_no_false_alarm(squall, every_install, scenario):
    if scenario not in supported(every_install):
        pytest.skip(f"{every_install.name} cannot run {scenario}")
    options = (*plainly(squall), "--var-fuzz", "safe", "--seeds", "1..20", "--duration", "1s")
    run = squall.run(scenario, "-i", every_install, *options, timeout=1800)
    assert len(assert_ran_cleanly(run)) == 20


@pytest.mark.soak
@pytest.mark.parametrize(
    ("older", "newer", "logical"),
    [("postgres-16.0", "postgres-16.1", False), ("postgres-15", "postgres-18", True), ("mysql-8.0", "mysql-8.4", False)],
)
def test_a_replica_may_be_of_another_release(squall, release, briefly, older, newer, logical):
    overlay = squall.write(f"nodes: {{{'subscriber' if logical else 'replica'}: {{install: newer}}}}")
    installs = ("-i", release(older), "-i", f"newer={release(newer)}")
    run = squall.run("logical" if logical else "replica", *installs, "--with", overlay, "--seed", 1, *briefly)
    (trial,) = assert_ran_cleanly(run)
    log = run.trial_folder(trial) / "logs" / ("subscriber.log" if logical else "replica.log")
    assert ".".join(map(str, release(newer).version)) in log.read_text()
