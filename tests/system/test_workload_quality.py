"""The generated workload is the same for a seed, and the servers accept it."""

import re
from collections import Counter

import pytest

from harness import action_totals

PLANNED = re.compile(r"^(.*); -- n=(\d+)\.(\d+) seq=\d+ us=\d+ result=(\S+)", re.MULTILINE)
MALFORMED = {
    # Syntax, grouping, windowing, casts, types, unknown or ambiguous functions and columns, collations.
    "postgres": "42601 42803 42P20 42846 42804 42P18 42883 42725 42702 42P10 42P21 42P22".split(),
    "mysql": "1064 1149 1055 1111 1136 1222 1241 1052 1305 1582 1267 1270 1271".split(),
}


def planned_statements(run):
    """(worker, epoch, position): (statement, result)."""
    return {
        (log.stem, int(epoch), int(position)): (statement, result)
        for log in run.trial_folder().glob("logs/sql-conn-w*.log")
        for statement, epoch, position, result in PLANNED.findall(log.read_text(errors="surrogateescape"))
    }


def texts(statements, worker):
    return [statement for key, (statement, _) in sorted(statements.items()) if key[0] == worker][:50]


def test_a_seed_fixes_every_statement(squall, install):
    """The two runs are each other's CPU load."""
    short_epochs = squall.write("shape: {epoch_actions: 400, rows: {max: 300}}")
    options = ("basic", "-i", install, "--with", short_epochs, "--repeat", 1, "--workers", 8)
    runs = [squall.start_run(*options, "--seed", 7, "--actions", 2000) for _ in range(2)]
    for run in runs:
        run.wait(expect=(0, 1), timeout=900)
    first, second = map(planned_statements, runs)

    # What depends on DDL that was given up is skipped, so a place can be missing from one run.
    shared = first.keys() & second.keys()
    assert len(shared) >= 0.9 * max(len(first), len(second))
    assert [(key, first[key], second[key]) for key in shared if first[key][0] != second[key][0]][:3] == []
    assert len({worker for worker, _, _ in shared}) >= 8 and len({epoch for _, epoch, _ in shared}) >= 5
    assert any(re.match("SET GLOBAL|ALTER SYSTEM", first[key][0]) for key in shared)

    other = planned_statements(squall.run(*options, "--seed", 8, "--actions", 50))
    assert texts(first, "sql-conn-w0") != texts(other, "sql-conn-w0")
    assert texts(first, "sql-conn-w0") != texts(first, "sql-conn-w1")


def assert_valid(run, install):
    trials = run.report()["trials"]
    actions = action_totals(trials)
    total = sum(actions.values(), Counter())
    assert total["total"] > 1000 and total["ok"] >= 0.97 * total["total"]
    # Three standard deviations spare an action that ran only a few times.
    assert not {name: n for name, n in actions.items() if n["ok"] < 0.8 * n["total"] - 1.2 * n["total"] ** 0.5}

    malformed = re.compile(rf"^.* result=(?:{'|'.join(MALFORMED[install.flavor])})\b", re.MULTILINE)
    logs = list(run.out.glob("trials/*/logs/sql-conn-*.log"))
    assert logs and [line for log in logs for line in malformed.findall(log.read_text(errors="replace"))][:3] == []


def test_the_servers_accept_the_workload(squall, every_install):
    short_epochs = squall.write("shape: {epoch_actions: 100, rows: {max: 300}}")
    sweep = ("--seed", 3, "--actions", 1000, "--repeat", 1, "--keep", "all")
    assert_valid(squall.run("basic", "-i", every_install, "--with", short_epochs, *sweep, timeout=600), every_install)


@pytest.mark.soak
@pytest.mark.parametrize("name", "postgres-12 postgres-14 postgres-16 postgres-18 mysql-8.0 mysql-9 mariadb".split())
def test_every_release_accepts_the_workload(squall, release, name):
    sweep = ("--seeds", "1..5", "--duration", "5s", "--repeat", 1, "--keep", "all")
    assert_valid(squall.run("basic", "-i", release(name), *sweep, timeout=600), release(name))
