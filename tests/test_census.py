"""`census` counts the blocks that are alive, and says which line made each and what holds it."""

import functools
import gc
import inspect
import weakref
from collections import deque, namedtuple
from dataclasses import dataclass

import pytest
import torch
from memclinic import census


def block():
    return torch.zeros(1000)


def test_it_counts_what_is_alive_and_the_peak():
    earlier = block()
    with census() as blocks:
        kept = [block(), torch.tensor([1.0, 2.0]), earlier[:5], earlier.add_(1), torch.empty(0)]
        torch.add(earlier, 1, out=earlier)
        assert block().device.type == "cpu"
    assert (blocks.allocated, blocks.peak) == (4008, 8008)
    kept.clear()
    assert repr(blocks) == "Still allocated: 0 bytes in 0 blocks. The peak was 8,008 bytes."


def test_a_row_names_the_users_line_and_counts_its_repeats():
    layer, x = torch.nn.Sequential(torch.nn.Linear(4, 100), torch.nn.Tanh()), torch.ones(10, 4)
    total = 0
    with census() as blocks:
        for _ in range(3):
            total, line = total + layer(x).sum(), inspect.currentframe().f_lineno
    _, row, holder, *_ = repr(blocks).splitlines()
    assert f"12,000 bytes in 3 blocks from test_census.py:{line}  total, line =" in row
    assert holder.strip() == "held by total → its autograd graph"
    total.backward()
    assert blocks.allocated == 4


@dataclass(slots=True)
class Slotted:
    value: object


class Saves(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(block())
        return x


def failure():
    def fail(local):
        raise ValueError

    try:
        fail(block())
    except ValueError as error:
        return error


def closure(captured):
    return lambda: captured


def with_buffer():
    module = torch.nn.Module()
    module.register_buffer("mean", block())
    return module


def with_gradient():
    leaf = torch.ones(()).expand(1000).requires_grad_()
    leaf.grad = block()
    return leaf


def memoised():
    function = functools.cache(lambda: block())
    function()
    return function


@pytest.mark.parametrize(
    ("make", "path"),
    [
        (lambda: {"a": deque([(1, block())])}, "kept[…][…][1]"),
        (lambda: block()[:2], "kept, a view of 8 bytes"),
        (lambda: block().numpy()[:2], "kept.base.base"),
        (lambda: Slotted(block()), "kept"),
        (lambda: namedtuple("Pair", "a b")(1, block()), "kept"),
        (lambda: closure(block()), "kept → its captured `captured`"),
        (lambda: Saves.apply(torch.ones((), requires_grad=True)), "kept → its autograd graph"),
        (failure, "kept → its traceback → `local` in fail()"),
        (with_buffer, "kept._buffers[…]"),
        (with_gradient, "kept.grad"),
        (memoised, "kept[…]"),
    ],
)
def test_it_finds_the_holder(make, path):
    with census() as blocks:
        kept = make()
    assert repr(blocks).splitlines()[2].strip() == f"held by {path}"
    assert kept is not None


def test_it_finds_an_exception_that_has_no_name():
    with census() as blocks:
        try:
            raise failure()
        except ValueError:
            assert "held by the exception that is being handled → its traceback" in repr(blocks)


def test_a_cycle_has_no_holder_until_it_is_collected():
    gc.disable()
    try:
        with census() as blocks:
            cycle = [block()]
            cycle.append(cycle)
            del cycle
        assert "a reference cycle" in repr(blocks)
    finally:
        gc.enable()
    gc.collect()
    assert blocks.allocated == 0


def test_printing_keeps_nothing_alive():
    with census() as blocks:
        kept = block()
    alive = weakref.ref(kept)
    printed = repr(blocks)
    del kept
    assert "held by kept" in printed
    assert alive() is None


def test_tensors_without_a_block_are_passed_over():
    with census() as blocks:
        kept = [torch.empty(9, device="meta"), torch.eye(3).to_sparse(), block()]
    assert blocks.allocated == kept[2].nbytes
    assert "held by kept[…]" in repr(blocks)
