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
# A key holds, a table that anyone may drop is there or not, or an ALTER cannot be done in the way that it asks for.
EXPLAINED = {"1062", "1451", "1452", "1050", "1051", "1146", "1795", "1845", "1846"}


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
    run = squall.run(scenario, "-i", server, "--seeds", "1..2", "--actions", 400, "--keep", "all")
    actions = action_totals(run.report()["trials"])
    assert sum(actions.values(), Counter())["ok"] > 300
    assert all(actions[name]["ok"] for name in ("alter_table", "create_index", "rebuild", "repartition", "reindex"))
    assert {code: line for code, line in errors(run).items() if code not in EXPLAINED} == {}


def test_tables_move_between_tablespaces(squall, release):
    scenario = one_worker(squall, "general_tablespace: 1, undo_tablespace: 1, update: 8", "tablespaces", "views")
    run = squall.run(scenario, "-i", release("mysql"), "--seed", 1, "--actions", 55, expect=0)
    actions = action_totals(run.report()["trials"])
    assert actions["general_tablespace"]["ok"] == actions["general_tablespace"]["total"] > 0
    assert actions["undo_tablespace"]["ok"] > 0
