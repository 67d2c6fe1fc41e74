"""Runs clang-tidy on a build folder's sources, and on the LibTorch driver with an interpreter's torch.

Most of its time goes into library headers, so files are checked in bundles that include several of one
top-level folder. Files that define the same private name go into different bundles.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

PRIVATE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
DEFINITION = re.compile(r"^(?!TEST|INSTANTIATE|using \w+::)\w[^(={;]*?(\w+)(?: =| ?[({]| : )", re.MULTILINE)


@dataclass
class Bundle:
    kind: str
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    flags: set[tuple[str, ...]] = field(default_factory=set)


def kind_of(file: Path, text: str) -> str:
    if "foreach_target" in text or "int main(" in text:
        return str(file)
    return file.relative_to(Path.cwd()).parts[0] + (" tests" if file.stem.endswith("_test") else "")


def flags_of(command: str) -> set[tuple[str, ...]]:
    words = shlex.split(command)
    plain = {(word,) for word in words if word.startswith(("-D", "-I", "-W", "-std"))}
    return {*plain, *(pair for pair in zip(words, words[1:]) if pair[0] == "-isystem")}


def bundles_of(build: Path) -> list[Bundle]:
    bundles: list[Bundle] = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        if build in file.parents:  # generated
            continue
        text = file.read_text()
        kind, names = kind_of(file, text), set(DEFINITION.findall("".join(PRIVATE.findall(text))))
        bundle = next((b for b in bundles if b.kind == kind and not b.names & names), None)
        if bundle is None:
            bundles.append(bundle := Bundle(kind))
        bundle.files.append(file)
        bundle.names |= names
        bundle.flags |= flags_of(entry["command"])
    return sorted(bundles, key=lambda bundle: -len(bundle.files))


def is_clean(bundle: Bundle) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        source.writelines(f'#include "{file}"  // NOLINT\n' for file in bundle.files)
        source.flush()
        flags = [word for flag in sorted(bundle.flags) for word in flag]
        flags.append("-Wno-shadow")  # it would fire across files; the compiler checks each by itself
        checked = source.name if len(bundle.files) > 1 else bundle.files[0]
        command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", str(checked), "--", *flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def libtorch_bundle(python: str) -> Bundle:
    """The LibTorch driver is not in the build folder, since it is compiled against each torch."""
    package = subprocess.check_output([python, "harness/drivers/native/rankdiff_locate.py"], text=True).split(
        "\n"
    )[0]
    include = (Path(package) / "lib/libtorch_cpu.so").resolve().parents[1] / "include"
    flags: set[tuple[str, ...]] = {("-std=c++20", "-DUSE_DISTRIBUTED", "-DUSE_C10D_GLOO", f"-I{Path.cwd()}")}
    flags |= {("-isystem", str(folder)) for folder in (include, include / "torch/csrc/api/include")}
    files = [Path("harness/drivers/libtorch", name).resolve() for name in ("rank.cpp", "repro_parts.h")]
    return Bundle("libtorch", files, flags=flags)


if __name__ == "__main__":
    bundles = [libtorch_bundle(sys.argv[2]), *bundles_of(Path(sys.argv[1]).resolve())]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(not all(list(pool.map(is_clean, bundles))))
