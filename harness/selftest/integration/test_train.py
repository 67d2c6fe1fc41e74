"""The `train` suite on real builds: what its generators find, and faults planted in a build."""

import os

import pytest

from support import (
    Run,
    builds,
    cases,
    in_ci,
    known_defects,
    planted,
    rankdiff,
    run_scripts,
    scripts_that_fail,
)

ON_GLOO = ["--backend", "gloo"]
# Some of the generated cases, for each defect that users have reported or that cost them a training run.
SELECTORS = {
    "zero_bubble_fully_shard": "train/dp=2/pp=2/wrapper=fully_shard/schedule=zero_bubble",
    "zero_bubble_ddp": "train/wrapper=ddp/schedule=zero_bubble/graph=find_unused",
    "pipeline_rescales_gradients": "train/pp=2/schedule=gpipe/accumulate=2/model=linear",
    "fully_shard_mixes_gradients": "train/wrapper=fully_shard/branch=rank/reduce_unused=0",
    "fully_shard_tensor_parallel_reduce_dtype": "train/dp=2/tp=2/mixed=1",
    "optimizer_state_dict_steps_adam": "train/wrapper=ddp/optimizer=adam/between=read_state",
    "broadcast_state_dict_hangs": "train/wrapper=ddp/optimizer=adam/checkpoint=broadcast",
}
FAULTS = {
    "divide_factor_ignored": "train/dp=2/tp=1/pp=1/wrapper=fully_shard/divide=factor",
    "last_stage_scales_by_one_too_many": "train/dp=1/tp=1/pp=2/schedule=interleaved/microbatches=2",
    "resumed_adam_loses_its_averages": "train/dp=2/tp=1/pp=1/wrapper=ddp/optimizer=adam/checkpoint=sharded",
}


def test_generated_cases_find_the_known_defects_as_one_finding_each(tmp_path):
    run = Run(tmp_path, *SELECTORS.values(), *builds("2.14.1"), *ON_GLOO)
    assert (run.code, run.unknown()) == (0, [])
    found = [finding["known"] for finding in run.findings("failure")]
    assert [found.count(defect) for defect in SELECTORS] == [1] * len(SELECTORS)
    assert max(len(script.read_text().splitlines()) for script in run.scripts(run.findings("failure"))) <= 50


def test_a_part_of_smoke_mostly_passes_and_fails_only_as_known(tmp_path):
    run = Run(tmp_path, "train", *in_ci("--shard", "1/40"), *builds("2.14.1"), *ON_GLOO, "--shrink", 0)
    assert (run.code, run.unknown(), run.findings("flaky")) == (0, [], [])
    passes = [result for result in run.results if result["status"] == "pass"]
    assert len(passes) > len(run.results) / 2
    assert {result["judged"] for result in passes} == {"bits", "bound"}


@pytest.mark.slow
def test_a_group_of_modules_regresses_in_2_13(tmp_path):
    selector = "train/wrapper=fully_shard/units=group/sharing=reused/flow=side"
    run = Run(tmp_path, selector, *builds("2.12.1", "2.13.0"), *ON_GLOO)
    (finding,) = run.findings("regression")
    assert (run.code, finding["known"], finding["confirmed"]) == (1, "fully_shard_group_called_again", True)


def test_a_missing_safetensors_is_only_a_note_if_other_cases_ran(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['safetensors'] = None\n")
    without = {**os.environ, "PYTHONPATH": str(tmp_path)}
    plain = "train/dp=1/tp=1/pp=1/checkpoint=sharded/saves=model"
    flags = [*builds("2.14.1"), *ON_GLOO, *cases(f"{plain}/store=safetensors")]
    alone = Run(tmp_path / "alone", *flags, env=without)
    together = Run(tmp_path / "together", *flags, *cases(plain), env=without)
    assert (alone.code, together.code) == (3, 0)
    assert "torch needs safetensors" in together.stdout


def test_training_goes_on_from_the_checkpoint_of_the_build_before(tmp_path):
    case = "train/dp=2/tp=1/pp=1/wrapper=fully_shard/optimizer=adam/checkpoint=sharded/resume=upgraded"
    run = Run(tmp_path, *cases(case), *builds("2.13.0", "2.14.1"), *ON_GLOO)
    assert [result["status"] for result in run.results] == ["pass", "pass"]
    assert "the checkpoint was saved by 2.13.0" in run.results[1]["detail"]
    assert "RANKDIFF_CHECKPOINT" in rankdiff("repro", case).stdout


def test_programs_that_the_docs_of_torch_forbid_are_not_generated():
    changing = [
        case
        for case in rankdiff("list", "train/wrapper=fsdp1/units=leaves").stdout.split()
        if "branch=step" in case
    ]
    assert changing
    assert [case for case in changing if "prefetch=1" in case] == []


@pytest.mark.slow
def test_planted_faults_are_named_and_their_scripts_pass_without_them(tmp_path):
    faulty = [*planted(*FAULTS), "--shrink", 0]
    run = Run(tmp_path / "run", *cases(*FAULTS.values()), *builds("2.14.1"), *ON_GLOO, *faulty)
    results = {result["case"]: result for result in run.results}
    assert [(results[case]["symptom"], results[case].get("model")) for case in FAULTS.values()][:2] == [
        ("wrong values in gradient", "scaled by a count (times 4)"),
        ("wrong values in gradient", "scaled by a count (times 2/3)"),
    ]
    assert "in step 3, the parameter of" in results[FAULTS["resumed_adam_loses_its_averages"]]["detail"]
    assert (run.code, [result.get("known") for result in run.results]) == (1, [None] * 3)
    assert set(scripts_that_fail("2.14.1", run.scripts(run.unknown()))) == {True}
    stock = write_scripts(tmp_path, FAULTS.values())
    assert [code for code, _ in run_scripts("2.14.1", stock)] == [0] * len(FAULTS)


def write_scripts(folder, ids):
    paths = [folder / f"case{i}.py" for i, _ in enumerate(ids)]
    for path, case in zip(paths, ids):
        path.write_text(rankdiff("repro", case).stdout)
    return paths


@pytest.mark.slow
def test_the_example_of_each_defect_shows_it_and_so_does_its_generated_script(tmp_path):
    present = [d for d in known_defects() if d["suites"] == ["train"] and not {"fixed", "since"} & set(d)]
    examples = [defect["example"] for defect in present]
    run = Run(tmp_path / "run", *cases(*examples), *builds("2.14.1"), *ON_GLOO)
    causes = {d["example"]: d.get("same_cause_as", d["id"]) for d in present}
    assert {r["case"]: r.get("known") for r in run.results} == causes
    fails = scripts_that_fail("2.14.1", write_scripts(tmp_path, examples))
    assert [case for case, failed in zip(examples, fails) if not failed] == []


def test_scripts_keep_what_a_program_fills_enters_and_defines(tmp_path):
    ids = [
        "train/dp=1/tp=1/pp=1/schedule=gpipe/microbatches=2/between=warm_up",
        "train/dp=2/tp=1/pp=1/wrapper=fully_shard/between=method/checkpoint=sharded/store=stateful",
        "train/dp=2/tp=1/pp=1/wrapper=ddp/context=1/model=transformer/layers=1/option=own_hook",
    ]
    assert [code for code, _ in run_scripts("2.14.1", write_scripts(tmp_path, ids))] == [0, 0, 0]


@pytest.mark.slow
def test_the_script_of_a_passing_case_passes_for_every_value_of_every_key(tmp_path):
    run = Run(tmp_path / "run", "train", *builds("2.14.1"), *ON_GLOO, "--shrink", 0)
    seen, chosen = set(), []
    for case in sorted((r["case"] for r in run.results if r["status"] == "pass"), key=len):
        if not seen.issuperset(case.split("/")):
            seen.update(case.split("/"))
            chosen.append(case)
    outcomes = run_scripts("2.14.1", write_scripts(tmp_path, chosen))
    assert [(case, output) for case, (code, output) in zip(chosen, outcomes) if code != 0] == []
