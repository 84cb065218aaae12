"""What each key may do, tried with Squall's commands and with a peer that speaks the wire protocol by itself."""

import configparser
import importlib
import io
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import zmq

from harness import REPOSITORY, Fleet, wait_for
from servers import PATIENCE_S


@pytest.fixture(scope="module")
def wire(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wire")
    definitions = REPOSITORY.glob("proto/*.proto")
    subprocess.run(["protoc", f"--proto_path={REPOSITORY}", f"--python_out={folder}", *definitions], check=True)
    sys.path.insert(0, str(folder))
    return importlib.import_module("proto.fleet_pb2")


def read_key(path):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(path)
    return {name: value.encode() for name, value in parser["squall key"].items()}


class Peer:
    def __init__(self, wire, context, url, key):
        self.wire = wire
        self.socket = context.socket(zmq.DEALER)
        self.socket.routing_id = b"%016d" % id(self)
        self.socket.rcvhwm = 1
        self.socket.rcvtimeo = int(PATIENCE_S * 1000)
        if key:
            self.socket.curve_secretkey, self.socket.curve_serverkey = key["secret"], key["coordinator"]
            self.socket.curve_publickey = zmq.curve_public(key["secret"])
        self.monitor = self.socket.get_monitor_socket()
        self.socket.connect(url)
        self.versions = {}

    def send(self, **fields):
        self.socket.send(self.wire.Envelope(**{**self.versions, **fields}).SerializeToString())

    def receive(self, wanted=lambda envelope: True):
        while not wanted(envelope := self.wire.Envelope.FromString(self.socket.recv())):
            pass
        return envelope

    def ask(self, **fields):
        self.send(**fields)
        return self.receive()

    def learn_versions(self):
        refusal = self.ask()
        self.versions = {"protocol": refusal.protocol, "generator": refusal.generator}
        return self

    def tell(self, **news):
        """The coordinator's acknowledgement."""
        self.send(news={"instance": "one", **news})
        return self.receive(lambda envelope: envelope.orders.acks).orders.acks[0]

    def take_lease(self):
        host = {"installs": [{"name": "any", "server": {"flavor": "POSTGRES", "version": 150000}}]}
        self.send(news={"instance": "one", "pulse": {"slots": 1}, "host": host})
        sweep = self.receive(lambda envelope: envelope.orders.offer.sweep).orders.offer.sweep
        self.send(news={"instance": "one", "fits": [{"sweep": sweep, "installs": [{"install": "any", "scenarios": [0]}]}]})
        return self.receive(lambda envelope: envelope.orders.lease.id).orders.lease.id

    def wait_for_event(self, events):
        while not int.from_bytes(self.monitor.recv_multipart()[0][:2], sys.byteorder) & events:
            pass


@pytest.fixture
def connect(wire, fleet):
    fleet("status")
    context, peers = zmq.Context(), []
    context.rcvtimeo = int(PATIENCE_S * 1000)

    def connect(key):
        peers.append(Peer(wire, context, fleet.url, key))
        return peers[-1]

    yield connect
    for peer in peers:
        if not peer.socket.closed:
            peer.socket.disable_monitor()
    context.destroy(linger=0)


@pytest.fixture
def agent(fleet, connect):
    return lambda name: connect(read_key(fleet.grant("agent", name))).learn_versions()


def test_an_unknown_key_or_none_gets_nothing(squall, fleet, connect):
    unknown = {**read_key(fleet.operator_key), "secret": zmq.curve_keypair()[1]}
    for key in (unknown, None):
        peer = connect(key)
        peer.send(request={"id": 1, "status": True})
        peer.wait_for_event(zmq.EVENT_DISCONNECTED)
        assert not peer.socket.poll(0)

    refused = fleet("status", key=Fleet(squall).operator_key, expect=(2, 3))
    assert "key" in refused.stderr and not refused.stdout


def test_a_revoked_key_gets_nothing_on_a_link_that_is_open(squall, fleet, connect, agent):
    fleet("submit", "basic", "--seeds", "1..2")
    operator, worker = connect(read_key(fleet.grant("operator", "leaver"))).learn_versions(), agent("stolen")
    assert operator.ask(request={"id": 1, "status": True}).answer.status.sweeps
    lease = worker.take_lease()
    for name in ("leaver", "stolen"):
        squall("revoke", "--dir", fleet.folder, name)

    refusal = operator.ask(request={"id": 2, "status": True})
    assert "revoked" in refusal.refusal and not refusal.HasField("answer")
    worker.send(news={"instance": "one", "batches": [{"lease": lease, "records": [{"finding": {"message": "late"}}]}]})
    assert "revoked" in worker.receive(lambda envelope: envelope.refusal).refusal
    assert fleet.report()["failures"] == []
    assert "revoked" in fleet("status", key=fleet.grant("operator", "leaver"), expect=(2, 3)).stderr


def test_a_revoked_agent_gets_no_new_lease(squall, fleet, agent):
    fleet("submit", "basic", "--seeds", "1..2")
    worker = agent("stolen")
    worker.take_lease()
    squall("revoke", "--dir", fleet.folder, "stolen")
    fleet("submit", "basic", "--seed", 3)
    worker.send(news={"instance": "one"})
    assert worker.receive(lambda envelope: envelope.refusal or envelope.orders.HasField("offer")).refusal


@pytest.mark.parametrize("command", ["submit basic", "cancel 1", "report", "status", "watch", "drain east"])
def test_an_agents_key_cannot_operate(fleet, command):
    fleet("submit", "basic", "--seed", 1)
    refused = fleet(*command.split(), key=fleet.grant("agent", "east"), expect=(2, 3))
    assert "operator" in refused.stderr and not refused.stdout
    assert fleet.report()["sweep"].items() >= {"id": 1, "state": "running"}.items()


def test_roles_are_the_coordinators_to_decide(fleet, connect, agent):
    assert "operator" in agent("east").ask(request={"id": 1, "report": {}}).refusal
    operator = connect(read_key(fleet.operator_key)).learn_versions()
    assert "agent" in operator.ask(news={"instance": "one", "pulse": {"slots": 1}}).refusal


def test_an_agent_cannot_write_to_anothers_lease(fleet, agent):
    fleet("submit", "basic", "--seed", 1)
    holder, other = agent("holder"), agent("other")
    lease = holder.take_lease()

    forged = {"lease": lease, "records": [{"finding": {"message": "forged"}}], "result": {"outcome": {"verdict": "FAIL"}}}
    assert other.tell(batches=[forged]).received == 0
    holder.tell(batches=[{"lease": lease, "result": {"outcome": {"verdict": "PASS"}}}])
    report = fleet.report()
    assert [(trial["agent"], trial["verdict"]) for trial in report["trials"]] == [("holder", "pass")]
    assert report["failures"] == []


@pytest.mark.parametrize("which", ["protocol", "generator"])
def test_a_version_mismatch_names_both(agent, which):
    peer = agent("east")
    refusal = peer.ask(**{which: 987}, news={"instance": "one"}).refusal
    assert f"{which} version 987" in refusal and refusal.endswith(f" {peer.versions[which]}")


def test_no_name_from_an_agent_becomes_a_path(fleet, agent, tmp_path):
    fleet("submit", "basic", "--seed", 1)
    peer = agent("east")
    lease = peer.take_lease()
    name = "../../../escaped"
    finding = {"finding": {"message": name, "node": name, "bundle": name}}
    ack = peer.tell(batches=[{"lease": lease, "records": [finding], "result": {"outcome": {"verdict": "FAIL"}}}])

    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for member in (name, str(tmp_path / "escaped")):
            tar.addfile(tarfile.TarInfo(member))
    packed = subprocess.check_output(["zstd"], input=archive.getvalue())
    peer.send(news={"instance": "one", "upload": {"lease": lease, "name": ack.wanted.name, "data": packed, "last": True}})
    peer.receive(lambda envelope: any(ack.forget for ack in envelope.orders.acks))
    assert len(fleet.report()["failures"]) == 1
    assert list(tmp_path.parent.rglob("escaped")) == []


def test_junk_and_oversized_messages_leave_it_serving(fleet, agent):
    peer = agent("east")
    peer.socket.send(b"\x08\x01\x2a\xff\xff\xff")
    assert peer.receive().refusal
    peer.socket.send_multipart([b"many", b"frames"])
    peer.socket.send(bytes(17 << 20))
    peer.wait_for_event(zmq.EVENT_DISCONNECTED)
    fleet("status")


def peak_megabytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.popen.pid}/status").read_text())[1]) >> 10


def test_a_message_of_too_many_frames_closes_its_link_and_no_other(fleet, agent):
    bystander, peer = agent("west"), agent("east")
    peer.socket.send_multipart([zmq.Frame(bytes(1 << 20))] * 4000, copy=False)
    peer.wait_for_event(zmq.EVENT_DISCONNECTED)
    peer.socket.disable_monitor()
    peer.socket.close(linger=0)
    wait_for("the reason", lambda: "closed a link from 127.0.0.1" in fleet.coordinator.stderr)

    for _ in range(10):  # more than a link may have unread, but read as it comes
        assert bystander.ask(request={"reason": "x" * (8 << 20)}).refusal
    assert peak_megabytes(fleet.coordinator) < 2000
    assert fleet.coordinator.stderr.count("closed a link") == 1


def test_a_peer_that_reads_nothing_is_not_sent_everything(fleet, connect, agent):
    operator, peer = connect(read_key(fleet.operator_key)).learn_versions(), agent("east")
    sweep = {"scenarios": [{"description": "x" * (4 << 20)}], "seeds": [{"first": 1, "last": 1}], "run_block": 1}
    assert operator.ask(request={"id": 1, "submit": sweep}).answer.sweep
    for instance in range(100):  # each is due an offer, which holds the scenario
        peer.send(news={"instance": str(instance), "pulse": {"slots": 1}, "host": {}})
    wait_for("all of them", lambda: len(operator.ask(request={"id": 2, "status": True}).answer.status.agents) == 100)

    offers = 0
    while not (envelope := peer.ask()).refusal:
        offers += envelope.orders.HasField("offer")
    assert 60 < offers < 100


def test_secrets_stay_in_files_that_only_their_owner_reads(squall, fleet, postgres):
    key = fleet.folder.with_name("redirected.key")
    grant = ("grant", "--dir", fleet.folder, "--role", "agent", "redirected")
    squall.start(*grant, prefix=("sh", "-c", 'umask 022; exec "$@" > "$0"', key)).wait(expect=0)
    own_keys = list(fleet.folder.glob("*.key"))
    assert own_keys and all(path.stat().st_mode & 0o777 == 0o600 for path in (key, *own_keys))

    agent = fleet.agent("east", "-i", postgres)
    scenario = squall.write("{workers: [1], steps: [workload: {actions: 5}, sql: {query: SELECT 1, expect: 2}]}")
    submit = fleet.start("submit", scenario, "--reduce", 0, "--wait")
    submit.wait(expect=1)
    wait_for("a bundle", lambda: list(fleet.folder.glob("failures/*/*")))

    secrets = [read_key(path)["secret"] for path in (*own_keys, fleet.operator_key, fleet.grant("agent", "east"))]
    files = [path for folder in (fleet.folder, fleet.agent_folder("east")) for path in folder.rglob("*")]
    seen = [path.read_bytes() for path in files if path.is_file() and path not in own_keys]
    seen += [(process.stdout + process.stderr).encode() for process in (agent, submit, fleet.coordinator)]
    assert not any(secret in content for secret in secrets for content in seen)
