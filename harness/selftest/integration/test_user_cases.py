"""The user's own cases, and a project's way from `init` to a verdict."""

import json

import pytest

from support import ROOT, Run, builds, python_of, rankdiff

CASES = """
import os
import torch
import rankdiff

NEW = torch.__version__ >= "2.13"
DRAWN_ON_IMPORT = os.urandom(8)

@rankdiff.case
def same_but_for_strides(rank, mesh, device):
    values = torch.randn(2, 3)
    return values.t().contiguous().t() if NEW else values, {"text": "a", "none": None}

@rankdiff.case(mesh=(1, 2))
def one_bit_on_one_rank(rank, mesh, device):
    return {"loss": 0.5, "odd": torch.tensor([-0.0 if NEW and rank == 1 else 0.0], dtype=torch.complex128)}

@rankdiff.case(mesh=1)
def not_repeatable(rank, mesh, device):
    return DRAWN_ON_IMPORT

@rankdiff.case(mesh=1, expect=lambda rank, mesh, device: [torch.ones(2)])
def against_its_expectation(rank, mesh, device):
    return [torch.tensor([1.0, 2.0 if NEW else 1.0])]

@rankdiff.case(mesh=1)
def raises(rank, mesh, device):
    from torch.utils.checkpoint import _maybe_detach
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a project")
    (folder / "checks.py").write_text(CASES)
    (folder / "lib").mkdir()
    (folder / "lib/comm.py").write_text("import torch.distributed as d\nd.reduce_scatter_tensor(a, b)\n")
    (folder / "example.py").write_text((ROOT / "examples/tensor_parallel.py").read_text())
    assert rankdiff("init", cwd=folder).returncode == 0
    return folder


@pytest.fixture(scope="module")
def run(project):
    selectors = ["user", "collective/world=2/group=raw/entry=function"]
    return Run(project / "run", *selectors, *builds("2.12.1", "2.13.0"), "--backend", "gloo", cwd=project)


def of_case(run, name):
    return [finding for finding in run.report["findings"] if finding["minimal"].endswith(f"/name={name}")]


def test_one_changed_bit_is_a_regression_that_names_its_value(run):
    (finding,) = of_case(run, "one_bit_on_one_rank")
    assert (finding["kind"], run.code) == ("regression", 1)
    assert finding["symptom"].startswith("returned['odd'] on rank 1 was ")


def test_equal_values_give_no_finding(run):
    for name in ["same_but_for_strides", "training_steps", "sum_of_ranks"]:
        assert of_case(run, name) == []
        assert {r["status"] for r in run.results if r["case"].endswith(name)} == {"pass"}


def test_a_case_that_is_not_repeatable_is_no_regression(run):
    assert [finding["kind"] for finding in of_case(run, "not_repeatable")] == ["flaky", "flaky"]


def test_an_expectation_is_checked_bit_for_bit(run):
    (finding,) = of_case(run, "against_its_expectation")
    assert finding["diagnosis"].startswith("U1: returned[0] on rank 0 has 2 (0x40000000) at [1], not 1")


def test_an_exception_names_the_users_line_and_so_does_the_scan(run):
    line = len(CASES.splitlines())
    (finding,) = of_case(run, "raises")
    assert finding["diagnosis"].endswith(f"checks.py:{line}")
    (result,) = json.loads((run.folder / "scan.sarif").read_text())["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (result["level"], place["artifactLocation"]["uri"], place["region"]["startLine"]) == (
        "error",
        "checks.py",
        line,
    )


def test_what_the_source_calls_is_ranked_first(run):
    breaks = [finding for finding in run.findings("regression") if "known" in finding]
    assert [finding.get("used") for finding in breaks] == [["reduce_scatter_tensor"], None, None]


def test_the_stored_run_opens_with_its_scan(run):
    compared = rankdiff("diff", run.folder, run.folder)
    assert "_maybe_detach" in compared.stdout and "changes its bits" not in compared.stdout


def test_init_overwrites_nothing(project):
    before = (project / "rankdiff.toml").read_text()
    assert rankdiff("init", project).returncode == 2
    assert (project / "rankdiff.toml").read_text() == before


@pytest.mark.parametrize(
    ("decorators", "cause"),
    [
        ("@rankdiff.case(mesh='two')", "a mesh is a number of ranks"),
        ("@rankdiff.case(mesh=2)\n@rankdiff.case(mesh=3)", "f has the decorator twice"),
    ],
)
def test_a_file_that_loads_on_no_build_is_named_with_its_line(tmp_path, decorators, cause):
    (tmp_path / "mine.py").write_text(f"import rankdiff\n{decorators}\ndef f(): ...\n")
    done = rankdiff("run", "user", "--user-cases", "mine.py", "--python", python_of("2.14.1"), cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr and "mine.py:2" in done.stderr
