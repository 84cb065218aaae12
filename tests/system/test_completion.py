"""Bash completion, against the program's own help."""

import re
import subprocess

import pytest

from harness import REPOSITORY

COMPLETE = """
source "$1"; shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_squall "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def complete(squall, line):
    words = line.replace("=", " = ").split(" ")  # as Bash splits it
    command = ["bash", "-c", COMPLETE, "bash", REPOSITORY / "packaging/completion.bash", squall.program, *words]
    return set(subprocess.check_output(command, text=True).split())


@pytest.mark.parametrize(
    "line, expected",
    [
        ("rep", {"replay", "report"}),
        ("help coo", {"coordinator"}),
        ("run repl", {"replica", "replica-crash"}),
        ("submit al", {"all"}),
        ("agent --exit", {"--exit-when-idle"}),
        ("run --var-fuzz ", {"off", "safe", "semantics", "disruptive"}),
        ("run --keep=f", {"failed"}),
        ("grant --role ", {"agent", "operator"}),
        ("report --format j", {"json", "junit"}),
        ("run -i ", set()),  # left to Bash, which offers files
    ],
)
def test_words_are_completed(squall, line, expected):
    assert complete(squall, line) == expected


def test_features_are_completed(squall):
    first = re.findall(r"^[a-z]\S*", squall("features").stdout, re.MULTILINE)[0]
    assert first in complete(squall, "run --focus ")
