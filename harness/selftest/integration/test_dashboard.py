"""What a run writes for people and for CI, and the site of many runs. The pages are driven in Chromium."""

import importlib.resources
import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import cmarkgfm
import pytest
from lxml import etree, html
from playwright.sync_api import expect

from browser import chromium, visit, watched_page
from support import PRELOADS, RELEASES, ROOT, Run, cases, python_of, rankdiff

RAW = "collective/world=2/op=all_gather_into_tensor/shape=1/group=raw"  # broken in 2.13.0 alone
STRIDED = "collective/world=2/op=all_reduce/shape=2/layout=strided/values=small"  # wrong in all three
CAST = "redistribute/mesh=2/shape=1/from=S0/to=R/order=1/backward_dtype=bf16"  # fixed in 2.13.0
PLAIN = "to_local/mesh=2/shape=4x6/from=S1"
MARKUP = "</script><img src=x onerror=alert(1)>"
ON_GITHUB = {**os.environ, "GITHUB_ACTIONS": "true"}
USER_CASES = f"""
import rankdiff, torch

@rankdiff.case(mesh=1)
def raises(rank, mesh, device):
    raise KeyError({MARKUP!r})

@rankdiff.case(mesh=1, expect=lambda *_: {{{MARKUP!r}: torch.arange(1200).view(3, 20, 20)}})
def differs(rank, mesh, device):
    tensor = torch.arange(1200).view(3, 20, 20)
    tensor[1, 19, 17] = tensor[2, 19, 0] = -1
    return {{{MARKUP!r}: tensor}}
"""
VIEWS = ["overview", "findings", "cases", "compare"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with watched_page(browser) as watched:
        yield watched


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    """The three releases, of which 2.13.0 gates."""
    folder = tmp_path_factory.mktemp("three")
    build = '[[build]]\nlabel = "{}"\npython = "{}"\ngate = {}\n'
    (folder / "rankdiff.toml").write_text(
        "".join(build.format(one, python_of(one), json.dumps(one == "2.13.0")) for one in RELEASES)
    )
    arguments = ["--config", folder / "rankdiff.toml", *cases(RAW, STRIDED, CAST, PLAIN)]
    return Run(folder / "run", *arguments, env=ON_GITHUB)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    preload = folder / os.fsdecode(b"<b>\"'\\\n\xff.py")
    shutil.copy(PRELOADS / "hostile.py", preload)
    (folder / "known.toml").write_text(
        f'[[defect]]\nid = "ours"\ntitle = "bad encoding: x {MARKUP}\\nraise SystemExit(7)"\nreason = "r"\n'
        'when = ["dtype=i32"]\nstatuses = ["error"]\nsymptoms = ["RuntimeError"]\n'
    )
    (folder / "mine.py").write_text(USER_CASES)
    ids = [f"collective/world=1/op=all_reduce/shape=1/dtype={dtype}" for dtype in ("i32", "i16")]
    arguments = ["--python", python_of("2.14.1"), "--preload", preload, "--known", folder / "known.toml"]
    arguments += ["--user-cases", folder / "mine.py", "--shrink", 0, *cases(*ids)]
    arguments += cases("user/mesh=1/name=raises", "user/mesh=1/name=differs")
    return Run(folder / "run", *arguments, env=ON_GITHUB)


def tile(page, label):
    return page.get_by_role("link", name=re.compile("^" + re.escape(label)))


def rows_of(page, title):
    card = page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))
    expect(card).to_be_visible()
    return [row.locator("th, td").all_inner_texts() for row in card.locator("tbody tr").all()]


def junit_of(run):
    schema = importlib.resources.files("pyEDAA.Reports.Resources") / "Any-JUnit.xsd"
    document = etree.parse(run.folder / "junit.xml")
    etree.XMLSchema(etree.fromstring(schema.read_bytes())).assertValid(document)
    return document


def rendered(markdown):
    """As GitHub renders it, but keeping the raw HTML that GitHub would filter."""
    options = cmarkgfm.cmark.Options.CMARK_OPT_UNSAFE
    return html.fragment_fromstring(
        cmarkgfm.github_flavored_markdown_to_html(markdown.read_bytes().decode(), options), "main"
    )


def commands_in(output):
    """The lines that GitHub would obey."""
    obeyed = re.sub(r"(?s)::stop-commands::(\S+)\n.*\n::\1::\n", "", output)
    return [line for line in obeyed.splitlines() if line.lstrip().startswith("::") or "##[" in line]


def test_the_first_screen_says_whether_to_ship(page, three):
    visit(page, three.folder)
    assert (three.code, three.report["verdict"]) == (1, "fail")
    expect(page.locator(".verdict")).to_contain_text("Do not ship1 regression in 2.13.0")
    counts = {
        one.locator(".count-name").text_content()[1:]: one.locator("b").text_content()
        for one in page.locator(".count").all()
    }
    assert counts == {"New": "1", "Fixed": "1", "Known": "1", "Drift": "0", "Flaky": "0", "Not run": "4"}
    expect(page.locator(".heat")).to_be_in_viewport(ratio=1)
    for label, text in {
        "collective on 2.12.1, gloo, 2 ranks: known": "▲1of 2",
        "collective on 2.13.0, gloo, 2 ranks: new": "✕1of 2",
        "redistribute on 2.13.0, gloo, 2 ranks: pass": "✓1↑",
        "to_local on 2.13.0, gloo, 2 ranks: pass": "✓1",
        "to_local on 2.13.0, nccl, 2 ranks: not run": "not run",
    }.items():
        expect(tile(page, label)).to_have_text(text)
    assert "failing" in etree.parse(three.folder / "badge.svg").getroot().get("aria-label")


def test_the_keyboard_leads_from_the_heat_map_to_a_script(page, three):
    def tab_to(target):
        for _ in range(40):
            if target.evaluate("element => element === document.activeElement"):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"the Tab key never reaches {target}")

    visit(page, three.folder)
    tab_to(tile(page, "collective on 2.13.0, gloo"))
    page.keyboard.press("ArrowDown")
    expect(tile(page, "redistribute on 2.13.0, gloo")).to_be_focused()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("2 findings")
    (regression,) = three.findings("regression")
    tab_to(page.get_by_role("link", name=regression["title"]))
    page.keyboard.press("Enter")
    script = three.folder / regression["repro"]
    assert page.get_by_label("Script").text_content() == script.read_text()
    assert page.get_by_label("Bug report").text_content() == script.with_suffix(".md").read_text()
    tab_to(page.get_by_role("link", name="Download").first)
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.path().read_bytes() == script.read_bytes()


def test_the_first_screen_leads_to_the_worst_finding_its_suspects_and_its_waiver(page, three):
    (regression,) = three.findings("regression")
    visit(page, three.folder)
    page.locator(".verdict").get_by_role("link", name=regression["title"]).click()
    expect(page.locator(".headline .pills")).to_have_text("✕RegressionRaises")
    expect(page.get_by_label("Features")).to_have_text("collectives")
    expect(page.locator(".diff .is-pass", has_text="group.all_gather_single(")).to_be_visible()
    for step, field in {"Rerun": "rerun", "Bisect": "bisect", "Waive": "waiver"}.items():
        assert page.get_by_label(step, exact=True).text_content() == regression[field]
    visit(page, three.folder, "view=findings&severity=exception&build=2.13.0")
    expect(page.locator(".findings .title")).to_have_text([regression["title"]])


def test_releases_are_compared_by_the_features_that_a_team_uses(page, three):
    def defects_by_build():
        return {row[0]: row[1] for row in rows_of(page, "Which build should I use?")}

    visit(page, three.folder, "view=releases")
    assert defects_by_build() == {"2.12.1": "2", "2.13.0": "2", "2.14.1": "1"}
    expect(page.locator("tr", has_text="group=raw")).to_contain_text("began in 2.13.0fixed in 2.14.1")
    page.get_by_label("DTensor").check()
    expect(page.get_by_role("status")).to_have_text("1 defect")
    assert defects_by_build() == {"2.12.1": "1", "2.13.0": "0", "2.14.1": "0"}


def test_the_functions_that_no_case_entered_are_listed_by_file(page, three):
    missed = [
        one for one in three.report["coverage"]["missed"] if "/_fully_shard/_fsdp_state.py" in one["file"]
    ]
    visit(page, three.folder, "view=coverage&q=_fully_shard/_fsdp_state.py")
    assert missed
    expect(page.locator(".functions code")).to_have_text([one["name"] for one in missed])
    expect(page.locator(".summary")).to_contain_text("is not measured")


def test_a_stand_in_is_neither_shown_as_a_gpu_nor_compared_with_one(page, three, tmp_path):
    def night(kind):
        report = json.loads(json.dumps(three.report))
        for cell in report["cells"]:
            cell["evidence"]["kind"] = kind
        folder = edited_copy(three.folder, tmp_path / kind)
        (folder / "report.json").write_text(json.dumps(report))
        return folder

    assert rankdiff("report", night("gpus"), night("stand_in"), "--out", tmp_path / "site").returncode == 0
    visit(page, tmp_path / "site")
    expect(page.locator(".verdict .facts")).to_contain_text("0 results12 on a stand-in, not a GPU")
    visit(page, tmp_path / "site", "view=compare&a=gpus/2.14.1&b=stand-in/2.14.1")
    assert {row[-1] for row in rows_of(page, "Differences")} == {"Ran on one only"}
    assert "no case ran in both" in rankdiff("diff", tmp_path / "gpus", tmp_path / "stand_in").stdout


def test_a_mismatch_shows_each_ranks_values(page, three):
    (finding,) = three.findings("failure", "2.14.1")
    visit(page, three.folder, f"view=finding&n={three.report['findings'].index(finding)}")
    panels = page.locator(".panel").all()
    assert len(panels) == 2
    # The judge has put the first wrong element into words, apart from the picture.
    for rank, panel in enumerate(panels):
        told = re.search(rf"rank {rank} has (\S+) \S+ at \[1\], not (\S+) .* 1 of 2", finding["detail"])
        expected, actual = (side.locator("td").all_text_contents() for side in panel.locator("figure").all())
        assert (expected[1], actual[1]) == (told[2], "≠" + told[1])
        assert expected[0] == actual[0]


def test_a_large_tensor_is_shown_round_its_first_wrong_element(page, hostile):
    (n,) = (n for n, one in enumerate(hostile.report["findings"]) if "picture" in one)
    visit(page, hostile.folder, f"view=finding&n={n}")
    expect(page.locator(".panel h3")).to_contain_text("2 of 1,200 differ")
    assert page.locator(".marked").all_text_contents() == [str(400 + 19 * 20 + 17), "≠-1"]
    row = page.locator("tr", has=page.locator(".marked.is-new"))
    assert row.locator("th, td").all_text_contents()[:2] == ["1, 19", str(400 + 19 * 20 + 12)]


def test_searches_and_filters_live_in_the_address(page, three):
    visit(page, three.folder, "view=cases")
    expect(page.get_by_role("status")).to_have_text("8 cases")
    page.keyboard.press("/")
    page.keyboard.type("group=raw gather")
    page.get_by_label("Result").select_option("failing")
    page.reload()
    expect(page.get_by_label("Search")).to_have_value("group=raw gather")
    assert [[re.sub(r"^\W+", "", text) for text in row] for row in rows_of(page, "Cases")] == [
        [RAW, "gloo, 2 ranks", "pass", "error", "pass"]
    ]


def test_any_two_builds_stand_side_by_side(page, three):
    visit(page, three.folder, "view=compare")
    assert [(row[0], row[-1]) for row in rows_of(page, "Differences")] == [(RAW, "Broke"), (CAST, "Fixed")]
    page.get_by_label("After").select_option("2.14.1")
    expect(page.get_by_role("status")).to_have_text("1 difference")
    assert [(row[0], row[-1]) for row in rows_of(page, "Differences")] == [(CAST, "Fixed")]


def test_a_phone_in_the_dark_needs_no_sideways_scrolling(browser, three):
    with watched_page(browser, 375, 700, color_scheme="dark") as page:
        for view in [*VIEWS, "coverage&q=fsdp", "releases", "finding&n=0"]:
            visit(page, three.folder, f"view={view}")
            assert page.evaluate("document.documentElement.scrollWidth") == 375
        expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
        page.get_by_label("Switch between light and dark").click()
        expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_ci_gets_the_same_verdict_in_each_format(three):
    title = three.findings("regression")[0]["title"]
    junit = junit_of(three)
    assert [(test.get("classname"), test.get("name")) for test in junit.xpath("//testcase[failure]")] == [
        ("2.13.0/findings", f"regression: {title}"),
        ("2.13.0/torch/gloo/w2", "collective"),
    ]
    assert junit.getroot().get("failures") == "2"
    assert len(junit.xpath("//testcase[contains(@classname, 'nccl')][skipped]")) == 9
    summary = rendered(three.folder / "summary.md")
    assert summary.findtext("h2") == "❌ FAIL: 1 regression in 2.13.0"
    assert [heading.text for heading in summary.findall("h4")] == [title]
    (command,) = commands_in(three.stdout)
    assert command.startswith(f"::error title=rankdiff%3A {title}::REGRESSION")


def test_hostile_text_stays_text_on_the_page(page, hostile):
    findings = [f"finding&n={n}" for n in range(len(hostile.report["findings"]))]
    assert len(findings) == 4
    for view in ["overview", "findings", "cases", *findings]:
        visit(page, hostile.folder, f"view={view}")
        text = page.locator("main").text_content()
        assert MARKUP in text
        assert not re.search("[\0\x1b\u202e]", text)
        assert page.locator("img, main script").count() == 0


def test_hostile_text_stays_text_for_ci(hostile):
    assert all(MARKUP in node.text for node in junit_of(hostile).xpath("//testcase/failure[@type]"))
    for markdown in [hostile.folder / "summary.md", *hostile.folder.glob("repro/*.md")]:
        document = rendered(markdown)
        assert MARKUP in document.text_content()
        assert not document.xpath("//img | //script | //a | //strong | //comment() | //h1[. = 'heading']")
        assert not re.search("[\0\x1b\r\u202e]", markdown.read_bytes().decode().split("## To reproduce")[0])
    commands = commands_in(hostile.stdout)
    assert len(commands) == 3
    assert all(re.match(r"::error title=[^:,]*::FAILURE", line) for line in commands)
    assert any("KeyError: '</script><img" in line for line in commands)
    assert all(" %0A\\x0d" in unquote(line) for line in commands)
    assert not re.search("[\0\x1b]", hostile.stdout)


def test_hostile_text_stays_text_in_a_script(hostile):
    (finding,) = (one for one in hostile.report["findings"] if one.get("known") == "ours")
    script = hostile.folder / finding["repro"]
    assert MARKUP in script.read_text().splitlines()[0]
    done = subprocess.run([python_of("2.14.1"), script], capture_output=True, check=False)
    assert done.returncode == 1
    assert MARKUP.encode() in done.stdout + done.stderr  # so it found the preload, under its odd name


def edited_copy(source, folder, *replacements):
    shutil.copytree(source, folder)
    for file in (folder / "report.json", folder / "results.jsonl"):
        for old, new in replacements:
            file.write_text(file.read_text().replace(old, new))
    return folder


def test_a_site_shows_its_nights_and_needs_none_of_them(page, three, tmp_path):
    samples = ROOT / "reports/samples"
    nights = [
        edited_copy(samples / "schema-1-shrunk", tmp_path / "nights/mon"),
        edited_copy(three.folder, tmp_path / "nights/tue"),
        edited_copy(
            samples / "schema-1", tmp_path / "nights/<b>wed", ("redistribute/", f"user/name={MARKUP}/")
        ),
    ]
    assert rankdiff("report", *nights, "--out", tmp_path / "site").returncode == 0
    shutil.rmtree(tmp_path / "nights")
    site = (tmp_path / "site").rename(tmp_path / "moved")

    trend = json.loads((site / "trend.json").read_text())
    verdicts = [("mon", "ok"), ("tue", "fail"), ("<b>wed", "fail")]
    assert [(night["name"], night["verdict"]) for night in trend["nights"]] == verdicts
    visit(page, site, "view=cases&q=onerror")
    assert MARKUP in rows_of(page, "Cases")[0][0]
    page.get_by_role("link", name="Trends").click()
    assert [(row[0], row[1].split()[-1].lower()) for row in rows_of(page, "Runs")] == verdicts[::-1]
    page.wait_for_function("() => Object.keys(Chart.instances).length === 2")
    assert page.evaluate("Object.values(Chart.instances)[0].data.datasets[0].data") == [0, 1, 1]
    first_seen = {row[0]: row[1] for row in rows_of(page, "Findings through the runs")}
    (regression,) = three.findings("regression")
    assert first_seen[regression["title"]] == "tue"
    assert first_seen[three.findings("failure", "2.14.1")[0]["title"]] == "mon"
    page.get_by_role("link", name=regression["title"]).click()
    assert page.get_by_label("Script").text_content() == (three.folder / regression["repro"]).read_text()

    visit(page, site, "view=compare&a=tue/2.12.1&b=tue/2.13.0&change=broke")
    assert [row[0] for row in rows_of(page, "Differences")] == [RAW]


def test_builds_of_two_nights_are_paired_by_case(page, three, tmp_path):
    digest = next(one["digest"] for one in three.results_of("2.14.1") if one["case"] == PLAIN)
    renamed = CAST.replace("shape=1", "shape=7")
    later = edited_copy(three.folder, tmp_path / "later", (digest, digest + "0"), (CAST, renamed))
    assert rankdiff("report", three.folder, later, "--out", tmp_path / "site").returncode == 0
    visit(page, tmp_path / "site", "view=compare&a=run/2.14.1&b=later/2.14.1")
    assert [(row[0], row[-1]) for row in rows_of(page, "Differences")] == [
        (PLAIN, "Other bits"),
        (CAST, "Ran on one only"),
        (renamed, "Ran on one only"),
    ]


def test_a_killed_run_does_not_look_like_a_pass(page, three, tmp_path):
    run = edited_copy(three.folder, tmp_path / "killed")
    report = {key: value for key, value in three.report.items() if key not in ("policy", "verdict")}
    (run / "report.json").write_text(json.dumps({**report, "complete": False, "findings": []}))
    (run / "results.jsonl").write_text("".join(json.dumps(one) + "\n" for one in three.results_of("2.12.1")))
    assert rankdiff("report", run, "--out", tmp_path / "site").returncode == 0
    visit(page, tmp_path / "site")
    expect(page.locator("h1")).to_have_text("Cannot tell yet")
    expect(tile(page, "to_local on 2.12.1, gloo")).to_have_text("✓1so far")
    expect(tile(page, "to_local on 2.13.0, gloo")).to_have_text("not run")


def test_report_replaces_only_a_site_of_its_own(three, tmp_path):
    site = tmp_path / "site"
    for folder in (three.folder, three.folder / "junit.xml"):
        refused = rankdiff("report", three.folder, "--out", folder)
        assert (refused.returncode, "nor an earlier site" in refused.stderr) == (2, True)
    assert rankdiff("report", tmp_path / "absent", "--out", site).returncode == 2
    assert not site.exists()

    assert rankdiff("report", three.folder, three.folder, "--out", site).returncode == 0
    (site / "CNAME").write_text("ours")
    assert rankdiff("report", three.folder, tmp_path / "absent", "--out", site).returncode == 2
    assert sorted(path.name for path in (site / "data").iterdir()) == ["run", "run-2"]
    assert rankdiff("report", three.folder, "--out", site).returncode == 0
    assert [path.name for path in (site / "data").iterdir()] == ["run"]
    assert (site / "CNAME").read_text() == "ours"


def test_report_deletes_only_what_rankdiff_wrote(three, tmp_path):
    site = tmp_path / "site"
    assert rankdiff("report", three.folder, three.folder, "--out", site).returncode == 0
    ours = {"mine.csv", "mine/run.js", "run/notes.txt", "run/repro/mine.py", "run-2/repro/mine.py"}
    for name in ours:
        (site / "data" / name).parent.mkdir(exist_ok=True)
        (site / "data" / name).write_text("ours")
    assert rankdiff("report", three.folder, "--out", site).returncode == 0
    assert {(site / "data" / name).read_text() for name in ours} == {"ours"}
    assert [path.name for path in (site / "data/run-2").rglob("*")] == ["repro", "mine.py"]

    (tmp_path / "mine").symlink_to(three.folder)
    refused = rankdiff("report", tmp_path / "mine", "--out", site)
    assert (refused.returncode, (site / "data/mine/run.js").read_text()) == (2, "ours")


def test_a_scan_alone_is_not_ok_to_ship(page, tmp_path):
    (tmp_path / "mine.py").write_text("import torch")
    assert (
        rankdiff(
            "scan", tmp_path / "mine.py", "--python", python_of("2.14.1"), "--out", tmp_path / "run"
        ).returncode
        == 0
    )
    visit(page, tmp_path / "run", "")
    expect(page.locator("h1")).to_have_text("Source scanned, no case run")


def test_a_site_publishes_no_file_from_outside_a_run(three, tmp_path):
    (tmp_path / "private.py").write_text("not for the site")
    (regression,) = three.findings("regression")
    run = edited_copy(three.folder, tmp_path / "run", (regression["repro"], "repro/../../private.py"))
    (run / regression["bug_report"]).unlink()
    (run / regression["bug_report"]).symlink_to(tmp_path / "private.py")
    assert rankdiff("report", run, "--out", tmp_path / "site").returncode == 0
    files = [path for path in (tmp_path / "site").rglob("*") if path.is_file()]
    assert not [path for path in files if "not for the site" in path.read_text()]
