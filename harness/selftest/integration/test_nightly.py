"""Nights against a local index, on their own and through the Action's script."""

import json
import os
import shutil
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from local_index import isolate, publish
from support import PROGRAM, ROOT, rankdiff

CASE = ["--case", "collective/world=2/op=all_reduce", "--backend", "gloo", "--jobs", "1", "--shrink", "0"]
SHELL_TOOLS = {name: shutil.which(name) for name in ("bash", "cat", "mktemp", "printf", "realpath", "xargs")}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """One cache for all tests, since it takes seconds to give it the pip that lists an index."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as monkeypatch:
        isolate(folder, monkeypatch)
        for name, path in {**SHELL_TOOLS, "rankdiff": PROGRAM}.items():
            (folder / "bin" / name).symlink_to(os.path.realpath(path))
        yield folder


@pytest.fixture
def index(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "index"


def installed_from(url):
    specs = [line.split("\t")[1] for line in rankdiff("builds", "list").stdout.splitlines()]
    return sorted(spec.split()[0].removeprefix("torch==") for spec in specs if url in spec)


def trend():
    return json.loads(Path("history/site/trend.json").read_text())


def findings_of_the_latest():
    report = json.loads(Path("history/latest/report.json").read_text())
    return [(finding["kind"], finding["build"]) for finding in report["findings"]]


def action(**inputs):
    """Runs the step as a runner would. Returns its exit code, its outputs and the job summary."""
    steps = YAML(typ="safe").load(ROOT / "action.yml")["runs"]["steps"]
    step = next(step for step in steps if step.get("id") == "run")
    files = {name: Path(name).absolute() for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    for file in files.values():
        file.write_text("")
    given = {name: inputs.get(value.split(".")[1].strip(" }"), "") for name, value in step["env"].items()}
    environment = {**os.environ, **given, **files, "GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": Path.cwd()}
    code = subprocess.call(["bash", "-e", "-c", step["run"]], env=environment)
    outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
    return code, outputs, files["GITHUB_STEP_SUMMARY"].read_text()


def test_a_good_a_broken_and_a_fixed_night_exit_with_0_1_and_0(index):
    Path("rankdiff.toml").write_text(
        f'history = "history"\npreload = "nightly_patch"\n'
        f'[[build]]\nlabel = "nightly"\nspec = "torch@nightly --index-url {index.as_uri()}"\n'
    )
    for version in ("2.14.0.dev9", "2.14.0rc1", "2.14.0"):  # none is the newest nightly
        publish(index, version, needs="absent")
    codes, findings = [], []
    for day in (10, 11, 12):
        publish(index, f"2.14.0.dev{day}+cpu", faulty=day == 11)
        night = rankdiff("run", *CASE)
        codes.append(night.returncode)
        findings.append(findings_of_the_latest())
    assert codes == [0, 1, 0], night.stderr
    assert findings == [[], [("regression", "nightly")], []]

    names = [entry["name"] for entry in trend()["nights"]]
    assert names == sorted(path.name for path in Path("history/nights").iterdir())
    assert f"the last good night is history/nights/{names[0]}\n" in night.stderr
    assert [entry["verdict"] for entry in trend()["nights"]] == ["ok", "fail", "ok"]
    assert [finding["first_seen"] for finding in trend()["findings"]] == [names[1]]
    assert installed_from("file://") == ["2.14.0.dev11+cpu", "2.14.0.dev12+cpu"]
    assert "no unfinished night" in rankdiff("run", *CASE, "--resume").stderr

    # Without its index a night shows as such, tests no stale build, and cannot push the last good one out.
    index.rename("gone")
    night = rankdiff("run", *CASE, "--keep", "1")
    assert (night.returncode, "cannot resolve torch@nightly" in night.stdout) == (3, True)
    assert [entry["verdict"] for entry in trend()["nights"]] == ["ok", "incomplete"]
    assert sorted(path.name for path in Path("history/nights").iterdir())[:-1] == names[2:]

    Path("gone").rename(index)
    assert rankdiff("run", *CASE, "--resume").returncode == 0
    assert [entry["verdict"] for entry in trend()["nights"]] == ["ok", "ok"]


@pytest.mark.slow
def test_a_nightly_that_does_not_gate_does_not_excuse_the_next_release(index):
    source = f"--index-url {index.as_uri()}"
    inputs = {"history": "history", "args": " ".join(CASE) + " --preload 'nightly_patch'"}
    publish(index, "2.9.0", needs="absent")
    publish(index, "2.13.0")
    publish(index, "2.14.0.dev1", faulty=True)
    publish(index, "2.14.0rc1", needs="absent")
    code, _, _ = action(
        builds=f"torch@latest --pre {source}\n\nnext=torch@nightly {source}\n",
        **{**inputs, "args": inputs["args"] + " --no-gate next"},
    )
    assert (code, findings_of_the_latest()) == (0, [("regression", "next")])

    publish(index, "2.14.0", faulty=True)
    code, outputs, summary = action(builds=f"release=torch@latest {source}", **inputs)
    assert (code, outputs["exit-code"], findings_of_the_latest()) == (1, "1", [("regression", "release")])
    assert summary == Path(outputs["run"], "summary.md").read_text()
    assert "all_reduce" in summary.replace("\\", "")
    assert Path(outputs["dashboard"], "index.html").samefile("history/site/index.html")

    assert action(history="history", args="--tier weekly") == (2, {"exit-code": "2"}, "")


def test_each_new_nightly_on_a_server_is_seen_and_a_build_named_by_version_stays(index, monkeypatch):
    monkeypatch.delenv("UV_OFFLINE")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=index)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            for day in range(1, 5):
                publish(index, f"3.0.dev{day}")
                os.utime(index / "torch/index.html", (day * 86400, day * 86400))
                added = rankdiff("builds", "add", f"torch@nightly --index-url {url}")
                assert added.returncode == 0, added.stderr
                if day == 1:
                    assert rankdiff("builds", "add", f"torch==3.0.dev1 --index-url {url}").stderr == ""
        finally:
            server.shutdown()
    assert installed_from(url) == ["3.0.dev1", "3.0.dev3", "3.0.dev4"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--history", "h", "--out", "o"], "excludes"),
        (["--history", "h", "--keep", "0"], "at least 1 night"),
        (["--keep", "3"], "name one with --history"),
        (["--history", ""], "--history is empty"),
        (["--history", "."], "holds other files and no history"),
        (["--history", "mine.txt"], "cannot keep a history in 'mine.txt'"),
        (["--no-gate", "next"], "no build has the label 'next'"),
        (["--build", "torch@newest"], "only latest or nightly"),
        (["--build", "torch==2.13@latest"], "only latest or nightly"),
        (["--skip-code", "1"], "from 4 to 125"),
    ],
)
def test_bad_arguments_name_their_cause(tmp_path, arguments, cause):
    (tmp_path / "mine.txt").touch()
    done = rankdiff("run", *arguments, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
