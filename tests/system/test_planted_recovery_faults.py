"""Damage to logs, backups and subscribers is reported as what it is."""

import pytest

from trials import plainly, write_script

PLANTED = "setup: [CREATE TABLE planted (id int PRIMARY KEY), INSERT INTO planted VALUES (1)]"


def only_failure(squall, scenario, install, *options):
    (failure,) = squall.run(squall.write(scenario), "-i", install, "--seed", 1, *options, expect=1).failures()
    return failure


def test_a_segment_lost_from_the_archive(squall, postgres, public_dir):
    lose = write_script(public_dir / "lose", 'rm "$(ls "$1"/???????????????????????? | tail -n 2 | head -n 1)"')
    scenario = f"""
        {PLANTED}
        steps:
          - backup: base
          - sql: INSERT INTO planted VALUES (2)
          - mark: first
          - sql: INSERT INTO planted VALUES (3)
          - mark: second
          - restore: {{to: second}}
          - exec: {{program: lose, args: "{{archive_dir}}"}}
          - restore: {{to: second}}
        """
    failure = only_failure(squall, scenario, postgres, "--program", f"lose={lose}")
    assert (failure["kind"], failure["count"]) == ("start-failure", 1)
    assert "recovery ended before configured recovery target" in failure["title"]


def test_a_log_lost_before_the_replica_had_it(squall, postgres, mariadb):
    scenario = f"""
        {PLANTED}
        nodes: {{primary: {{}}, replica: {{replicates: primary}}}}
        steps:
          - stop: replica
          - sql: INSERT INTO planted VALUES (2)
          - flavor: postgres
            steps:
              - sql: SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
              - {{repeat: 2, steps: [sql: SELECT pg_switch_wal(), sql: CHECKPOINT]}}
          - flavor: mysql
            steps:
              - sql: FLUSH BINARY LOGS
              - restart: primary
              - sql: PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY
          - start: replica
          - check: replicas
        """
    for install, cause in (postgres, "has already been removed"), (mariadb, "Could not find GTID state"):
        failure = only_failure(squall, scenario, install)
        assert failure["kind"] == "replication" and cause in failure["title"]


def test_a_write_made_on_a_subscriber(squall, postgres):
    scenario = f"""
        setup: CREATE TABLE planted (id int PRIMARY KEY)
        nodes: {{primary: {{}}, subscriber: {{replicates: primary, logical: true}}}}
        actions: {{ping: {{sql: SELECT 1}}}}
        workers: [{{count: 1, actions: none, weights: {{ping: 1}}}}]
        steps:
          - workload: {{actions: 1}}
          - check: replicas
          - sql: {{node: subscriber, query: INSERT INTO planted VALUES (7)}}
          - check: replicas
          - sql: INSERT INTO planted VALUES (7)
          - catch_up: subscriber
        """
    run = squall.run(squall.write(scenario), "-i", postgres, "--seed", 1, *plainly(squall), expect=1)
    assert [(event["kind"], event["check"]) for event in run.events("FINDING")] == [
        ("replication", "replicas"),
        ("replication", "applier"),
    ]
    assert "duplicate key" in run.events("FINDING")[1]["title"]


def test_a_damaged_backup(squall, postgres, mariadb, public_dir):
    damage = write_script(
        public_dir / "damage",
        """
        cd "$1"
        grep -rlZ genuine-row $(ls -d base squall 2>/dev/null) | LC_ALL=C xargs -0 sed -i s/genuine-row/changed-row/
        """,
    )
    scenario = """
        nodes:
          primary:
            setup: ["CREATE TABLE planted (v varchar(20))", "INSERT INTO planted VALUES ('genuine-row')"]
        steps:
          - backup: base
          - restore: base
          - exec: {program: damage, args: "{backups_dir}/base/data"}
          - restore: base
        """
    for install, cause in (postgres, "checksum mismatch"), (mariadb, "cannot read the tables"):
        failure = only_failure(squall, scenario, install, "--program", f"damage={damage}")
        assert (failure["kind"], failure["count"]) == ("corruption", 1) and cause in failure["title"]


def test_a_server_that_cannot_recover(squall, postgres, public_dir):
    lose = write_script(public_dir / "lose", 'rm "$1"/pg_wal/0*')
    scenario = 'steps: [kill, exec: {program: lose, args: "{data_dir}"}, start]'
    failure = only_failure(squall, scenario, postgres, "--program", f"lose={lose}")
    assert failure["kind"] == "crash" and "could not locate a valid checkpoint record" in failure["title"]


@pytest.mark.soak
def test_a_server_that_will_not_shut_down(squall, postgres, public_dir):
    stall = write_script(
        public_dir / "stall",
        f"""kill -STOP $({postgres}/bin/psql -XAtc "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")""",
    )
    options = ("--program", f"stall={stall}", "--time-scale", 0.2)
    failure = only_failure(squall, "steps: [exec: stall]", postgres, *options)
    assert failure["kind"] == "hang" and "did not shut down" in failure["title"]


def test_a_standby_that_cannot_replay_names_the_error_and_the_record(squall, postgres, public_dir):
    block = write_script(public_dir / "block", 'touch "$1"/base/99999')
    scenario = """
        nodes: {primary: {}, replica: {replicates: primary}}
        steps:
          - exec: {program: block, node: replica, args: "{data_dir}"}
          - sql: CREATE DATABASE planted OID 99999
          - catch_up: replica
        """
    failure = only_failure(squall, scenario, postgres, "--program", f"block={block}")
    assert failure["kind"] == "crash" and "in the redo of Database/CREATE" in failure["title"]


def test_an_applier_that_waits_for_a_prepared_transaction(squall, mariadb):
    prepare = "SET sql_log_bin = 0; XA START 'x'; DELETE FROM planted; XA END 'x'; XA PREPARE 'x'"
    scenario = f"""
        {PLANTED}
        nodes: {{primary: {{}}, replica: {{replicates: primary, config: {{innodb_lock_wait_timeout: 0}}}}}}
        steps:
          - sql: {{node: replica, query: "{prepare}"}}
          - sql: UPDATE planted SET id = 2
          - catch_up: replica
        """
    failure = only_failure(squall, scenario, mariadb)
    assert failure["kind"] == "replication" and "a prepared transaction is open" in failure["title"]


def test_a_backup_of_mariadb_holds_no_unfinished_ddl(squall, mariadb):
    scenario = """
        actions: {slow: CREATE OR REPLACE TABLE planted AS SELECT SLEEP(0.3) AS slept}
        workers: [{count: 1, actions: none, weights: {slow: 1}}]
        steps:
          - workload: {duration: 1s, during: [backup: base]}
          - mark: point
          - restore: {to: point}
        """
    run = squall.run(squall.write(scenario), "-i", mariadb, "--seed", 1, expect=0)
    assert "DDL_LOG: Crash recovery" not in (run.trial_folder() / "logs" / "restored.log").read_text()
