"""Reports the addresses that TensorRT cannot use, and tells the GPU's ledger what an engine touches."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from memclinic.memory.bindings import Binding, Inspector, Story
from memclinic.memory.ports import Misfit, shape_in
from memclinic.running.agent import reporting, streams


def _report(misfit: Misfit, story: Story) -> None:
    headline = f"Bad address for an engine {{{len(story) - 1}}}."
    reporting.report(misfit.kind, headline, f"{misfit.problem} Fix: {misfit.fix}", story)


class _OfAProgram(Inspector):
    def check_run(self, context: Any, bindings: Sequence[Binding]) -> None:
        super().check_run(context, bindings)
        for binding in bindings:
            if binding.loan and binding.loan.is_gone and (ledger := streams.ledger()):
                ledger.gpu_forget(binding.address, 1)  # or the ledger would report it again

    @contextmanager
    def around_run(self, context: Any, stream: int, bindings: Sequence[Binding]) -> Iterator[None]:
        """A run counts as one operation, which reads the inputs and writes the outputs."""
        if not (ledger := streams.ledger()):
            yield
            return
        ledger.gpu_operation_begins(False)
        try:
            yield
        finally:
            used = ledger.gpu_operation_ends()
        for binding in bindings if used else ():
            port = binding.port
            size = math.prod(max(n, 0) for n in shape_in(context, port)) * port.itemsize
            how = streams.READS if port.is_input else streams.WRITES
            ledger.gpu_operation_touches(used, binding.address, size, how)


# One for all threads, as one thread may bind what another runs.
INSPECTOR = _OfAProgram(_report, reporting.stack)
