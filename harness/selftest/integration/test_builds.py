"""The installer, with the real uv and an index on disk. The wheels are empty: nothing here runs a case."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from local_index import install_offline_into, write_wheel
from support import PROGRAM, rankdiff, start, wait_until


def make_wheel(folder, version, tag="py3-none-any"):
    return write_wheel(folder, version, {"torch/__init__.py": f"print({version!r})\n"}, tag)


def installed_version(*arguments):
    added = rankdiff("builds", "add", *arguments)
    assert added.returncode == 0, added.stderr
    return subprocess.check_output([added.stdout.strip(), "-c", "import torch"], text=True).strip()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    install_offline_into(tmp_path, monkeypatch)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    return tmp_path / "cache"


@pytest.fixture
def index(tmp_path):
    for version in ("1.0", "1.0+cpu", "1.0+cu130", "2.0.dev1"):
        make_wheel(tmp_path / "index/torch", version)
    return f"--index-url {(tmp_path / 'index').as_uri()}"


def test_a_wheel_is_installed_once_listed_and_removed(tmp_path, cache):
    wheel = make_wheel(tmp_path / "my wheels", "1.0")
    assert installed_version(wheel) == "1.0"
    assert rankdiff("builds", "add", wheel).stderr == ""
    name, spec, _ = rankdiff("builds", "list").stdout.split("\t")
    assert spec == str(wheel)
    assert rankdiff("builds", "remove", name).returncode == 0
    assert not list((cache / "builds").iterdir())


def test_the_cpu_build_is_taken_unless_a_gpu_is_asked_for(index):
    assert installed_version(f"torch==1.0 {index}") == "1.0+cpu"
    assert installed_version(f"torch==1.0 {index}", "--gpu") == "1.0+cu130"


def test_pre_releases_count_on_request(index):
    assert installed_version(f"torch {index}") == "1.0+cpu"
    assert installed_version(f"torch --pre {index}") == "2.0.dev1"


@pytest.mark.parametrize("tag", [None, "py2-none-any"])
def test_a_build_that_cannot_be_had_is_one_line_and_leaves_nothing(tmp_path, cache, index, tag):
    if tag:
        make_wheel(tmp_path / "index/torch", "3.0", tag)
    done = rankdiff("builds", "add", f"torch==3.0 {index}")
    assert done.returncode == 3
    assert done.stderr.splitlines()[-1].startswith("rankdiff: cannot install torch==3.0")
    assert not list((cache / "builds").iterdir())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_install_is_not_taken_for_a_build(tmp_path, index, ending):
    # A uv that stops after installing, until the test lets it go.
    slow = tmp_path / "slow/uv"
    slow.parent.mkdir()
    slow.write_text(
        f'#!/bin/sh\n"{Path(sys.executable).parent}/uv" "$@" || exit\n[ "$2" = install ] || exit 0\n'
        f'touch "{tmp_path}/held"\nwhile [ -e "{tmp_path}/held" ]; do sleep 0.1; done\n'
    )
    slow.chmod(0o755)
    spec = f"torch==1.0 {index}"
    with start(
        "builds", "add", spec, env={**os.environ, "PATH": f"{slow.parent}:{os.environ['PATH']}"}
    ) as first:
        try:
            wait_until((tmp_path / "held").exists)
            command = [PROGRAM, "builds", "add", f"torch --pre {index}"]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as second:
                said, is_held = second.stderr.readline(), second.poll() is None
                second.kill()
            assert "waiting for another install" in said and is_held
        finally:
            first.send_signal(ending)
    (tmp_path / "held").unlink()
    assert rankdiff("builds", "list").stdout == ""
    assert installed_version(spec) == "1.0+cpu"
