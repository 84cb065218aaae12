"""Wrappers, and rebuilds in place."""

import shutil
import subprocess
from pathlib import Path

import pytest

from planted import patched_build, pg_config
from tiny import QUICK
from trials import plainly, write_script


def test_a_wrapper_runs_each_life_and_its_traces_are_kept(squall, postgres, public_dir):
    wrapper = write_script(public_dir / "my wrapper", 'echo "$GREETING" > "$1"; shift; "$@"')
    scenario = squall.write("steps: [kill, start, restart, sql: {query: SELECT 1, expect: 2}]")
    options = ("--wrapper-cmd", f"'{wrapper}' {{trace}}", "--env", "GREETING=hello {node}")
    run = squall.run(scenario, "-i", postgres, "--seed", 1, *options, expect=1)
    assert [failure["kind"] for failure in run.failures()] == ["assert"]
    traces = run.trial_folder() / "kept" / "primary" / "traces"
    assert [trace.read_text() for trace in traces.iterdir()] == ["hello primary\n"] * 3


def test_a_wrapper_that_does_not_work_is_no_failure_of_the_server(squall, postgres, public_dir):
    wrapper = write_script(public_dir / "recorder", "echo this host has no counters; exit 1")
    run = squall.run(squall.write(QUICK), "-i", postgres, "--wrapper-cmd", wrapper, expect=3)
    assert "did not start primary: this host has no counters" in run.report()["trials"][0]["reason"]
    assert run.failures() == []


def test_a_wrapper_gets_to_finish_the_trace_of_a_start_that_is_cut_short(squall, postgres, public_dir):
    wrapper = write_script(public_dir / "recorder", 'trace=$1; shift; "$@" || true; echo whole > "$trace"')
    scenario = squall.write("steps: [kill, start: {interrupted: true}, sql: {query: SELECT 1, expect: 2}]")
    run = squall.run(scenario, "-i", postgres, "--seed", 1, "--wrapper-cmd", f"{wrapper} {{trace}}", expect=1)
    traces = run.trial_folder() / "kept" / "primary" / "traces"
    assert [trace.read_text() for trace in traces.iterdir()] == ["whole\n"] * 3


@pytest.mark.soak
def test_a_trial_passes_under_valgrind(squall, postgres):
    options = (*plainly(squall), "--seed", 1, "--actions", 60, "--wrapper", "valgrind")
    squall.run("basic", "-i", postgres, *options, expect=0, timeout=1200)


def overrun_failure(squall, postgres, folder, flags, *options):
    """The one failure of a trial that reads within a block, and then past it."""
    library, source = folder / "overrun.so", Path(__file__).with_name("overrun.c")
    headers = pg_config(postgres, "--includedir-server")
    subprocess.run(["cc", "-g", "-shared", "-fPIC", *flags, "-I", headers, "-o", library, source], check=True)
    scenario = f"""
        setup: CREATE FUNCTION overrun(int) RETURNS int LANGUAGE c AS '{library}'
        steps: [sql: SELECT overrun(3), sql: SELECT overrun(4)]
        """
    (failure,) = squall.run(squall.write(scenario), "-i", postgres, "--seed", 1, *options, expect=1).failures()
    assert failure["count"] == 1
    return failure


@pytest.mark.soak
def test_a_sanitizer_report_is_a_crash(squall, release, public_dir):
    postgres = release("postgres-18")  # Debian's build deadlocks with the runtime preloaded
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    preload = ("--wrapper-cmd", f"env LD_PRELOAD={runtime}")
    (public_dir / "xlocale.h").touch()  # a build made against an old C library includes it
    failure = overrun_failure(squall, postgres, public_dir, ["-fsanitize=address", "-I", public_dir], *preload)
    assert failure["kind"] == "crash" and "heap-buffer-overflow" in failure["title"] and "overrun" in failure["title"]


@pytest.mark.soak
def test_a_valgrind_report_is_a_finding(squall, postgres, public_dir):
    failure = overrun_failure(squall, postgres, public_dir, [], "--wrapper", "valgrind")
    assert failure["kind"] == "server-log" and "Invalid read" in failure["title"] and "overrun" in failure["title"]


def test_a_build_that_leaks_at_its_exit_runs_under_a_sanitizer(squall, postgres, public_dir):
    """Its server is a sanitized program that leaks, and otherwise hands over to the real one."""
    build = patched_build(postgres, public_dir)
    source = f"""
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        int main(int argc, char **argv) {{
            for (int i = 0; i < 100; i++) argv[0] = strdup("{postgres.server}");
            if (strcmp(argv[1], "--version") != 0) execv(argv[0], argv);
            return system("{postgres.server} --version");
        }}
        """
    subprocess.run(["cc", "-fsanitize=address", "-xc", "-o", build.server, "-"], input=source, text=True, check=True)
    squall.run(squall.write(QUICK), "-i", build, "--env", "ASAN_OPTIONS=malloc_context_size=5", expect=0)


def test_a_tool_that_fails_is_quoted_by_its_cause(squall, postgres):
    scenario = squall.write("{nodes: {primary: {init_args: --no-such}}, steps: [restart]}")
    run = squall.run(scenario, "-i", postgres, expect=3)
    assert "unrecognized option '--no-such'" in run.report()["trials"][0]["reason"]


def test_a_rebuild_in_place_gets_a_new_template(squall, postgres, public_dir):
    # PostgreSQL finds its share/ folder relative to its programs.
    share = pg_config(postgres, "--sharedir")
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
