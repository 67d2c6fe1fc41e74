"""The manual's links, and the mentions of its pages in the sources, lead somewhere."""

import re
import subprocess

import pytest

from support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose_of(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_has_its_file_and_its_heading(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!\w+://)([^)# ]*)#?([^) ]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_each_page_that_a_source_names_exists():
    named = subprocess.check_output(["git", "grep", "-hoE", r"docs/[a-z-]+\.md"], cwd=ROOT, text=True)
    assert [page for page in set(named.split()) if not (ROOT / page).exists()] == []


def test_no_example_for_a_hosted_runner_takes_the_large_builds_of_pypi():
    example = re.search(r"(?s)```yaml\n- uses: OWNER.*?```", (ROOT / "docs/nightly.md").read_text())[0]
    for text in (example, (ROOT / ".github/workflows/nightly.yml").read_text()):
        specs = re.findall(r"torch(?:==|@).*", text)
        assert len(specs) == 2
        assert [spec for spec in specs if "--index-url" not in spec] == []
