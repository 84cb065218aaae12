"""What MySQL's dialect writes is valid whatever the data. With one worker nothing races, so every error has a cause."""

import re
from collections import Counter

import pytest

from harness import action_totals

EVERY_TYPE = "numeric, float, boolean, text, collations, binary, temporal, json, unsigned, large_values, edge_values"
EVERY_LAYOUT = (
    "partitions, generated_columns, foreign_keys, identity, indexes, index_types, partial_indexes, expression_indexes,"
    " storage_options, table_rewrites"
)
EXPLAINED = {
    *("1022", "1062", "1451", "1452"),  # a key holds
    *("1050", "1051", "1146"),  # a table that anyone may drop is there, or is not
    *("1118", "1478", "1795", "1845", "1846"),  # an ALTER cannot be done in the way that it asks for
    *("1030", "1032", "1034", "1105", "1712"),  # the server's own bugs, which the run reports
}


def one_worker(squall, weights, focus, without=""):
    return squall.write(
        f"""
        nodes: {{primary: {{}}}}
        shape:
          epoch_actions: 60
          rows: {{max: 80}}
          focus: [{focus}]
          without: [{without}]
        workers: [{{count: 1, actions: none, weights: {{{weights}}}}}]
        steps: [workload: 10s, check: all]
        """
    )


def errors(run):
    """One statement for each error code. A statement on which the server crashed has none."""
    logs = "".join(log.read_text(errors="replace") for log in run.out.glob("trials/*/logs/sql-conn-*.log"))
    return {code: line for line, code in re.findall(r"^(.*) result=(?!ok|unknown)(\w+)$", logs, re.MULTILINE)}


@pytest.fixture(params=["mariadb", "mysql"])
def server(request, release):
    return release(request.param)


def test_every_type_takes_every_write_and_every_change_of_layout(squall, server):
    subqueries = "in_subqueries, exists, scalar_subqueries, dml_joins, views"
    weights = "writes: 70, ddl: 15, maintenance: 15"
    scenario = one_worker(squall, weights, f"{EVERY_TYPE}, {EVERY_LAYOUT}", f"tablespaces, {subqueries}")
    run = squall.run(scenario, "-i", server, "--seeds", "1..2", "--actions", 400, "--keep", "all", timeout=600)
    actions = action_totals(run.report()["trials"])
    assert sum(actions.values(), Counter())["ok"] > 100
    assert actions["alter_table"]["ok"] and actions["create_index"]["ok"]
    assert {code: line for code, line in errors(run).items() if code not in EXPLAINED} == {}


def test_shapes_are_compared_and_partitions_exchanged(squall, server):
    names = ("spatial_write", "compare_spatial", "exchange_partition")
    scenario = one_worker(squall, ", ".join(f"{name}: 1" for name in names), "index_types, partitions", "views")
    run = squall.run(scenario, "-i", server, "--seed", 1, "--actions", 60)
    actions = action_totals(run.report()["trials"])
    assert all(actions[name]["ok"] == actions[name]["total"] > 0 for name in names)
    assert "EXCHANGE PARTITION" in (run.trial_folder() / "logs" / "sql-conn-w0.log").read_text()


def test_the_catalog_is_read_under_settings_that_slow_the_search_for_a_join_order(squall, release):
    switches = "optimizer_switch=duplicateweedout=off,firstmatch=off,materialization=off"
    scenario = one_worker(squall, "insert: 1", "indexes")
    options = ("--seed", 1, "--actions", 50, "--set", switches, "--set", "optimizer_prune_level=0")
    (trial,) = squall.run(scenario, "-i", release("mysql"), *options, expect=0).report()["trials"]
    assert trial["checks"]["schema"] > 0


def test_tables_move_between_tablespaces(squall, release):
    weights = "general_tablespace: 1, undo_tablespace: 1, insert: 2"
    scenario = one_worker(squall, weights, "tablespaces", f"views, {EVERY_LAYOUT}")
    run = squall.run(scenario, "-i", release("mysql"), "--seed", 1, "--actions", 45, expect=0)
    actions = action_totals(run.report()["trials"])
    assert actions["general_tablespace"]["ok"] == actions["general_tablespace"]["total"] > 0
    assert actions["undo_tablespace"]["ok"] > 0
