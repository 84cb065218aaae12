"""The live view, in a real browser and as Prometheus reads it."""

import base64
import http.client
import re

import pytest

from harness import Fleet, wait_for
from tiny import FAILING, QUICK

MARKUP = "<img src=x onerror=document.title=1><script>document.title=1</script>"


class View:
    def __init__(self, squall):
        self.fleet = Fleet(squall, "--http", "127.0.0.1:0")
        greeting = wait_for("the view", lambda: re.search(r"http://127.0.0.1:(\d+)/", self.fleet.coordinator.stderr))
        self.url, self.port = greeting[0], int(greeting[1])

    def get(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()

    def metrics(self):
        return dict(line.rsplit(" ", 1) for line in self.get("/metrics")[1].splitlines() if not line.startswith("#"))


@pytest.fixture
def view(squall):
    return View(squall)


def test_the_page_follows_the_fleet_without_a_reload(squall, view, browser, postgres):
    def shows(*texts):
        wait_for(str(texts), lambda: all(text in browser.execute_script("return document.body.innerText") for text in texts))

    browser.get(view.url)
    shows("0 agents")
    browser.execute_script("window.loadedOnce = true")
    view.fleet.agent("east", "-i", f"pg={postgres}")
    scenario = squall.write(FAILING.replace("SELECT 1", f"\"SELECT '{MARKUP}'\""))
    view.fleet("submit", scenario, "--seeds", "1..2", "--reduce", 0, "--wait", expect=1)
    (failure,) = view.fleet.report()["failures"]
    shows("1 agent", "east", "idle", "1 failing", failure["id"], "2 trials", MARKUP)
    assert browser.execute_script("return document.querySelectorAll('main img, main script').length") == 0

    browser.execute_script("document.getElementById('agents').querySelector('summary').click()")
    view.fleet("submit", squall.write(QUICK), "--wait")
    shows("2 quick")
    assert browser.execute_script("return [window.loadedOnce, document.getElementById('agents').open]") == [True, False]
    assert browser.get_log("browser") == []

    browser.execute_script("document.querySelector('a[href=\"?sweep=1\"]').click()")
    shows(failure["id"])
    view.fleet.coordinator.popen.terminate()
    wait_for("the warning", lambda: browser.execute_script("return document.body.classList.contains('stale')"))


def test_metrics_count_what_the_report_has(squall, view, postgres):
    view.fleet.agent("east", "-i", postgres, "--slots", 2)
    scenario = squall.write(FAILING.replace("name: failing", "name: counted"))
    view.fleet("submit", scenario, "--seeds", "1..3", "--reduce", 0, "--wait", expect=1)
    labels = 'sweep="1",scenario="counted"'
    expected = {
        "squall_agents": "1",
        "squall_slots": "2",
        "squall_slots_busy": "0",
        "squall_trials_total": "3",
        "squall_events_total": str(sum(log.read_text().count("\n") for log in view.fleet.folder.glob("trials/*/events.log"))),
        f'squall_sweep_trials{{{labels},verdict="fail"}}': "3",
        f"squall_sweep_new_failures{{{labels}}}": "1",
    }
    wait_for(str(expected), lambda: view.metrics().items() >= expected.items())


def test_it_is_read_only_and_takes_the_token_under_any_other_name(view):
    path = view.fleet.folder / "http.token"
    token = path.read_text().strip()
    password = base64.b64encode(f"anyone:{token}".encode()).decode()
    assert path.stat().st_mode & 0o777 == 0o600 and token not in view.fleet.coordinator.stderr
    for page in ("/", "/metrics"):
        assert view.get(page)[0] == 200
        assert view.get(page, method="POST")[0] == 405
        answers = [
            view.get(page, Host="farm.example", Authorization=given)[0]
            for given in ("", "Bearer wrong", f"Bearer {token}", f"Basic {password}")
        ]
        assert answers == [401, 401, 200, 200]
    assert [view.get(page)[0] for page in ("/http.token", "/?sweep=x", "/?sweep=7")] == [404, 400, 200]


def test_beyond_loopback_every_request_takes_the_token(squall, network):
    host = network.add_host()
    fleet = Fleet(squall, "--http", f"{host.address}:8080", host=host.address, prefix=host.prefix)
    fleet("status")
    token = (fleet.folder / "http.token").read_text().strip()
    assert host.http_status(8080, {"Host": "localhost"}) == 401
    assert host.http_status(8080, {"Authorization": f"Bearer {token}"}) == 200


def test_it_is_off_by_default(fleet):
    fleet("status")
    assert [f"tcp://127.0.0.1:{port}" for port in fleet.coordinator.listening_ports()] == [fleet.url]
