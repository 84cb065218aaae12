"""Reads a repro.sql, and runs it with the stock client as a person would."""

import re

from harness import Json
from servers import Install, fresh_server

MARK = "==mark=="


def statements(repro: str) -> list[str]:
    return [line.partition("; --")[0].rstrip(";") for line in repro.splitlines() if line and not line.startswith("--")]


def _listed_under(heading: str, repro: str) -> list[str]:
    block = re.search(rf"^-- {heading}:\n((?:--   .*\n)+)", repro, re.MULTILINE)
    return re.findall(r"--   (.*)\n", block[1]) if block else []


def startup_settings(repro: str) -> dict[str, str]:
    pairs = (line.partition(" = ") for line in _listed_under("Start the server with", repro))
    return {name: value.strip("'\"") for name, _, value in pairs}


def masked(message: str) -> str:
    return re.sub(r"\S*\d\S*|\"[^\"]*\"|'[^']*'", "_", message)


def stock_client_shows(install: Install, failure: Json) -> bool:
    """Whether psql or mysql shows the failure's own symptom on a fresh server."""
    repro: str = failure["repro"]
    seen = masked(re.findall(r"^-- Seen: (.*)", repro, re.MULTILINE)[0])
    count = r"\\echo :ROW_COUNT" if install.flavor == "postgres" else "SELECT ROW_COUNT();"
    marked = re.sub(
        r"^.*; -- (expected|actual|shows the fault).*$",
        rf"SELECT '{MARK}';\n\g<0>\n{count}\nSELECT '{MARK}';",
        repro,
        flags=re.MULTILINE,
    )
    with fresh_server(install, startup_settings(repro)) as server:
        done = server.script(marked)
        log = server.log.read_text(errors="replace")
    answers = [sorted(answer.splitlines()) for answer in done.stdout.split(MARK)[1::2]]
    if failure["kind"] == "crash":
        return "server closed the connection" in done.stderr or "Lost connection" in done.stderr
    if failure["kind"] == "server-log":
        return seen[:40] in masked(log)
    if failure["check"] in ("errors", "unexpected-error"):
        return seen in masked(done.stderr)
    if failure["kind"] == "wrong-result":
        return len(answers) == 2 and answers[0] != answers[1] and not done.stderr.count("ERROR")
    wrong_row = (_listed_under("Actual", repro) or [""])[:2][-1]
    printed = ("\n".join(answers[-1]) if answers else done.stdout).replace("\t", "|").replace("NULL", "")
    return bool(wrong_row) and all(part.replace("NULL", "") in printed for part in re.split(r"\.\.\. \(\d+ bytes\)", wrong_row))
