"""Runs scripts after one import of the framework, each in a process. Prints their exit codes and output."""

import importlib.util
import json
import os
import runpy
import sys
import tempfile

if importlib.util.find_spec("torch"):
    import torch._dynamo
    import torch.distributed.tensor  # noqa: F401
else:
    import paddle  # noqa: F401


def run(script):
    with tempfile.TemporaryFile() as output:
        pid = os.fork()
        if pid == 0:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
            code = 0
            try:
                runpy.run_path(script, run_name="__main__")
            except SystemExit as stop:
                code = stop.code
            except Exception:
                sys.excepthook(*sys.exc_info())
                code = 1
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(int(code or 0))
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        output.seek(0)
        return code, output.read().decode(errors="replace")


print(json.dumps([run(script) for script in sys.argv[1:]]))
