"""Writes stand-alone scripts from the programs that the ranks run. Needs no framework.

Its argument is a JSON file with the driver's files and the requests. It replaces that with the scripts.
"""

from __future__ import annotations

import ast
import json
import re
import sys
import textwrap
import traceback
from collections.abc import Iterable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))  # an isolated interpreter leaves it out

from rankdiff_case_text import CaseText, Record, paddle_tensor, torch_tensor
from rankdiff_library import PROGRAMS, Library, parsed
from rankdiff_specialise import Script
from rankdiff_tidy import inline_single_calls, reachable
from rankdiff_trees import blocks_of, bound_names, read_names

LAUNCHER = "rankdiff_launcher"
FRAMEWORKS = ("torch", "torchao", "paddle", "numpy")
COMMENT = "RANKDIFF_COMMENT"


def text_of(node: ast.AST) -> str:
    """With the comments that its statements have kept."""
    comments: list[str] = []
    for block in list(blocks_of(node)):
        for statement in list(block):
            if comment := getattr(statement, "comment", ""):
                block.insert(block.index(statement) + 1, ast.Expr(ast.Name(f"{COMMENT}{len(comments)}")))
                comments.append(comment)
    text = re.sub(rf"\n *{COMMENT}(\d+)", lambda mark: "  " + comments[int(mark[1])], ast.unparse(node))
    return re.sub(r":\n +(sys\.exit\(2\))", r": \1", re.sub(r"\n\n+", "\n", text)).lstrip("\n")


def import_lines(statements: Iterable[ast.stmt]) -> tuple[list[str], list[str]]:
    """Those of the standard library, and those of the framework."""
    plain: list[str] = []
    names: dict[str, list[str]] = {}
    for statement in statements:
        head, _, name = ast.unparse(statement).rpartition("import ")
        (names.setdefault(head, []) if head else plain).append(name)
    standard = sorted(name for name in plain if not name.startswith(FRAMEWORKS))
    lines = [f"import {name}" for name in sorted(set(plain) - set(standard))]
    lines += [f"{head}import {', '.join(sorted(some))}" for head, some in sorted(names.items())]
    of_framework = [line for line in lines if line.split()[1].startswith(FRAMEWORKS)]
    return [
        f"import {', '.join(standard)}",
        *(line for line in lines if line not in of_framework),
    ], of_framework


def preload_lines(preloads: list[Record]) -> list[str]:
    lines = ["sys.path.insert(0, os.getcwd())  # for the patches under test"] if preloads else []
    for preload in preloads:
        target = ascii(bytes.fromhex(preload["target"]).decode(errors="surrogateescape"))
        if target[1] == "/":
            lines += [f"sys.path.append(os.path.dirname({target}))", f"patch = runpy.run_path({target})"]
        else:
            lines.append(f"patch = vars(importlib.import_module({target}))")
        lines += [f"patch[{preload['function']!r}]()"] if preload["function"] else []
    return lines


class Writer:
    def __init__(self, library: Library, framework: str, request: Record) -> None:
        self.request, self.case = request, request["case"]
        self.parts = f"rankdiff_{framework}_script"
        self.script = Script(library, self.case, self.parts)
        self.text = CaseText(request, torch_tensor if framework == "torch" else paddle_tensor)
        self.framework = framework
        self.twin_inputs: list[str] = []

    def statements(self, lines: Iterable[str]) -> list[ast.stmt]:
        """Lines of our own, which may call the checker and the framework's parts."""
        tree = parsed("\n".join(lines))
        for name in read_names([tree]):
            for module in ("rankdiff_checker", "rankdiff_refusal"):
                if name not in self.variables and (found := self.script.find(module, name)):
                    self.script.refer(found)
                    break
        return tree.body

    def program(self) -> ast.FunctionDef:
        found = self.script.find(PROGRAMS + self.request["program"], "run")
        assert found is not None
        function = self.script.body_of(found, {"world": self.case["world"]})
        self.variables = bound_names([function])
        if isinstance(function.body[-1], ast.Return):
            function.body.pop()
        return function

    def call(self) -> str:
        """The program alone, for `rankdiff explain`."""
        function = self.program()
        results = {check["name"].partition("[")[0].partition(".")[0] for check in self.request["checks"]}
        function.body += ast.parse(f"return [{', '.join(sorted(results))}]").body
        self.script.definitions["run"] = function
        inline_single_calls(self.script.definitions, ["run"], self.script.copied_names)
        function.body[-1:] = [] if function.body[1:] else [ast.Pass()]
        helpers = [self.script.definitions[name] for name in reachable(self.script.definitions, ["run"])[1:]]
        body = textwrap.dedent(text_of(function).partition("\n")[2])
        return "\n".join([*map(text_of, helpers), body]) + "\n"

    def with_checks(self, body: list[ast.stmt]) -> list[ast.stmt]:
        """A wrong forward often makes the backward raise. A check then follows what makes its tensor."""
        buffers = {buffer["name"] for buffers in self.request["buffers"] for buffer in buffers}
        after: dict[int, list[ast.stmt]] = {}
        for check in self.request["checks"]:
            if check["kind"] == "twin" and self.request["checks_values"]:
                self.define_twin(check["name"])
            stem = re.split(r"[.\[]", check["name"])[0]
            makers = [
                i
                for i, s in enumerate(body)
                if stem in bound_names([s]) or f"{stem}.append(" in ast.unparse(s)
            ]
            is_early = self.request["checks_early"] and makers and check["name"] not in buffers
            is_early = is_early and check["kind"] != "twin"
            lines = self.text.check(check) if self.request["checks_values"] else []
            if check["kind"] == "twin" and not lines:  # or what fills it would be dropped as unused
                lines = [f"list({check['name']})  # to read a result may raise too"]
            after.setdefault(makers[-1] if is_early else len(body) - 1, []).extend(self.statements(lines))
        body = [one for i, statement in enumerate(body) for one in (statement, *after.get(i, []))]
        if self.case.get("async") and "output" in self.variables:
            body += self.statements(["repr(output)  # waits for the result"])
        return body

    def define_twin(self, result: str) -> None:
        found = self.script.find(PROGRAMS + self.request["program"], "twin")
        assert found is not None
        twin = self.script.definitions["twin"] = self.script.body_of(found, {})
        twin.body[-1] = ast.Return(ast.Name(result, ast.Load()))
        self.twin_inputs = [parameter.arg for parameter in twin.args.args]

    def with_refusal(self, body: list[ast.stmt], refusal: Record) -> list[ast.stmt]:
        made = [
            i for i, s in enumerate(body) if refusal["after"] and f"{refusal['after']}" in bound_names([s])
        ]
        start = made[-1] + 1 if made else 0
        while made and start < len(body) and "expect" in ast.unparse(body[start]):
            start += 1
        if start == len(body):
            return body
        lines = ["try: pass", "except Exception as error:"]
        if self.request["tells_refusals"]:
            also = (
                "AttributeError"
                if refusal["includes_lookup_errors"]
                else "IndexError" * (not refusal["code"])
            )
            lookup = also and f" and not isinstance(first_of_chain(error), {also})"
            lines.append(f"    if not is_refusal(error){lookup}: raise")
        lines.append(f"    print('the build refuses the call:', repr(error))  # {refusal['reason']}")
        if refusal["code"]:
            lines.append("    time.sleep(1)  # a wrong result on another rank comes first")
        lines.append(f"    sys.exit({refusal['code']})")
        (attempt,) = self.statements(lines)
        vars(attempt)["body"] = body[start:]
        return [*body[:start], attempt]

    def with_missing_kernels(self, body: list[ast.stmt]) -> list[ast.stmt]:
        (attempt,) = self.statements(
            [
                "try: pass",
                "except Exception as error:",
                "    if missing_kernel(error): sys.exit(2)",
                "    raise",
            ]
        )
        vars(attempt)["body"] = body
        return [attempt]

    def with_memory_checks(self, body: list[ast.stmt]) -> list[ast.stmt]:
        state = f"[contents(t) for t in {self.text.buffers_text(only_unwritable=True)}]"
        if self.framework == "torch":
            state += f", [bytes_round(t) for t in {self.text.buffers_text(only_unwritable=False)}]"
        label = "what the call must leave alone"
        *start, attempt = self.statements(
            [
                f"memory = lambda: ({state})",
                "before = memory()",
                "try: pass",
                f"finally: expect({label!r}, memory(), before)",
            ]
        )
        vars(attempt)["body"] = body
        return [*start, attempt]

    def run_function(self) -> ast.FunctionDef:
        function = self.program()
        given = [parameter.arg for parameter in function.args.args]
        body = self.with_checks(function.body)
        for refusal in self.request["refusals"]:
            body = self.with_refusal(body, refusal)
        if self.framework == "paddle" and self.request["tells_refusals"] and self.case["code_if_absent"] == 2:
            body = self.with_missing_kernels(body)
        if self.request["watches_memory"]:
            body = self.with_memory_checks(body)
        shared = "folder + '/shared'"
        if self.request["crosses_builds"]:
            shared = f"os.environ.get('RANKDIFF_CHECKPOINT') or {shared}"
            shared += "  # to cross builds, name a new folder; run this on the old build, then on the new one"
        used = read_names(body)
        inputs = [
            f"{name} = {shared if name == 'shared_folder' else self.text.input(name)}"
            for name in dict.fromkeys([*given, *self.twin_inputs])
            if name in used and name not in ("rank", "store", "device")
        ]
        if self.case["device"] != "cpu":
            inputs.insert(0, "device = torch.device('cuda', torch.cuda.current_device())")
        elif "device" in used:
            inputs.insert(0, "device = torch.device('cpu')")
        function.body = (
            self.statements(inputs[self.framework != "torch" and self.case["device"] != "cpu" :]) + body
        )
        function.body = function.body or [ast.Pass()]
        return function

    def whole(self) -> str:
        script, definitions = self.script, self.script.definitions
        definitions["run"] = ast.Pass()  # keeps the name free
        run = definitions["run"] = self.run_function()
        launcher = script.find(LAUNCHER, "main")
        assert launcher is not None
        main = script.copy_of(launcher, {})
        inline_single_calls(definitions, ["run", "main"], script.copied_names)
        used = read_names(run.body)
        run.args.args = [ast.arg(name) for name in ("rank", "store", "folder") if name in used]
        for block in blocks_of(definitions["run_rank"]):
            for i, statement in enumerate(block):
                if ast.unparse(statement).startswith("RUN("):
                    block[i] = ast.parse(f"run({ast.unparse(run.args)})").body[0]

        names = reachable(definitions, ["run"])
        names += [name for name in reachable(definitions, ["main"]) if name not in (*names, "main")]
        names.sort(key=lambda name: isinstance(definitions[name], ast.FunctionDef))
        patches = preload_lines(self.request["preloads"])
        nodes = [*(definitions[name] for name in names), main, ast.parse("\n".join(patches))]
        read = {name for node in nodes for name in set(read_names([node])) - bound_names([node])}
        for module in ("importlib", "math", "os", "runpy", "sys", "time", self.framework):
            script.imports[module] = ast.Import([ast.alias(module)])
        standard, of_framework = import_lines(script.imports[name] for name in read & script.imports.keys())
        if self.case["code_if_absent"] == 2:
            ending = "(sys.__excepthook__(*error), os._exit(2))"
        else:
            ending = "(sys.__excepthook__(*error), print('FAIL: a name is missing', flush=True), os._exit(1))"
        first = [line for line in of_framework if line.startswith("import ") and patches]
        head = [
            "# " + re.sub(r"coding(?=[:=])", "coding ", self.request["title"]),
            f"# {self.case['id']}",
            "# Exits with 1 if the build has the defect, with 0 if not, and with 2 if it cannot be tested.",
            *standard,
            f"sys.excepthook = lambda *error: {ending}  # for what fails before the ranks start",
            *first,
            *patches,
            *(line for line in of_framework if line not in first),
        ]
        if self.case["device"] != "cpu":
            count = "torch.cuda" if self.framework == "torch" else "paddle.device.cuda"
            head.append(f"if not {count}.device_count(): sys.exit(print('there is no GPU') or 2)")
        last = 'if __name__ == "__main__":\n' + text_of(main).partition("\n")[2]
        return "\n\n".join(["\n".join(head), *(text_of(definitions[name]) for name in names), last]) + "\n"


def answer(library: Library, framework: str, request: Record) -> dict[str, str]:
    try:
        writer = Writer(library, framework, request)
        return {"text": writer.call() if request["only_the_call"] else writer.text.with_lists(writer.whole())}
    except Exception:  # one script that cannot be written must not cost a run the others
        return {"error": traceback.format_exc()}


if __name__ == "__main__":
    file = Path(sys.argv[1])
    work = json.loads(file.read_bytes())
    sources = Library(work["files"])
    file.write_text(json.dumps([answer(sources, work["framework"], one) for one in work["requests"]]))
