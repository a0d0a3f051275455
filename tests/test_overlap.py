import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from layouts import BLOCK, QUICK, views
from memclinic import draw, overlap
from memclinic.memory import block_view, element_view
from memclinic.memory.buffers import describe
from memclinic.memory.sharing import overlaps_itself


@QUICK
@given(views(), views())
def test_overlap_agrees_with_brute_force(first, second):
    assert overlap(first[0], second[0]) is bool(set(first[1]) & set(second[1]))


@QUICK
@given(views())
def test_self_overlap_agrees_with_brute_force(view):
    assert overlaps_itself(describe(view[0])) == (len(set(view[1])) < len(view[1]))


@QUICK
@given(views(), views())
def test_the_element_view_marks_exactly_the_shared_bytes(first, second):
    used = first[1] + second[1]
    for group in block_view.group(draw(whole=BLOCK, a=first[0], b=second[0]).buffers):
        group.buffers.pop("whole", None)
        for strip in element_view.strips(group):
            for address in range(strip.start, strip.start + strip.slots * strip.unit):
                assert (strip.uses[address] > 1) == (used.count(address - BLOCK.ctypes.data) > 1)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.needs("gpu"))])
def test_views_of_a_4k_frame(device):
    frame = torch.empty(2160, 3840, 3, dtype=torch.uint8, device=device)
    assert not overlap(frame[..., 0], frame[..., 1])
    assert not overlap(frame[:, :1920], frame[:, 1920:])
    assert not overlap(frame[::2, ::2], frame[1::2, 1::2])
    assert not overlap(frame, frame.to("cpu", copy=True))
    assert overlap(frame[:, :1921], frame[:, 1920:])
    assert overlap(frame[-1, -1, -1], frame.flatten().view(torch.int32)[-1])
    picture = draw("elements", left=frame[:, :1921], right=frame[:, 1920:])
    (strip, *_) = (
        s
        for s in element_view.strips(*block_view.group(picture.buffers))
        if max(s.uses.values()) > 1
    )
    assert strip.cells["left"][frame[0, 1920].data_ptr()] == ["0,1920,0"]
    assert picture.png.startswith(b"\x89PNG")


def test_other_things_are_refused():
    with pytest.raises(TypeError, match="not bytes"):
        overlap(b"abc", np.zeros(3))
    with pytest.raises(TypeError, match="sparse"):
        overlap(torch.eye(3).to_sparse(), np.zeros(3))


def test_the_tools_load_none_of_the_course():
    code = """
import sys, numpy, memclinic
memclinic.overlap(numpy.ones(3), numpy.ones(3)), memclinic.draw(a=numpy.ones(3)).png
assert "torch" not in sys.modules
memclinic.watch()
print(sorted({name.split(".")[1] for name in sys.modules if name.startswith("memclinic.")}))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['memory']\n"
