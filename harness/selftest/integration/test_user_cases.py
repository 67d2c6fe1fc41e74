"""The user's own cases, and a project's way from `init` to a verdict."""

import json
import subprocess

import pytest

from support import RELEASES, ROOT, Run, builds, cases, python_of, rankdiff

CASES = """
import os
import torch
import rankdiff
from sizes import END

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

@rankdiff.case(mesh={"dp": 1, "tp": 2}, expect=True)
def as_under_torchrun(rank, mesh, device):
    seen = [int(os.environ[name]) for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE")]
    print("hello from", rank)
    return seen == [rank, mesh["tp"].get_local_rank(), 2]

def nudged(last):
    values = torch.linspace(1, END, 1000)
    return {"many": values.nextafter(values + 1) if NEW else values, "last": last if NEW else 1.0}

@rankdiff.case(mesh=1, noise=True)
def moves_by_noise(rank, mesh, device):
    return nudged(1.0)

@rankdiff.case(mesh=1, noise=True)
def becomes_nan(rank, mesh, device):
    return nudged(float("nan"))

@rankdiff.case(mesh=1, noise=True)
def moves_far(rank, mesh, device):
    return nudged(1.01)

@rankdiff.case(mesh=1)
def raises(rank, mesh, device):
    from torch.utils.checkpoint import _maybe_detach
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a project")
    (folder / "checks.py").write_text(CASES)
    (folder / "sizes.py").write_text("END = 2")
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
    for name in ["same_but_for_strides", "training_steps", "sum_of_ranks", "as_under_torchrun"]:
        assert of_case(run, name) == []
        assert {r["status"] for r in run.results if r["case"].endswith(name)} == {"pass"}


def test_each_rank_keeps_its_log(run):
    log = run.folder / "logs/as_under_torchrun-1x2/2.13.0-gloo/rank1.log"
    assert log.read_text().count("hello from 1") == 3


def test_a_merged_run_has_the_logs_of_its_shards(project, tmp_path):
    flags = ["user/name=as_under_torchrun", *builds("2.13.0"), "--backend", "gloo"]
    shard = Run(tmp_path / "shard", *flags, "--shard", "1/1", cwd=project)
    assert rankdiff("merge", shard.folder, "--out", tmp_path / "all", cwd=project).returncode == shard.code
    assert "hello from 1" in (tmp_path / "all/logs/as_under_torchrun-1x2/2.13.0-gloo/rank1.log").read_text()


@pytest.mark.parametrize(
    ("name", "kind", "title", "extent"),
    [
        ("moves_by_noise", "drift", "moves by noise", "1 of its 2 values changed, by at most "),
        ("becomes_nan", "regression", "now returns NaN or infinity", "2 of its 2 values changed, 1 by more"),
        ("moves_far", "regression", "moves by more than noise", "2 of its 2 values changed, 1 by more"),
    ],
)
def test_only_noise_passes_as_noise(run, name, kind, title, extent):
    (finding,) = of_case(run, name)
    assert (finding["kind"], finding["title"]) == (kind, f"your case {name} {title}")
    assert finding["diagnosis"].startswith(extent)


def test_a_change_is_waived_and_an_edit_is_named(run, project, tmp_path):
    (far,) = of_case(run, "moves_far")
    (tmp_path / "waive.toml").write_text(far["waiver"])
    edited = CASES.replace("nudged(1.0)", "nudged(2.0)").replace(
        "def moves_far", "# A remark.\ndef moves_far"
    )
    (tmp_path / "checks.py").write_text(edited)
    (tmp_path / "sizes.py").write_text("END = 2")
    flags = ["--user-cases", "checks.py", "--waive", "waive.toml", *builds("2.12.1"), "--backend", "gloo"]
    ids = cases(*(f"user/mesh=1/name={name}" for name in ["moves_far", "becomes_nan"]))
    old = Run(tmp_path / "old", *ids, *flags, cwd=tmp_path)
    compared = rankdiff("diff", old.folder, run.folder, "--waive", tmp_path / "waive.toml").stdout
    assert compared.count(", waived") == 1 and "edited" not in compared

    (tmp_path / "sizes.py").write_text("END = 3")
    again = Run(tmp_path / "again", *ids, *flags, "--baseline", old.folder, cwd=tmp_path)
    assert (again.code, [finding["kind"] for finding in again.report["findings"]]) == (3, ["drift"] * 2)
    assert all("was edited since the baseline" in finding["title"] for finding in again.report["findings"])


@pytest.mark.slow
def test_list_repro_and_bisect_take_a_case_of_ones_own(project, tmp_path):
    flags = ["--user-cases", project / "checks.py"]
    case = "user/mesh=1/name=moves_far"
    assert case in rankdiff("list", "user", *flags, *builds("2.13.0"), cwd=tmp_path).stdout.split()
    found = rankdiff("bisect", case, *flags, *builds(*RELEASES), "--backend", "gloo", cwd=tmp_path)
    assert "FIRST BAD   2.13.0" in found.stdout
    script = tmp_path / "script.py"
    script.write_text(rankdiff("repro", "user/mesh=1/name=against_its_expectation", *flags).stdout)
    assert [subprocess.call([python_of(release), "-B", script]) for release in RELEASES[:2]] == [0, 1]


@pytest.mark.slow
def test_the_script_of_a_case_imports_its_module_from_a_package(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/checks.py").write_text("import rankdiff\n@rankdiff.case(mesh=1)\ndef f(*_): return 7\n")
    script = rankdiff("repro", "user/mesh=1/name=f", "--user-cases", "mine.checks", cwd=tmp_path).stdout
    (tmp_path / "script.py").write_text(script)
    output = subprocess.check_output([python_of("2.14.1"), "-B", "script.py"], cwd=tmp_path, text=True)
    assert "rank 0 returns 7" in output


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
