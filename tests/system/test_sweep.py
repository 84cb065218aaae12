"""A sweep from end to end: on a fleet, on one machine, and in awkward places."""

import os
import re
import shutil
import sys
from collections import Counter

import pytest

import tiny
from harness import free_port, unprivileged
from servers import fresh_server

BRIEF = ("--actions", 20, "--repeat", 1, "--workers", 2)


def rolls(trial):
    return {node["name"]: (node["run"], node["startup"]) for node in trial["nodes"]}


def assert_judged(report, seeds):
    """A trial may fail, since the servers have bugs of their own, but it must have run."""
    assert report["sweep"]["state"] == "done"
    assert sorted(trial["seed"] for trial in report["trials"]) == list(seeds)
    for trial in report["trials"]:
        assert trial["verdict"] in ("pass", "fail"), trial
        assert trial["verdict"] == "fail" or trial["statements"]["ok"] > 0, trial


def test_two_agents_share_a_sweep_and_a_local_run_gets_the_same_rolls(squall, fleet, install):
    for name in ("east", "west"):
        fleet.agent(name, "-i", install)
    seeds = range(31, 51)
    fleet("submit", "replica", "--seeds", "31..50", *BRIEF, "--reduce", 0, "--wait", expect=(0, 1), timeout=900)

    report = fleet.report()
    assert_judged(report, seeds)
    trials = {trial["seed"]: trial for trial in report["trials"]}
    assert {trial["agent"] for trial in trials.values()} == {"east", "west"}
    places = Counter((seed, node["run"]) for seed, trial in trials.items() for node in trial["nodes"])
    assert len(places) >= 2 * len(seeds) and max(places.values()) == 1
    for trial in trials.values():
        assert rolls(trial)["primary"][1] != rolls(trial)["replica"][1]

    run = squall.run("replica", "-i", install, "--seed", 42, *BRIEF)
    assert rolls(run.report()["trials"][0]) == rolls(trials[42])
    events = run.events()
    for name, (index, startup) in rolls(trials[42]).items():
        started = next(i for i, event in enumerate(events) if event["KIND"] == "NODE" and event["name"] == name)
        printed = [event for event in events[:started] if event["KIND"] == "STARTUP_VARIABLE" and event["node"] == name]
        assert startup and {event["name"]: event["value"] for event in printed} == startup
        assert {event["run"] for event in printed} == {str(index)}


def test_runs_twice_at_once_as_two_users_from_a_deep_folder_with_spaces(squall, install, public_dir):
    deep = public_dir.joinpath(*["a folder with spaces in its name"] * 6)
    deep.mkdir(parents=True)
    deep.chmod(0o777)
    squall.program = shutil.copy(squall.program, deep)
    squall.cwd = deep

    ours = squall.start_run("replica", "-i", install, "--seed", 1, *BRIEF)
    theirs = squall.start_run("replica", "-i", install, "--seed", 1, *BRIEF, prefix=unprivileged())
    for run in (ours, theirs):
        run.wait(expect=(0, 1))
        assert_judged(run.report(), [1])


def test_leaves_a_system_server_alone(squall, install, public_dir):
    """The bystander has the default port, unless a real system server does, and every variable points at it."""
    port = str(free_port({"postgres": 5432, "mysql": 3306}[install.flavor]))
    settings = {
        "postgres": {"listen_addresses": "127.0.0.1", "log_connections": "on"},
        "mysql": {"bind_address": "127.0.0.1", "skip_networking": "0"},
    }
    with fresh_server(install, {"port": port, **settings[install.flavor]}) as bystander:
        squall.env.update(PGHOST=str(bystander.socket.parent), PGPORT=port, PGDATA=str(bystander.socket.parent / "data"))
        squall.env.update(MYSQL_UNIX_PORT=str(bystander.socket), MYSQL_TCP_PORT=port, HOME=str(public_dir))
        (public_dir / ".my.cnf").write_text(f"[client]\nsocket={bystander.socket}\n[mysqld]\nno-such-option\n")

        def connections():
            if install.flavor == "postgres":
                bystander.sql("SELECT 1")
                return bystander.log.read_text().count("connection received")
            return int(bystander.sql("SELECT CONNECTION_ID()"))

        before = connections()
        scenario = squall.write(
            """
            nodes: {primary: {}, replica: {replicates: primary}}
            steps: [sql: CREATE TABLE t (id int PRIMARY KEY), check: all, restart: primary, sleep: 1h]
            """
        )
        run = squall.start_run(scenario, "-i", install)
        run.wait_for_event("STEP", name="sleep")
        for name in ("primary", "replica"):
            for listener in run.node(name).process.connections("tcp"):
                assert listener.laddr.ip == "127.0.0.1" and listener.laddr.port not in (3306, 5432, int(port))
        run.popen.terminate()
        run.wait(expect=3)
        assert connections() == before + 1


def test_a_second_run_adds_a_sweep_and_destroys_nothing(squall, postgres):
    first = squall.run("basic", "-i", postgres, "--seed", 1, *BRIEF)
    report = first.report()
    (first.out / "notes.txt").write_text("mine")
    kept = {path: path.read_bytes() for path in [first.out / "notes.txt", *first.out.glob("trials/**/*.log")]}
    assert len(kept) > 2

    second = squall.run("basic", "-i", postgres, "--seeds", "1..2", *BRIEF, out=first.out)
    assert second.report()["sweep"]["id"] == report["sweep"]["id"] + 1
    assert_judged(second.report(), [1, 2])
    assert second.report("--sweep", report["sweep"]["id"])["trials"] == report["trials"]
    assert {path: path.read_bytes() for path in kept} == kept


def test_progress_is_one_line_on_a_terminal_and_plain_lines_in_a_pipe(squall, postgres):
    sweep = (squall.write(tiny.BRIEF.replace("2s", "0.5s")), "-i", postgres, "--seeds", "1..5")
    piped = squall.run(*sweep, expect=0).stderr
    assert "5/5 trials: 5 pass" in piped and not {"\r", "\033"} & set(piped)

    squall.env["TERM"] = "xterm"
    on_a_terminal = (sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])")
    run = squall.start_run(*sweep, prefix=on_a_terminal)
    run.wait()
    assert re.search(r"\033\[K\d/5 trials: \d pass; ETA \d", run.stdout), run


def test_a_built_in_scenario_that_is_printed_runs_the_same_from_a_file(squall, postgres):
    assert {"basic", "replica"} <= {line.split()[0] for line in squall("scenarios").stdout.splitlines()}
    assert "replica" in squall("scenarios", "replicca", expect=2).stderr
    path = squall.write(squall("scenarios", "basic").stdout)
    first, second = (squall.run(each, "-i", postgres, "--seed", 1, *BRIEF).report()["trials"] for each in ("basic", path))
    assert rolls(first[0]) == rolls(second[0])


@pytest.mark.parametrize(
    "arguments, causes",
    [
        (["-i", "/no/such/install"], ["/no/such/install"]),
        (["-i", os.path.dirname(__file__)], [os.path.dirname(__file__)]),
        (["--seedz", "1"], ["--seedz"]),
        (["--seeds", "9..1"], ["9..1"]),
        (["--seeds", "1..x"], ["1..x"]),
        (["--seeds", f"1..{2**53}"], [str(2**53)]),
        (["--duration", "soon"], ["soon"]),
        (["--rolls", "2000"], ["--rolls", "1000"]),
        (["--focus", "merge", "--without", "MERGE"], ["merge", "--focus", "--without"]),
        (["replicca"], ["replicca", "replica"]),
        (["scenario.yaml"], ["scenario.yaml:4", "replicate", "replicates"]),
    ],
)
def test_wrong_usage_gets_one_line_that_names_the_cause(squall, arguments, causes):
    squall.write(
        """
        nodes:
          primary: {}
          replica:
            replicate: primary
        """
    )
    run = squall.run(*arguments, expect=2)
    (line,) = run.stderr.splitlines()
    assert all(cause in line for cause in causes), line
    assert not run.stdout and not run.out.exists()
