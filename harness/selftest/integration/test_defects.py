"""Each known defect has a script that shows it with torch alone, and the manual lists it."""

import subprocess
import sys

import pytest

from support import (
    NEWEST,
    RELEASES,
    ROOT,
    RUNS_ALL,
    WITH_TORCHAO,
    Run,
    assert_scripts_show,
    builds,
    cases,
    known_defects,
    numbers,
    run_scripts,
)

SCRIPTS = ROOT / "harness/drivers/torch/defects"


def is_fixed_in(defect, release):
    return release != WITH_TORCHAO and "fixed" in defect and numbers(release) >= numbers(defect["fixed"])


def last_release_with(defect):
    if "package" in defect:
        return WITH_TORCHAO
    having = [
        r for r in RELEASES if numbers(r) >= numbers(defect.get("since", "0")) and not is_fixed_in(defect, r)
    ]
    return having[-1] if having else None


@pytest.mark.parametrize("release", [*RELEASES, WITH_TORCHAO, pytest.param(NEWEST, marks=pytest.mark.slow)])
def test_each_script_shows_its_defect_until_it_is_fixed(release):
    present = [d for d in known_defects() if last_release_with(d) == release]
    if release == NEWEST:
        present = [d for d in known_defects() if "package" not in d and not is_fixed_in(d, release)]
        # Only conda-forge's builds bring optree.
        present = [d for d in present if "import optree" not in (SCRIPTS / f"{d['id']}.py").read_text()]
    fixed = [SCRIPTS / f"{d['id']}.py" for d in known_defects() if is_fixed_in(d, release)]
    assert present or fixed
    if not RUNS_ALL:  # CI takes every fifth, counted from the newest
        present, fixed = present[::-5], fixed[::-5]
    assert_scripts_show(release, present)
    for script, (code, output) in zip(fixed, run_scripts(release, fixed)):
        assert code == 0, (script, output)


@pytest.mark.slow
def test_each_way_round_passes(tmp_path):
    ids = {defect["way_round"] for defect in known_defects() if "way_round" in defect}
    run = Run(tmp_path, *cases(*ids), *builds(NEWEST), "--backend", "gloo")
    assert {result["case"] for result in run.results if result["status"] == "pass"} == ids


def test_the_manual_is_generated_from_the_data():
    page = subprocess.check_output([sys.executable, ROOT / "cases/known/make_page.py"], text=True)
    assert page == (ROOT / "docs/defects.md").read_text(), "run: cases/known/make_page.py > docs/defects.md"


def test_each_has_a_link_or_the_date_of_a_search_for_one():
    assert [defect["id"] for defect in known_defects() if ("link" in defect) == ("searched" in defect)] == []


def test_another_symptom_names_an_entry_that_is_a_cause():
    causes = {defect["id"] for defect in known_defects() if "same_cause_as" not in defect}
    assert {defect.get("same_cause_as") for defect in known_defects()} - causes == {None}
