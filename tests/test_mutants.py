"""What `verify` makes of mechanical changes, of nonsense, and of what this machine lacks."""

from dataclasses import replace

import pytest
from memclinic import doctor
from memclinic.authoring import lessons, mutants, mutations, proofs
from memclinic.checks import catalogue
from memclinic.checks.judge import judge
from memclinic.running import machine

COPIES = "\nimport torch\ndef preview(frame):\n    return torch.from_numpy(frame).clone().bitwise_not_()\n"
DROPPED = "drop .clone(): return torch.from_numpy(frame).clone().bitwise_not_()"
# Every function and method of the solution does its work, and then returns something else.
SPOILER = """
def _spoil(owner):
    for name, member in list(vars(owner).items()):
        if getattr(member, "__module__", None) != __name__ or name.startswith("_"):
            continue
        if isinstance(member, type):
            _spoil(member)
        elif callable(member):
            setattr(owner, name, lambda *a, _real=member, **k: (_real(*a, **k), {})[1])
import sys, torch
_spoil(sys.modules[__name__])
"""


def verdicts(exercise, excuses):
    cases = mutants._cases(exercise, COPIES, excuses)
    return {proof.case: proof.verdict for proof in proofs.prove(cases)}


def test_a_mutant_that_a_weak_check_lets_through_is_listed():
    whole = catalogue.find("00-preview")
    weak = replace(whole, checks=[lambda seen: seen.array("result")])
    assert verdicts(whole, {})[DROPPED] == "passed"
    assert verdicts(weak, {})[DROPPED] == "failed"
    assert verdicts(weak, {DROPPED: "A reason."})[DROPPED] == "passed"
    assert verdicts(whole, {DROPPED: "A reason."})[DROPPED] == "failed"
    assert verdicts(whole, {"no such change": "A reason."})["no such change"] == "failed"


def test_a_parameter_is_fixed_at_its_first_value_in_each_language():
    (python,) = mutations.mutants("python", "def f(n):\n    return n").values()
    exec(python, names := {})
    assert (names["f"](1), names["f"](2)) == (1, 1)
    (cpp,) = mutations.mutants("cpp", "int f(int n) { return n; }").values()
    assert cpp == "int f(int n_given) { static auto n = n_given; return n; }"
    (kernel,) = mutations.mutants("cuda", "__global__ void f(int* p, int n) {}", [None, 7]).values()
    assert kernel == "__global__ void f(int* p, int n) { n = 7;}"


@pytest.mark.parametrize("nonsense", ["None", "'text'", "[]", "torch.zeros(())"])
def test_an_answer_that_returns_nonsense_is_never_taken_for_a_broken_check(nonsense):
    failed = 0
    for lesson in map(lessons.read, lessons.source_names()):
        for name, written in lesson.written.items():
            exercise = catalogue.find(name)
            if exercise.language == "python" and not exercise.project and doctor.can_run(exercise):
                verdict = judge(exercise, written.solution + SPOILER.format(nonsense))
                assert verdict.status != "not_run", verdict.message
                failed += verdict.status == "failed"  # one that works in place may return anything
    assert failed >= 15


@pytest.mark.skipif(machine.find("gpu").present, reason="this machine has a GPU")
def test_require_asks_for_its_need_alone():
    waits = proofs.Proof("02-scores", "solution", "not_run", machine.lacking(["gpu"]))
    blind = proofs.Proof("03-display", "solution", "not_run", "The guard is blind.")
    asked = ([], ["compiler"], ["gpu"])
    assert [waits.is_bad(required) for required in asked] == [False, False, True]
    assert [blind.is_bad(required) for required in asked] == [False, True, True]
