"""What ends `squall run` early, and what it leaves."""

import os
import signal
import subprocess
from xml.etree import ElementTree

import psutil
import pytest

from harness import action_totals, unprivileged, wait_for
from tiny import FAILING, QUICK, SLOW


def verdicts(run):
    return [trial["verdict"] for trial in run.report()["trials"]]


def test_a_deadline_cuts_a_trial_off_without_an_error(squall, postgres):
    run = squall.run(squall.write(SLOW), "-i", postgres, "--seeds", "1..5", "--deadline", "5s", expect=3)
    assert "no trial gave a verdict" in run.stderr
    assert verdicts(run) == ["inconclusive"]
    assert run.report()["trials"][0]["wall_s"] > 0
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
    installs = ("-i", f"patched={postgres}", "-i", f"stock={postgres}")
    run = squall.run(squall.write(FAILING), *installs, "--baseline", "stock", expect=0)
    assert [(failure["state"], failure["baseline"]) for failure in run.failures()] == [("known", "stock")]
    assert [trial["install"] for trial in run.report()["trials"]] == ["patched"]


@pytest.mark.parametrize("reduce", ["0", "10s"])
def test_the_baseline_tells_a_shared_failure_from_one_that_it_lacks(squall, release, reduce):
    scenario = squall.write(
        """
        nodes: {primary: {}}
        steps:
          - one_of:
              - sql: {query: "SELECT 'on both'", expect: never}
              - sql: {query: "SELECT current_setting('server_version_num') >= '16' AS only_on_the_first", expect: t}
        """
    )
    installs = ("-i", release("postgres-15"), "--baseline", release("postgres-18"))
    run = squall.run(scenario, *installs, "--seeds", "1..6", "--reduce", reduce, expect=1)
    states = {"only_on_the_first" in str(failure): failure["state"] for failure in run.failures()}
    assert states == {True: "new", False: "known"} and len(run.failures()) == 2


def test_the_baseline_replays_without_the_settings_that_it_lacks(squall, release):
    scenario = squall.write(
        """
        var_fuzz: safe
        config: {io_method: sync}
        variables: {extend: {name: enable_self_join_elimination, bool: true, mechanisms: [session, startup]}}
        steps: [sql: {query: SELECT 1, expect: 2}]
        """
    )
    installs = ("-i", release("postgres-18"), "--baseline", release("postgres-15"))
    run = squall.run(scenario, *installs, "--set", "enable_distinct_reordering=off", expect=0)
    assert [failure["state"] for failure in run.failures()] == ["known"]


def test_a_baseline_that_is_of_no_use_is_refused(squall, postgres, mariadb):
    for baseline, cause in ((mariadb, "different flavors"), (postgres, "the only install"), ("stock", "stock")):
        assert cause in squall.run("basic", "-i", postgres, "--baseline", baseline, expect=2).stderr


@pytest.mark.soak
def test_an_extension_runs_under_every_scenario_until_the_deadline(squall, postgres):
    overlay = squall.write(
        """
        config: {shared_preload_libraries: pg_stat_statements}
        setup: [CREATE EXTENSION pg_stat_statements]
        actions: [{name: statistics, sql: SELECT count(*) FROM pg_stat_statements, read_only: true}]
        """
    )
    sweep = ("all", "--with", overlay, "--seed", 1, "--for", "1h", "--actions", 200, "--reduce", "10s")
    run = squall.run(*sweep, "-i", postgres, "--deadline", "60s", timeout=60)
    trials = run.report()["trials"]
    assert len({trial["scenario"] for trial in trials}) > 5 and "error" not in verdicts(run)
    assert action_totals(trials)["statistics"]["ok"] > 0
    assert ElementTree.parse(run.out / "junit.xml").findall(".//testcase")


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
