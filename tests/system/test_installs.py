"""Wrappers, and rebuilds in place."""

import shutil
import subprocess
from pathlib import Path

import pytest

from trials import plainly, write_script


def test_a_wrapper_runs_each_life_and_its_traces_are_kept(squall, postgres, public_dir):
    wrapper = write_script(public_dir / "my wrapper", 'echo "$GREETING" > "$1"; shift; "$@"')
    scenario = squall.write("steps: [kill, start, restart, sql: {query: SELECT 1, expect: 2}]")
    options = ("--wrapper-cmd", f"'{wrapper}' {{trace}}", "--env", "GREETING=hello {node}")
    run = squall.run(scenario, "-i", postgres, "--seed", 1, *options, expect=1)
    assert [failure["kind"] for failure in run.failures()] == ["assert"]
    traces = run.trial_folder() / "kept" / "primary" / "traces"
    assert [trace.read_text() for trace in traces.iterdir()] == ["hello primary\n"] * 3


@pytest.mark.soak
def test_a_trial_passes_under_valgrind(squall, postgres):
    options = (*plainly(squall), "--seed", 1, "--actions", 60, "--wrapper", "valgrind")
    squall.run("basic", "-i", postgres, *options, expect=0, timeout=1200)


def test_a_rebuild_in_place_gets_a_new_template(squall, postgres, public_dir):
    # PostgreSQL finds its share/ folder relative to its programs.
    share = Path(subprocess.check_output([postgres.tool("pg_config"), "--sharedir"], text=True).strip())
    build, own_share = (public_dir / folder.relative_to("/") for folder in (postgres.path, share))
    shutil.copytree(postgres.path, build, ignore=shutil.ignore_patterns("bitcode", "pgxs"))
    shutil.copytree(share, own_share, ignore=shutil.ignore_patterns("man"), dirs_exist_ok=True)

    def run_expecting(count):
        query = "SELECT count(*) FROM pg_views WHERE viewname = 'patched'"
        scenario = squall.write(f'steps: [sql: {{query: "{query}", expect: {count}}}]')
        squall.run(scenario, "-i", build, "--seed", 1, expect=0)

    run_expecting(0)
    with open(own_share / "system_views.sql", "a") as views:
        views.write("\nCREATE VIEW patched AS SELECT 1;\n")
    run_expecting(1)
