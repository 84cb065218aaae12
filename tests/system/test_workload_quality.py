"""The generated workload is the same for a seed, and the servers accept it."""

import re
from collections import Counter

import pytest

from harness import action_totals

PLANNED = re.compile(r"^(.*); -- n=(\d+)\.(\d+) seq=\d+ us=\d+ result=(\S+)", re.MULTILINE)
TOUCHING_ACTIONS = ("select_by_key", "select", "insert", "update", "delete")
SYNTAX_ERRORS = ("42601", "1064", "1149")
MALFORMED = {
    # Grouping, windowing, casts, types, unknown or ambiguous functions and columns, collations.
    "postgres": "42803 42P20 42846 42804 42P18 42883 42725 42702 42P10 42P21 42P22".split(),
    "mysql": "1055 1111 1136 1222 1241 1052 1305 1582 1267 1270 1271".split(),
}


def planned_statements(run):
    """(worker, epoch, position): (statement, result)."""
    return {
        (log.stem, int(epoch), int(position)): (statement, result)
        for log in run.trial_folder().glob("logs/sql-conn-w*.log")
        for statement, epoch, position, result in PLANNED.findall(log.read_text(errors="surrogateescape"))
    }


def texts(statements, worker):
    return [statement for key, (statement, _) in sorted(statements.items()) if key[0] == worker][:10]


def cut_short(run):
    """Whether a bug of the server may have ended the trial."""
    return any(failure["kind"] not in ("wrong-result", "internal-error") for failure in run.failures())


def worker_of(*actions, count=1):
    return {"count": count, "node": "primary", "actions": "none", "weights": dict.fromkeys(actions, 100)}


def scenario(squall, text, steps="[]", workers="[{count: 4, node: primary}]"):
    return squall.write(f"nodes: {{primary: {{}}}}\nworkers: {workers}\nsteps: {steps}\n{text}")


@pytest.mark.parametrize("actions", [75, pytest.param(2000, marks=pytest.mark.soak)])
def test_a_seed_fixes_every_statement(squall, install, actions):
    """The two runs are each other's CPU load."""
    settings = "var_fuzz: safe\nvariables: {weights: {session: 200, global: 300, reload: 300}}"
    shape = f"shape: {{epoch_actions: {actions // 5}, tables: 3, rows: {{min: 5, max: 100}}}}"
    options = (scenario(squall, f"{settings}\n{shape}", "[workload: 1s]"), "-i", install, "--workers", 8)
    runs = [squall.start_run(*options, "--seed", 7, "--actions", actions) for _ in range(2)]
    for run in runs:
        run.wait(expect=(0, 1), timeout=900)
    first, second = map(planned_statements, runs)

    # What depends on DDL that was given up is skipped, so a place can be missing from one run.
    shared = first.keys() & second.keys()
    assert shared
    assert [(key, first[key], second[key]) for key in shared if first[key][0] != second[key][0]][:3] == []
    if not any(cut_short(run) for run in runs):
        assert len(shared) >= 0.9 * max(len(first), len(second))
        assert len({worker for worker, _, _ in shared}) >= 8 and len({epoch for _, epoch, _ in shared}) >= 5
        assert any(re.match("SET GLOBAL|ALTER SYSTEM", first[key][0]) for key in shared)

    other = planned_statements(squall.run(*options, "--seed", 8, "--actions", 10))
    assert texts(first, "sql-conn-w0") != texts(other, "sql-conn-w0")
    assert texts(first, "sql-conn-w0") != texts(first, "sql-conn-w1")


def assert_valid(run, install):
    trials = run.report()["trials"]
    actions = action_totals(trials)
    total = sum(actions.values(), Counter())
    assert total["total"] > 1000 and total["ok"] >= 0.97 * total["total"]
    # Three standard deviations spare an action that ran only a few times.
    assert not {name: n for name, n in actions.items() if n["ok"] < 0.8 * n["total"] - 1.2 * n["total"] ** 0.5}

    touching = [row for row in run.report()["stats"] if row["action"] in TOUCHING_ACTIONS]
    for name in TOUCHING_ACTIONS:
        rows = [row for row in touching if row["action"] == name]
        assert 2 * sum(row["with_rows"] for row in rows) > sum(row["ok"] for row in rows), name

    # A server's own bugs give such errors now and then, but no syntax error.
    errors = sum((Counter(row["errors"]) for row in run.report()["stats"]), Counter())
    assert not {code: errors[code] for code in SYNTAX_ERRORS if errors[code]}
    malformed = {code: errors[code] for code in MALFORMED[install.flavor] if errors[code]}
    assert sum(malformed.values()) <= 0.002 * total["total"], malformed


def test_the_servers_accept_the_workload(squall, every_install):
    file = scenario(squall, "shape: {epoch_actions: 100, without: big_tables, focus: views}", "[workload: 1s]")
    sweep = ("--seeds", "1..3", "--actions", 200, "--var-fuzz", "safe")
    assert_valid(squall.run(file, "-i", every_install, *sweep, timeout=600), every_install)


@pytest.mark.soak
@pytest.mark.parametrize("name", "postgres-12 postgres-14 postgres-16 postgres-18 mysql-8.0 mysql-9 mariadb".split())
def test_every_release_accepts_the_workload(squall, release, name):
    sweep = ("--seeds", "1..5", "--duration", "5s", "--repeat", 1)
    assert_valid(squall.run("basic", "-i", release(name), *sweep, timeout=600), release(name))


def only_trial(run):
    (trial,) = run.report()["trials"]
    return trial


def test_the_users_own_actions_run_with_their_placeholders_filled(squall, install):
    actions = """
var_fuzz: safe
shape: {epoch_actions: 50, tables: 3, rows: {min: 5, max: 50}, without: [foreign_keys]}
connection_setup: CREATE TEMPORARY TABLE mine (worker integer, number integer)
actions:
  write:
    sql: |
      begin;
      UPDATE {table} SET {column} = {value} WHERE id = {id}; -- one row
      INSERT INTO mine VALUES ({worker}, {int});
      commit
  ask: {sql: "SELECT max({int_column}) FROM {table} WHERE {predicate}", compare: true}
  refused: {sql: [SELECT 1, SELEKT], in_order: true, errors: [42601, 1064]}
"""
    workers = "[{count: 2, node: primary, actions: none, weights: {user: 1}}]"
    file = scenario(squall, actions, "[workload: {actions: 100}]", workers)
    run = squall.run(file, "-i", install, "--seed", 1)
    counts = only_trial(run)["actions"]
    assert counts.keys() == {"write", "ask", "refused"}
    assert all(counts[name]["ok"] >= 0.95 * counts[name]["total"] for name in ("write", "ask"))
    assert 0 < counts["refused"]["ok"] < counts["refused"]["total"]
    assert only_trial(run)["checks"]["settings"] > 10
    assert [event for event in run.events("INVALID_STATEMENT") if event["action"] == "refused"] == []


@pytest.mark.parametrize(
    "text, action, reason",
    [
        ("actions: {mine: {sql: [BEGIN, SELECT * FROM absent, COMMIT]}}", "mine", "mine never succeeded"),
        ("shape: {engines: absent, rows: 5}", "transaction", "the server refused"),
    ],
)
def test_a_workload_that_does_not_work_is_no_pass(squall, postgres, text, action, reason):
    file = scenario(squall, text, "[workload: {actions: 20}]", [worker_of(action)])
    run = squall.run(file, "-i", postgres, "--seed", 1, expect=3)
    assert only_trial(run)["verdict"] == "inconclusive" and reason in only_trial(run)["reason"]


def test_a_sessions_settings_outlive_a_restart(squall, postgres):
    """The division fails in a session that has the default."""
    text = """
var_fuzz: safe
shape: {single_epoch: true, tables: 1, rows: 5}
variables:
  extend: [{name: application_name, flavor: postgres, choices: [toggled], mechanisms: session, weight: 100000}]
actions: {probe: "SELECT 1 / (current_setting('application_name') = 'toggled')::int"}
"""
    steps = """
  - workload: {actions: 20, weights: {set_session_variable: 1, probe: 0}}
  - restart: primary
  - workload: {actions: 5, weights: {probe: 1}}"""
    file = scenario(squall, text, steps, "[{count: 2, node: primary, actions: none}]")
    run = squall.run(file, "-i", postgres, "--seed", 1, expect=0)
    assert only_trial(run)["actions"]["probe"] == {"total": 10, "ok": 10}


def test_a_transaction_that_an_ordinary_error_undid_is_opened_again(squall, mysql):
    text = """
shape: {tables: 1, rows: 5}
setup: ["CREATE PROCEDURE undoes() BEGIN ROLLBACK; SIGNAL SQLSTATE '45000'; END"]
actions: {mine: {sql: [BEGIN, SAVEPOINT s, CALL undoes(), ROLLBACK TO s, COMMIT], errors: 1644}}
"""
    run = squall.run(scenario(squall, text, "[workload: {actions: 5}]", [worker_of("mine")]), "-i", mysql, expect=(0, 3))
    assert [row["errors"] for row in run.report()["stats"]] == [{"1644": 5}]


def test_a_kill_does_not_cost_the_workers_their_quota(squall, postgres):
    text = "shape: {tables: 1, rows: 5}\nactions: {slow: SELECT pg_sleep(0.01)}"
    steps = "[workload: {actions: 40, during: [kill: primary, start: primary]}]"
    run = squall.run(scenario(squall, text, steps, [worker_of("slow", count=2)]), "-i", postgres, "--seed", 1, expect=0)
    assert only_trial(run)["actions"]["slow"]["total"] >= 2 * 39


def test_tables_stay_bounded(squall, postgres):
    shape = "shape: {single_epoch: true, tables: 2, rows: 30, focus: [keyless_tables, composite_keys, key_updates]}"
    ids = "SELECT id FROM t0 UNION ALL SELECT id FROM t1"
    bounded = f"SELECT count(*) BETWEEN 5 AND 180 AND max(id) < 30 FROM ({ids}) t"
    steps = f'[workload: {{actions: 1000}}, sql: {{node: primary, query: "{bounded}", expect: t}}]'
    run = squall.run(scenario(squall, shape, steps, [worker_of("writes", count=4)]), "-i", postgres, "--seed", 1)
    assert run.failures("assert") == []
    assert cut_short(run) or len(run.events("ASSERT")) == 1


def test_128_workers_work_in_teams(squall, install):
    workers = worker_of("select_by_key", "insert", "update", count=128)
    workers["weights"] |= {"alter_table": 5, "create_index": 5}
    file = scenario(squall, "shape: {without: big_tables}", "[workload: {actions: 15}]", [workers])
    run = squall.run(file, "-i", install, "--seed", 1)
    assert cut_short(run) or len({row["worker"] for row in run.report()["stats"] if row["ok"]}) == 128
    named = {}
    for (worker, _, _), (statement, _) in planned_statements(run).items():
        named.setdefault(worker, set()).update(re.findall(r"\bt\d+\b", statement))
    # A team has up to 7 tables, and a worker strays now and then.
    assert max(map(len, named.values())) <= 12 and (cut_short(run) or len(set().union(*named.values())) > 30)


def test_a_deadlock_that_mysql_cannot_see_does_not_wait_for_its_timeout(squall, mysql):
    text = """
shape: {tables: 1, rows: 5}
config: {innodb_lock_wait_timeout: 8, lock_wait_timeout: 60}
setup: CREATE TABLE a (n int); CREATE TABLE b (n int); INSERT INTO b VALUES (1)
actions:
  holds_table: BEGIN; SELECT * FROM a; DO SLEEP(0.5); UPDATE b SET n = 2; COMMIT
  holds_row: BEGIN; UPDATE b SET n = 3; DO SLEEP(1); SELECT * FROM a; COMMIT
  alters: DO SLEEP(0.5); ALTER TABLE a ADD COLUMN m int
"""
    workers = [worker_of("holds_table"), worker_of("holds_row"), worker_of("alters")]
    file = scenario(squall, text, "[workload: {actions: 1}]", workers)
    run = squall.run(file, "-i", mysql, "--seed", 1, expect=(0, 3))
    assert only_trial(run)["statements"]["total"] == 12
    assert "1205" not in {code for row in run.report()["stats"] for code in row["errors"]}


@pytest.mark.soak  # its statements are put in order by sleeps
def test_a_vacuum_that_cannot_truncate_does_not_hold_up_the_others(squall, postgres):
    """Left alone it would give up after 5 s, and succeed."""
    text = """
shape: {tables: 1, rows: 5}
setup: CREATE TABLE a WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 5000) AS n; DELETE FROM a
actions:
  vacuums: SELECT pg_sleep(0.5); VACUUM a
  holds: BEGIN; SELECT * FROM a; SELECT pg_sleep(2); COMMIT
  alters: SELECT pg_sleep(1); ALTER TABLE a ADD COLUMN IF NOT EXISTS m int
"""
    workers = [worker_of("vacuums"), worker_of("holds"), worker_of("alters", count=2)]
    run = squall.run(scenario(squall, text, "[workload: {actions: 1}]", workers), "-i", postgres, expect=(0, 3))
    assert {row["action"]: row["errors"] for row in run.report()["stats"] if row["errors"]} == {"vacuums": {"57014": 1}}


def test_an_index_that_outlives_its_failed_build_is_no_surplus(squall, postgres):
    """The reader makes each concurrent build time out, and then its DROP. A REINDEX then makes the index valid."""
    text = """
shape: {single_epoch: true, tables: 1, rows: 5, focus: [indexes, concurrent_index], without: [partitions, views]}
connection_setup: SET lock_timeout = 1
actions: {holds: "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_sleep(0.03) FROM t0 LIMIT 1; COMMIT"}
"""
    steps = "[workload: {actions: 20}, sql: REINDEX TABLE t0, check: structure]"
    workers = [worker_of("holds"), {**worker_of("create_index"), "rate": 50}]
    run = squall.run(scenario(squall, text, steps, workers), "-i", postgres, "--seed", 1, expect=0)
    log = (run.trial_folder() / "logs" / "sql-conn-w1.log").read_text()
    assert re.search(r"^DROP INDEX .* result=55P03", log, re.MULTILINE)
