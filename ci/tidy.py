"""Runs clang-tidy on a build folder's sources, and on the LibTorch driver with an interpreter's torch."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def sources_of(build: Path) -> list[list[str]]:
    """CMake's unity files count, and other generated files do not."""
    files = [Path(entry["file"]) for entry in json.loads((build / "compile_commands.json").read_text())]
    ours = [file for file in files if build not in file.parents or file.parent.name == "Unity"]
    return [["-p", str(build), str(file)] for file in sorted(ours, key=lambda f: f.parent.name != "Unity")]


def libtorch_source(python: str) -> list[str]:
    """The LibTorch driver is not in the build folder, since it is compiled against each torch."""
    located = subprocess.check_output([python, "harness/drivers/native/rankdiff_locate.py"], text=True)
    include = (Path(located.splitlines()[0]) / "lib/libtorch_cpu.so").resolve().parents[1] / "include"
    driver = Path("harness/drivers/libtorch").resolve()
    flags = ["-std=c++20", "-DUSE_DISTRIBUTED", "-DUSE_C10D_GLOO", f"-I{Path.cwd()}"]
    flags += [f"-isystem{include}", f"-isystem{include}/torch/csrc/api/include"]
    return [str(driver / "rank.cpp"), "--", *flags, "-include", str(driver / "repro_parts.h")]


def is_clean(arguments: list[str]) -> bool:
    command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    checks = [libtorch_source(sys.argv[2]), *sources_of(Path(sys.argv[1]).resolve())]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(not all(list(pool.map(is_clean, checks))))
