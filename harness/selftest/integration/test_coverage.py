"""Which functions changed, which of them run, and which the user's code reaches, on a small package."""

import json
import subprocess
import sys
import textwrap

import pytest

from support import ROOT, python_of, rankdiff

OLD = """
def reworded(x: int):
    "Old words."
    return f(x,
             1)  # a comment

def reindented(x):
    if x:
        a()
    b()

def outer():
    def inner():
        return 1
    return inner

class Wrapper:
    @property
    def size(self):
        return 1

    @size.setter
    def size(self, value):
        self.old = value

def moved():
    return 7
"""
NEW = """
def reworded(x: float) -> float:
    "New words."
    return f(x, 1)

def reindented(x):
    if x:
        a()
        b()

def outer():
    def inner():
        return 2
    return inner

class Wrapper:
    @property
    def size(self):
        return 1

    @size.setter
    def size(self, value):
        self.new = value

    def __init__(self):
        added()

def added():
    helper()
"""
ELSEWHERE = "def moved():\n    return 7\n\ndef helper():\n    pass\n"


def line_of(text):
    return next(number for number, line in enumerate(NEW.split("\n"), 1) if text in line)


@pytest.fixture
def trees(tmp_path):
    for name, text in {
        "old/pkg/dist/a.py": OLD,
        "new/pkg/dist/a.py": NEW,
        "new/pkg/dist/b.py": ELSEWHERE,
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "new/pkg/__init__.py").write_text("def outside():\n    pass\n")
    return tmp_path


def ask(trees, **request):
    (trees / "request").write_text(
        json.dumps({"root": str(trees / "new"), "parts": ["pkg/dist/"], **request})
    )
    reader = ROOT / "harness/triage/source/rankdiff_source.py"
    subprocess.run([sys.executable, "-IB", reader, trees / "request", trees / "answer"], check=True)
    return json.loads((trees / "answer").read_text())


def test_only_a_change_in_what_runs_counts(trees):
    changed = {one["name"]: one for one in ask(trees, ask="changed", trusted_root=str(trees / "old"))}
    assert list(changed) == [
        "reindented",
        "outer.inner",
        "Wrapper.size",
        "Wrapper.__init__",
        "added",
        "helper",
    ]
    setter = changed["Wrapper.size"]
    assert (setter["line"], setter["changed_lines"]) == (line_of("@size.setter"), [line_of("self.new")])
    assert setter["diff"].endswith("\n-    self.old = value\n+    self.new = value")


def test_a_name_in_the_users_source_reaches_what_it_calls(trees):
    constructor, added = (f"pkg/dist/a.py:{line_of(text)}" for text in ("__init__", "def added"))
    by_name = ask(trees, ask="reached", calls=["Wrapper", "print"], entered=[])
    assert by_name == dict.fromkeys([constructor, added, "pkg/dist/b.py:4"], "Wrapper")
    assert ask(trees, ask="reached", calls=[], entered=[added])["pkg/dist/b.py:4"] == "your cases"


@pytest.mark.parametrize("release", ["2.12.1", "2.14.1"], ids=["by profiling", "by monitoring"])
def test_a_rank_names_each_function_once(trees, release):
    program = """
        import json, pkg, pkg.dist.a as a, rankdiff_coverage as coverage
        coverage.watch(pkg, "dist/")
        functions = coverage.Functions(with_lines=False)
        for call in (a.outer, lambda: (a.outer()(), pkg.outside()), a.outer):
            call()
            print(json.dumps(functions.newly_entered()))
    """
    path = {"PYTHONPATH": f"{trees / 'new'}:{ROOT / 'harness/drivers/python'}"}
    output = subprocess.check_output([python_of(release), "-Bc", textwrap.dedent(program)], env=path)
    outer, inner = ([f"pkg/dist/a.py:{line_of(text)}"] for text in ("def outer", "def inner"))
    assert [json.loads(line) for line in output.splitlines()] == [outer, inner, []]


def test_for_a_search_it_also_names_each_line_once(trees):
    program = """
        import pkg, pkg.dist.a as a, rankdiff_coverage as coverage
        coverage.watch(pkg, "dist/")
        functions = coverage.Functions(with_lines=True)
        for _ in range(2):
            a.outer(), pkg.outside()
            print(*sorted(place for place in functions.newly_entered() if "+" in place))
    """
    path = {"PYTHONPATH": f"{trees / 'new'}:{ROOT / 'harness/drivers/python'}"}
    command = [python_of("2.14.1"), "-Bc", textwrap.dedent(program)]
    first, second = subprocess.check_output(command, env=path, text=True).splitlines()
    assert (set(first.split()), second) == (
        {f"pkg/dist/a.py:+{line_of(text)}" for text in ("def inner", "return inner")},
        "",
    )


def test_rerun_says_why_it_cannot_start(tmp_path):
    passed = ROOT / "reports/samples/schema-1-shrunk"
    for flags, cause in {
        (tmp_path,): "is not a run directory",
        (passed,): "is behind a new finding",
        (passed, "--case", "collective"): "excludes",
    }.items():
        done = rankdiff("run", "--rerun", *flags, cwd=tmp_path)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
