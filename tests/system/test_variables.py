"""Variable fuzzing on real servers, and `squall vars`."""

import json
import re

import pytest

from harness import action_totals

TOGGLES = ("set_session_variable", "set_global_variable", "reload_global_variable")
BRIEFLY = ("--actions", 5)


def ask(squall, install, *options, expect=0):
    return json.loads(squall("vars", "-i", install, *options, "--format", "json", expect=expect).stdout)


def assert_verifies(squall, install):
    result = ask(squall, install, "--verify", expect=(0, 1))
    assert result["problems"] == []
    server_wide = "reload" if install.flavor == "postgres" else "global"
    assert all(result["tried"][mechanism] > 100 for mechanism in ("session", server_wide, "startup"))


def assert_boots(squall, install, seeds):
    options = ("--var-fuzz", "disruptive", "--seeds", f"1..{seeds}", *BRIEFLY)
    report = squall.run("replica", "-i", install, *options, expect=(0, 1, 3), timeout=60 * seeds).report()
    assert len(report["trials"]) == seeds
    assert [trial["reason"] for trial in report["trials"] if trial["verdict"] == "error"] == []
    assert [each["title"] for each in report["failures"] if each["kind"] in ("start-failure", "variable")] == []


def test_the_server_takes_every_catalog_value(squall, every_install):
    assert_verifies(squall, every_install)


@pytest.mark.soak
@pytest.mark.parametrize("name", ["postgres-12.3", "postgres-16.0", "mysql-8.0.29", "mysql-9.6"])
def test_other_releases_take_every_catalog_value(squall, release, name):
    assert_verifies(squall, release(name))


def test_disruptive_rolls_boot(squall, install):
    assert_boots(squall, install, 3 if install.flavor == "postgres" else 1)


@pytest.mark.soak
@pytest.mark.parametrize("name, seeds", [("postgres-16.0", 200), ("postgres-18", 200), ("mysql-8.4", 50), ("mariadb", 50)])
def test_many_disruptive_rolls_boot(squall, release, name, seeds):
    assert_boots(squall, release(name), seeds)


def test_verify_names_a_value_that_the_server_refuses(squall, postgres):
    overlay = squall.write("""
        variables:
          extend: [{name: timezone, choices: [UTC, Nowhere/Land], mechanisms: [reload], tier: disruptive}]
          filter: {mechanisms: [reload], tier: disruptive}
    """)
    problems = ask(squall, postgres, "--with", overlay, "--verify", expect=1)["problems"]
    assert [(each["name"], each["value"]) for each in problems] == [("timezone", "Nowhere/Land")]


@pytest.mark.parametrize("name, least", [("postgres-18", 160), ("mysql-8.4", 130)])
def test_the_catalogs_are_wide(squall, release, name, least):
    assert len([each for each in ask(squall, release(name))["variables"] if "." not in each["name"]]) >= least


def test_a_tier_adds_to_those_below_it(squall, install):
    tiers = ["safe", "semantics", "disruptive"]
    assert ask(squall, install, "--var-fuzz", "off")["variables"] == []
    for count, tier in enumerate(tiers, 1):
        assert {each["tier"] for each in ask(squall, install, "--var-fuzz", tier)["variables"]} == set(tiers[:count])


def test_what_the_catalog_lacks_is_listed(squall, install):
    strangers = ask(squall, install, "--unclassified")
    listed = {each["name"] for each in strangers["unclassified"] + strangers["excluded"]}
    assert "port" in listed
    assert listed.isdisjoint(each["name"].lower() for each in ask(squall, install)["variables"])


def test_vars_prints_the_rolls_that_a_trial_gets(squall, postgres):
    run = squall.run("-i", postgres, "--seed", 42, *BRIEFLY, expect=(0, 1, 3))
    printed = [squall("vars", "-i", postgres, "--seed", 42, "--run", index).events() for index in (0, 1)]
    assert len(printed[0]) > 100
    assert printed[0] + printed[1] == run.events("STARTUP_VARIABLE")


@pytest.mark.parametrize(
    "spec, cause",
    [
        ("{name: work_men, choices: [1MB], mechanisms: [session]}", "did you mean"),
        ("{name: wal_level, choices: [logicl], mechanisms: [startup]}", "did you mean"),
        ("{name: shared_buffers, choices: [8MB], mechanisms: [session]}", "cannot be set by"),
        ("{name: work_mem, choices: [1MB], mechanisms: [global]}", "global"),
    ],
)
def test_a_mistake_in_a_spec_is_named_with_its_line(squall, postgres, spec, cause):
    overlay = squall.write(f"variables:\n  extend:\n    - {spec}\n")
    for command in ("vars", "run"):
        message = squall(command, "--with", overlay, "-i", postgres, expect=2).stderr
        assert "scenario.yaml:3" in message and cause in message and message.count("\n") == 1


def test_a_pin_that_the_build_lacks_is_wrong_usage(squall, install):
    run = squall.run("-i", install, "--set", "max_conections=50", expect=2)
    assert run.stderr.startswith("squall: --set: ") and 'did you mean "max_connections"' in run.stderr
    assert not run.out.exists()


def test_toggles_are_sent_counted_and_logged(squall, install):
    scenario = squall.write("""
        var_fuzz: safe
        workers: [{count: 1, actions: toggles}]
        steps: [{workload: {actions: 60}}, restart: primary]
    """)
    run = squall.run(scenario, "-i", install, "--seed", 1, expect=(0, 3))
    totals = {name: counts for name, counts in action_totals(run.report()["trials"]).items() if name in TOGGLES}
    assert len(totals) == 2 and all(0 < counts["ok"] == counts["total"] for counts in totals.values())
    log = (run.trial_folder() / "logs/sql-conn-w0.log").read_text()
    assert re.search(r"^(ALTER SYSTEM SET|SET GLOBAL) .* result=ok", log, re.MULTILINE)
    assert run.failures() == []


def test_off_means_no_rolls_and_no_toggles(squall, postgres):
    run = squall.run("basic", "-i", postgres, "--seed", 1, "--var-fuzz", "off", "--actions", 50, expect=(0, 1, 3))
    trials = run.report()["trials"]
    assert trials[0]["statements"]["ok"] > 0 and run.events("STARTUP_VARIABLE") == []
    assert not any(action_totals(trials)[name]["total"] for name in TOGGLES)


@pytest.mark.parametrize("mechanism", ["startup", "server-wide"])
def test_any_text_stays_part_of_a_value(squall, install, mechanism):
    postgres = install.flavor == "postgres"
    name = "event_source" if mechanism == "startup" else "archive_cleanup_command"
    name, read = (name, f"current_setting('{name}')") if postgres else ("init_slave", "@@global.init_slave")
    text = "it's \"a\" # \\ ; b" + ("" if postgres and mechanism != "startup" else "\nport = 1")
    as_hex = f"upper(encode(convert_to({read}, 'UTF8'), 'hex'))" if postgres else f"hex({read})"
    steps = [{"sql": {"query": f"SELECT {as_hex}", "expect": text.encode().hex().upper()}}]
    scenario = {"config": {name: text}, "steps": steps}
    if mechanism != "startup":
        scenario = {"steps": [{"set": {"config": {name: text}}}, *steps]}
    run = squall.run(squall.write(json.dumps(scenario)), "-i", install, "--seed", 1, expect=(0, 3))
    assert len(run.events("ASSERT")) == 1 and run.failures() == []


def test_a_setting_that_is_wrong_after_a_restart_is_a_finding(squall, postgres):
    scenario = squall.write("""
        var_fuzz: safe
        steps:
          - sql: ALTER SYSTEM SET wal_buffers = '2MB'
          - restart: primary
    """)
    failures = squall.run(scenario, "-i", postgres, "--seed", 1, expect=1).failures()
    assert [(each["kind"], "wal_buffers" in each["title"]) for each in failures] == [("variable", True)]


def test_a_roll_that_cannot_start_is_a_finding(squall, postgres):
    scenario = squall.write("""
        var_fuzz: safe
        variables: {extend: [{name: timezone, choices: [Nowhere/Land], mechanisms: [startup]}]}
        steps: [sql: SELECT 1]
    """)
    failures = squall.run(scenario, "-i", postgres, "--seed", 1, expect=1).failures()
    assert [each["kind"] for each in failures] == ["start-failure"]


def test_a_restart_keeps_the_roll_and_a_reroll_does_not(squall, postgres):
    scenario = squall.write("""
        var_fuzz: safe
        steps:
          - restart: primary
          - sql: ALTER SYSTEM SET wal_buffers = '2MB'
          - stop: primary
          - reset_auto_conf: primary
          - reroll: primary
          - start: primary
    """)
    run = squall.run(scenario, "-i", postgres, "--seed", 1, expect=(0, 3))
    assert [each["run"] for each in run.events("STARTUP_VARIABLE") if each["name"] == "wal_buffers"] == ["0", "1"]
    assert run.failures() == []
