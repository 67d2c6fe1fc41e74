"""A package index on disk. Its small torch wheels borrow the packages of a real build."""

import functools
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from support import python_of

BORROWED = "2.13.0"
FAULT = "import torch.distributed as dist; dist.all_reduce = lambda *a, **k: None"


@functools.cache
def borrowed_packages():
    command = [python_of(BORROWED), "-c", "import site; print(site.getsitepackages()[0])"]
    return subprocess.check_output(command, text=True).strip()


def write_wheel(folder, version, files, tag="py3-none-any", needs="", package="torch"):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{package}-{version}-{tag}.whl"
    metadata = f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
        info = f"{package}-{version}.dist-info"
        wheel.writestr(
            f"{info}/METADATA", metadata + "".join(f"Requires-Dist: {each}\n" for each in needs.split())
        )
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        wheel.writestr(f"{info}/RECORD", "".join(f"{name},,\n" for name in files))
    (folder / "index.html").write_text(
        "".join(f'<a href="{w.name}">{w.name}</a>' for w in folder.glob("*.whl"))
    )
    return path


def publish(index, version, faulty=False, needs=""):
    """With `--preload nightly_patch`, the all_reduce of a faulty one does nothing."""
    files = {"borrowed.pth": borrowed_packages() + "\n", "nightly_patch.py": FAULT if faulty else ""}
    write_wheel(index / "torch", version, files, needs=needs)


def install_offline_into(folder, monkeypatch):
    monkeypatch.setenv("RANKDIFF_CACHE", str(folder / "cache"))
    monkeypatch.setenv("UV_CACHE_DIR", str(folder / "uv"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")


def isolate(folder, monkeypatch):
    """Installs go into the folder, and uv finds no other Python than that of the borrowed packages."""
    python = os.path.realpath(python_of(BORROWED))
    install_offline_into(folder, monkeypatch)
    monkeypatch.setenv("UV_PYTHON_PREFERENCE", "only-system")
    monkeypatch.delenv("PIP_FIND_LINKS", raising=False)
    (folder / "bin").mkdir()
    (folder / "bin/uv").symlink_to(Path(sys.executable).parent / "uv")
    (folder / "bin/python3").symlink_to(python)
    monkeypatch.setenv("PATH", str(folder / "bin"))
