from dataclasses import replace

import pytest
from memclinic.authoring import lessons
from memclinic.checks import catalogue
from memclinic.checks.judge import judge
from memclinic.running import machine, programs

CPP = pytest.mark.needs("compiler", "opencv")


def solution(exercise_id):
    return lessons.read(catalogue.find(exercise_id).lesson).written[exercise_id].solution


@pytest.mark.parametrize(
    "source", ["", "import sys; sys.exit(0)", "import os; os._exit(0)", "print('passed')"]
)
def test_silence_and_a_clean_exit_earn_nothing(source):
    assert judge(catalogue.find("00-preview"), source).points == 0


@CPP
def test_a_guard_that_cannot_see_awards_no_pass(monkeypatch):
    exercise, source = catalogue.find("03-display"), solution("03-display")
    assert judge(exercise, source).status == "passed"
    run = programs.run
    monkeypatch.setattr(programs, "run", lambda program: run(replace(program, guarded=False)))
    verdict = judge(exercise, source)
    assert (verdict.status, verdict.points) == ("not_run", None)


@CPP
@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("int x;", "The check cannot call your code"),
        (solution("03-display") + "\nint main() {}", "must not define main"),
    ],
)
def test_an_answer_that_does_not_fit_its_check(source, words):
    assert words in judge(catalogue.find("03-display"), source).message


@pytest.mark.skipif(machine.find("gpu").present, reason="this machine has a GPU")
def test_a_gpu_exercise_without_one_is_not_run():
    verdict = judge(catalogue.find("02-scores"), solution("02-scores"))
    assert (verdict.status, verdict.points) == ("not_run", None)
    assert "GPU" in verdict.message


def with_check(exercise_id, check):
    exercise = catalogue.find(exercise_id)
    return replace(exercise, checks=[*exercise.checks, check])


@pytest.mark.parametrize("slip", [lambda seen: seen["never reported"], lambda seen: 1 / 0])
def test_an_error_in_our_own_check_is_not_run_and_loud(slip):
    exercise = with_check("00-preview", slip)
    verdict = judge(exercise, solution("00-preview"))
    assert (verdict.status, verdict.points, verdict.broken) == ("not_run", None, True)
    assert "fault of the course" in verdict.message
    assert judge(exercise, "def preview(frame): return 'nonsense'").points == 0


@pytest.mark.needs("compiler", "pybind11")
def test_a_compile_error_in_a_module_marks_the_answers_line():
    fault = judge(catalogue.find("15-exposure"), "\nint rows;\nint cols = unknown;\n").fault
    assert (fault.kind, list(fault.lines)) == ("compile-error", [3])
