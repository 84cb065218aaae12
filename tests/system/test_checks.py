"""Each check sees a fault that is planted in a real server, and nothing in the same run without it."""

import json
import subprocess
from pathlib import Path

import pytest

from planted import pg_config
from trials import OVERLAYS, write_script

SMALL = {"single_epoch": True, "tables": {"min": 1, "max": 1}, "rows": {"min": 5, "max": 5}}
# The servers' own bugs would spoil the clean runs, and they lie in these.
RISKY = """aggregates arrays big_tables check_constraints collations cte derived_tables distinct exists foreign_keys
    full_joins generated_columns in_subqueries json lateral ledger_ddl limit merge outer_joins partitions rollup
    row_assignments row_comparisons scalar_subqueries set_functions set_operations table_rewrites two_phase
    union_sources unlogged_tables views windows""".split()
WORK = {"workload": {"actions": 50}}
WRITES = {"ledger_write": 1, "counter_add": 1}
CHECK = {"check": "all"}


def scenario(weights, *steps, workers=1, focus=(), shape=None, **more):
    group = {"count": workers, "actions": "none", "weights": weights}
    features = {"focus": list(focus), "without": [each for each in RISKY if each not in focus]}
    return {"workers": [group], "shape": {**SMALL, **features, **(shape or {})}, "steps": list(steps), **more}


class Trial:
    """Runs a scenario. `found` has the kind and title of each finding, and `text` their evidence."""

    def __init__(self, squall, install, plan, *options):
        run = squall.run(squall.write(json.dumps(plan)), "-i", install, "--seed", 1, *options)
        self.status = run.returncode
        self.failures = run.failures()
        self.found = sorted(f"{each['kind']}: {each['title']}" for each in run.events("FINDING"))
        self.text = "".join(path.read_text() for path in run.out.rglob("finding.yaml"))
        self.events = run.events
        self.sent = "".join(log.read_text() for log in run.trial_folder().glob("logs/sql-conn-*"))


@pytest.fixture
def both_ways(squall):
    """`make(fault)` gives a scenario, in which `fault(*items)` is those items or none. Returns the faulty trial."""

    def run(install, make, *expected, options=()):
        clean = Trial(squall, install, make(lambda *items: []), *options)
        assert (clean.status, clean.found) == (0, []), clean.text
        faulty = Trial(squall, install, make(lambda *items: list(items)), *options)
        assert faulty.status == 1
        assert all(any(wanted in found for found in faulty.found) for wanted in expected), faulty.found
        return faulty

    return run


def sql(*statements, node="primary"):
    return {"steps": [{"sql": {"node": node, "query": each}} for each in statements]}


def test_an_index_over_a_function_that_lies(both_ways, postgres):
    define = "CREATE OR REPLACE FUNCTION f(x int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN x + {}; END'"
    setup = [
        define.format(0),
        "CREATE TABLE planted AS SELECT generate_series(1, 300) AS x",
        "CREATE INDEX ON planted (f(x))",
        "ANALYZE planted",
    ]
    trial = both_ways(
        postgres,
        lambda fault: scenario(
            {"ask": 1},
            {"workload": {"actions": 300}},
            CHECK,
            setup=setup + fault(define.format(1)),
            actions={"ask": {"sql": "SELECT x FROM planted WHERE f(x) = 7", "compare": True}},
            var_fuzz="safe",
        ),
        "wrong-result",
        "corruption: XX001: heap tuple",
    )
    assert "check: settings" in trial.text and "culprits:" in trial.text


def test_a_function_that_depends_on_the_optimizer(both_ways, mysql):
    define = "CREATE FUNCTION f() RETURNS int DETERMINISTIC RETURN 1"
    trial = both_ways(
        mysql,
        lambda fault: scenario(
            {"ask": 1},
            {"workload": {"actions": 60}},
            setup=" + ".join([define, *fault("crc32(@@optimizer_switch) % 1000003")]),
            actions={"ask": {"sql": "SELECT f()", "compare": True}},
            var_fuzz="safe",
        ),
        "wrong-result",
    )
    assert "culprits:\n- name: optimizer_switch." in trial.text


def test_operators_with_the_wrong_negator_and_rows_that_dml_passes_over(both_ways, postgres):
    negator = "UPDATE pg_operator SET oprnegate = oid WHERE oprleft = 'int4'::regtype AND oprname ~ '^[<>]=?$'"
    skip = "CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'"
    trigger = "CREATE TRIGGER skip BEFORE UPDATE OR DELETE ON t0 FOR EACH ROW EXECUTE FUNCTION skip()"
    trial = both_ways(
        postgres,
        lambda fault: scenario(
            {"compare_query": 2, "compare_write": 1},
            {"workload": {"actions": 1}},
            *fault(sql(negator, skip, trigger)),
            {"workload": {"actions": 900}},
            shape={"rows": {"min": 12, "max": 12}},
        ),
        "wrong-result",
    )
    checks = {each["check"] for each in trial.events("FINDING")}
    assert "write" in checks and checks & {"partition", "where", "fence"}


def test_internal_errors_are_findings_and_ordinary_ones_are_not(both_ways, install):
    raising, ordinary, internal, corrupt = {
        "postgres": ("DO $$BEGIN RAISE 'planted' USING errcode = '{}'; END$$", "40001", "XX000", "XX002"),
        "mysql": ("SIGNAL SQLSTATE 'HY000' SET mysql_errno = {}, message_text = 'planted'", "1205", "1815", "1712"),
    }[install.flavor]

    def make(fault):
        errors = [raising.format(code) for code in (ordinary, *fault(internal, corrupt))]
        action = {"sql": ["SELECT 1", "SELECT 2", *errors], "in_order": True}
        return scenario({"fail": 1}, WORK, actions={"fail": action})

    both_ways(install, make, f"internal-error: {internal}", f"corruption: {corrupt}")


def test_rows_and_counters_changed_behind_the_ledgers_back(both_ways, install):
    tampering = sql(
        "DELETE FROM ledger_0 WHERE k = (SELECT k FROM (SELECT min(k) AS k FROM ledger_0) AS s)",
        "INSERT INTO ledger_1 (k) VALUES (77777)",
        "ALTER TABLE ledger_2 ADD COLUMN planted int",
        "UPDATE counter_0 SET n = n - 1 WHERE k = 1",
        "UPDATE counter_1 SET n = n + 1 WHERE k = 1",
    )
    trial = both_ways(
        install,
        lambda fault: scenario(WRITES, WORK, {"restart": "primary"}, *fault(tampering), CHECK, workers=3),
        "lost-write: table _ lacks rows that were committed, after a restart",
        "lost-write: table _ has rows that were deleted or never committed",
        "corruption: table _ has other columns",
        "lost-write: a counter in _ is not the sum",
    )
    assert len([each for each in trial.found if "counter" in each]) == 2
    assert "only here" in trial.text


def test_a_ledger_finding_names_the_rebuild_before_it(squall, mariadb):
    analyze = {"workload": {"actions": 5, "weights": {"ledger_maintain": 1}}}
    plan = scenario({}, analyze, sql("INSERT INTO ledger_0 (k) VALUES (77777)"), CHECK, focus=["ledger_ddl"])
    assert "- name: then\n" in Trial(squall, mariadb, plan).text


def test_a_read_of_one_index_blames_the_rows_and_not_the_columns(squall, postgres):
    indexing = {"workload": {"actions": 12, "weights": {"ledger_index": 1, "ledger_read": 0}}}
    emptying = sql("TRUNCATE " + ", ".join(f"ledger_{i}" for i in range(12)))
    plan = scenario({"ledger_read": 1}, indexing, emptying, WORK, workers=12, focus=["ledger_ddl", "indexes"])
    assert set(Trial(squall, postgres, plan).found) == {"lost-write: table _ lacks rows that were committed"}


def test_a_load_that_got_no_answer_may_be_absent(squall, mariadb):
    # Every insert into the ledger's table ends its own connection, so a table that was truncated stays empty.
    hang_up = "CREATE OR REPLACE TRIGGER hang_up BEFORE INSERT ON ledger_0 FOR EACH ROW KILL CONNECTION_ID()"
    plan = scenario(
        {"ledger_recreate": 1},
        {"workload": {"actions": 20}},
        {"repeat": 8, "steps": [sql(hang_up), {"workload": {"actions": 1}}]},
        CHECK,
        focus=["ledger_ddl", "truncate"],
    )
    trial = Trial(squall, mariadb, plan)
    assert "result=unknown" in trial.sent and trial.found == []


def test_an_increment_that_passes_over_its_row(both_ways, postgres):
    skip = "CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'"
    trigger = "CREATE TRIGGER skip BEFORE UPDATE ON counter_0 FOR EACH ROW EXECUTE FUNCTION skip()"
    trial = both_ways(
        postgres,
        lambda fault: scenario({"counter_add": 1}, WORK, *fault(sql(skip, trigger)), WORK, CHECK),
        "an increment passed over a row",
    )
    assert "counter_0" in trial.text and "counter_1" not in trial.text


def test_a_table_that_rests_through_a_kill_is_checked(both_ways, postgres):
    def make(fault):
        steps = (WORK, {"kill": "primary"}, {"start": "primary"}, *fault(sql("DELETE FROM ledger_1")), CHECK)
        return scenario(WRITES, *steps, focus=["ledger_ddl"])

    assert "ledger_1" in both_ways(postgres, make, "table _ ").text


def test_a_lost_commit_is_expected_only_if_a_setting_explains_it(squall, install):
    if install.product == "mariadb":
        pytest.skip("on tmpfs MariaDB maps its log into memory, so a kill takes no commit")
    idle_log = {"innodb_flush_log_at_timeout": 2700, "innodb_log_writer_threads": "off"}
    name, value, slow, secretly = {
        "postgres": ("synchronous_commit", "off", {"wal_writer_delay": "10s"}, "ALTER ROLE ALL SET {} = {}"),
        "mysql": ("innodb_flush_log_at_trx_commit", "0", idle_log, "SET GLOBAL {} = {}"),
    }[install.flavor]

    def trial(*first, **config):
        crash = [{"workload": {"actions": 40}}, {"kill": "primary"}, {"start": "primary"}, CHECK]
        cycles = {"repeat": 3, "steps": [*first, *crash]}
        return Trial(squall, install, scenario(WRITES, cycles, config={**slow, **config}))

    assert trial().found == []
    told = trial(**{name: value})
    assert told.status == 0 and ("lost-write", "expected") in [(each["kind"], each["state"]) for each in told.failures]
    assert f"{name}={value}, set at the start of primary" in told.text
    untold = trial(sql(secretly.format(name, value)))
    assert untold.status == 1 and any(each.startswith("lost-write") for each in untold.found)


@pytest.mark.parametrize(
    ("asked", "anomalies"),
    [("SERIALIZABLE", ["G2-item: serializable"]), ("REPEATABLE_READ", ["snapshot isolation forbids", "two answers"])],
)
def test_a_weaker_level_than_was_asked_for(both_ways, postgres, public_dir, asked, anomalies):
    library = public_dir / "weak_isolation.so"
    options = ["-shared", "-fPIC", f"-I{pg_config(postgres, '--includedir-server')}", f"-DASKED=XACT_{asked}"]
    subprocess.run(["cc", *options, "-o", library, Path(__file__).with_name("weak_isolation.c")], check=True)
    weights = {"list_append": 10, **({"snapshot_read": 2, "hot_update": 2} if asked != "SERIALIZABLE" else {})}
    trial = both_ways(
        postgres,
        lambda fault: scenario(
            weights,
            {"workload": {"actions": 600}},
            CHECK,
            workers=4,
            focus=["held_transactions"],
            shape={"single_epoch": False, "epoch_actions": 100},
            config={"session_preload_libraries": "".join(fault(str(library)))},
        ),
        *anomalies,
    )
    assert "did not see the append of" in trial.text


def test_an_engine_with_no_transactions(both_ways, mariadb):
    def make(fault):
        weaken = fault(sql("ALTER TABLE list_0 ENGINE=MyISAM", "ALTER TABLE churn ENGINE=MyISAM"))
        weights = {"list_append": 4, "snapshot_read": 1, "hot_update": 1}
        steps = [{"workload": {"actions": 1}}, *weaken, {"workload": {"actions": 300}}, CHECK]
        return scenario(weights, *steps, workers=3, focus=["held_transactions"])

    trial = both_ways(mariadb, make, "isolation: ")
    assert "two answers" in trial.text and "list_0[" in trial.text


@pytest.mark.parametrize("flavor", ["postgres", "mariadb"])
def test_a_damaged_page(both_ways, request, public_dir, flavor):
    install = request.getfixturevalue(flavor)
    damage = 'grep -rlZ genuine-row "$@" | LC_ALL=C xargs -0 sed -i s/genuine-row/damaged-row/'
    program = write_script(public_dir / "damage", damage)
    setup = "CREATE TABLE planted (id int PRIMARY KEY, v varchar(20)); INSERT INTO planted VALUES (1, 'genuine-row')"
    folder = "{data_dir}/base" if flavor == "postgres" else "{data_dir}/squall"
    trial = both_ways(
        install,
        lambda fault: {
            "setup": setup,
            "log": {"ignore": "."},
            "steps": [
                {"stop": "primary"},
                *fault({"exec": {"program": "damage", "args": folder}}),
                {"start": "primary"},
                {"check": "structure"},
            ],
        },
        "corruption: ",
        options=("--program", f"damage={program}"),
    )
    assert "planted" in trial.text


@pytest.mark.parametrize(("kind", "state"), [("UNIQUE", "expected"), ("KEY", "new")])
def test_unique_checks_excuse_only_a_unique_index(squall, release, public_dir, kind, state):
    """With no checksums the pages stay readable, and the index's rows are out of order."""
    program = write_script(public_dir / "damage", 'LC_ALL=C sed -i s/genuine-a/genuine-z/g "$1"/planted.ibd')
    setup = [
        f"CREATE TABLE planted (id int PRIMARY KEY, v varchar(20), {kind} (v))",
        "INSERT INTO planted VALUES (1, 'genuine-a'), (2, 'genuine-b')",
    ]
    damage = [{"stop": "primary"}, {"exec": {"program": "damage", "args": "{data_dir}/squall"}}, {"start": "primary"}]
    unchecked = {"name": "unique_checks", "flavor": "mysql", "choices": "off", "mechanisms": "session", "weight": 100000}
    plan = scenario({"set_session_variable": 1}, WORK, *damage, {"check": "structure"}, setup=setup, log={"ignore": "."})
    plan |= {"var_fuzz": "safe", "config": {"innodb_checksum_algorithm": "none"}, "variables": {"extend": [unchecked]}}
    trial = Trial(squall, release("mysql-8.4"), plan, "--program", f"damage={program}")
    assert [(each["kind"], each["state"]) for each in trial.failures] == [("corruption", state)]


def test_orphans_stale_generated_columns_and_an_unplanned_object(both_ways, postgres):
    tampering = """DO $$DECLARE r record; BEGIN
        SET LOCAL session_replication_role = replica;
        FOR r IN SELECT attrelid, attname FROM pg_attribute WHERE attgenerated = 's' AND NOT attnotnull LOOP
          UPDATE pg_attribute SET attgenerated = '' WHERE attrelid = r.attrelid AND attname = r.attname;
          EXECUTE format('UPDATE %s SET %I = NULL', r.attrelid::regclass, r.attname);
        END LOOP;
        FOR r IN SELECT DISTINCT confrelid::regclass AS parent FROM pg_constraint WHERE contype = 'f' LOOP
          EXECUTE format('DELETE FROM %s WHERE id %% 2 = 0', r.parent);
        END LOOP;
        CREATE TABLE w0_t1 (); END$$"""
    shape = {"tables": {"min": 12, "max": 12}, "rows": {"min": 20, "max": 20}}
    focus = ["foreign_keys", "generated_columns"]
    trial = both_ways(
        postgres,
        lambda fault: scenario({"ledger_read": 1}, WORK, *fault(sql(tampering)), CHECK, focus=focus, shape=shape),
        "corruption: a table holds rows that its definition forbids",
        "the catalog has an extra",
    )
    assert set(focus) <= {each["check"] for each in trial.events("FINDING")}


def test_a_replica_with_another_schema(both_ways, mysql):
    alter = sql("SET GLOBAL read_only = OFF", "SET sql_log_bin = 0; ALTER TABLE planted ADD KEY (v)", node="replica")
    both_ways(
        mysql,
        lambda fault: {
            "nodes": {"primary": {}, "replica": {"replicates": "primary"}},
            "setup": "CREATE TABLE planted (id int PRIMARY KEY, v int)",
            "steps": [{"catch_up": "all"}, *fault(alter), {"check": "replicas"}],
        },
        "replication: on a replica, table _ has other columns, indexes or constraints",
    )


def test_a_table_left_unencrypted(both_ways, mariadb):
    trial = both_ways(
        mariadb,
        lambda fault: scenario(
            {"sealed_write": 1},
            WORK,
            *fault(sql("ALTER TABLE sealed_rows ENCRYPTED=NO")),
            CHECK,
            focus=["encryption"],
        ),
        "assert: the table file",
        options=("--with", OVERLAYS / "encrypted-mariadb.yaml"),
    )
    assert "sealed_rows.ibd" in trial.text


def test_a_database_without_amcheck_says_so(squall, postgres):
    trial = Trial(squall, postgres, {"steps": [CHECK, CHECK]})
    (skipped,) = trial.events("SKIPPED")
    assert skipped["check"] == "structure" and "amcheck" in skipped["reason"]
