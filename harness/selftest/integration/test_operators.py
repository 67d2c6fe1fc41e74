"""The suites `operator` and `sequence` on real builds: what their generators find, and planted faults."""

import pytest

from support import (
    NEWEST,
    PRELOADS,
    Run,
    builds,
    cases,
    in_ci,
    outcomes,
    planted,
    rankdiff,
    run_scripts,
    scripts_that_fail,
)

ON_GLOO = ["--backend", "gloo"]
# Some of the generated cases, for each defect that users have reported or would meet first.
SELECTORS = {
    "write_through_sharded_slice": "operator/op=slice/variant=rows/write=1",
    "mean_loss_uneven_shards": "operator/op=huber_loss/a=S0/b=S0",
    "fill_partial": "operator/op=fill_/variant=plain/a=Psum",
    "topk_cache_ignores_k": "operator/op=topk/dim=-1/order=0",
    "number_cached_as_tensor": "operator/op=add/other=number",
    "in_place_view_keeps_shape": "operator/op=matmul/variant=vector_first/a=R",
    "reduction_of_empty_shard": "operator/op=amax/variant=plain/a=S1/order=0",
    "compiled_view_of_input": "operator/op=slice/variant=columns/compile=aot_eager",
}
FAULTS = {
    "abs_commutes_with_partial_max": "operator/op=abs/a=Pmax",
    "select_negative_index_returns_copy": "sequence/a=S1/steps=last,scale_",
    "layer_norm_backward_bias_unreduced_over_sequence": "operator/op=layer_norm/shape=2x4x3/a=S1/order=1",
    "clone_to_contiguous_format_shares_shards": (
        "operator/op=clone/a=S1/options=memory_format:contiguous/again=1"
    ),
    "add_out_rebinds_shards_away_from_views": "operator/op=add/form=out/a=S0/b=S0",
    "var_drops_correction_when_gathering": "operator/op=var/shape=2x6/dtype=bf16/a=S0",
}


def test_generated_cases_find_the_known_defects_as_one_finding_each(tmp_path):
    run = Run(tmp_path, *SELECTORS.values(), *builds("2.14.1"), *ON_GLOO, "--world", 2)
    assert (run.code, run.unknown()) == (0, [])
    findings = [finding for finding in run.findings("failure") if finding["known"] in SELECTORS]
    assert sorted(finding["known"] for finding in findings) == sorted(SELECTORS)
    assert scripts_that_fail("2.14.1", run.scripts(findings)) == [True] * len(SELECTORS)


def test_a_part_of_smoke_mostly_passes_and_fails_only_as_known(tmp_path):
    part = in_ci("operator/compile=none", "sequence/compile=none", "--shard", "1/16", "--world", "1,2")
    run = Run(tmp_path, *(part or ["operator", "sequence"]), *builds("2.14.1"), *ON_GLOO, "--shrink", 0)
    assert (run.code, run.unknown(), run.findings("flaky")) == (0, [], [])
    passes = [result for result in run.results if result["status"] == "pass"]
    assert len(passes) > 0.8 * len(run.results)
    assert {result["judged"] for result in passes} == {"bits", "bound"}
    assert [result["case"] for result in run.results if "one process" in result.get("symptom", "")] == []


def test_a_vector_times_a_matrix_regresses_in_2_13(tmp_path):
    run = Run(
        tmp_path, SELECTORS["in_place_view_keeps_shape"], *builds("2.12.1", "2.13.0"), *ON_GLOO, "--world", 2
    )
    (finding,) = run.findings("regression")
    assert (run.code, finding["known"], finding["confirmed"]) == (1, "in_place_view_keeps_shape", True)


def test_no_result_depends_on_the_order_and_one_cause_is_one_finding(tmp_path):
    """Without the clearing of caches, each topk would take the shape of the one before it."""
    ids = [f"operator/op=topk/a=S0/dim=1{options}" for options in ("", "/options=k:two", "/options=k:all")]
    ids += ["operator/op=fill_/a=Psum", "sequence/a=S0/steps=sum_rows,fill_"]
    ids += ["operator/op=conv1d/shape=2/b=Psum", "operator/op=conv1d/shape=2/a=S1"]
    run = Run(tmp_path, *cases(*ids), *builds("2.14.1"), *ON_GLOO, "--jobs", 1)
    assert [result["status"] for result in run.results if "op=topk" in result["case"]] == ["pass"] * 3
    found = sorted((finding["known"], finding["cases"]) for finding in run.findings("failure"))
    assert found == [("convolution_of_partial", 2), ("fill_partial", 2)]


def test_a_missing_rule_and_a_refusal_are_no_failures(tmp_path):
    ids = {
        "operator/op=cdist/a=S0": "no sharding rule for aten._cdist",
        "operator/op=relu/form=inplace/a=Psum": "refused",
    }
    run = Run(tmp_path / "run", *cases(*ids, "operator/op=relu"), *builds("2.14.1"), *ON_GLOO)
    details = " ".join(result["detail"] for result in run.results if result["status"] == "unsupported")
    assert run.code == 0
    assert [words in details for words in ids.values()] == [True, True]
    scripts = [tmp_path / f"{i}.py" for i in range(len(ids))]
    for script, case in zip(scripts, ids):
        script.write_text(rankdiff("repro", case).stdout)
    assert [code for code, _ in run_scripts("2.14.1", scripts)] == [2, 2]


def test_a_second_lookup_that_raises_is_no_refusal(tmp_path):
    ids = ["operator/op=embedding/variant=twice/a=S0", "operator/op=embedding/a=S0/before=seed:1"]
    run = Run(tmp_path, *cases(*ids), *builds("2.14.1"), *ON_GLOO, "--shrink", 0)
    assert sorted(result["status"] for result in run.results) == ["error", "pass"]


def test_a_result_that_says_it_is_contiguous_must_take_a_view(tmp_path):
    case = "operator/op=floor_divide/shape=4x4/layout=transposed"
    run = Run(tmp_path / "run", *cases(case), *builds("2.14.1"), *ON_GLOO, "--shrink", 0)
    assert [result["known"] for result in run.results] == ["result_strides_differ_from_shards"]
    (tmp_path / "script.py").write_text(rankdiff("repro", case).stdout)
    ((code, output),) = run_scripts("2.14.1", [tmp_path / "script.py"])
    assert (code, "RuntimeError: the result says that it is contiguous" in output) == (1, True)


def test_the_script_of_a_result_that_raises_when_it_is_read_reads_it(tmp_path):
    case = "operator/op=embedding/variant=flat/mesh=2x2/shape=4x2/a=S0,R/b=R,S0"
    run = Run(tmp_path, *cases(case), *builds("2.14.1"), *ON_GLOO, "--shrink", 0)
    assert scripts_that_fail("2.14.1", run.scripts(run.findings("failure"))) == [True]


def test_a_gradient_that_says_it_is_contiguous_must_take_a_view(tmp_path):
    both = cases("operator/op=neg/a=S0", "operator/op=neg/a=S0/order=1")
    flags = ["--preload", PRELOADS / "turned_gradients.py", "--shrink", 0]
    run = Run(tmp_path, *both, *builds("2.14.1"), *ON_GLOO, *flags)
    (failure,) = (result for result in run.results if result["status"] != "pass")
    assert failure["case"].endswith("/order=1")
    assert "says that it is contiguous" in failure["symptom"]


def test_smoke_moves_data_in_a_compiled_graph(tmp_path):
    fault = planted("shard_of_replica_traced_takes_first_chunk_of_inner_dim")
    tours = "sequence/compile=aot_eager/a=Pavg"
    run = Run(tmp_path, tours, *builds("2.14.1"), *ON_GLOO, *fault, "--shrink", 0)
    assert [result["symptom"] for result in run.results] == ["wrong values in compiled result"]


def test_planted_faults_are_found_and_their_scripts_pass_without_them(tmp_path):
    faulty = [*planted(*FAULTS), "--shrink", 0]
    run = Run(tmp_path / "run", *cases(*FAULTS.values()), *builds("2.14.1"), *ON_GLOO, *faulty)
    assert sorted(result["symptom"] for result in run.results) == [
        "wrong values in gradient",
        "wrong values in live tensor",
        "wrong values in repeated result",
        "wrong values in result",
        "wrong values in result",
        "wrong values in view of out",
    ]
    scripts = [tmp_path / f"{name}.py" for name in FAULTS]
    for script, case in zip(scripts, FAULTS.values()):
        script.write_text(rankdiff("repro", case).stdout)
    assert [code for code, _ in run_scripts("2.14.1", scripts)] == [0] * len(FAULTS)


@pytest.mark.slow
def test_smoke_exercises_most_rules_and_two_runs_agree(tmp_path):
    flags = ["operator", "sequence", *builds(NEWEST), *ON_GLOO, "--shrink", 0]
    run, other = Run(tmp_path / "run", *flags), Run(tmp_path / "other", *flags, "--jobs", 1)
    (rules,) = run.report["rule_coverage"]
    assert (run.code, run.unknown()) == (0, [])
    assert rules["exercised"] >= 0.75 * rules["operators"]
    assert outcomes(run.folder) == outcomes(other.folder)
