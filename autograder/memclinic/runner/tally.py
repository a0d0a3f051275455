"""How the room is doing on each exercise, counted in learners and not in attempts."""

from collections import Counter
from dataclasses import dataclass, field

from memclinic.checks import catalogue
from memclinic.checks.exercise import Exercise
from memclinic.runner.queue import Finished

MOST_LEARNERS = 2000  # for each exercise. With a join code, anyone can make up new ones
# An answer can choose the kind of its fault, so only these words of ours reach the projector.
WORDS = {
    "use-after-free": "Uses memory after it was freed",
    "device-use-after-free": "Uses GPU memory after it was freed",
    "out-of-bounds": "Goes outside its block of memory",
    "double-free": "Frees the same memory twice",
    "invalid-free": "Frees memory that it does not own",
    "device-pointer": "Uses a GPU address on the CPU",
    "segfault": "Crashes with a segmentation fault",
    "stack-overflow": "Overflows the stack",
    "abort": "Aborts",
    "signal": "Is ended by a signal",
    "exception": "Raises an exception",
    "cuda-error": "Causes a CUDA error",
    "wrong-device": "Hands over memory that is on the wrong device",
    "wrong-dtype": "Hands over elements of the wrong type",
    "not-contiguous": "Hands over a tensor that is not contiguous",
    "misaligned": "Hands over a misaligned address",
    "too-small": "Hands over a buffer that is too small",
    "unwritten": "Leaves part of its output unwritten",
    "compile-error": "Does not compile",
    "missing-return": "Ends a function without returning a value",
    "exit": "Exits before the check has finished",
    "endless-loop": "Loops without end, or is very slow",
    "deadlock": "Waits without end",
    "input": "Waits for typed input",
    "output-flood": "Prints too much",
    "out-of-memory": "Runs out of memory",
    "too-many-processes": "Starts too many processes",
    "no-answer": "Holds no answer",
}


@dataclass
class _Learner:
    passed: bool = False  # it stays so while they experiment
    failure: str = ""  # their latest before they passed


@dataclass
class Tally:
    _learners: dict[str, dict[str, _Learner]] = field(default_factory=dict)  # latest exercise last

    def record(self, check: Finished) -> None:
        learners = self._learners[check.exercise] = self._learners.pop(check.exercise, {})
        learner = learners.setdefault(check.learner, _Learner())
        if check.status == "passed":
            learner.passed = True
        elif check.status == "failed" and not learner.passed:
            learner.failure = in_words(catalogue.find(check.exercise), check.reason)
        if len(learners) > MOST_LEARNERS:
            del learners[next(iter(learners))]

    def rows(self) -> list[dict[str, object]]:
        """The exercise that was checked last comes first."""
        return [_row(name, list(each.values())) for name, each in reversed(self._learners.items())]


def _row(exercise: str, learners: list[_Learner]) -> dict[str, object]:
    passed = [each for each in learners if each.passed]
    failing = [each for each in learners if each.failure and not each.passed]
    failures = Counter(each.failure for each in failing or passed if each.failure)
    failure, count = failures.most_common(1)[0] if failures else ("", 0)
    return {
        "exercise": exercise,
        "passed": len(passed),
        "failing": len(failing),
        "not_run": len(learners) - len(passed) - len(failing),
        "failure": failure,  # among those who are failing; if nobody is, among those who were
        "failure_count": count,
    }


def in_words(exercise: Exercise, reason: str) -> str:
    for check in exercise.checks:
        if check.__name__ == reason:
            return f"Fails “{' '.join((check.__doc__ or reason).split()).removesuffix('.')}”"
    return WORDS.get(
        reason, "Still shows a symptom" if exercise.project else "Fails in another way"
    )
