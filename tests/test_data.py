import runpy

import cv2
import numpy as np
from memclinic import data_path
from memclinic.resources import DATA


def test_the_disparity_is_true():
    left, right = (
        cv2.imread(data_path(f"{side}.png")).astype(np.float32) for side in ("left", "right")
    )
    disparity = (
        cv2.imread(data_path("disparity.png"), cv2.IMREAD_UNCHANGED).astype(np.float32) / 256
    )
    rows, columns = np.indices(disparity.shape, np.float32)

    def error(offset):
        return np.median(
            abs(cv2.remap(right, columns - disparity + offset, rows, cv2.INTER_LINEAR) - left)
        )

    assert left.shape == (375, 1242, 3)
    assert error(0) < 0.5 < min(error(-1), error(1))


def test_the_script_makes_these_files(tmp_path):
    runpy.run_path(str(DATA / "make_data.py"))["write"](tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {
        path.name for path in DATA.iterdir() if path.suffix in (".png", ".avi")
    }
    for name in ("left.png", "right.png", "disparity.png", "clip_disparity.png"):
        made, kept = (
            cv2.imread(str(folder / name), cv2.IMREAD_UNCHANGED).astype(int)
            for folder in (tmp_path, DATA)
        )
        assert abs(made - kept).mean() < 0.01
    assert sum(path.stat().st_size for path in DATA.iterdir()) < 5e6
