"""The examples in the manual."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"))


def follow(session, run, monkeypatch):
    """Runs the `$ kb` and `$ cd` commands of a console block. Each must print the lines below it, in that order.

    Those may leave lines out, and `…` stands for any text.
    """
    for step in re.split(r"(?m)^\$ ", session)[1:]:
        command, *shown = step.splitlines()
        program, *arguments = shlex.split(command, comments=True)
        if program == "cd":
            monkeypatch.chdir(*arguments)
            continue
        assert program == "kb", command
        outcome = run(*arguments)
        printed = outcome.out + outcome.err
        assert outcome.code < 2, printed
        lines = iter(printed.splitlines())
        for line in shown:
            pattern = ".*".join(map(re.escape, line.split("…")))
            assert line in ("", "…") or any(re.fullmatch(pattern, said) for said in lines), (line, printed)
