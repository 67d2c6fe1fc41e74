"""Reads the notation of case ids, for the programs of every framework."""

from __future__ import annotations

from rankdiff_program import Case

# torch and Paddle agree on these names.
DTYPE_NAMES = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "e4m3fn": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "e4m3fnuz": "float8_e4m3fnuz",
    "e5m2fnuz": "float8_e5m2fnuz",
    "i64": "int64",
    "i32": "int32",
    "i16": "int16",
    "i8": "int8",
    "u8": "uint8",
    "bool": "bool",
    "c64": "complex64",
    "u32": "uint32",
    "u64": "uint64",
}


def mesh_ranks(case: Case) -> tuple[int, ...]:
    return tuple(map(int, str(case["ranks"]).split(",")))
