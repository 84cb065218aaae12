"""A fleet as its operator sees it."""

import json
import os
import shutil
import signal
import time

import psutil
import pytest

from harness import Fleet, parse_events, wait_for
from tiny import BRIEF, FAILING, GATED, QUICK, SLOW


def status(fleet):
    return json.loads(fleet("status", "--format", "json").stdout)


def agent_status(fleet, name):
    return next((agent for agent in status(fleet)["agents"] if agent["name"] == name), {})


def wait_for_state(fleet, name, state):
    wait_for(f"{name} to be {state}", lambda: agent_status(fleet, name).get("state") == state)


def test_watch_report_and_fetch_work_from_afar(squall, fleet, postgres):
    fleet("submit", squall.write(FAILING), "--seeds", "1..2", "--reduce", "20s")
    watcher = fleet.start("watch", "1")
    wait_for("the watcher", lambda: "no agent is connected" in watcher.stderr)
    agent = fleet.agent("a", "-i", postgres, "--exit-when-idle")
    watcher.wait(expect=1)
    agent.wait(expect=0)
    assert "no agent can run it" not in watcher.stderr
    assert [(event["trial"], event["agent"]) for event in watcher.events("OUTCOME")] == [("1", "a"), ("2", "a")]

    report = json.loads(fleet("report", "--format", "json", expect=(0, 1)).stdout)
    (failure,) = report["failures"]
    assert failure["seeds"] == [1, 2]
    fleet("fetch", failure["id"], "--out", "fetched")
    assert "SELECT 1" in (squall.cwd / "fetched" / "repro.sql").read_text()
    squall("replay", "fetched", "-i", postgres, expect=1)
    assert "exists" in fleet("fetch", failure["id"], "--out", "fetched", expect=2).stderr
    assert not list((fleet.agent_folder("a") / "agent" / "leases").iterdir())


def test_watching_the_whole_fleet_shows_its_rates(squall, fleet, postgres):
    fleet.agent("a", "-i", postgres)
    watcher = fleet.start("watch")
    fleet("submit", squall.write(SLOW))
    watcher.wait_for_event("RATES", running="1")


def test_cancel_stops_servers_and_frees_the_slot(squall, fleet, postgres):
    agent = fleet.agent("a", "-i", postgres)
    waiting = fleet.start("submit", squall.write(SLOW), "--seeds", "1..1000000000", "--wait")
    wait_for_state(fleet, "a", "working")
    server = agent.node().process
    fleet("cancel", "1")
    waiting.wait(expect=3)
    assert not server.is_running()
    assert fleet.report()["sweep"]["state"] == "cancelled"
    assert "no sweep 7" in fleet("cancel", "7", expect=2).stderr
    fleet("submit", squall.write(QUICK), "--wait")


def test_a_drained_agent_finishes_its_trial_and_takes_no_more(squall, fleet, postgres):
    fleet.agent("a", "-i", postgres)
    waiting = fleet.start("submit", squall.write(BRIEF), "--seeds", "1..100", "--wait")
    wait_for_state(fleet, "a", "working")
    fleet("drain", "a", "--wait")
    (sweep,) = status(fleet)["sweeps"]
    assert (sweep["running"], sweep["stuck"], sweep["inconclusive"]) == (0, True, 0) and sweep["pass"] >= 1
    wait_for("the reason", lambda: "a is drained" in waiting.stderr)
    fleet("drain", "a", "--resume")
    wait_for_state(fleet, "a", "working")


@pytest.mark.parametrize("number, finisher", [(signal.SIGTERM, "b"), (signal.SIGUSR1, "a")])
def test_a_signalled_agent_hands_its_trial_back_or_finishes_it(squall, fleet, postgres, number, finisher):
    agents = {"a": fleet.agent("a", "-i", postgres)}
    waiting = fleet.start("submit", squall.write(GATED), "--wait")
    wait_for_state(fleet, "a", "working")
    agents["a"].signal(number)
    if finisher == "b":
        agents["a"].wait(expect=0)
        agents["b"] = fleet.agent("b", "-i", postgres)
    log = fleet.folder / "trials" / "1" / "events.log"
    attempt = "RUN" if finisher == "a" else "LEASE"
    wait_for("the gate", lambda: log.exists() and "wait_log" in log.read_text().partition(attempt)[2])
    agents[finisher].node().script("DO $$ BEGIN RAISE LOG 'the gate is open'; END $$")  # the trial may end before it answers
    waiting.wait(expect=0)
    agents["a"].wait(expect=0)
    assert [trial["agent"] for trial in fleet.report()["trials"]] == [finisher]


def test_an_agent_that_is_told_to_stop_many_times_hands_back_at_once(squall, postgres):
    fleet = Fleet(squall, "--lease-timeout", "1h")
    agent = fleet.agent("a", "-i", postgres)
    fleet("submit", squall.write(SLOW))
    wait_for_state(fleet, "a", "working")
    while agent.running:
        agent.signal(signal.SIGTERM)
        time.sleep(0.001)
    wait_for("the lease to come back", lambda: status(fleet)["sweeps"][0]["running"] == 0)


def test_an_agent_is_not_idle_while_a_silent_one_has_a_lease(squall, postgres):
    fleet = Fleet(squall, "--lease-timeout", "10s")
    doomed = fleet.agent("doomed", "-i", postgres)
    fleet("submit", squall.write(SLOW))
    wait_for_state(fleet, "doomed", "working")
    doomed.signal(signal.SIGKILL)
    wait_for("its silence", lambda: agent_status(fleet, "doomed").get("state") != "working")
    fleet("submit", squall.write(QUICK))
    heir = fleet.agent("heir", "-i", postgres, "--exit-when-idle")
    log = fleet.folder / "trials" / "1" / "events.log"
    wait_for("the second attempt", lambda: not heir.running or (log.exists() and "agent=heir" in log.read_text()))
    assert heir.running


def test_a_coordinator_listens_on_localhost_by_name(squall):
    assert "no agents" in Fleet(squall, host="localhost")("status").stdout


def test_an_install_that_cannot_boot_gets_no_work(squall, fleet, postgres):
    fleet.agent("broken", "-i", f"pg={postgres.path}", "--wrapper-cmd", "/bin/false")
    waiting = fleet.start("submit", squall.write(QUICK), "--seeds", "1..2", "--install", "pg", "--wait")
    wait_for("the reason", lambda: "no agent can run it: pg on broken" in waiting.stderr)
    assert agent_status(fleet, "broken")["installs"][0]["trouble"]
    fleet.agent("sound", "-i", f"pg={postgres.path}")
    waiting.wait(expect=0)
    assert [trial["agent"] for trial in fleet.report()["trials"]] == ["sound", "sound"]


def test_a_host_whose_trials_end_in_error_is_set_aside_and_eats_no_seed(squall, fleet, postgres):
    scenario = squall.write("{nodes: {primary: {}}, steps: [exec: {program: tool}, sleep: 0.3s, sql: SELECT 1]}")
    tool = shutil.copy("/bin/true", squall.cwd)
    fleet.agent("sound", "-i", postgres, "--program", "tool=/bin/true")
    fleet.agent("broken", "-i", postgres, "--program", f"tool={tool}")
    for name in ("sound", "broken"):
        wait_for_state(fleet, name, "idle")
    os.chmod(tool, 0)
    waiting = fleet.start("submit", scenario, "--for", "1h", "--wait")
    wait_for_state(fleet, "broken", "set-aside")
    assert "Permission denied" in agent_status(fleet, "broken")["note"]
    fleet("cancel", 1)
    waiting.wait(expect=3)
    assert "error" not in {trial["verdict"] for trial in fleet.report()["trials"]}


def test_a_higher_priority_goes_first_and_a_sweep_covers_its_installs(squall, fleet, postgres):
    scenario = squall.write(QUICK)
    fleet("submit", scenario, "--seeds", "1..2")
    fleet("submit", scenario, "--seeds", "1..2", "--priority", 1, "--install", "old", "--install", "new")
    fleet.agent("a", "-i", f"old={postgres}", "-i", f"new={postgres}")
    fleet("watch", 1)
    later, urgent = (fleet.report("--sweep", number)["trials"] for number in (1, 2))
    assert sorted((trial["install"], trial["seed"]) for trial in urgent) == [("new", 1), ("new", 2), ("old", 1), ("old", 2)]
    assert [trial["id"] for trial in later] == [5, 6]


def test_a_new_build_is_picked_up_and_told_apart(squall, fleet, postgres, mariadb, public_dir):
    fleet.agent("a", "--installs", public_dir)
    waiting = fleet.start("submit", squall.write(QUICK), "--install", "nightly", "--wait")
    wait_for("the reason", lambda: 'no agent has an install named "nightly"' in waiting.stderr)
    (public_dir / "nightly").symlink_to(postgres.path)
    waiting.wait(expect=0)
    first = fleet.report()["trials"][0]["build"]

    (public_dir / ".next").symlink_to(mariadb.path)
    (public_dir / ".next").rename(public_dir / "nightly")
    wait_for("the next build", lambda: {each["build"] for each in agent_status(fleet, "a")["installs"]} - {first})
    fleet("submit", squall.write(QUICK), "--install", "nightly", "--wait")
    assert first != fleet.report()["trials"][0]["build"] == agent_status(fleet, "a")["installs"][0]["build"]


def test_an_agent_takes_a_slot_for_each_core_that_it_may_use(squall, fleet, postgres):
    link = ("--connect", fleet.url, "--key", fleet.grant("agent", "a"))
    squall.start("agent", *link, "--dir", "a", "-i", postgres, prefix=("taskset", "-c", min(os.sched_getaffinity(0))))
    wait_for_state(fleet, "a", "idle")
    assert agent_status(fleet, "a")["slots"] == 1


@pytest.mark.parametrize("memory, slots", [(3 << 30, 1), (5 << 30, 2)])
def test_an_agent_takes_no_more_slots_than_its_memory_holds(squall, sandbox, fleet, postgres, memory, slots):
    if not sandbox.private or len(os.sched_getaffinity(0)) < 2 or psutil.virtual_memory().total < memory:
        pytest.skip("needs two cores, 5 GB and the privilege to mount")
    limited = f'mount -t tmpfs limits /sys/fs/cgroup && echo {memory} > /sys/fs/cgroup/memory.max && exec "$@"'
    link = ("--connect", fleet.url, "--key", fleet.grant("agent", "a"))
    squall.start("agent", *link, "--dir", "a", "-i", postgres, prefix=("unshare", "--mount", "sh", "-c", limited, "sh"))
    wait_for_state(fleet, "a", "idle")
    assert agent_status(fleet, "a")["slots"] == slots


@pytest.mark.parametrize("name", ["trials/1/logs/mine.log", "agent/leases/mine"])
def test_an_agent_refuses_a_folder_that_is_not_its_own(fleet, postgres, name):
    mine = fleet.agent_folder("a") / name
    mine.parent.mkdir(parents=True)
    mine.write_text("precious")
    agent = fleet.agent("a", "-i", postgres, "--quota", "0.001K")
    agent.wait(expect=2)
    assert "is no agent's folder" in agent.stderr and mine.read_text() == "precious"


def test_a_watcher_that_stops_reading_holds_nobody_up_and_catches_up(squall, fleet, postgres):
    fleet("submit", squall.write(QUICK), "--seeds", "1..3")
    watcher = fleet.start("watch", 1)
    wait_for("the watcher", lambda: "no agent is connected" in watcher.stderr)
    watcher.signal(signal.SIGSTOP)
    fleet.agent("a", "-i", postgres)
    fleet("watch", 1)
    watcher.signal(signal.SIGCONT)
    watcher.wait(expect=0)
    assert len(watcher.events("OUTCOME")) == 3


def test_logs_past_the_quota_go_and_bundles_stay(squall, postgres):
    run = squall.run(squall.write(FAILING), "-i", postgres, "--seeds", "1..2", "--quota", "0.1K", expect=1)
    assert [path.name for path in run.out.glob("trials/*/*")] == ["events.log"] * 2
    squall("replay", run.bundle(run.failures()[0]), "-i", postgres, expect=1)


def test_an_agent_short_of_disk_takes_no_work(squall, fleet, postgres):
    fleet.agent("a", "-i", postgres, "--min-free", "900000T")
    waiting = fleet.start("submit", squall.write(QUICK), "--wait")
    wait_for("the reason", lambda: "a is short of disk space" in waiting.stderr)
    assert fleet.report()["trials"] == []


def test_prune_deletes_only_the_old_sweeps(squall, postgres):
    out = squall.run(squall.write(FAILING), "-i", postgres, expect=1).out
    squall.run(squall.write(QUICK), "-i", postgres, out=out, expect=0)
    assert squall("prune", "--dir", out, "--older-than", "1d").stdout == ""
    assert squall("prune", "--dir", out, "--keep", "1").stdout == "pruned sweep 1\n"
    assert os.listdir(out / "trials") == ["2"]
    assert not list(out.glob("failures/*")) and not list(out.glob("bundles/*"))
    squall("report", out, "--sweep", "1", expect=2)
    assert squall.report(out)["sweep"]["id"] == 2
    assert parse_events((out / "trials" / "2" / "events.log").read_text(), "OUTCOME")[0]["verdict"] == "pass"
