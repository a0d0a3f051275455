"""Which system a download came from."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

from memclinic.checks import catalogue
from memclinic.grading.lms import blackboard, canvas, folders, moodle
from memclinic.grading.lms.senders import Authors, Register, Sender


@dataclass(frozen=True)
class System:
    named: Callable[[PurePosixPath], Sender | None]
    identify: Callable[[Sender, Register], Authors]
    misfit: str  # said of a name that `named` cannot read


def _from_canvas(path: PurePosixPath) -> Sender | None:
    """`student_7_01_storage_and_views.ipynb` only looks like one of Canvas's names."""
    if sender := canvas.named(path):
        match = canvas.NAMED.fullmatch(sender.name)
        if match and sender.name.startswith(tuple(catalogue.lessons()), match.start("upload")):
            return None
    return sender


MISFIT = "its name is not one that {} gives"
SYSTEMS = (
    System(blackboard.named, blackboard.identify, MISFIT.format(blackboard.NAME)),
    System(moodle.named, moodle.identify, MISFIT.format(moodle.NAME)),
    System(canvas.anonymous, canvas.identify, MISFIT.format("anonymous grading in Canvas")),
    System(_from_canvas, canvas.identify, MISFIT.format(canvas.NAME)),
)


def of(notebooks: list[PurePosixPath]) -> System:
    """The LMS that most of the names fit. One student's choice of names cannot change it."""
    handed = [str(path).lower().partition(".zip/")[0] for path in notebooks]
    sizes = Counter(handed)  # a student's zip has one vote

    def votes(system: System) -> float:
        fitting = (name for name, path in zip(handed, notebooks, strict=True) if system.named(path))
        return sum(count / sizes[name] for name, count in Counter(fitting).items())

    best = max(SYSTEMS, key=votes)
    if 2 * votes(best) > len(sizes):
        return best
    return System(folders.reader(notebooks), folders.identify, "its name does not say whose it is")
