import re

import nbformat
import pytest
from memclinic import resources
from memclinic.authoring import build, lessons, proofs, verify


@pytest.mark.parametrize("name", lessons.source_names())
def test_notebooks_match_their_source(name):
    for path, text in build.generated(name).items():
        assert path.read_text() == text, f"{path.name} has drifted: run `memclinic build`"
        nbformat.validate(nbformat.reads(text, 4))


def test_every_notebook_has_a_source():
    for folder in (resources.NOTEBOOKS, resources.SOLUTIONS):
        assert sorted(path.stem for path in folder.glob("*.ipynb")) == lessons.source_names()


@pytest.mark.parametrize("name", lessons.source_names())
def test_starters_give_nothing_away(name):
    notebook = nbformat.read(resources.NOTEBOOKS / f"{name}.ipynb", 4)
    text = "\n".join(cell.source for cell in notebook.cells)
    assert "Why it works" not in text
    assert not any(written.solution in text for written in lessons.read(name).written.values())
    assert not any(cell.get("outputs") for cell in notebook.cells)


def test_a_rebuild_keeps_outputs_except_of_what_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(build, "SOLUTIONS", tmp_path)
    lesson = lessons.read("00_start_here")
    executed = lessons.notebook(lesson, solved=True)
    code = [cell for cell in executed.cells if cell.cell_type == "code"]
    for cell in code:
        cell.execution_count, cell.outputs = 1, [nbformat.v4.new_output("stream", text=cell.id)]
    build.record(lesson, executed, "the test's machine")
    next(cell for cell in lesson.cells if lessons.part(cell) == "solution").source += "\n# edited"
    monkeypatch.setattr(lessons, "read", lambda name: lesson)

    rebuilt = nbformat.reads(build.generated(lesson.name)[tmp_path / f"{lesson.name}.ipynb"], 4)
    kept = [cell.outputs[0].text for cell in rebuilt.cells if cell.get("outputs")]
    assert kept == [cell.id for cell in code[:-2]]
    assert "the test's machine" in rebuilt.cells[0].source
    assert "changed since: 2 of" in rebuilt.cells[0].source


def test_verify_rejects_a_wrong_reason_a_passing_starter_and_too_few_attempts(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(lessons, "attempts_folder", lambda exercise, _: tmp_path / exercise.id)
    written = lessons.read("00_start_here").written["00-preview"]
    (tmp_path / "00-preview").mkdir()
    (tmp_path / "00-preview/wrong-reason.py").write_text("# fails: segfault" + written.starter)
    swapped = lessons.Written(written.solution, written.fails, written.starter)
    found = {
        proof.case: proof.verdict
        for proof in proofs.prove(verify._cases("00-preview", swapped, lessons.SOURCES))
    }
    assert found == dict.fromkeys(["coverage", "starter", "solution", "wrong-reason"], "failed")


@pytest.mark.parametrize("name", lessons.source_names())
def test_recorded_outputs_name_no_folder_of_their_machine(name):
    notebook = nbformat.read(resources.SOLUTIONS / f"{name}.ipynb", 4)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            text = " ".join(
                (output.get("text", ""), data.get("text/plain", ""), data.get("text/html", ""))
            )
            assert not re.findall(r"(?<![\w/+.:<])/(?:tmp|work|home|root|opt|usr)/\S*", text)
