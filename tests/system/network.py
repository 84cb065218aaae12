"""Test hosts in network namespaces of their own, with no route to anywhere else."""

from __future__ import annotations

import os
import subprocess
import sys
from dataclasses import dataclass


def ip(*words: str) -> None:
    subprocess.run(["ip", *words], check=True)


@dataclass(frozen=True)
class Host:
    namespace: str
    address: str

    @property
    def prefix(self) -> list[str]:
        """Runs the command that follows on this host."""
        return ["ip", "netns", "exec", self.namespace]

    def http_status(self, port: int, headers: dict[str, str]) -> int:
        """What the host's own address answers to a request for /."""
        script = (
            f"import http.client; c = http.client.HTTPConnection({self.address!r}, {port});"
            f" c.request('GET', '/', headers={headers!r}); print(c.getresponse().status)"
        )
        return int(subprocess.check_output([*self.prefix, sys.executable, "-c", script]))

    def lose_packets(self, percent: int) -> None:
        """In both directions, and without a word to the sender. 100 is a partition, and 0 mends it."""
        chance = f"numgen random mod 100 <= {percent - 1}"
        rules = f"""
            table ip faults {{
                chain in {{ type filter hook input priority 0; iifname wire {chance} drop; }}
                chain out {{ type filter hook output priority 0; oifname wire {chance} drop; }}
            }}"""
        script = "flush ruleset\n" + (rules if percent else "")
        subprocess.run([*self.prefix, "nft", "-f", "-"], input=script, text=True, check=True)


class Network:
    """A bridge, and the hosts on it."""

    def __init__(self) -> None:
        self._namespaces: list[str] = []
        self._switch = self._add_namespace()
        ip("-n", self._switch, "link", "add", "name", "switch", "up", "type", "bridge")

    def _add_namespace(self) -> str:
        name = f"squall-test-{os.getpid()}-{len(self._namespaces)}"
        ip("netns", "add", name)
        self._namespaces.append(name)
        return name

    def add_host(self) -> Host:
        number = len(self._namespaces)
        host = Host(self._add_namespace(), f"192.0.2.{number}")
        peer = ("peer", "name", "wire", "netns", host.namespace)
        ip("-n", self._switch, "link", "add", "name", f"port{number}", "up", "master", "switch", "type", "veth", *peer)
        ip("-n", host.namespace, "address", "add", f"{host.address}/24", "dev", "wire")
        for device in ("lo", "wire"):
            ip("-n", host.namespace, "link", "set", device, "up")
        return host

    def close(self) -> None:
        for name in self._namespaces:
            ip("netns", "delete", name)
