"""Failures are grouped, replayed, reduced and bisected, on builds with planted bugs."""

import re
import shutil

import pytest

from planted import function, patched_build
from repro import startup_settings, statements, stock_client_shows
from servers import unprivileged_folder

# Bystanders for the reducer to remove, but none that could reach a bug of the server's own.
PLAIN_WORK = "insert: 1000, select_by_key: 1000"
SMALL = "{tables: {min: 2, max: 3}, rows: {min: 10, max: 40}, without: [partitions, generated_columns, views]}"


def one_node(action):
    return f"""
        var_fuzz: safe
        workers: [{{count: 2, actions: none, weights: {{{PLAIN_WORK}, set_session_variable: 1000, {action}: 500}}}}]
        shape: {SMALL}
        steps: [workload: {{actions: 300}}]
        """


CACHE = f"""
    config: {{shared_preload_libraries: planted}}
    setup: {function("planted_cache")}
    variables:
      extend: {{name: planted.cache, choices: ["off", small, large], mechanisms: session, weight: 3000}}
    actions:
      use_cache: {{sql: SELECT planted_cache(), weight: 500}}
    """


@pytest.fixture(scope="session")
def buggy(postgres):
    with unprivileged_folder() as folder:
        yield patched_build(postgres, folder)


@pytest.fixture(scope="session")
def mended(postgres):
    with unprivileged_folder() as folder:
        yield patched_build(postgres, folder, "-DFIXED")


def failure_about(run, text):
    """The server has bugs of its own, so a run may find more than what was planted."""
    (failure,) = [each for each in run.failures() if text in each["title"]]
    return failure


def times_shown(squall, bundle, install, times, *options):
    output = squall("replay", bundle, "-i", install, "--times", times, *options, expect=1).stdout
    return int(re.findall(rf"showed (\d+) of {times} times", output)[0])


def test_an_extensions_crash_is_reduced_replayed_and_bisected(squall, buggy, mended, postgres, tmp_path):
    overlay = squall.write(CACHE, "cache.yaml")
    run = squall.run(squall.write(one_node("use_cache")), "--with", overlay, "-i", buggy, "--seed", 1, "--reduce", "2m", expect=1)
    crash = failure_about(run, "SIGSEGV")
    assert statements(crash["repro"]) == [
        function("planted_cache"),
        "SET planted.cache = 'large'",
        "SELECT planted_cache()",
    ]
    assert crash["settings"] == {"planted.cache": "large", "shared_preload_libraries": "planted"}
    assert crash["replay"]["shown"] == crash["replay"]["runs"] > 0
    assert stock_client_shows(buggy, crash)

    bundle = shutil.copytree(run.bundle(crash), tmp_path / "elsewhere")
    shutil.rmtree(run.out)
    assert times_shown(squall, bundle, buggy, 1, "--original") == 1
    assert "showed 0 of 1 times" in squall("replay", bundle / "repro.sql", "-i", mended, "--git-bisect").stdout
    stock = squall("replay", bundle, "-i", postgres, "--git-bisect", expect=125)
    assert "refuses shared_preload_libraries" in stock.stderr
    answer = squall("bisect", bundle, "-i", f"old={buggy}", "-i", f"new={mended}", "--times", 1).stdout
    assert re.search(r"^The failure is fixed in new .*, after old ", answer, re.MULTILINE)


def test_a_full_roll_reduces_to_one_startup_setting_and_one_toggle(squall, buggy):
    overlay = f"""
        config: {{shared_preload_libraries: planted}}
        setup: {function("planted_pool")}
        variables:
          extend:
            - {{name: planted.pooled, choices: "on", mechanisms: startup}}
            - {{name: planted.eager, bool: true, mechanisms: session, weight: 1000}}
        actions:
          use_pool: {{sql: SELECT planted_pool(), weight: 500}}
        """
    run = squall.run(squall.write(one_node("use_pool")), "--with", squall.write(overlay, "pool.yaml"), "-i", buggy, "--seed", 2)
    assert len(run.report()["trials"][0]["nodes"][0]["startup"]) > 40
    bundle = run.bundle(failure_about(run, "pool entry _ is not pinned"))
    assert "give a larger --budget" in squall("reduce", bundle, "-i", buggy, "--budget", "1ms", expect=3).stderr
    assert "Reduced to 3 statements" in squall("reduce", bundle, "-i", buggy, "--budget", "2m").stdout
    repro = failure_about(run, "pool entry")["repro"]
    assert startup_settings(repro) == {"shared_preload_libraries": "planted", "planted.pooled": "on"}
    assert statements(repro)[1:] == ["SET planted.eager = 'on'", "SELECT planted_pool()"]


def test_wrong_results_of_one_cause_become_one_short_script(squall, buggy):
    scenario = """
        var_fuzz: safe
        config: {shared_preload_libraries: planted}
        variables:
          extend: {name: planted.hasty, choices: "off", flips: "on", mechanisms: session, weight: 1000}
        workers: [{count: 2, actions: queries}]
        shape:
          tables: {min: 2, max: 3}
          rows: {min: 10, max: 40}
          focus: distinct
          without: [partitions, views, lateral, full_joins, rollup, windows, set_functions, arrays]
        steps: [workload: {actions: 300}]
        """
    run = squall.run(squall.write(scenario), "-i", buggy, "--seeds", "1..2", expect=1)
    assert "Reduced to" in squall("reduce", run.out, "-i", buggy, "--budget", "2m", timeout=600).stdout
    assert "Reduced to" not in squall("reduce", run.out, "-i", buggy).stdout
    failure = failure_about(run, "planted.hasty")
    assert failure["count"] > 1 and "distinct" in failure["features"]
    repro = failure["repro"]
    assert len(statements(repro)) <= 15 and "-- Expected:" in repro and "-- Actual:" in repro
    assert stock_client_shows(buggy, failure)
    assert not stock_client_shows(buggy, {**failure, "repro": repro.replace("hasty = 'on'", "hasty = 'off'")})


@pytest.mark.parametrize("trials", [8, pytest.param(50, marks=pytest.mark.soak)])
def test_three_crashes_give_three_failures(squall, buggy, trials):
    names = ["planted_read", "planted_write", "planted_abort"]
    scenario = f"""
        var_fuzz: safe
        config: {{shared_preload_libraries: planted}}
        setup: [{", ".join(f'"{function(name)}"' for name in names)}]
        actions: {{{", ".join(f"{name}: {{sql: SELECT {name}()}}" for name in names)}}}
        workers: [{{count: 1, actions: none, weights: {{{", ".join(f"{name}: 1" for name in names)}}}}}]
        shape: {{tables: {{min: 1, max: 1}}, rows: {{min: 1, max: 1}}}}
        steps: [workload: {{actions: 10}}]
        """
    run = squall.run(squall.write(scenario), "-i", buggy, "--seeds", f"1..{trials}", expect=1, timeout=600)
    failures = run.failures()
    if any(failure["weak"] for failure in failures):
        pytest.skip("this host sends cores elsewhere")
    titles = {"SIGABRT in planted_abort", "SIGSEGV in planted_read", "SIGSEGV in planted_write"}
    # A few trials may by chance leave one crash out.
    assert len(failures) == len(titles & {failure["title"] for failure in failures}) >= (3 if trials >= 50 else 2)
    assert sum(failure["count"] for failure in failures) == trials


def test_a_baseline_tells_a_shared_bug_from_a_new_one(squall, buggy, mended):
    scenario = f"""
        config: {{shared_preload_libraries: planted, planted.pooled: "on", planted.eager: "on", planted.cache: large}}
        setup: ["{function("planted_pool")}", "{function("planted_cache")}"]
        actions:
          both: {{sql: [SELECT planted_pool(), SELECT planted_cache()], in_order: true}}
        workers: [{{count: 1, actions: none, weights: {{both: 1}}}}]
        shape: {{tables: {{min: 1, max: 1}}, rows: {{min: 1, max: 1}}}}
        steps: [workload: {{actions: 2}}]
        """
    installs = ("-i", f"patched={buggy}", "-i", f"stock={mended}")
    run = squall.run(squall.write(scenario), *installs, "--baseline", "stock", "--seed", 1, expect=1)
    assert {failure["kind"]: (failure["state"], failure["baseline"]) for failure in run.failures()} == {
        "internal-error": ("known", "stock"),
        "crash": ("new", None),
    }


def test_a_race_of_two_connections_replays_and_reduces(squall, postgres):
    scenario = """
        var_fuzz: safe
        setup: |
          CREATE TABLE latch (n int);
          INSERT INTO latch VALUES (1);
          CREATE FUNCTION peek() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
            PERFORM FROM latch FOR UPDATE SKIP LOCKED;
            IF NOT FOUND AND EXISTS (TABLE latch) THEN RAISE 'the latch is taken' USING ERRCODE = 'XX000'; END IF;
          END $$;
        actions:
          hold: {sql: "UPDATE latch SET n = n + 1 RETURNING pg_sleep(0.02)", weight: 1}
          peek: {sql: SELECT peek(), weight: 1}
        steps: [workload: {actions: 100}]
        """
    scenario += f"""shape: {SMALL}
        workers:
          - {{count: 1, actions: none, weights: {{{PLAIN_WORK}, hold: 2000}}}}
          - {{count: 1, actions: none, weights: {{{PLAIN_WORK}, peek: 2000}}, rate: 100}}
        """
    run = squall.run(squall.write(scenario), "-i", postgres, "--seed", 3, "--reduce", "2m", expect=1)
    failure = failure_about(run, "the latch is taken")
    assert not failure["reduction"]["stock_client"] and failure["reduction"]["statements"] <= 8
    assert re.search(r"^UPDATE latch .* -- w0\n(.*\n)*SELECT peek\(\); -- w1: shows the fault", failure["repro"], re.M)
    assert times_shown(squall, run.bundle(failure), postgres, 10) >= 8


def test_a_loss_in_recovery_replays_and_reduces(squall, postgres):
    scenario = f"""
        var_fuzz: safe
        workers: [{{count: 2, actions: none, weights: {{{PLAIN_WORK}}}}}]
        shape: {SMALL}
        steps:
          - sql: CREATE UNLOGGED TABLE fragile AS SELECT 1 AS n; CHECKPOINT
          - workload: {{actions: 100, during: [kill, start]}}
          - restart
          - sql: {{query: SELECT count(*) FROM fragile, expect: 1}}
        """
    run = squall.run(squall.write(scenario), "-i", postgres, "--seed", 4, "--reduce", "2m", expect=1)
    (failure,) = run.failures("assert")
    assert re.findall(r"^--   (\w+):", failure["repro"], re.MULTILINE) == ["sql", "kill", "start", "sql"]
    assert not statements(failure["repro"])
    assert times_shown(squall, run.bundle(failure), postgres, 10) >= 8
