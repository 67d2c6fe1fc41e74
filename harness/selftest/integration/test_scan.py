"""The source scan. Each scan imports torch in every build, so the tests share a few.

In the inputs, `# !` marks the lines that a finding must name. No other line may be named.
"""

import json
import os
import shlex
import subprocess
import sys
import textwrap

import pytest

from support import RELEASES, ROOT, python_of, rankdiff

# torch.align_tensors went in 2.13.0, which brought torch.distributed.all_gather_single.
BREAKS = {
    "removed": (
        "from torch.utils.checkpoint import _maybe_detach  # !",
        ("removed", "torch.utils.checkpoint._maybe_detach", 0, 1),
    ),
    "removed_but_for_its_name": (
        'import torch\nif hasattr(torch.Tensor, "qr"): torch.ones(2, 2).qr()  # !',
        ("removed", "torch.Tensor.qr", 1, 2),
    ),
    "moved": (
        "from torch.export._trace import _DynamicShapesSpec  # !",
        ("moved", "torch.export._trace._DynamicShapesSpec", 1, 2),
    ),
    "too_new": (
        "from torch import distributed as d\nd.set_timeout(1)  # !",
        ("added", "torch.distributed.set_timeout", None, 0),
    ),
    "keyword": (
        """
        from torch.distributed._mesh_layout import _MeshLayout
        _MeshLayout(shape=(2,), stride=(1,))  # !
        _MeshLayout(*parts)
        """,
        ("signature", "torch.distributed._mesh_layout._MeshLayout", 0, 1),
    ),
    "pybind_constructor": (
        """
        from torch.distributed import ProcessGroupGloo
        ProcessGroupGloo(store, 0, 2, timeout=limit)
        ProcessGroupGloo(store, 0, 2, enable_reconfigure=True)  # !
        """,
        ("added", "torch.distributed.ProcessGroupGloo", None, 0),
    ),
    "instance_attribute": (
        """
        from typing import Optional
        from torch.autograd.profiler import profile

        def made(): return profile().use_cuda  # !
        def annotated(p: Optional["profile"]): return p.use_cuda  # !
        def narrowed(p): return isinstance(p, profile) and p.use_cuda  # !
        def not_evident(p): return p.use_cuda

        class Child(profile):
            def inherited(self): return self.use_cuda  # !

        class Holder:
            def __init__(self): self.inner = profile()
            def held(self): return self.inner.use_cuda  # !
        """,
        ("attribute", "torch.autograd.profiler.profile.use_cuda", 1, 2),
    ),
    "default": (
        """
        import torch
        torch.compile(f)  # !
        torch.compile(f, backend="eager")
        torch.compile(f, **options)
        """,
        ("default", "torch.compile.backend", 0, 1),
    ),
    "version_text": (
        """
        import importlib.metadata, torch
        a = str(torch.__version__) >= "2.6"  # !
        b = torch.__version__[:3] >= "2.6"  # !
        c = importlib.metadata.version("torch").split(".") > ["2", "6"]  # !
        def at_least(wanted): return torch.__version__.split("+")[0] >= wanted  # !
        at_least("2.9")
        as_a_version = torch.__version__ >= "2.6"
        as_numbers = tuple(map(int, torch.__version__.split(".")[:2])) >= (2, 6)
        """,
        ("version_text", "torch.__version__", None, 0),
    ),
    "ctx_field": (
        """
        def install():
            from torch.distributed.tensor._redistribute import Redistribute

            def helper(saved): return saved.backward_dtype  # !
            def backward(ctx, gradient):
                ctx.current_spec, ctx.needs_input_grad, getattr(ctx, "original_dtype", None)
                return ctx.backward_dtype, helper(ctx)  # !

            Redistribute.backward = staticmethod(backward)
        """,
        ("ctx_field", "torch.distributed.tensor._redistribute.Redistribute.ctx.backward_dtype", 0, 1),
    ),
    "override_of_nothing": (
        """
        from torch.utils.data.dataloader import _MultiProcessingDataLoaderIter

        class Iterator(_MultiProcessingDataLoaderIter):
            def _clean_up_worker(self, worker): pass  # !
            def of_its_own(self): pass
        """,
        ("override", "torch.utils.data.dataloader._MultiProcessingDataLoaderIter._clean_up_worker", 0, 1),
    ),
    "override_outgrown": (
        """
        from torch.distributed.tensor import placement_types

        class Strided(placement_types._StridedShard):
            def local_shard_size_and_offset(self, size, chunks, rank, return_first_offset=True): pass  # !

        class Open(placement_types._StridedShard):
            def local_shard_size_and_offset(self, *arguments, **keywords): pass
        """,
        (
            "override",
            "torch.distributed.tensor.placement_types._StridedShard.local_shard_size_and_offset",
            0,
            1,
        ),
    ),
    "patch_target": (
        """
        from unittest import mock
        from torch.autograd import profiler_util
        profiler_util._to_int_list = list  # !
        setattr(profiler_util, "_to_int_list", list)  # !
        mock.patch("torch.autograd.profiler_util._to_int_list")  # !
        profiler_util.of_our_own = 1
        """,
        ("patch_target", "torch.autograd.profiler_util._to_int_list", 0, 1),
    ),
}

SPELLINGS = {
    "alias": "import torch as t\nsame = t\ndef f(): same.align_tensors()  # !",
    "getattr": 'getattr(torch, "align_tensors")  # !',
    "import_module": 'import importlib\nimportlib.import_module("torch").align_tensors  # !',
    "star": "from torch import *\nalign_tensors()  # !",
    "re_export": "from .compat import backend\nbackend.align_tensors  # !",
    "starred_re_export": "from project.compat import *\nbackend.align_tensors  # !",
    "shadowed": "def f(torch): torch.align_tensors()",
    "wrong_handler": "try: torch.align_tensors  # !\nexcept ImportError: pass",
    "handler_that_raises": "try: torch.align_tensors  # !\nexcept AttributeError: raise",
    "defined_in_try": "try:\n    def later(): torch.align_tensors  # !\nexcept AttributeError: pass",
    "wrong_version": 'if torch.__version__ >= "2.6": torch.align_tensors  # !',
    "wrong_helper": 'from .compat import is_version\nif is_version("<", "2.14"): torch.align_tensors  # !',
    "unrelated_test": 'if torch.cuda.is_available() and not hasattr(torch, "npu"): torch.align_tensors  # !',
    "after_the_guard": 'if hasattr(torch, "align_tensors"): pass\ntorch.align_tensors  # !',
}

GUARDS = {
    "try": "try: torch.align_tensors\nexcept AttributeError: pass",
    "try_import": "try: from torch import align_tensors\nexcept ImportError: align_tensors = None",
    "fallback": """
        try: from torch.distributed import all_gather_single
        except ImportError: torch.align_tensors
        """,
    "try_flag": """
        try:
            from torch import align_tensors
            OLD = True
        except ImportError:
            OLD = False
        def f():
            if OLD: torch.align_tensors()
        """,
    "suppress": "import contextlib\nwith contextlib.suppress(AttributeError): torch.align_tensors",
    "hasattr": 'x = hasattr(torch, "align_tensors") and torch.align_tensors',
    "hasattr_of_instance": 'def f(p: torch.autograd.profiler.profile): hasattr(p, "use_cuda") and p.use_cuda',
    "getattr": 'if getattr(torch, "align_tensors", None) is not None: torch.align_tensors',
    "dir": 'if "align_tensors" in dir(torch): torch.align_tensors',
    "type_checking": "from typing import TYPE_CHECKING\nif TYPE_CHECKING: from torch import align_tensors",
    "lazy_annotation": "def f():\n    x: torch.align_tensors = 1",
    "version": 'x = torch.align_tensors if torch.__version__ < "2.13" else None',
    "parsed_version": """
        from packaging import version
        if version.parse(torch.__version__) >= version.parse("2.13"): pass
        else: torch.align_tensors
        """,
    "variable": """
        major, minor = (int(part) for part in torch.__version__.split(".")[:2])
        old = (major, minor) < (2, 13)
        if old: torch.align_tensors
        """,
    "field": """
        class Engine:
            def __init__(self, wanted):
                self.align = wanted
                if torch.__version__ >= "2.13": self.align = False
            def step(self):
                if self.align: torch.align_tensors()
        """,
    "early_return": 'def f():\n    if torch.__version__ >= "2.13": return\n    torch.align_tensors()',
    "assert": 'assert torch.__version__ < "2.13"\ntorch.align_tensors',
    "other_module": "from .compat import OLD\nif OLD: torch.align_tensors",
    "helper": 'from . import compat\nif compat.is_version("<", "2.13"): torch.align_tensors',
    "helper_that_raises": "from .compat import require_old\nrequire_old()\ntorch.align_tensors",
    "unscanned_helper": 'import far\nif far.is_torch_less_than("2.13"): torch.align_tensors',
    "guarded_caller": "from .compat import OLD\ndef old_way(): torch.align_tensors\nif OLD: old_way()",
    "constructor": """
        class Old:
            def __init__(self): assert torch.__version__ < "2.13"
            def run(self): torch.align_tensors()
        """,
    "skipped_test": '@skipIf(torch.__version__ >= "2.13", "gone")\ndef test(): torch.align_tensors',
    "polyfill": 'if not hasattr(torch.Tensor, "align_as"): torch.Tensor.align_as = f\ntorch.Tensor.align_as',
    "hardware": "torch.distributed.ProcessGroupNCCL, torch._C._cuda_getDevice, torch.npu.synchronize",
    "torchao": "from torchao.float8 import convert_to_float8_training",
}

COMPAT = """
    import operator
    import torch as backend
    from packaging.version import Version

    OLD = Version(backend.__version__).release < (2, 13)
    RELATIONS = {"<": operator.lt, ">=": operator.ge}

    def is_version(relation, wanted):
        return RELATIONS[relation](Version(backend.__version__), Version(wanted))

    def require_old():
        if not OLD: raise RuntimeError
    """

USE = "import torch\nx = 'é'; torch.align_tensors  # !\n"
READABLE = {
    "bom": b"\xef\xbb\xbf" + USE.encode(),
    "crlf": USE.replace("\n", "\r\n").encode(),
    "declared_latin_1": b"# coding: latin-1\n" + USE.encode("latin-1"),
    "undeclared_latin_1": USE.encode("latin-1"),
    "utf_16": USE.encode("utf-16"),
    "long_elif": ("if a: pass\n" + "elif a: pass\n" * 500 + USE).encode(),
}
UNREADABLE = {
    "syntax": b"print 'python 2'\n",
    "nul": b"x = 1\0\n",
    "deep": b"x = " + b"1 + " * 100_000 + b"1\n",
    "huge": b"#" * (9 << 20),
}


def scan(folder, paths, pythons, **options):
    request, answer = folder / "request.json", folder / "answer.json"
    request.write_text(
        json.dumps({"paths": list(map(str, paths)), "builds": [{"python": p} for p in pythons]})
    )
    command = [pythons[0], "-B", ROOT / "harness/tools/scan/rankdiff_scan.py", request, answer]
    subprocess.run(command, check=True, timeout=300, **options)
    return json.loads(answer.read_bytes().decode())


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(textwrap.dedent(text))


def findings_in(answer, file):
    return [f for f in answer["findings"] if any(place["file"] == str(file) for place in f["locations"])]


def places_in(answer, file):
    return [place for f in answer["findings"] for place in f["locations"] if place["file"] == str(file)]


def assert_names_the_marked_lines(answer, file):
    marked = [number for number, line in enumerate(file.read_text().splitlines(), 1) if line.endswith("# !")]
    assert sorted({place["line"] for place in places_in(answer, file)}) == marked


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scan") / "project"
    write(folder / "__init__.py", "")
    write(folder / "compat.py", COMPAT)
    for name, (text, _) in BREAKS.items():
        write(folder / f"break_{name}.py", text)
    for prefix, inputs in (("spelling", SPELLINGS), ("guard", GUARDS)):
        for name, text in inputs.items():
            write(folder / f"{prefix}_{name}.py", "import torch\n" + textwrap.dedent(text))
    for name, data in {**READABLE, **UNREADABLE}.items():
        (folder / f"{name}.py").write_bytes(data)
    write(folder / "too_new.py", "type Pair[T] = tuple[T, T]\n" + USE)
    write(folder / os.fsdecode(b"caf\xe9.py"), USE)
    write(folder / "env/pyvenv.cfg", "")
    write(folder / "env/module.py", USE)
    (folder / "loop").symlink_to(folder)
    (folder / "dangling.py").symlink_to(folder / "nowhere")
    os.mkfifo(folder / "pipe.py")
    for name in ("torch", "numpy", "random"):
        write(folder / f"{name}.py", f"open({str(folder.parent / 'ran')!r}, 'w')")
    return folder


@pytest.fixture(scope="module")
def answer(project):
    return scan(project.parent, [project], [python_of(release) for release in RELEASES], cwd=project)


@pytest.mark.parametrize("name", BREAKS)
def test_each_kind_of_break_is_one_finding_at_the_first_build_that_shows_it(project, answer, name):
    file = project / f"break_{name}.py"
    found = [(f["change"], f["name"], f["baseline"], f["build"]) for f in findings_in(answer, file)]
    assert found == [BREAKS[name][1]]
    assert_names_the_marked_lines(answer, file)


def test_a_finding_carries_its_evidence(project, answer):
    moved, keyword, ctx, default, too_new = (
        findings_in(answer, project / f"break_{name}.py")[0]
        for name in ("moved", "keyword", "ctx_field", "default", "too_new")
    )
    assert moved["title"].endswith("moved to torch.export.dynamic_shapes._DynamicShapesSpec")
    assert "_MeshLayout(shape, stride)" in keyword["detail"]
    assert "_MeshLayout(axes)" in keyword["detail"]
    assert "bwd_op_dtype, bwd_out_dtype" in ctx["detail"]
    assert [(f["breaks"], f["persists"]) for f in (ctx, default, too_new)] == [
        (True, True),
        (False, True),
        (True, False),
    ]


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_name_is_followed_however_it_is_reached(project, answer, name):
    assert_names_the_marked_lines(answer, project / f"spelling_{name}.py")


@pytest.mark.parametrize("name", GUARDS)
def test_a_guarded_use_is_no_finding(project, answer, name):
    file = project / f"guard_{name}.py"
    assert str(file) not in [each["file"] for each in answer["skipped"]]
    assert places_in(answer, file) == []


def test_names_have_a_state_on_each_build(answer):
    states = {each["name"]: each["states"] for each in answer["names"]}
    assert states["torch.align_tensors"] == ["present", "absent", "absent"]
    assert states["torch.npu.synchronize"] == ["unknown"] * 3
    assert states["torchao.float8.convert_to_float8_training"] == ["unknown"] * 3
    assert "absent" not in states["torch.distributed.ProcessGroupNCCL"] + states["torch._C._cuda_getDevice"]
    assert answer["unresolved"] >= 2
    assert {"compile", "set_timeout"} <= set(answer["calls"])
    assert "old_way" not in answer["calls"]


@pytest.mark.parametrize("name", READABLE)
def test_any_encoding_is_read(project, answer, name):
    [place] = places_in(answer, project / f"{name}.py")
    assert (place["column"], place["text"]) == (10, "x = 'é'; torch.align_tensors  # !")


def test_what_cannot_be_read_is_named_and_skipped(project, answer):
    newest = max(tuple(map(int, build["python"].split(".")[:2])) for build in answer["builds"])
    too_new = ["too_new"] if newest < (3, 12) else []
    skipped = {str(project / f"{name}.py") for name in (*UNREADABLE, "dangling", "pipe", *too_new)}
    assert {each["file"] for each in answer["skipped"]} == skipped
    assert len(places_in(answer, project / "too_new.py")) == 1 - len(too_new)
    assert places_in(answer, project / "caf?.py")
    assert not places_in(answer, project / "env/module.py")


def test_the_scanned_code_never_runs(project, answer):
    assert [build["problem"] for build in answer["builds"]] == [""] * 3
    assert not (project.parent / "ran").exists()


@pytest.mark.parametrize(
    ("release", "fields"), [("2.12.1", []), ("2.13.0", ["backward_dtype", "original_dtype"])]
)
def test_one_build_alone_names_only_what_is_certain(project, tmp_path, release, fields):
    stale = ROOT / "harness/selftest/integration/preloads/stale_backward.py"
    write(
        tmp_path / "subclass.py",
        "import torch\ndef f(m: torch.nn.Module, t: torch.Tensor): m.config, t.main_grad",
    )
    answer = scan(
        tmp_path,
        [stale, tmp_path / "subclass.py", *project.glob("guard_*.py"), project / "compat.py"],
        [python_of(release)],
    )
    found = [f for f in answer["findings"] if f["change"] == "ctx_field"]
    assert [(f["name"].rpartition(".")[2], f["baseline"], f["locations"][0]["line"]) for f in found] == [
        (field, None, 7) for field in fields
    ]
    assert found == answer["findings"]


def stub_build(folder, files, beside=""):
    """An interpreter whose torch is these few files."""
    top = """
        from types import SimpleNamespace as N
        __version__, version, distributed = "2.0", N(git_version=""), N()
        backends = N(mkl=N(is_available=bool))
        """
    for name, text in {"__init__": top, **files}.items():
        write(folder / f"torch/{name}.py", text)
    path = shlex.quote(f"{folder}:{beside}" if beside else str(folder))
    write(folder / "python", f'#!/bin/sh\nPYTHONPATH={path} exec {shlex.quote(sys.executable)} "$@"\n')
    (folder / "python").chmod(0o755)
    return str(folder / "python")


def test_a_module_that_dies_on_import_costs_only_its_names(tmp_path):
    files = {
        "crashes": "import os\nos.kill(os.getpid(), 9)",
        "exits": "print('noise')\nraise SystemExit",
        "needs": "import not_installed",
        "curious": "import library.code",
        "sound": "",
    }
    write(tmp_path / "site/library/__init__.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    write(tmp_path / "site/library/code.py", "".join(f"from torch.{name} import x\n" for name in files))
    python = stub_build(tmp_path / "build", files, beside=tmp_path / "site")
    answer = scan(tmp_path, ["library"], [python, "/bin/false"])
    assert [f["name"] for f in answer["findings"]] == ["torch.sound.x"]
    assert (answer["files"], answer["unresolved"]) == (2, 4)
    assert [bool(build["problem"]) for build in answer["builds"]] == [False, True]
    assert not (tmp_path / "ran").exists()


def test_a_module_that_moves_and_comes_back_is_one_finding(tmp_path):
    write(tmp_path / "code.py", "from torch.old import Agent, Store\nimport torch.old")
    text = "class Agent: pass\nclass Store: pass"
    pythons = [
        stub_build(tmp_path / name, {module: text}) for name, module in zip("abc", ("old", "new", "old"))
    ]
    [found] = scan(tmp_path, [tmp_path / "code.py"], pythons)["findings"]
    assert (found["name"], found["build"], found["persists"]) == ("torch.old", 1, False)
    assert "Agent is now torch.new.Agent" in found["detail"]
    assert {place["line"] for place in found["locations"]} == {1, 2}


PIPELINE = """
    class Stage:
        def __init__(self): self.index = 0{}
    def split(values, count{}): ...
    def join(*values): ...
    """
FOUND = """
    from typing import Dict, Iterator
    from torch.pipeline import Stage, split

    def written_out():
        arguments = (1, 2, 3)
        split(*arguments)  # !
        split(1, *[2, 3])  # !
        split(*(1, 2))

    def count(stage): return stage.chunks  # !
    def inner(*, part=None): return part.chunks  # !
    def outer(stage): return inner(part=stage), inner(part=None)
    def total(stages): return sum(each.chunks for each in stages)  # !
    class Runner:
        def __init__(self, stage):
            self.stage = stage
            self.later: list[Stage] = []
        def step(self): return self.stage.chunks  # !
        def rest(self): return self.later[0].chunks  # !
    count(Stage()), outer(Stage()), total([Stage(), Stage()]), Runner(Stage())

    def each_one() -> Iterator[Stage]: yield from ()
    def loops(stages: list[Stage], named: "Dict[str, Stage] | None", pair: tuple[int, Stage], *more: Stage):
        for stage in stages: stage.chunks  # !
        for number, stage in enumerate(reversed(stages[1:])): stage.chunks  # !
        for _, stage in zip(range(3), more): stage.chunks  # !
        for name, stage in named.items(): stage.chunks  # !
        {stage.chunks for stage in named.values()}  # !
        named["a"].chunks  # !
        pair[1].chunks  # !
        [Stage() for _ in range(2)][0].chunks  # !
        next(each_one()).chunks  # !

    def guarded(stage): return stage.chunks if hasattr(stage, "chunks") else 1
    guarded(Stage())
    """
COUNTED = """
    from torch.pipeline import Stage, join, split

    def forward(*arguments, **options):
        split(*arguments)  # ?
        split(1, 2, **options)  # ?
        grown = [1, 2, 3]
        grown.pop()
        split(*grown)  # ?
        join(*arguments)

    def either(stage): return stage.chunks, stage.index  # ?
    either(Stage()), either(object())

    def hidden(stages, named: dict[str, Stage]):
        with stages as stage: stage.chunks  # ?
        stages.first().chunks  # ?
        for name in named: name.chunks  # ?
        try: stages.chunks
        except AttributeError: pass
    """


@pytest.fixture
def pipelines(tmp_path):
    """The second drops a field and a parameter."""
    texts = [PIPELINE.format("; self.chunks = 1", ", dim=0"), PIPELINE.format("", "")]
    return [stub_build(tmp_path / name, {"pipeline": text}) for name, text in zip("ab", texts)]


def test_objects_are_followed_through_calls_and_containers_and_tuples_into_calls(tmp_path, pipelines):
    write(tmp_path / "code.py", FOUND)
    answer = scan(tmp_path, [tmp_path / "code.py"], pipelines)
    assert [f["name"] for f in answer["findings"]] == ["torch.pipeline.Stage.chunks", "torch.pipeline.split"]
    assert_names_the_marked_lines(answer, tmp_path / "code.py")
    assert answer["unresolved"] == 0


def test_what_a_change_may_break_out_of_sight_is_counted(tmp_path, pipelines):
    write(tmp_path / "code.py", COUNTED)
    answer = scan(tmp_path, [tmp_path / "code.py"], pipelines)
    assert (answer["findings"], answer["unresolved"]) == ([], COUNTED.count("# ?"))
    assert scan(tmp_path, [tmp_path / "code.py"], pipelines[:1] * 2)["unresolved"] == 0


def test_a_path_that_is_nothing_or_holds_nothing_beside_others_is_a_problem(tmp_path):
    write(tmp_path / "a.py", "import torch")
    (tmp_path / "empty").mkdir()
    for path, words in (("no.such.package", "is not a file"), ("empty", "holds no Python files")):
        assert words in scan(tmp_path, ["a.py", path], [sys.executable], cwd=tmp_path)["problem"]


def test_a_scan_that_read_no_file_is_incomplete_and_one_that_did_claims_no_more(tmp_path):
    python = stub_build(tmp_path / "build", {"old": "class Agent: ..."})
    write(tmp_path / "broken.py", "def (")
    write(tmp_path / "fine.py", "from torch.old import Agent")
    (tmp_path / "empty").mkdir()
    for path, code in (("broken.py", 3), ("empty", 3), ("fine.py", 0)):
        done = rankdiff("scan", path, "--python", python, "--out", f"{path}.run", cwd=tmp_path)
        assert (done.returncode, "could read no file" in done.stdout) == (code, code == 3), done.stderr
    assert "no case was run" in done.stdout
    assert (tmp_path / "fine.py.run/summary.md").read_text().startswith("## SCAN ONLY")
    assert "scan only" in (tmp_path / "fine.py.run/badge.svg").read_text()

    (tmp_path / "rankdiff.toml").write_text("sources = 'broken.py'")
    done = rankdiff("run", "--case", "cast", "--python", python_of(RELEASES[-1]), cwd=tmp_path)
    assert (done.returncode, "could read no file" in done.stdout) == (3, True), done.stderr


def test_a_torch_in_the_current_folder_is_not_taken_for_the_builds(tmp_path):
    write(tmp_path / "torch/__init__.py", "raise ImportError")
    write(tmp_path / "torch/version.py", "")
    write(tmp_path / "mine/a.py", "import torch")
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    answer = scan(tmp_path, [tmp_path / "mine"], [python_of(RELEASES[0])], cwd=tmp_path, env=clean)
    assert answer["builds"][0]["version"].startswith(RELEASES[0])
