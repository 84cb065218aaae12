"""A fleet on three hosts meets a fault in the middle of a sweep, and must lose nothing."""

import json
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from harness import Fleet, parse_events, wait_for

pytestmark = pytest.mark.soak

SEEDS = range(1, 17)
AGENTS = ("east", "west")
# Every trial ends in a finding, so that a lost one shows.
SCENARIO = """
    nodes: {primary: {}, replica: {replicates: primary}}
    workers: [{count: 1, rate: 50}]
    steps:
      - workload: 2s
      - sql: {query: SELECT 'found', expect: planted}
    """


class Farm:
    def __init__(self, squall, install, network):
        self.squall, self.install = squall, install
        self.hosts = {name: network.add_host() for name in ("coordinator", *AGENTS)}
        self.fleet = Fleet(squall, host=self.hosts["coordinator"].address, prefix=self.hosts["coordinator"].prefix)
        self.agents = {}
        for name in AGENTS:
            self.start_agent(name)
        self.submit = self.fleet.start(
            "submit", squall.write(SCENARIO), "--seeds", f"{SEEDS[0]}..{SEEDS[-1]}", "--reduce", 0, "--wait"
        )
        wait_for("the sweep", lambda: list(self.fleet.folder.glob("trials/*")))
        wait_for("a verdict from each agent", lambda: {trial["agent"] for trial in self.ended()} == set(AGENTS))

    def start_agent(self, name, *prefix):
        self.agents[name] = self.fleet.agent(name, "-i", self.install, prefix=[*self.hosts[name].prefix, *prefix])

    def busy(self, name):
        """Waits until the agent is in the middle of a trial."""
        self.agents[name].node("replica")
        return self.agents[name]

    def ended(self, agent=None):
        return [trial for trial in self.fleet.report()["trials"] if trial["verdict"] and agent in (None, trial["agent"])]

    def wait_for_work_by(self, name):
        before = len(self.ended(name))
        wait_for(f"{name} to end a trial", lambda: len(self.ended(name)) > before)

    def wait_for_a_lost_lease(self):
        wait_for("the sweep to end without it", lambda: not self.submit.running, timeout=300)

    def event_logs(self):
        return {path: path.read_text() for path in self.fleet.folder.glob("trials/*/events.log")}


def kill_the_coordinator(farm):
    for _ in range(3):
        replica = farm.busy("east").node("replica")
        farm.fleet.coordinator.signal(signal.SIGKILL)
        farm.fleet.coordinator.wait()
        wait_for("the trial to go on to its end", lambda: not replica.process.is_running())
        farm.fleet.start_coordinator()
    farm.wait_for_work_by("west")
    assert not any(len(parse_events(text, "RUN")) > 1 for text in farm.event_logs().values())


def kill_an_agent_for_good(farm):
    farm.busy("east").signal(signal.SIGKILL)


def kill_and_restart_agents(farm):
    for name in (*AGENTS, *AGENTS):
        farm.busy(name).signal(signal.SIGKILL)
        farm.agents[name].wait()
        farm.start_agent(name)


def partition_briefly(farm):
    farm.busy("east")
    farm.hosts["coordinator"].lose_packets(100)
    time.sleep(8)
    farm.hosts["coordinator"].lose_packets(0)


def partition_until_the_lease_is_lost(farm):
    farm.busy("east")
    farm.hosts["east"].lose_packets(100)
    farm.wait_for_a_lost_lease()
    farm.hosts["east"].lose_packets(0)


def lose_packets(farm):
    for name in AGENTS:
        farm.hosts[name].lose_packets(20)


def pause_an_agent_until_the_lease_is_lost(farm):
    farm.busy("east").signal(signal.SIGSTOP)
    farm.wait_for_a_lost_lease()
    farm.agents["east"].signal(signal.SIGCONT)


def skew_the_clocks(farm):
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    for name, offset in zip(AGENTS, ("+3d", "-3d")):
        farm.busy(name).signal(signal.SIGTERM)
        farm.agents[name].wait()
        skew = ("env", f"LD_PRELOAD={library}", f"FAKETIME={offset}", "DONT_FAKE_MONOTONIC=1")
        farm.start_agent(name, "unshare", "--time", "--monotonic=1000000", *skew)
    for name in AGENTS:
        farm.wait_for_work_by(name)


@contextmanager
def filled(folder):
    filler = folder / "filler"
    with suppress(OSError), open(filler, "wb", buffering=0) as file:
        while file.write(bytes(1 << 20)):
            pass
    yield
    filler.unlink()


def fill_the_coordinators_disk(farm):
    farm.busy("east")
    with filled(farm.fleet.folder):
        wait_for("the trouble to show", lambda: "cannot store" in farm.fleet("status").stdout)
        time.sleep(5)


def fill_an_agents_disk(farm):
    farm.busy("east")
    with filled(farm.fleet.agent_folder("east")):
        wait_for("the agent to pause", lambda: "short of disk space" in farm.fleet("status").stdout)
    farm.wait_for_work_by("east")


@pytest.fixture
def disks(network, tmp_path):
    """The coordinator and each agent have a disk of their own."""
    folders = [tmp_path / name for name in ("coordinator-0", *(f"coordinator-0-{agent}" for agent in AGENTS))]
    for folder in folders:
        folder.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m,mode=755", "disk", folder], check=True)
    yield
    subprocess.run(["umount", "--lazy", *folders], check=True)
    for path in Path("/dev/shm").glob("*faketime_*"):  # libfaketime's own
        path.unlink()


@pytest.mark.parametrize(
    "fault",
    [
        kill_the_coordinator,
        kill_an_agent_for_good,
        kill_and_restart_agents,
        partition_briefly,
        partition_until_the_lease_is_lost,
        lose_packets,
        pause_an_agent_until_the_lease_is_lost,
        skew_the_clocks,
        fill_the_coordinators_disk,
        fill_an_agents_disk,
    ],
)
def test_every_seed_is_recorded_once(network, disks, squall, postgres, fault):
    farm = Farm(squall, postgres, network)
    acknowledged = farm.event_logs()
    assert len(farm.ended()) < len(SEEDS) / 2
    fault(farm)
    farm.submit.wait(expect=1, timeout=600)

    # An agent that was away delivers what it has, and is still of use.
    def delivered():
        agents = json.loads(farm.fleet("status", "--format", "json").stdout)["agents"]
        return {agent["name"] for agent in agents if agent["state"] == "idle"} >= living

    living = {name for name, agent in farm.agents.items() if agent.running}
    assert living == set(AGENTS) or fault is kill_an_agent_for_good
    wait_for("the agents to be idle", delivered)

    report = farm.fleet.report()
    assert sorted((trial["seed"], trial["verdict"]) for trial in report["trials"]) == [(seed, "fail") for seed in SEEDS]
    (failure,) = [failure for failure in report["failures"] if failure["kind"] == "assert"]
    assert failure["seeds"] == list(SEEDS)
    assert (farm.fleet.folder / failure["bundle"] / "case.pb.zst").exists()

    logs = farm.event_logs()
    assert len(logs) == len(SEEDS)
    assert all(logs[path].startswith(text) for path, text in acknowledged.items())
    for text in logs.values():
        kinds = [event["KIND"] for event in parse_events(text)]
        assert 1 <= kinds.count("OUTCOME") <= kinds.count("RUN") <= 1 + kinds.count("LEASE"), text
