"""Fresh Debian hosts with a systemd and an sshd of their own, on a network that leads nowhere else."""

from __future__ import annotations

import hashlib
import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from servers import PATIENCE_S, wait_for

Word = str | Path

SYSTEM_PACKAGES = "systemd-sysv,dbus,openssh-server,sudo,python3,python3-apt,procps"
SUBNET = "10.77.0"


def run(*command: Word, timeout: float = PATIENCE_S) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, f"{command}\n{done.stdout[-6000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def image(cache: Path, on_offer: Sequence[str]) -> Path:
    """A root folder, whose only source of packages is a folder inside it that holds `on_offer` and what they need."""
    root = cache / hashlib.sha256(" ".join([SYSTEM_PACKAGES, *on_offer]).encode()).hexdigest()[:12]
    if not root.exists():
        cache.mkdir(parents=True, exist_ok=True)
        partial = root.with_suffix(".partial")
        run("rm", "-rf", "--one-file-system", partial)
        stock = f"""
            set -e
            APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get install --yes --download-only {' '.join(on_offer)}
            cd "$1"; mkdir srv/packages; mv var/cache/apt/archives/*.deb srv/packages
            cd srv/packages; dpkg-scanpackages . > Packages
        """
        options = ["--variant=apt", f"--include={SYSTEM_PACKAGES}", f"--customize-hook={stock}"]
        run("mmdebstrap", *options, "bookworm", partial, timeout=1200)
        (partial / "etc/apt/sources.list").write_text("deb [trusted=yes] file:/srv/packages ./\n")
        (partial / "etc/resolv.conf").write_text("")
        partial.rename(root)
    return root


@dataclass(frozen=True)
class Control:
    """The machine that Ansible and the operator work from."""

    namespace: str
    ssh_key: Path

    @property
    def prefix(self) -> list[Word]:
        return ["ip", "netns", "exec", self.namespace]

    @property
    def ssh_options(self) -> list[str]:
        known_hosts = self.ssh_key.with_name("known_hosts")
        options = [f"IdentityFile={self.ssh_key}", f"UserKnownHostsFile={known_hosts}", "IdentitiesOnly=yes"]
        return ["-F/dev/null", *(f"-o{each}" for each in (*options, "StrictHostKeyChecking=accept-new", "BatchMode=yes"))]


@dataclass(frozen=True)
class Host:
    name: str
    address: str
    root: Path
    control: Control

    def command(self, script: str) -> list[Word]:
        return [*self.control.prefix, "ssh", *self.control.ssh_options, f"root@{self.address}", script]

    def sh(self, script: str) -> str:
        return run(*self.command(script)).strip()

    def succeeds(self, script: str) -> bool:
        return subprocess.run(self.command(script), stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


@contextmanager
def _namespace(name: str) -> Iterator[str]:
    run("ip", "netns", "add", name)
    try:
        run("ip", "-n", name, "link", "set", "lo", "up")
        yield name
    finally:
        run("ip", "netns", "delete", name)


def _plug_in(host: Host, namespace: str) -> None:
    switch = host.control.namespace
    run("ip", "-n", switch, "link", "add", host.name, "type", "veth", "peer", "name", "eth0", "netns", namespace)
    run("ip", "-n", switch, "link", "set", host.name, "master", "switch", "up")
    run("ip", "-n", namespace, "address", "add", f"{host.address}/24", "dev", "eth0")
    run("ip", "-n", namespace, "link", "set", "eth0", "up")


@contextmanager
def _overlay(root_image: Path, root: Path) -> Iterator[None]:
    upper, work = root.with_suffix(".upper"), root.with_suffix(".work")
    for folder in (root, upper, work):
        folder.mkdir(0o755)
    run("mount", "-t", "overlay", "overlay", "-o", f"lowerdir={root_image},upperdir={upper},workdir={work}", root)
    try:
        yield
    finally:
        run("umount", root)
        run("rm", "-rf", "--one-file-system", upper, work)


def _prepare(host: Host, everyone: Sequence[Host]) -> None:
    (host.root / "etc/hostname").write_text(f"{host.name}\n")
    (host.root / "etc/hosts").write_text("127.0.0.1 localhost\n" + "".join(f"{h.address} {h.name}\n" for h in everyone))
    (host.root / "root/.ssh").mkdir(mode=0o700, exist_ok=True)
    (host.root / "root/.ssh/authorized_keys").write_text(host.control.ssh_key.with_suffix(".pub").read_text())


@contextmanager
def _boot(host: Host, namespace: str) -> Iterator[None]:
    options = ["--boot", "--register=no", "--keep-unit", "--console=passive", "--link-journal=no"]
    options += ["--resolv-conf=off", "--timezone=off"]
    place = [f"--network-namespace-path=/run/netns/{namespace}", f"--directory={host.root}", f"--machine={namespace}"]
    with open(host.root.with_suffix(".log"), "wb") as log:
        process = subprocess.Popen(["systemd-nspawn", *options, *place], stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        yield
    finally:
        process.send_signal(signal.SIGTERM)
        process.wait(PATIENCE_S)


@contextmanager
def fresh_hosts(root_image: Path, names: Sequence[str], folder: Path) -> Iterator[list[Host]]:
    with ExitStack() as stack:
        control = Control(stack.enter_context(_namespace(f"squall-{os.getpid()}")), folder / "ssh-key")
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", control.ssh_key)
        run("ip", "-n", control.namespace, "link", "add", "switch", "up", "type", "bridge")
        run("ip", "-n", control.namespace, "address", "add", f"{SUBNET}.1/24", "dev", "switch")
        hosts = [Host(name, f"{SUBNET}.{10 + i}", folder / name, control) for i, name in enumerate(names)]
        for host in hosts:
            namespace = stack.enter_context(_namespace(f"{control.namespace}-{host.name}"))
            _plug_in(host, namespace)
            stack.enter_context(_overlay(root_image, host.root))
            _prepare(host, hosts)
            stack.enter_context(_boot(host, namespace))
        for host in hosts:
            wait_for(f"{host.name} to answer", lambda: host.succeeds("true"))
        try:
            yield hosts
        finally:
            for host in hosts:  # pytest shows this after a failure
                print(host.sh("journalctl --no-pager --lines=40 --unit='squall-*' --unit='slurm*' 2>&1; true"))
