"""A cast to float8_e4m3fn turns NaN into 448.

Exits with 1 if the build has the defect, and then prints:
    got 448.0
"""

import paddle

got = paddle.to_tensor([float("nan")], "float32").astype("float8_e4m3fn").astype("float32").item()
assert str(got) == "nan", f"got {got}, expected nan"
