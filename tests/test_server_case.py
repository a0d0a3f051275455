"""What can be held of the server case without a GPU. `verify 18` proves its bugs on one."""

import cv2
import numpy as np
import pytest
from memclinic.authoring.cases import attempts
from memclinic.checks.cases import bank, drawing, judging
from memclinic.checks.cases.bank import Edit
from memclinic.checks.cases.server import reference
from memclinic.running.reports.scenarios import syntax_error

SERVER = bank.project("server")


def test_the_expected_colours_are_those_of_opencv():
    width, height, pitch, rows = layout = 24, 10, 32, 16
    lines = np.random.default_rng(0).integers(16, 236, (rows * 3 // 2, pitch), dtype=np.uint8)
    packed = np.vstack([lines[:height], lines[rows : rows + height // 2]])[:, :width]
    wanted = cv2.cvtColor(packed, cv2.COLOR_YUV2RGB_NV12).transpose(2, 0, 1)
    assert np.abs(reference.levels(lines.ravel(), layout) - wanted).max() <= 1


@pytest.mark.parametrize("bug", SERVER.bugs)
def test_each_bug_and_each_attempt_is_valid_python_in_a_variant(bug):
    case = drawing.Case("server", (bug,), drawing.draw("server", bug).variant)
    for edits in [[], *(fix.edits for fix in attempts(SERVER, SERVER.bugs[bug]))]:
        assert syntax_error(drawing.files_of(case, then=edits)) is None


@pytest.mark.needs("nvrtc")
def test_a_kernel_that_does_not_compile_fails_with_or_without_a_gpu():
    case = drawing.Case("server", (), drawing.draw("server", 1).variant)
    typo = Edit("leaky.cu", "apply(in[i])", "aply(in[i])")
    verdict = judging.judge(case, drawing.files_of(case, then=[typo]))
    assert verdict.status == "failed"
    assert "leaky.cu, line 16" in verdict.message and "aply" in verdict.message
