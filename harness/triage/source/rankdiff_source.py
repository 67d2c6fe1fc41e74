"""Reads the source of builds without importing it: `rankdiff_source.py REQUEST.json ANSWER.json`."""

from __future__ import annotations

import gc
import json
import sys
import warnings
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent))  # -I leaves it out

from rankdiff_changed import changed_functions
from rankdiff_reach import reached


def answer_to(request: dict[str, Any]) -> Any:
    root, parts = Path(request["root"]), request["parts"]
    if request["ask"] == "changed":
        return changed_functions(Path(request["trusted_root"]), root, parts)
    return reached(root, parts, request["calls"], request["entered"])


if __name__ == "__main__":
    gc.disable()  # syntax trees have no cycles
    warnings.simplefilter("ignore")  # the parser warns of the source's escapes
    Path(sys.argv[2]).write_text(json.dumps(answer_to(json.loads(Path(sys.argv[1]).read_bytes()))))
