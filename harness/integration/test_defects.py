"""Each known defect has a script that shows it with torch alone, and the manual lists it."""

import re
import subprocess
import sys

import pytest

from support import RELEASES, ROOT, WITH_TORCHAO, known_defects, numbers, run_scripts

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


@pytest.mark.parametrize("release", [*RELEASES, WITH_TORCHAO])
def test_each_script_shows_its_defect_until_it_is_fixed(release):
    defects = [d for d in known_defects() if last_release_with(d) == release or is_fixed_in(d, release)]
    scripts = [SCRIPTS / f"{defect['id']}.py" for defect in defects]
    assert scripts
    for defect, script, (code, output) in zip(defects, scripts, run_scripts(release, scripts)):
        if is_fixed_in(defect, release):
            assert code == 0, (script, output)
        else:
            assert code == 1, script
            assert re.search(r"then prints:\n +(.+)", script.read_text())[1] in output, (script, output)


def test_the_manual_is_generated_from_the_data():
    page = subprocess.check_output([sys.executable, ROOT / "cases/known/make_page.py"], text=True)
    assert page == (ROOT / "docs/defects.md").read_text(), "run: cases/known/make_page.py > docs/defects.md"


def test_each_has_a_link_or_the_date_of_a_search_for_one():
    assert [defect["id"] for defect in known_defects() if ("link" in defect) == ("searched" in defect)] == []
