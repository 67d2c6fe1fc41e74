"""The LibTorch driver, compiled against a real build, and the layers that it tells apart."""

import os
import subprocess
from pathlib import Path

import pytest

from support import Run, builds, cases, python_of, rankdiff

STRIDED = "collective/world=2/op=all_reduce/shape=2/layout=strided"
SELECTORS = ["collective/group=raw", "collective/op=all_reduce", "scaled_mm", "cast/from=f32"]


def folder_of(release):
    """The one that holds include/ and lib/."""
    code = "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    package = Path(subprocess.check_output([python_of(release), "-c", code], text=True).strip())
    return (package / "lib/libtorch_cpu.so").resolve().parents[1]


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    flags = ["--driver", "torch,libtorch", "--backend", "gloo", "--world", "1,2"]
    return Run(tmp_path_factory.mktemp("layers"), *SELECTORS, *builds("2.13.0"), *flags)


def finding(run, known):
    (found,) = [finding for finding in run.report["findings"] if finding.get("known") == known]
    return found


def statuses(run, driver):
    return {r["case"]: r["status"] for r in run.results if f"/{driver}/" in r["cell"]}


def test_it_raises_no_false_alarm(layers):
    assert (layers.code, layers.unknown()) == (0, [])
    passed = [case for case, status in statuses(layers, "libtorch").items() if status == "pass"]
    assert {case.split("/")[0] for case in passed} == {"collective", "cast", "scaled_mm"}
    assert len(passed) > len(statuses(layers, "libtorch")) / 2


def test_the_strided_all_reduce_is_one_finding_below_python(layers):
    found = finding(layers, "in_place_ignores_strides")
    assert found["layer"] == "libtorch"
    assert {"2.13.0/torch/gloo/w2", "2.13.0/libtorch/gloo/w2"} <= set(found["cells"])


def test_the_raw_group_break_is_pythons(layers):
    found = finding(layers, "raw_group_all_gather_into_tensor")
    assert (found["layer"], [cell for cell in found["cells"] if "libtorch" in cell]) == ("torch", [])
    assert "the same cases pass through LibTorch" in (layers.folder / found["bug_report"]).read_text()


def test_both_layers_give_the_same_bits(layers):
    digests = {}
    for result in layers.results:
        if result["status"] == "pass":
            digests.setdefault(result["case"], set()).add(result["digest"])
    assert [case for case, seen in digests.items() if len(seen) > 1] == []


@pytest.mark.slow
def test_a_folder_needs_no_python_and_no_second_compilation(layers, tmp_path):
    alone = Run(tmp_path / "run", "--library", folder_of("2.13.0"), *cases(STRIDED), "--backend", "gloo")
    assert [cell["id"].split("/", 1)[1] for cell in alone.report["cells"]] == ["libtorch/gloo/w2"]
    assert "compiling" not in alone.stderr
    (script,) = alone.scripts([finding(alone, "in_place_ignores_strides")])
    shown = subprocess.run(["sh", script, folder_of("2.13.0")], capture_output=True, text=True, check=False)
    assert (shown.returncode, shown.stdout.splitlines()[-1]) == (1, "FAIL: the build has the defect")
    assert "element 1 of inputs[0]" in shown.stdout


def test_a_build_that_it_cannot_be_compiled_against_is_a_finding(tmp_path):
    broken = tmp_path / "libtorch"
    (broken / "include/ATen").mkdir(parents=True)
    (broken / "include/ATen/Parallel.h").write_text("#include <a_header_that_went_missing>\n")
    (broken / "build-version").write_text("9.9.0\n")
    (broken / "lib").mkdir()
    for name in ["libtorch_cpu.so", "libc10.so"]:
        (broken / "lib" / name).touch()
    run = Run(tmp_path / "run", "--library", broken, *cases(STRIDED))
    (found,) = run.report["findings"]
    assert (run.code, found["build"], found["kind"]) == (1, "9.9.0", "failure")
    assert "a_header_that_went_missing" in found["symptom"]
    assert {cell["evidence"]["kind"] for cell in run.report["cells"]} == {"not_run"}

    no_compiler = rankdiff(
        "run", "--library", broken, *cases(STRIDED), env={**os.environ, "PATH": "", "CXX": ""}
    )
    assert (no_compiler.returncode, "install g++" in no_compiler.stderr) == (3, True)


@pytest.mark.parametrize(
    "arguments",
    [["redistribute"], ["--case", "collective/entry=nn"], ["--preload", "json"], ["--library", "absent"]],
)
def test_what_it_cannot_do_is_refused(arguments, tmp_path):
    assert rankdiff("run", "--driver", "libtorch", *arguments, cwd=tmp_path).returncode == 2
