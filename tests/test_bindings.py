"""The rules by which an address is held to what an engine assumes. test_engines.py runs real ones."""

import numpy as np
import pytest
import torch
from memclinic.memory import ports
from memclinic.memory.buffers import describe
from memclinic.memory.loans import TIDY_AT, Loans
from memclinic.memory.ports import Port


def port(*shape, dtype="float32", itemsize=4, **options):
    """One that is read on the host, so that the rules can be tried with no GPU."""
    return Port("x", True, shape, dtype, itemsize, on_device=False, **options)


NCHW, NHWC = port(-1, 3, -1, -1), port(-1, -1, -1, 3)
IMAGE = torch.zeros(2, 3, 5, 7)
CHANNELS_LAST = IMAGE.to(memory_format=torch.channels_last)


@pytest.mark.parametrize(
    ("port", "tensor", "kind"),
    [
        (NCHW, IMAGE, None),
        (NCHW, IMAGE[1], None),
        (NCHW, IMAGE.flatten(), None),
        (NCHW, torch.zeros(5, 7, 1).permute(2, 0, 1), None),
        (NCHW, IMAGE[:0], None),
        (NCHW, torch.zeros(840, dtype=torch.uint8), None),
        (NHWC, CHANNELS_LAST, None),
        (NHWC, CHANNELS_LAST[0], None),
        (port(-1, 3, -1, -1, linear=False), CHANNELS_LAST, None),
        (port(4, 4, dtype="bool", itemsize=1), torch.zeros(4, 4, dtype=torch.uint8), None),
        (port(4, 4, dtype="", itemsize=0), torch.zeros(4, 2, dtype=torch.uint8), None),
        (NCHW, CHANNELS_LAST, "not-contiguous"),
        (NCHW, CHANNELS_LAST[0], "not-contiguous"),
        (NCHW, IMAGE.transpose(2, 3), "not-contiguous"),
        (NCHW, IMAGE[..., :4], "not-contiguous"),
        (NCHW, IMAGE[:1].expand(2, 3, 5, 7), "not-contiguous"),
        (NHWC, CHANNELS_LAST[..., :4], "not-contiguous"),
        (NHWC, IMAGE.permute(0, 2, 3, 1), "not-contiguous"),
        (NCHW, IMAGE.half(), "wrong-dtype"),
        (NCHW, IMAGE.byte(), "wrong-dtype"),
        (port(-1, dtype="int32"), torch.arange(5), "wrong-dtype"),
    ],
)
def test_a_tensor_is_held_to_the_port(port, tensor, kind):
    misfit = ports.when_bound(port, tensor.data_ptr(), describe(tensor))
    assert (misfit and misfit.kind) == kind


def test_only_a_multiple_of_256_is_aligned():
    assert ports.alignment(NCHW, 0x7F00) is None
    assert "128 bytes past" in ports.alignment(NCHW, 0x7F80).problem


def lent(tensor, loans=None):
    loans = Loans(lambda: "here") if loans is None else loans
    address = tensor.data_ptr()
    loans.add(tensor, address)
    return loans.find(address)


def test_memory_is_gone_with_its_last_tensor():
    whole = torch.zeros(4, 8)
    view, loan = whole[2:], lent(whole[1])
    del whole
    assert (ports.lifetime(NCHW, loan), loan.freed) == (None, [])
    del view
    assert (ports.lifetime(NCHW, loan).kind, loan.freed) == ("device-use-after-free", ["here"])


def test_memory_is_gone_when_its_tensor_outgrows_it():
    tensor = torch.zeros(8)
    loan = lent(tensor)
    assert not lent(tensor.resize_(4)).is_gone and not loan.is_gone
    tensor.resize_(9000)
    assert loan.is_gone


def test_another_librarys_memory_outlives_a_tensor_over_it():
    array = np.zeros(8, np.float32)
    loan = lent(torch.from_numpy(array))
    assert not loan.is_gone and ports.size(NCHW, loan, (1, 3, 5, 7)) is None


def test_a_run_needs_room_in_the_block_and_not_in_the_view():
    assert ports.size(NCHW, lent(IMAGE[0]), (2, 3, 5, 7)) is None
    assert ports.size(NCHW, lent(IMAGE[1]), (-1, -1, 5, 70)) is None  # its size depends on the data
    assert "room for 420" in ports.size(NCHW, lent(IMAGE[1]), (2, 3, 5, 7)).problem


def test_an_equal_number_from_elsewhere_is_not_the_tensors_address():
    loans, address = Loans(list), IMAGE.data_ptr()
    loans.add(IMAGE, address)
    assert loans.find([int(address)][0]) and not loans.find(int(str(address)))


def test_addresses_are_remembered_for_as_long_as_the_program_has_them():
    loans, kept = Loans(list), IMAGE.data_ptr()
    loans.add(IMAGE, kept)
    for _ in range(10 * TIDY_AT):
        lent(IMAGE, loans)
    assert loans.find(kept) and len(loans) < 2 * TIDY_AT
