"""What ends `squall run` early, and what it leaves."""

import os
import signal
import subprocess
from xml.etree import ElementTree

import psutil
import pytest

from harness import unprivileged, wait_for

QUICK = "{name: quick, nodes: {primary: {}}, steps: [{sql: {query: SELECT 1, expect: '1'}}]}"
SLOW = "{name: slow, nodes: {primary: {}}, steps: [{sleep: 1h}]}"
FAILING = "{name: failing, nodes: {primary: {}}, steps: [{sql: {query: SELECT 1, expect: '2'}}]}"
ONLY_ON_16_0 = """
    name: old
    nodes: {primary: {}}
    steps:
      - sql: {query: "SELECT current_setting('server_version_num') = '160000'", expect: f}
"""


def verdicts(run):
    return [trial["verdict"] for trial in run.report()["trials"]]


def test_a_deadline_cuts_a_trial_off_without_an_error(squall, postgres):
    run = squall.run(squall.write(SLOW), "-i", postgres, "--seeds", "1..5", "--deadline", "3s", expect=3)
    assert "no trial gave a verdict" in run.stderr
    assert verdicts(run) == ["inconclusive"]
    assert run.report()["sweep"]["state"] == "done"
    ElementTree.parse(run.out / "junit.xml")


def test_sigterm_writes_the_reports(squall, postgres):
    run = squall.start_run(squall.write(QUICK), "-i", postgres, "--for", "1h")
    wait_for("a result", lambda: " pass" in run.stderr.replace(" 0 pass", ""))
    run.signal(signal.SIGTERM)
    run.wait(expect=3)
    assert "pass" in verdicts(run) and "error" not in verdicts(run)
    assert ElementTree.parse(run.out / "junit.xml").findall(".//testcase")


def test_fail_fast_stops_after_that_many_failed_trials(squall, postgres):
    run = squall.run(squall.write(FAILING), "-i", postgres, "--seeds", "1..1000", "--fail-fast", "2", expect=1)
    assert 2 <= verdicts(run).count("fail") <= len(verdicts(run)) < 20


def test_a_failure_that_the_baseline_has_too_is_known(squall, postgres):
    installs = ("-i", f"patched={postgres.path}", "-i", f"stock={postgres.path}")
    run = squall.run(squall.write(FAILING), *installs, "--baseline", "stock", expect=0)
    assert [failure["state"] for failure in run.failures()] == ["known"]
    assert [trial["install"] for trial in run.report()["trials"]] == ["patched"]


@pytest.mark.soak
def test_a_failure_that_the_baseline_lacks_stays_new(squall, release):
    old, newer = release("postgres-16.0"), release("postgres-16.1")
    run = squall.run(squall.write(ONLY_ON_16_0), "-i", old, "--baseline", newer, "--reduce", "10s", expect=1)
    assert [failure["state"] for failure in run.failures()] == ["new"]


def test_a_sweep_whose_trials_all_end_in_error_is_given_up(squall, postgres):
    broken = squall.write("{name: broken, setup: [SELEC 1], nodes: {primary: {}}, steps: [{check: all}]}")
    run = squall.run(broken, "-i", postgres, "--seeds", "1..1000", expect=3)
    assert verdicts(run) == ["error"] * 5
    assert "SELEC" in run.stderr.splitlines()[-1]


@pytest.mark.parametrize("generation", [1, 2, 3], ids=["trial", "keeper", "slot"])
def test_a_trial_is_run_again_whichever_of_its_processes_is_killed(squall, postgres, generation):
    run = squall.start_run(squall.write(SLOW), "-i", postgres)
    run.wait_for_event("STEP")
    server = run.node().process
    server.parents()[generation - 1].kill()
    run.wait_for_event("LEASE", attempt="2")
    assert not server.is_running() or server.status() == psutil.STATUS_ZOMBIE


def test_only_failed_trials_keep_their_logs(squall, postgres):
    passed = squall.run(squall.write(QUICK), "-i", postgres, "--seeds", "1..2", expect=0)
    assert os.listdir(passed.trial_folder()) == ["events.log"]
    failed = squall.run(squall.write(FAILING), "-i", postgres, "--seeds", "1..2", expect=1)
    assert (failed.trial_folder() / "logs" / "primary.log").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs two users")
def test_another_user_can_report_on_roots_folder(squall, postgres, public_dir):
    run = squall.run(squall.write(QUICK), "-i", postgres, out=public_dir / "out", expect=0)
    program = public_dir / "squall"
    program.write_bytes(squall.program.read_bytes())
    program.chmod(0o755)
    assert b"1 pass" in subprocess.check_output([*unprivileged(), program, "report", run.out])
