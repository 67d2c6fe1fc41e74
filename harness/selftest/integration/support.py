"""Runs the built program as a user would."""

import functools
import itertools
import json
import os
import re
import subprocess
import time
from pathlib import Path

import jsonschema
import tomli

ROOT = Path(__file__).parents[3]
PROGRAM = os.environ.get("RANKDIFF", str(ROOT / "build/release/rankdiff"))
PRELOADS = Path(__file__).parent / "preloads"
RELEASES = ["2.12.1", "2.13.0", "2.14.1"]
NEWEST = "2.16.0"  # only PyPI has it, as a large CUDA build, so only slow tests install it
RUNS_ALL = "RANKDIFF_ALL_TESTS" in os.environ
PADDLE = "3.3.1"
WITH_TORCHAO = "2.14.1-torchao0.18.0"

os.environ.pop("GITHUB_ACTIONS", None)  # or every run would add annotations to the output that tests read


def rankdiff(*arguments, **options):
    return subprocess.run(
        [PROGRAM, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )


def start(*arguments, **options):
    return subprocess.Popen(
        [PROGRAM, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def processes_naming(text):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if str(text).encode() in path.read_bytes():
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found


@functools.cache
def python_of(release):
    """The interpreter of a real torch release, of WITH_TORCHAO or of PADDLE, installed on first use."""
    spec = {PADDLE: f"paddlepaddle=={PADDLE}", NEWEST: f"torch=={NEWEST}"}.get(release)
    if spec is None:
        spec = subprocess.check_output(
            [ROOT / "ci/torch-spec", *release.split("-torchao")], text=True
        ).strip()
    added = rankdiff("builds", "add", spec)
    assert added.returncode == 0, added.stderr
    return added.stdout.strip()


def builds(*releases):
    """The flags for these releases, each labelled with its number. A repeat is left to get a suffix."""
    flags = []
    for release in releases:
        flags += [
            "--python",
            python_of(release) if releases.count(release) > 1 else f"{release}={python_of(release)}",
        ]
    return flags


def in_ci(*flags):
    """Flags that narrow a run, which `ci/test --all` leaves out."""
    return [] if RUNS_ALL else list(flags)


def suites_but(*left_out):
    return [
        suite
        for suite in (ROOT / "cases/suites/catalog.txt").read_text().splitlines()[1:]
        if suite not in left_out
    ]


def cases(*ids):
    return [word for case in ids for word in ("--case", case)]


def numbers(version):
    return tuple(map(int, version.split(".")))


def known_defects(framework="torch"):
    return tomli.loads((ROOT / f"cases/known/{framework}.toml").read_text())["defect"]


def validator(name):
    return jsonschema.Draft202012Validator(
        json.loads((ROOT / f"reports/schemas/{name}.schema.json").read_text())
    )


class Run:
    """A finished `rankdiff run`. Its files are checked against the published schemas."""

    def __init__(self, folder, *arguments, **options):
        done = rankdiff("run", "--out", folder, *arguments, **options)
        assert (folder / "report.json").exists(), done.stderr
        self.folder, self.code, self.stdout, self.stderr = folder, done.returncode, done.stdout, done.stderr
        self.report = json.loads((folder / "report.json").read_text())
        self.results = [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]
        validator("report").validate(self.report)
        line_validator = validator("result")
        # One of each kind, since validating is slow.
        for result in {(result["status"], *result): result for result in self.results}.values():
            line_validator.validate(result)

    def findings(self, kind, build=None):
        return [f for f in self.report["findings"] if f["kind"] == kind and build in (None, f["build"])]

    def results_of(self, label):
        return [result for result in self.results if result["cell"].startswith(f"{label}/torch/gloo/")]

    def unknown(self):
        return [finding for finding in self.report["findings"] if "known" not in finding]

    def scripts(self, findings):
        return [self.folder / finding["repro"] for finding in findings]


def run_scripts(release, scripts):
    """The exit code and the output of each."""
    if not scripts:
        return []
    command = [python_of(release), "-B", Path(__file__).parent / "run_scripts.py", *scripts]
    return json.loads(subprocess.check_output(command, timeout=900))


def planted(*names):
    return [
        word
        for name in names
        for word in ("--preload", f"{ROOT}/harness/selftest/detection/faults.py:{name}")
    ]


def outcomes(folder):
    """What two runs of the same work must agree on. A half-written last line is left out."""
    lines = (folder / "results.jsonl").read_text().split("\n")[:-1]
    return {
        (r["cell"], r["case"]): (r["status"], r["digest"], r.get("known")) for r in map(json.loads, lines)
    }


def assert_scripts_show(release, defects):
    """A sporadic defect gets five tries to show in full."""
    folder = ROOT / "harness/drivers" / ("paddle" if release == PADDLE else "torch") / "defects"
    scripts = [folder / f"{defect['id']}.py" for defect in defects]
    for defect, script, first in zip(defects, scripts, run_scripts(release, scripts)):
        sign = re.search(r"then prints:\n +(.+)", script.read_text())[1]
        again = (run_scripts(release, [script])[0] for _ in range(4 if defect.get("sporadic") else 0))
        tries = itertools.chain([first], again)
        assert any(code == 1 and sign in output for code, output in tries), (script, first)


def scripts_that_fail(release, scripts):
    """A broken one exits with 1 too, so the verdict must be there, or what its docstring announces."""
    signs = [(re.search(r"then prints:\n +(.+)", s.read_text()) or [0, "FAIL: "])[1] for s in scripts]
    return [
        code == 1 and sign in output for sign, (code, output) in zip(signs, run_scripts(release, scripts))
    ]


def keys_of(case):
    return dict(part.split("=") for part in case.split("/")[1:])
