"""Applies `watch` to a whole program, which goes on after each report."""

from contextlib import AbstractContextManager

from memclinic.memory.watching import DiscardedResultWarning, MemoryHazard, watch_and_go_on
from memclinic.running.agent import engines, reporting


def watched() -> AbstractContextManager[None]:
    return watch_and_go_on(_report, engines.INSPECTOR)


def _report(found: MemoryHazard | DiscardedResultWarning) -> None:
    if isinstance(found, MemoryHazard):
        kind, headline, label = "hazard", "Hazard {0}.", "the operation"
        detail = f"{found.problem} Fix: {found.fix}"
    else:
        kind, headline, label = "discarded-result", "Discarded result {0}.", "the conversion"
        detail = str(found)
    reporting.report(kind, headline, detail, [(label, reporting.stack())])
