"""What the specification allows is drift and no regression, and what torch answers is a case."""

import json

import pytest

from support import NEWEST, PRELOADS, Run, builds, cases, keys_of, planted, rankdiff

ROUNDS_ONCE = "now f64 is rounded once, instead of twice through f32"


@pytest.fixture(scope="module")
def casts(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("casts"), "cast", *builds("2.14.1"), "--backend", "gloo")


@pytest.mark.parametrize("release", ["2.14.1", pytest.param(NEWEST, marks=pytest.mark.slow)])
def test_a_single_rounding_is_one_drift_that_says_what_changed(casts, tmp_path, release):
    patch = [] if release == NEWEST else ["--preload", PRELOADS / "single_rounding.py"]
    run = Run(tmp_path, "cast", *builds(release), *patch, "--backend", "gloo", "--baseline", casts.folder)
    assert run.code == 0
    assert [(f["kind"], f["diagnosis"]) for f in run.report["findings"]] == [("drift", ROUNDS_ONCE)]


@pytest.mark.slow
def test_a_pass_under_the_first_rules_can_still_regress(tmp_path):
    """The entry makes the failure known, so only a comparison with the baseline can fail the run."""
    flags = [*cases("cast/from=f64/to=bf16"), *builds("2.14.1"), "--backend", "gloo", "--shrink", 0]
    old = Run(tmp_path / "old", *flags)
    del old.report["revisions"]
    (old.folder / "report.json").write_text(json.dumps(old.report))
    (tmp_path / "known.toml").write_text(
        '[[defect]]\nid = "a"\nreason = "b"\nwhen = "to=bf16"\nstatuses = "MISMATCH"\nsymptoms = "wrong"'
    )
    flags += ["--known", tmp_path / "known.toml", *planted("cast_f64_to_bf16_rounds_via_f16")]
    run = Run(tmp_path / "new", *flags, "--baseline", old.folder)
    assert (run.code, [f["kind"] for f in run.report["findings"]]) == (1, ["regression"])


@pytest.mark.parametrize(
    ("release", "known"),
    [("2.14.1", "functional_broadcast_gradient"), pytest.param(NEWEST, None, marks=pytest.mark.slow)],
)
def test_the_gradient_of_the_functional_broadcast_is_checked(tmp_path, release, known):
    case = "collective/op=broadcast/entry=functional/order=1"
    (result,) = Run(tmp_path, *cases(case), *builds(release), "--backend", "gloo", "--shrink", 0).results
    assert (result["status"], result.get("known")) == ("mismatch" if known else "pass", known)


def test_one_rank_alone_has_all_the_cases_of_one_rank():
    alone = rankdiff("list", "collective", "--world", 1).stdout.split()
    assert "collective/world=1/op=all_reduce/shape=4" in alone
    assert alone == [case for case in rankdiff("list", "collective").stdout.split() if "/world=1/" in case]


def test_only_a_deliberate_exception_is_a_refusal(tmp_path):
    exceptions = {
        "RuntimeError('no such root')": ["pass", "unsupported"],
        "ValueError('in quite other words')": ["pass", "unsupported"],
        "IndexError('list index out of range')": ["pass", "error"],
        "RuntimeError('false INTERNAL ASSERT FAILED at a.cpp')": ["error", "error"],
        "RuntimeError('CUDA error: an illegal memory access was encountered')": ["error", "error"],
        "SyntaxError('invalid syntax')": ["error", "error"],
        "AssertionError()": ["error", "error"],
        "KeyError('root')": ["error", "error"],
    }
    (tmp_path / "raises.py").write_text(
        "import torch.distributed as dist\n"
        "def broadcast(tensor, *arguments, **options):\n"
        f"    raise [{', '.join(exceptions)}][tensor.numel() - 1]\n"
        "dist.broadcast = dist.all_reduce = broadcast\n"
    )
    calls = ["op=broadcast/invalid=root", "op=all_reduce/dtype=e4m3fnuz"]
    flags = [*builds("2.14.1"), "--backend", "gloo", "--shrink", 0, "--preload", tmp_path / "raises.py"]
    ids = [f"collective/{call}/shape={size + 1}" for size in range(len(exceptions)) for call in calls]
    run = Run(tmp_path / "run", *cases(*ids), *flags)
    in_order = sorted(run.results, key=lambda r: (keys_of(r["case"])["shape"], "invalid" not in r["case"]))
    assert [result["status"] for result in in_order] == [one for pair in exceptions.values() for one in pair]
