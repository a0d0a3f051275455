"""An edition of TensorRT that does not work costs no mark."""

import shutil

import pytest
from memclinic import doctor
from memclinic.authoring import lessons
from memclinic.checks import canaries, catalogue
from memclinic.checks.judge import judge
from memclinic.running import editions, programs
from memclinic.running.editions import Edition

pytestmark = pytest.mark.needs("tensorrt")
ABSENT = Edition("a broken TensorRT", __file__, "no_such_tensorrt")
EXERCISE = catalogue.find("09-outputs")
WRITTEN = lessons.read(EXERCISE.lesson).written[EXERCISE.id]


@pytest.fixture(autouse=True)
def nothing_proved_yet(monkeypatch, tmp_path):
    record = canaries._record
    monkeypatch.setattr(canaries, "_record", lambda *key: tmp_path / record(*key).name)


def installed(monkeypatch, *candidates):
    monkeypatch.setitem(editions.CANDIDATES, "tensorrt", lambda: list(candidates))


def test_the_next_edition_is_used_and_is_proved_once(monkeypatch):
    installed(monkeypatch, ABSENT, *editions.in_this_python())
    used = []

    def execute(program):
        used.append(program.edition == ABSENT)
        return programs.run(program)

    assert judge(EXERCISE, WRITTEN.solution, execute=execute).status == "passed"
    assert used == [True, False, False, False]
    assert judge(EXERCISE, WRITTEN.starter, execute=execute).status == "failed"
    assert len(used) == 5


def test_with_no_working_edition_a_wrong_answer_is_not_run_and_doctor_says_why(monkeypatch):
    installed(monkeypatch, ABSENT)
    verdict = judge(EXERCISE, WRITTEN.starter)
    assert (verdict.status, verdict.points) == ("not_run", None)
    assert "With a broken TensorRT: a program that is known to be right" in verdict.message
    row = next(row for row in doctor.rows() if row["need"] == "tensorrt")
    assert not row["present"] and "a broken TensorRT" in row["remedy"]


def test_an_edition_on_which_the_known_bug_does_not_show_awards_no_pass(monkeypatch, tmp_path):
    trials = shutil.copytree(canaries.FOLDER, tmp_path / "trials")
    (trials / "tensorrt/bad.py").write_text("# fails: exception\n")
    monkeypatch.setattr(canaries, "FOLDER", trials)
    verdict = judge(EXERCISE, WRITTEN.solution)
    assert verdict.status == "not_run" and "a known bug did not show" in verdict.message
