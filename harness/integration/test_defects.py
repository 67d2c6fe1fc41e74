"""Each known defect has a script that shows it with torch alone."""

import re
import subprocess

import pytest

from support import RELEASES, ROOT, known_defects, python_of

SCRIPTS = ROOT / "harness/drivers/torch/defects"


def run_script(defect, release):
    command = [python_of(release), SCRIPTS / f"{defect['id']}.py"]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


def numbers(version):
    return tuple(map(int, version.split(".")))


def is_fixed_in(defect, release):
    return "fixed" in defect and numbers(release) >= numbers(defect["fixed"])


@pytest.mark.parametrize("defect", known_defects(), ids=lambda defect: defect["id"])
def test_the_script_shows_the_defect_until_it_is_fixed(defect):
    promised = re.search(r"then prints:\n +(.+)", (SCRIPTS / f"{defect['id']}.py").read_text())[1]
    done = run_script(defect, [release for release in RELEASES if not is_fixed_in(defect, release)][-1])
    assert done.returncode == 1
    assert promised in done.stderr
    if is_fixed_in(defect, RELEASES[-1]):
        done = run_script(defect, next(release for release in RELEASES if is_fixed_in(defect, release)))
        assert done.returncode == 0, done.stderr


def test_the_manual_lists_exactly_these_defects():
    listed = re.findall(r"^\| \[(.+)\]\(.*/(\w+)\.py\)", (ROOT / "docs/defects.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted((defect["title"], defect["id"]) for defect in known_defects())
