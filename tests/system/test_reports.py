"""Every report format, rules, and what users say about failures, on runs whose failures are full of markup."""

import csv
import io
import json
from xml.etree import ElementTree

import pytest

MARKUP = "</pre></details><img src=x onerror=alert(location)><script>document.body.remove()</script>]]> &amp;"


def scenario(**messages):
    """Each action raises an internal error with its message."""
    actions = {
        name: {"sql": f"DO $$ BEGIN RAISE '{message}' USING ERRCODE = 'XX000'; END $$"}
        for name, message in messages.items()
    }
    return json.dumps(
        {
            "name": "<i>odd</i>",
            "var_fuzz": "safe",
            "actions": actions,
            "workers": [{"count": 1, "actions": "none", "weights": dict.fromkeys(actions, 1000)}],
            "shape": {"tables": {"min": 1, "max": 1}, "rows": {"min": 1, "max": 5}},
            "steps": [{"workload": {"actions": 40}}],
        }
    )


@pytest.fixture
def sweep(squall, postgres):
    def run(messages, *options, expect=1):
        file = squall.write(scenario(**messages))
        return squall.run(file, "-i", postgres, "--seed", 1, *options, out=squall.cwd / "out", expect=expect)

    return run


def states(run):
    return {failure["message"]: "back" if failure["came_back"] else failure["state"] for failure in run.failures()}


def ids(run):
    return {failure["message"]: failure["id"] for failure in run.failures()}


def test_markup_stays_text_in_every_format(squall, sweep, browser):
    run = sweep({"loud": MARKUP}, "--reduce", "1m")
    (failure,) = run.failures()
    assert failure["message"] == MARKUP and MARKUP in failure["repro"]
    printed = {name: squall("report", run.out, "--format", name).stdout for name in ("text", "junit", "csv", "bug")}
    assert MARKUP in printed["text"] and f"squall replay {run.bundle(failure)}" in printed["text"]
    assert f"## What happens\n\n    {MARKUP}\n" in printed["bug"] and "## How to repeat" in printed["bug"]
    (case,) = ElementTree.fromstring(printed["junit"]).findall(".//failure")
    assert MARKUP in case.text
    rows = list(csv.DictReader(io.StringIO(printed["csv"])))
    assert sum(int(row["total"]) for row in rows) == run.report()["sweep"]["statements"]["total"]

    browser.get((run.out / "report.html").as_uri())
    assert not browser.find_elements("css selector", "img, script, i")
    assert browser.find_element("tag name", "h1").text == "1 new failure"
    assert MARKUP in browser.find_element("css selector", ".failure pre").text
    assert "<i>odd</i>" in browser.title and len(browser.find_elements("tag name", "svg")) == 3
    variables = browser.find_element("id", "variables")
    assert "work_mem" not in variables.text
    variables.find_element("tag name", "summary").click()
    assert "work_mem" in variables.text
    assert not browser.get_log("browser")


def test_failures_are_followed_from_sweep_to_sweep(squall, sweep):
    both = {"first": "one is bad", "second": MARKUP}
    run = sweep(both)
    first, second = ids(run)["one is bad"], ids(run)[MARKUP]
    squall("merge", run.out, first[:5], second)
    assert [failure["id"] for failure in run.failures()] == [first]
    squall("split", run.out, first)
    assert states(run) == {"one is bad": "new", MARKUP: "new"}

    rules = squall.write(squall("report", run.out, "--format", "rules").stdout, "known.yaml")
    assert states(sweep(both, "--rules", rules, expect=0)) == {"one is bad": "known", MARKUP: "known"}

    squall("fixed", run.out, first)
    run = sweep({"first": "one is bad", "third": "so is this"}, "--rules", rules)
    assert states(run) == {"one is bad": "back", "so is this": "new"}
    changes = json.loads(squall("compare", run.out, "--format", "json", expect=1).stdout)
    assert [[failure["message"] for failure in changes[group]] for group in ("new", "gone", "stays")] == [
        ["so is this"],
        [MARKUP],
        ["one is bad"],
    ]
