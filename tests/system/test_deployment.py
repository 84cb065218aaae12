"""Deploys to three fresh hosts, over ssh. scripts/test-deployment installs what this needs."""

import json
import os
import shutil

import pytest
import yaml

from harness import REPOSITORY, wait_for
from hosts import fresh_hosts, image, run

pytestmark = pytest.mark.soak

SLURM = ["slurmctld", "slurmd", "slurm-client", "munge"]
SLURM_CONF = """
ClusterName=test
SlurmctldHost=farm
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
AuthInfo=cred_expire=10
NodeName=one,two CPUs=2 RealMemory=4000
PartitionName=spare Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=off
"""


def pack(squall, generator, name, *options):
    folder = squall.folder / name
    run("cpack", "--config", squall.program.parent / "CPackConfig.cmake", "-G", generator, "-B", folder, *options)
    return next(folder.glob("squall*"))


def libraries(package):
    return [each.split()[0] for each in run("dpkg-deb", "--field", package, "Depends").split(",")]


def install(host, *packages):
    host.sh("mkdir -p /etc/postgresql-common/createcluster.d")
    (host.root / "etc/postgresql-common/createcluster.d/none.conf").write_text("create_main_cluster = false\n")
    host.sh(f"apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends {' '.join(packages)}")


@pytest.fixture
def package(squall):
    if os.geteuid() != 0 or not all(map(shutil.which, ["ansible-playbook", "mmdebstrap", "systemd-nspawn", "ssh"])):
        pytest.skip("run scripts/test-deployment")
    return pack(squall, "DEB", "first")


@pytest.fixture
def hosts(squall, package):
    root = image(squall.program.parent / "hosts", [*libraries(package), "postgresql-15", *SLURM])
    with fresh_hosts(root, ["farm", "one", "two"], squall.folder) as booted:
        yield booted


class Farm:
    def __init__(self, squall, hosts, package, installs):
        self.squall = squall
        self.control = hosts[0].control
        self.url = f"tcp://{hosts[0].address}:7411"
        self.inventory = squall.folder / "inventory.yml"
        addresses = {host.name: {"ansible_host": host.address} for host in hosts}
        variables = {
            "ansible_user": "root",
            "ansible_ssh_common_args": " ".join(self.control.ssh_options),
            "ansible_ssh_args": "",
            "ansible_pipelining": True,
            "squall_package": str(package),
            "squall_installs": installs,
            "squall_agent_options": ["--slots", 1],
        }
        groups = {"squall_coordinator": {"hosts": {"farm": None}}, "squall_agents": {"hosts": {"one": None, "two": None}}}
        self.inventory.write_text(yaml.safe_dump({"all": {"hosts": addresses, "vars": variables, "children": groups}}))

    def play(self, playbook, *options):
        command = ["ansible-playbook", "-i", self.inventory, REPOSITORY / "ansible" / playbook, *options]
        return run(*self.control.prefix, *command, timeout=1200)

    def start(self, *arguments):
        link = ["--connect", self.url, "--key", self.squall.folder / "keys/operator.key"]
        return self.squall.start(*arguments, *link, prefix=self.control.prefix)

    def ask(self, *arguments):
        process = self.start(*arguments)
        process.wait((0, 1), timeout=600)
        return process.stdout

    def trials(self):
        return json.loads(self.ask("report", "--format", "json"))["trials"]


def assert_each_seed_has_a_verdict(trials, seeds):
    assert sorted(trial["seed"] for trial in trials) == list(seeds)
    assert {trial["verdict"] for trial in trials} <= {"pass", "fail"}


def test_each_package_runs_a_trial_where_there_are_no_sources(squall, hosts, package):
    host = hosts[0]
    shutil.copy(package, host.root / "srv/squall.deb")
    install(host, "/srv/squall.deb", "postgresql-15")
    host.sh("useradd --create-home tester")
    run("tar", "-xf", pack(squall, "TGZ", "tarball"), "-C", host.root / "home/tester", "--strip-components=1")

    for prefix in ("/usr", "/home/tester"):
        command = f"runuser -u tester -- {prefix}/bin/squall run --seed 1 --duration 1 --reduce 0 --out out"
        host.sh(f"cd ~tester; rm -rf out; {command} || test $? = 1")
        (trial,) = json.loads(host.sh("cat ~tester/out/report.json"))["trials"]
        assert_each_seed_has_a_verdict([trial], [1])
        assert trial["statements"]["ok"] > 0
        assert "squall coordinator" in host.sh(f"zcat {prefix}/share/man/man1/squall.1.gz")
        assert "_squall" in host.sh(f"source {prefix}/share/bash-completion/completions/squall; complete -p squall")


def test_a_farm_is_deployed_upgraded_and_removed(squall, hosts, package):
    tarball = squall.folder / "postgres.tar"
    run("tar", "-cf", tarball, "-C", "/", "usr/lib/postgresql/15", "usr/share/postgresql/15")
    installs = [
        {"name": "debian", "packages": ["postgresql-15"], "path": "/usr/lib/postgresql/15"},
        {"name": "own", "tarball": str(tarball)},
    ]
    farm = Farm(squall, hosts, package, installs)
    farm.play("site.yml")
    assert farm.play("site.yml").count("changed=0") == 3
    assert hosts[1].sh("stat -c '%a %U' /etc/squall/agent.key") == "600 squall-agent"
    assert (hosts[1].root / "etc/squall/agent.key").read_text() != (hosts[2].root / "etc/squall/agent.key").read_text()
    for host, service in [(hosts[0], "squall-coordinator"), (hosts[1], "squall-agent")]:
        host.sh(f"systemd-analyze security --threshold=25 {service}")

    farm.ask("submit", "--seeds", "1..3", "--install", "debian", "--install", "own", "--duration", 1, "--reduce", 0, "--wait")
    trials = farm.trials()
    assert_each_seed_has_a_verdict(trials, [1, 1, 2, 2, 3, 3])
    assert {trial["agent"] for trial in trials} == {"one", "two"}
    assert {trial["install"] for trial in trials} == {"debian", "own"}

    rebuilt = pack(squall, "DEB", "second", "-D", "CPACK_DEBIAN_PACKAGE_MAINTAINER=rebuilt")
    farm.ask("submit", "basic", "--seeds", "1..12", "--workers", 1, "--duration", 8, "--repeat", 1, "--reduce", 0)
    farm.play("upgrade.yml", "-e", f"squall_package={rebuilt}")
    for host in hosts:
        assert host.sh("dpkg-query --show --showformat '${Maintainer}' squall") == "rebuilt"
        assert not host.succeeds("ls -l /proc/*/exe 2>/dev/null | grep 'squall (deleted)'")
    wait_for("the sweep", lambda: len(farm.trials()) == 12, timeout=600)
    assert_each_seed_has_a_verdict(farm.trials(), range(1, 13))
    events = hosts[0].sh("cat /var/lib/squall-coordinator/trials/*/events.log")
    assert "OUTCOME" in events and "attempt=2" not in events

    farm.play("teardown.yml")
    assert hosts[0].succeeds("test -d /var/lib/squall-coordinator/trials")
    farm.play("teardown.yml", "-e", "squall_delete_results=true")
    for host in hosts:
        assert host.sh("find /etc /opt /usr /var/lib /var/cache /dev/shm -name 'squall*'; grep squall /etc/passwd || true") == ""


def test_slurm_runs_agents_and_pre_empts_them(squall, hosts, package):
    farm = Farm(squall, hosts, package, [])
    farm.play("site.yml", "--limit", "farm")
    head = hosts[0]
    key = head.sh("runuser -u squall-coordinator -- squall grant --dir /var/lib/squall-coordinator --role agent slurm")
    tarball = pack(squall, "TGZ", "tarball")
    for host in hosts:
        host.sh("mkdir -p /etc/slurm; useradd --uid 2000 --create-home tester")
        (host.root / "etc/slurm/slurm.conf").write_text(SLURM_CONF)
        (host.root / "home/tester/slurm.key").write_text(f"{key}\n")
        run("tar", "-xf", tarball, "-C", host.root / "home/tester", "--strip-components=1")
        install(host, *(["slurmctld", "slurm-client"] if host is head else ["slurmd", "postgresql-15", *libraries(package)]))
        (host.root / "etc/munge/munge.key").write_bytes((head.root / "etc/munge/munge.key").read_bytes())
        host.sh("chown tester ~tester/slurm.key; chmod 600 ~tester/slurm.key; systemctl restart munge 'slurm*d'")

    def as_user(command):
        return head.sh(f"cd ~tester; runuser -u tester -- env SQUALL=bin/squall {command}")

    farm.ask("submit", "--seeds", "1..6", "--duration", 3, "--reduce", 0)
    agent = f"--connect {farm.url} --key slurm.key -i pg=/usr/lib/postgresql/15"
    as_user(f"sbatch --array=1-2 share/squall/slurm/agents.sbatch {agent}")
    wait_for("a trial on each node", lambda: all(host.succeeds("pgrep -f 'postgres: .* squall'") for host in hosts[1:]))
    as_user("srun --partition=urgent --nodes=2 --exclusive true")
    for host in hosts[1:]:
        assert host.sh("pgrep -l 'postgres|squall|keeper'; ls /dev/shm; ipcs -m | grep tester; true") == ""

    wait_for("the array to end", lambda: as_user("squeue --noheader") == "", timeout=600)
    report = json.loads(farm.ask("report", "--format", "json"))
    assert_each_seed_has_a_verdict(report["trials"], range(1, 7))
    assert [each for each in report["failures"] if each["kind"] in ("crash", "hang", "server-log")] == []
    assert "attempt=2" in head.sh("cat /var/lib/squall-coordinator/trials/*/events.log")
    assert as_user("scontrol show jobs").count("JobState=COMPLETED") == 3
