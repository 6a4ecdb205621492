"""The commands and the C code that the manual shows."""

import re
import shlex
import shutil
import subprocess

from pydsl.cli import SUBCOMMANDS
from support import ROOT
from support.c_caller import run_c
from support.commands import pydsl_command, require_tool


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def run_commands(page, folder, monkeypatch):
    shutil.copytree(ROOT / "examples" / "export", folder, dirs_exist_ok=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYDSL_CACHE_DIR", str(folder / "cache"))
    commands = list(map(shlex.split, blocks(page, "sh").splitlines()))
    for program, *arguments in commands:
        if program == "pydsl":
            status, _, errors = pydsl_command(*arguments)
            assert status == 0, errors
        else:
            subprocess.run([require_tool(program, program), *arguments], check=True)
    return commands


def test_every_command_is_shown_and_works(tmp_path, monkeypatch):
    commands = run_commands("cli.md", tmp_path, monkeypatch)
    assert {command[1] for command in commands} == set(SUBCOMMANDS)


def test_the_c_code_prints_a_probability(tmp_path, monkeypatch):
    run_commands("deploying.md", tmp_path, monkeypatch)
    assert run_c(tmp_path, ["softmax"], blocks("deploying.md", "c")) == b"0.99899\n"
