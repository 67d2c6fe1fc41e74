"""The installer, with the real uv and an index on disk. The wheels are empty: nothing here runs a case."""

import os
import signal
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from local_index import install_offline_into, write_wheel
from support import PROGRAM, python_of, rankdiff, start, wait_until


def make_wheel(folder, version, tag="py3-none-any"):
    return write_wheel(folder, version, {"torch/__init__.py": f"print({version!r})\n"}, tag)


def installed_version(*arguments):
    added = rankdiff("builds", "add", *arguments)
    assert added.returncode == 0, added.stderr
    return subprocess.check_output([added.stdout.strip(), "-c", "import torch"], text=True).strip()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    install_offline_into(tmp_path, monkeypatch)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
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


@pytest.mark.slow
def test_the_latest_is_new_when_only_its_local_part_is(tmp_path):
    for build in ("1.0+corp.9", "1.0+corp.10"):
        make_wheel(tmp_path / "index/torch", build)
        assert installed_version(f"torch@latest --index-url {(tmp_path / 'index').as_uri()}") == build


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The host and port of an index on loopback, whose path is a token."""
    make_wheel(tmp_path / "served/s3cret/torch", "1.0")
    monkeypatch.delenv("UV_OFFLINE")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    ) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{http.server_port}"
        http.shutdown()


def test_a_token_reaches_the_index_and_nothing_that_is_printed_or_stored(tmp_path, cache, server):
    wheel = f"http://{server}/s3cret/torch/torch-1.0-py3-none-any.whl?key=s3cret"
    specs = {
        f"torch==1.0 --index-url http://me:s3cret@{server}/s3cret": True,
        f"{wheel} --no-index": True,
        f"torch==9.0 --index-url http://{server}/s3cret": False,
        f"torch==1.0 --index-url http://{server}/absent?key=s3cret": False,
        f"torch==1.0 --index-url http://me:s3cret/s3cret@{server}/": False,
        f"{wheel.replace('1.0', '9.0')} --no-index": False,
        f"torch --no-index --find-links {tmp_path.as_uri()}/s3cret": False,
    }
    flags = [word for spec in specs for word in ("--build", f"{spec} python==3.{sys.version_info[1]}")]
    (tmp_path / "mine.py").write_text("import torch")
    (tmp_path / "bad.toml").write_text(f"[[build]]\nspec = 'torch --index-url {wheel} --typo'")
    commands = [
        ["scan", "mine.py", *flags, "--out", "run"],
        ["builds", "list"],
        ["builds", "remove", f"absent --index-url {wheel}"],
        ["run", "--config", "bad.toml"],
        ["doctor", "--build", "torch", "--index-url", wheel],
    ]
    done = [rankdiff(*command, cwd=tmp_path) for command in commands]
    assert len(done[1].stdout.splitlines()) == sum(specs.values()), done[0].stdout
    assert "cannot install torch==9.0" in (tmp_path / "run/report.json").read_text()
    assert "s3cret" not in "".join(each.stdout + each.stderr for each in done)
    stored = [path for folder in (tmp_path / "run", cache) for path in folder.rglob("*")]
    assert not [p for p in stored if "s3cret" in p.name or (p.is_file() and b"s3cret" in p.read_bytes())]


@pytest.fixture(scope="module")
def pythons():
    return [os.path.realpath(python_of(release)) for release in ("2.12.1", "2.14.1")]


def test_builds_share_a_python_but_none_takes_an_older_release_for_it(tmp_path, monkeypatch, pythons):
    old, new = sorted(pythons, key=lambda python: int(python.rsplit(".")[-1]))
    if Path(old).name == Path(new).name:
        pytest.skip("it needs two versions of Python")
    (tmp_path / "bin").mkdir()
    for program in (old, new, Path(sys.executable).parent / "uv"):
        (tmp_path / "bin" / Path(program).name).symlink_to(program)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("UV_PYTHON_PREFERENCE", "only-system")
    old_tag, new_tag = (f"py3{python.rsplit('.')[-1]}" for python in (old, new))
    make_wheel(tmp_path / "index/torch", "1.0", f"c{old_tag.replace('y', '')}-none-any")
    make_wheel(tmp_path / "index/torch", "2.0")
    make_wheel(tmp_path / "index/torch", "3.0", f"{new_tag}-none-any")
    (tmp_path / "mine.py").write_text("import os")

    def installed_for(*requirements):
        index = (tmp_path / "index").as_uri()
        flags = [word for each in requirements for word in ("--build", f"{each} --index-url {index}")]
        said = rankdiff("scan", "mine.py", *flags, cwd=tmp_path).stderr
        found = (tmp_path / "cache/builds").glob("*/lib/*/site-packages/torch-*.dist-info")
        return said, sorted((path.name.split("-")[1][:3], path.parents[1].name) for path in found)

    assert installed_for("torch==2.0", "torch==1.0")[1] == [("1.0", Path(old).name), ("2.0", Path(old).name)]
    _, all_three = installed_for("torch==1.0", "torch")
    assert all_three[2:] == [("3.0", Path(new).name)]

    (tmp_path / "bin/uv").unlink()  # so nothing can be asked or installed
    (tmp_path / "bin/uv").write_text(f"#!/bin/sh\n: >'{tmp_path}/asked'")
    (tmp_path / "bin/uv").chmod(0o755)
    for requirements in (("torch==2.0", "torch==1.0"), ("torch==1.0", "torch")):
        assert installed_for(*requirements) == ("", all_three)
    assert not (tmp_path / "asked").exists()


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
