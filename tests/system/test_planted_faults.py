"""Faults done to a trial's servers from outside, and signals to Squall itself."""

import signal
import subprocess

import pytest

from harness import wait_for

# Its workers only sleep, so that a signal always finds the server in the same place.
NAPPING = """
    name: napping
    nodes: {primary: {}, replica: {replicates: primary}}
    actions:
      - {name: nap, flavor: postgres, sql: SELECT pg_sleep(0.5), read_only: true}
      - {name: doze, flavor: mysql, sql: SELECT SLEEP(0.5), read_only: true}
    workers:
      - {count: 1, node: primary, actions: none, weights: {nap: 1, doze: 1}}
      - {count: 1, node: replica, actions: none, weights: {nap: 1, doze: 1}}
    steps: [workload: 10m]
    """


def napping_backend(node):
    """Waits until a worker has just begun to sleep on the node."""
    if node.install.flavor == "mysql":
        query = "SELECT 1 FROM information_schema.processlist WHERE state = 'User sleep'"
        return wait_for("a worker", lambda: node.sql(query)) and node.process
    query = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND now() - query_start < '0.2 s'"
    pid = int(wait_for("a worker", lambda: node.sql(query)))
    return next(child for child in node.process.children() if child.pid == pid)


def wait_until_gone(*nodes):
    wait_for("the trial to end", lambda: not any(node.process.is_running() for node in nodes))


def test_crashes_on_either_node_fail_their_trials_and_are_grouped(squall, install):
    run = squall.start_run(squall.write(NAPPING), "-i", install, "--seeds", "1..3")
    for victim in ("primary", "replica", "primary"):
        nodes = {name: run.node(name) for name in ("replica", "primary")}
        napping_backend(nodes[victim]).send_signal(signal.SIGSEGV)
        wait_until_gone(*nodes.values())
    run.wait(expect=1)

    report = run.report()
    assert [trial["verdict"] for trial in report["trials"]] == ["fail"] * 3
    (crash,) = report["failures"]
    assert (crash["kind"], crash["state"], crash["count"], crash["seeds"]) == ("crash", "new", 3, [1, 2, 3])
    assert "SIGSEGV" in crash["title"]
    text = squall("report", run.out, expect=None).stdout
    assert crash["title"] in text and "signal 11" in text


def test_a_row_changed_on_the_replica_is_reported(squall, install, public_dir):
    # A standby takes no writes, so its file is edited. Frozen, the page is never sent to it again.
    tamper = public_dir / "tamper"
    tamper.write_text(
        f"""#!/bin/sh
        {install}/bin/pg_checksums --disable "$1"
        grep -rlZ genuine-row "$1/base" | LC_ALL=C xargs -0 sed -i s/genuine-row/changed-row/
        """
    )
    tamper.chmod(0o755)
    freeze = ", VACUUM FREEZE planted" if install.flavor == "postgres" else ""
    scenario = squall.write(
        f"""
        nodes:
          primary:
            setup: ["CREATE TABLE planted (id int PRIMARY KEY, v varchar(20))",
                    "INSERT INTO planted VALUES (1, 'genuine-row')"{freeze}]
          replica: {{replicates: primary}}
        steps:
          - check: replicas
          - flavor: postgres
            steps:
              - stop: replica
              - exec: {{program: tamper, node: replica, args: "{{data_dir}}"}}
              - start: replica
          - flavor: mysql
            steps:
              - sql: {{node: replica, query: SET GLOBAL read_only = OFF}}
              - sql: {{node: replica, query: "SET sql_log_bin = 0; UPDATE planted SET v = 'changed-row'"}}
          - check: replicas
        """
    )
    run = squall.run(scenario, "-i", install, "--seed", 1, "--program", f"tamper={tamper}", expect=1)
    (failure,) = run.failures("replication")
    assert failure["count"] == 1
    text = squall("report", run.out, "--failure", failure["id"], expect=None).stdout
    assert "genuine-row" in text and "changed-row" in text


def test_a_stopped_backend_becomes_a_hang_and_the_sweep_goes_on(squall, install):
    run = squall.start_run(squall.write(NAPPING), "-i", install, "--seeds", "1..2")
    for number in (signal.SIGSTOP, signal.SIGSEGV):
        replica, primary = run.node("replica"), run.node("primary")
        napping_backend(primary).send_signal(number)
        wait_until_gone(primary, replica)
    run.wait(expect=1)
    assert {failure["kind"]: failure["seeds"] for failure in run.failures()} == {"hang": [1], "crash": [2]}


def spin(node):
    """Starts a statement that never ends."""
    forever = {
        "postgres": "DO $$ BEGIN LOOP END LOOP; END $$",
        "mysql": "SELECT BENCHMARK(100000000000000, 1 + RAND())",
    }
    client = subprocess.Popen(node.command(), stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    client.stdin.write(forever[node.install.flavor].encode())
    client.stdin.close()
    running = {
        "postgres": "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'DO %'",
        "mysql": "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'SELECT BENCHMARK%'",
    }
    wait_for("the statement to run", lambda: node.sql(running[node.install.flavor]))
    return client


@pytest.mark.parametrize(
    ("server", "ending"),
    [
        ("postgres", "Ctrl-C"),
        ("postgres", "SIGKILL to run"),
        ("postgres", "SIGKILL to its group"),
        ("postgres", "SIGKILL to an agent"),
        ("mariadb", "SIGKILL to run"),
    ],
)
def test_nothing_outlives_squall(squall, request, nothing_left, server, ending):
    install = request.getfixturevalue(server)
    sweep = (squall.write(NAPPING), "--seeds", "1..5")
    if ending == "SIGKILL to an agent":
        fleet = request.getfixturevalue("fleet")
        fleet("submit", *sweep, "--reduce", 0)
        victim, report = fleet.agent("doomed", "-i", install), fleet.report
    else:
        victim = squall.start_run(*sweep, "-i", install)
        report = victim.report

    replica, primary = victim.node("replica"), victim.node("primary")
    napping_backend(primary).send_signal(signal.SIGSEGV)
    wait_until_gone(primary, replica)
    wait_for("the first verdict", lambda: [trial for trial in report()["trials"] if trial["verdict"] == "fail"])

    replica, primary = victim.node("replica"), victim.node("primary")
    client = spin(primary)
    napping_backend(replica).suspend()
    if ending == "Ctrl-C":
        victim.signal_group(signal.SIGINT)
    elif ending == "SIGKILL to its group":
        victim.signal_group(signal.SIGKILL)
    else:
        victim.signal(signal.SIGKILL)
    victim.wait()
    client.wait(60)

    assert [(trial["seed"], trial["verdict"]) for trial in report()["trials"]][0] == (1, "fail")
    squall.close()
    nothing_left()
    assert not primary.data.exists() and not replica.data.exists()


def test_sigint_to_the_checkpointer_is_no_crash(squall, release):
    kills = "kill: {process: checkpointer, signal: INT}, kill: {node: replica, process: checkpointer, signal: INT}"
    scenario = f"nodes: {{primary: {{}}, replica: {{replicates: primary}}}}\nsteps: [{kills}, check: replicas]"
    run = squall.run(squall.write(scenario), "-i", release("postgres-18"), "--seed", 1, expect=0)
    assert [event["state"] for event in run.events("NODE")].count("running") == 4


def test_a_kill_that_finds_no_process_is_no_pass(squall, postgres):
    run = squall.run(squall.write("steps: [kill: {process: archiver}]"), "-i", postgres, "--seed", 1, expect=3)
    assert 'primary has no process "archiver"' in run.events("OUTCOME")[0]["reason"]


def test_a_library_that_is_not_installed_is_no_finding(squall, postgres):
    scenario = squall.write("config: {shared_preload_libraries: not_installed}\nsteps: [sql: SELECT 1]")
    run = squall.run(scenario, "-i", postgres, "--seed", 1, expect=3)
    assert "refuses shared_preload_libraries" in run.events("OUTCOME")[0]["reason"] and not run.failures()
