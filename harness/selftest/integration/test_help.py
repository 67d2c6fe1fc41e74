"""The help's examples, and completion in the three real shells."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest

from support import PROGRAM, rankdiff

SETUP = {
    "bash": ("bash --norc", "source <(rankdiff completion bash)"),
    "zsh": ("zsh -f", "autoload compinit; compinit -D -u; source <(rankdiff completion zsh)"),
}
# What is typed before the Tab, and the last word afterwards.
TYPED = {
    "bis": "bisect",
    "builds rem": "remove",
    "run --hist": "--history",
    "run --tier ni": "nightly",
    "run --tier=ni": "--tier=nightly",
    "run --backend gloo,n": "gloo,nccl",
    "run --strict redis": "redistribute/",
    "explain collective/world=2/ent": "collective/world=2/entry=",
    "explain collective/layout=tr": "collective/layout=transposed",
    "run --config my-": "my-config.toml",
    "run --config=my-": "--config=my-config.toml",
    "run --jobs my-": "my-",
}


def offered(*words):
    return [line.split("\t")[0] for line in rankdiff("--complete", *words).stdout.splitlines()]


def commands_under(*path):
    listing = rankdiff(*path, "--help").stdout.partition("Subcommands:\n")[2].split("\n\n")[0]
    names = re.findall(r"^  (\w+)", listing, re.MULTILINE)
    return [path] + [command for name in names for command in commands_under(*path, name)]


def test_every_command_has_examples_and_completes_all_its_flags():
    commands = commands_under()
    assert ("builds", "add") in commands
    for command in commands:
        described, _, examples = rankdiff(*command, "--help").stdout.partition("Examples:\n")
        assert " ".join(["rankdiff", *command]) in examples
        flags = re.findall(r"^  (?:-\w,)?(--[\w-]+)", described, re.MULTILINE)
        assert offered(*command, "--") == flags
        for name, rest in re.findall(r"^  rankdiff (\w+)([^#\n]*)", examples, re.MULTILINE):
            assert set(re.findall(r" (--[\w-]+)", rest)) <= set(offered(name, "--"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "my-config.toml").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TERM", "dumb")
    monkeypatch.setenv("PATH", f"{Path(PROGRAM).parent}:{os.environ['PATH']}")
    return tmp_path


@pytest.mark.parametrize("shell", SETUP)
def test_the_tab_key_completes(folder, shell):
    command, setup = SETUP[shell]
    # After the Tab, Ctrl-A goes to the start of the line, which is then recorded and not run.
    script = [setup, *(f"rankdiff {typed}\t\x01echo >>lines " for typed in TYPED), "exit"]
    terminal, its_end = pty.openpty()
    ends = {"stdin": its_end, "stdout": its_end, "stderr": its_end}
    with subprocess.Popen(["setsid", "--ctty", "--wait", *command.split()], **ends) as child:
        try:
            os.write(terminal, b"set -o emacs; PS1=\"$(printf 'read%s' y)\"\n")
            for line in script:
                seen = b""
                while b"ready" not in seen:
                    assert select.select([terminal], [], [], 60)[0], seen
                    seen += os.read(terminal, 4096)
                os.write(terminal, line.encode() + b"\n")
            child.wait(60)
        finally:
            child.kill()
            os.close(terminal)
            os.close(its_end)
    assert [line.split()[-1] for line in (folder / "lines").read_text().splitlines()] == list(TYPED.values())


def test_fish_completes(folder):
    asks = "".join(f"; echo (complete --do-complete 'rankdiff {typed}' | cut -f1)" for typed in TYPED)
    lines = subprocess.check_output(
        ["fish", "-N", "-c", f"rankdiff completion fish | source{asks}"], text=True
    )
    assert [line or "my-" for line in lines.splitlines()] == list(TYPED.values())


def test_another_shell_is_refused():
    done = rankdiff("completion", "csh")
    assert (done.returncode, "no completion for 'csh'" in done.stderr) == (2, True)
