"""Steps and node keys that no built-in scenario uses."""

import subprocess

from harness import REPOSITORY
from trials import assert_ran_cleanly, plainly, write_script


def results(run):
    return [event["result"] for event in run.events("ASSERT")]


def test_assertions_pass_and_fail(squall, postgres):
    scenario = r"""
        log: {fail: 'my_ext: lost \d+', ignore: lost 0 }
        steps:
          - sql: {query: "SELECT 1, NULL UNION ALL SELECT 2, 'b'", expect: [1|NULL, 2|b]}
          - sql: {query: SELECT 1 / 0, error: 22012}
          - wait_log: division by zero
          - exec: {program: pg_dump, args: ["--file={node_dir}/dump; no shell"]}
          - exec: {program: test, args: [-s, "dump; no shell"]}
          - sql: {query: SELECT 2, expect: 3}
          - wait_log: {pattern: division by zero, timeout: 10ms}
          - exec: {program: test, args: [-s, missing]}
          - sql: "DO $$ BEGIN RAISE LOG 'my_ext: lost %', 0; RAISE LOG 'my_ext: lost %', 5; END $$"
        """
    programs = ("--program", "pg_dump", "--program", "test")
    run = squall.run(squall.write(scenario), "-i", postgres, "--seed", 1, *programs, expect=1)
    assert results(run) == ["pass"] * 5 + ["fail"] * 3 + ["pass"]
    assert len(run.failures("assert")) == 3
    (logged,) = run.failures("server-log")
    assert logged["count"] == 1 and "my_ext: lost" in logged["title"]


def test_an_undeclared_program_is_refused_before_anything_boots(squall, postgres):
    run = squall.run(squall.write("steps: [exec: pg_dump]"), "-i", postgres, expect=2)
    assert "--program" in run.stderr and not run.events("NODE")


def test_files_set_up_and_settings_reach_clones(squall, postgres):
    scenario = """
        config: {work_mem: 2MB}
        nodes:
          primary:
            files: {note: "for {node}", inside: {text: kept, in_data: true}}
            init_args: --wal-segsize=2
            setup_config: {work_mem: 3MB}
            setup: |
              CREATE TABLE seen AS SELECT current_setting('work_mem') AS during;
              COPY (SELECT 'key') TO '{files_dir}/written';
          replica: {replicates: primary}
        steps:
          - sql:
              node: replica
              query: >-
                SELECT pg_read_file('{files_dir}/note'), pg_read_file('inside'), pg_read_file('{files_dir}/written', 0, 3),
                during, current_setting('work_mem'), current_setting('wal_segment_size') FROM seen
              expect: for replica|kept|key|3MB|2MB|2MB
          - set: {config: {work_mem: 5MB, max_files_per_process: 200}}
          - sql: {query: SHOW work_mem, expect: 5MB}
          - sql: ALTER SYSTEM SET work_mem = '6MB'
          - restart: {mode: smart}
          - sql: {query: SHOW max_files_per_process, expect: 200}
          - stop: {mode: immediate}
          - reset_auto_conf: primary
          - start: primary
          - sql: {query: SHOW work_mem, expect: 5MB}
          - catch_up: all
        """
    run = squall.run(squall.write(scenario), "-i", postgres, "--seed", 1, expect=0)
    assert results(run) == ["pass"] * 5


def test_other_replicas_follow_a_promotion(squall, postgres, mariadb):
    scenario = """
        nodes:
          primary: {}
          heir: {replicates: primary, synchronous: true}
          other: {replicates: primary}
        setup: CREATE TABLE planted (id int PRIMARY KEY)
        steps:
          - sql: INSERT INTO planted VALUES (1)
          - cut: heir
          - sql: INSERT INTO planted VALUES (2)
          - catch_up: other
          - promote: heir
          - sql: INSERT INTO planted VALUES (3)
          - rejoin: primary
          - check: replicas
          - sql: {node: other, query: SELECT id FROM planted ORDER BY id, expect: [1, 3]}
          - sql: {node: heir, query: SELECT id FROM planted ORDER BY id, expect: [1, 3]}
        """
    for install in postgres, mariadb:
        run = squall.run(squall.write(scenario), "-i", install, "--seed", 1, expect=0)
        assert results(run) == ["pass"] * 5
        assert_ran_cleanly(run)


def test_the_worked_example_runs_as_printed(squall, postgres):
    example = (REPOSITORY / "docs" / "steps.md").read_text().split("```yaml\n")[-1].split("```")[0]
    options = (*plainly(squall), "--seed", 1, "--actions", 30, "--program", "pg_dump")
    run = squall.run(squall.write(example), "-i", postgres, *options)
    assert_ran_cleanly(run)
    assert results(run) == ["pass"] * 3


def test_a_server_that_cannot_start_is_a_start_failure(squall, postgres):
    scenario = squall.write("steps: [set: {config: {ssl: on}}, restart]")
    (failure,) = squall.run(scenario, "-i", postgres, "--seed", 1, expect=1).failures()
    assert failure["kind"] == "start-failure" and "could not load server certificate" in failure["title"]


def test_a_mistyped_value_is_an_error_and_no_failure(squall, postgres, mariadb):
    for install, name in (postgres, "work_mem"), (mariadb, "sql_mode"), (mariadb, "sort_buffer_size"):
        run = squall.run("basic", "-i", install, "--seed", 1, "--set", f"{name}=zzz", expect=3)
        assert f"refuses {name} of --set" in run.events("OUTCOME")[0]["reason"] and not run.failures()


def test_a_kill_from_outside_is_an_error_and_no_crash(squall, postgres):
    run = squall.start_run(squall.write("steps: [sleep: 10m]"), "-i", postgres, "--seed", 1)
    run.wait_for_event("STEP", name="sleep")
    run.node().process.kill()
    run.wait(expect=3)
    assert "killed from outside" in run.events("OUTCOME")[0]["reason"] and not run.failures()


def test_a_mysql_source_lets_nobody_in_over_tcp_without_a_password(squall, mariadb):
    scenario = squall.write("nodes: {primary: {}, replica: {replicates: primary}}\nsteps: [sleep: 10m]")
    run = squall.start_run(scenario, "-i", mariadb, "--seed", 1)
    run.wait_for_event("STEP", name="sleep")
    (address,) = [each.laddr for each in run.node().process.connections("tcp") if each.status == "LISTEN"]
    assert address.ip == "127.0.0.1"
    for user in "root", "replicator":
        client = [mariadb.tool("mariadb"), "--no-defaults", "-h", address.ip, f"-P{address.port}", "-u", user, "-e", "DO 1"]
        assert "Access denied" in subprocess.run(client, capture_output=True, text=True).stderr


def test_no_signal_or_stop_of_a_step_is_a_finding(squall, postgres, mariadb):
    scenario = """
        nodes: {primary: {}, replica: {replicates: primary, synchronous: true}}
        setup: [CREATE TABLE planted (id int PRIMARY KEY), INSERT INTO planted VALUES (1)]
        steps:
          - kill: {signal: HUP}
          - steps: [kill: {signal: ABRT}, start]
          - steps: [kill: {node: replica, signal: SEGV}, sql: INSERT INTO planted VALUES (2), start: replica]
          - steps: [kill: {signal: TERM}, start]
          - restart: {mode: smart}
          - pause: {node: replica, duration: 10ms}
          - flavor: postgres
            steps:
              - kill: {process: checkpointer, signal: SEGV}
              - kill: {process: walsender, signal: TERM}
              - kill: {node: replica, process: startup}
              - kill: {signal: QUIT}
              - start
          - sql: INSERT INTO planted VALUES (3)
          - backup: {name: base, node: replica}
          - restore: base
          - check: replicas
          - sql: {node: replica, query: SELECT count(*) FROM planted, expect: 3}
        """
    for install in postgres, mariadb:
        assert results(squall.run(squall.write(scenario), "-i", install, "--seed", 1, expect=0)) == ["pass"] * 4


def test_sigterm_to_the_startup_process_is_no_crash(squall, postgres):
    scenario = """
        nodes: {primary: {}, replica: {replicates: primary}}
        steps:
          - kill: {node: replica, process: startup, signal: TERM}
          - catch_up: replica
          - sql: {node: replica, query: SELECT 1, expect: 1}
        """
    run = squall.run(squall.write(scenario), "-i", postgres, "--seed", 1, expect=0)
    assert [event["state"] for event in run.events("NODE") if event["name"] == "replica"].count("running") == 2


def test_a_server_that_dies_after_losing_a_process_has_crashed(squall, postgres, public_dir):
    # Without its startup process a standby exits with status 1, which the wrapper turns into a signal.
    wrapper = write_script(public_dir / "wrapper", '"$@" || { ulimit -c 0; kill -SEGV $$; }')
    scenario = "nodes: {primary: {}, replica: {replicates: primary}}\nsteps: [kill: {node: replica, process: startup}]"
    run = squall.run(squall.write(scenario), "-i", postgres, "--seed", 1, "--wrapper-cmd", wrapper, expect=1)
    (crash,) = run.failures()
    assert crash["kind"] == "crash" and "SIGSEGV" in crash["title"]


def test_steps_that_did_nothing_are_no_pass(squall, postgres):
    for step, reason in (
        ("{steps: [{flavor: mysql, sql: DO 1}]}", "no step applies to this server"),
        ("kill: {process: my_ext scheduler}", "primary has no process"),
    ):
        (outcome,) = squall.run(squall.write(f"steps: [{step}]"), "-i", postgres, "--seed", 1, expect=3).events("OUTCOME")
        assert outcome["verdict"] == "inconclusive" and reason in outcome["reason"]
