"""progress, reset and updates, on a learner's folder."""

import json
import platform
import re
import shutil
from itertools import zip_longest

import nbformat
import pytest
from classroom import memclinic
from memclinic import platforms, resources, storage
from memclinic.checks import catalogue
from memclinic.checks.version import version
from memclinic.errors import UnusableInput
from memclinic.learner import folders, reset, standing, workspace
from memclinic.running import machine

FIRST = "00_start_here.ipynb"
RIGHT = "%%answer 00-preview\nimport torch\ndef preview(frame): return torch.tensor(255 - frame)"
WRONG = "%%answer 00-preview\ndef preview(frame): return None  # é"


@pytest.fixture
def work(tmp_path):
    workspace.prepare(tmp_path / "work")
    return tmp_path / "work"


def write_answer(folder, text):
    """None deletes the cell."""
    notebook = nbformat.read(folder / FIRST, 4)
    (cell,) = (cell for cell in notebook.cells if cell.id == "00-preview-answer")
    if text is None:
        notebook.cells.remove(cell)
    cell.source = text
    nbformat.write(notebook, folder / FIRST)


def sources(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    return [cell.source for cell in notebook.cells]


def states(folder, unsaved=None):
    return {row.exercise: row.state for row in standing.of_folder(folder, unsaved or {}).rows}


def test_progress_follows_the_answer(work, command, monkeypatch):
    write_answer(work, RIGHT)
    assert "Next: 01-dead-pixels" in command("progress", cwd=work.parent).stdout
    with monkeypatch.context() as patch:
        patch.delattr(standing.Route, "judge")  # the verdict is remembered
        found = states(work)
    assert found["00-preview"] == "passed"
    assert found["01-tiles"] == "not_started"
    assert found["02-scores"] == ("not_started" if machine.find("gpu").present else "waiting")
    assert states(work, {"00-preview": "\ndef preview(frame): pass"})["00-preview"] == "failed"
    write_answer(work, WRONG)
    assert states(work)["00-preview"] == "failed"


def test_progress_names_a_damaged_notebook_and_counts_the_rest(work, command):
    (work / FIRST).write_text("{")
    (work / ".memclinic/verdicts.json").write_text("[")
    done = command("progress", work, "--json")
    assert (done.returncode, FIRST in done.stderr) == (2, True)
    assert len(json.loads(done.stdout)) == len(catalogue.exercises())


@pytest.mark.parametrize("rest", [', "entries": {}', ', "files": []', ', "entries": 3', ""])
def test_a_record_from_a_newer_version_is_left_alone(work, rest):
    record = work / ".memclinic/delivered.json"
    record.write_text('{"format": 2' + rest + "}")
    with pytest.raises(UnusableInput, match="newer"):
        workspace.prepare(work)
    assert json.loads(record.read_text())["format"] == 2


def test_reset_keeps_every_attempt(work, command):
    fresh = sources(work / FIRST)
    attempts = [RIGHT, WRONG, "the first line is spoilt", None]
    for attempt in attempts:
        write_answer(work, attempt)
        reset.reset(work, catalogue.find("00-preview"))
        assert sources(work / FIRST) == fresh
    assert command("reset", "00-preview", cwd=work).returncode == 0
    assert sorted(path.read_text() for path in (work / "attempts").iterdir()) == sorted(
        attempts[:3]
    )


def test_reset_changes_nothing_if_the_attempt_cannot_be_kept(work):
    write_answer(work, WRONG)
    (work / "attempts").write_text("a file is in the way")
    with pytest.raises(UnusableInput, match="Nothing was reset"):
        reset.reset(work, catalogue.find("00-preview"))
    assert WRONG in sources(work / FIRST)


def test_only_a_learners_folder_is_accepted(tmp_path):
    for folder, words in [(tmp_path, "no lessons"), (resources.SOLUTIONS, "course's own")]:
        with pytest.raises(UnusableInput, match=words):
            folders.find(folder)


def test_an_update_replaces_only_what_was_not_edited(work, tmp_path, monkeypatch):
    newer = shutil.copytree(resources.NOTEBOOKS, tmp_path / "newer")
    for path in newer.glob("0[01]_*.ipynb"):
        path.write_text(path.read_text().replace("What to remember", "A new edition"))
    write_answer(work, RIGHT)
    mine = (work / FIRST).read_bytes()
    assert workspace.prepare(work) == workspace.Changes()
    monkeypatch.setattr(resources, "NOTEBOOKS", newer)

    second, offered = work / "01_storage_and_views.ipynb", work / "updates" / FIRST
    assert workspace.prepare(work) == workspace.Changes([], [second], [offered])
    assert (work / FIRST).read_bytes() == mine
    assert "A new edition" in second.read_text()
    assert "A new edition" in offered.read_text()
    assert RIGHT in sources(offered)
    assert workspace.prepare(work) == workspace.Changes()

    offered.write_text("worked on")
    shutil.rmtree(work / ".memclinic")
    assert workspace.prepare(work).offered == [offered.with_stem("00_start_here-2")]
    assert (offered.read_text(), (work / FIRST).read_bytes()) == ("worked on", mine)


@pytest.mark.parametrize(
    ("system", "release", "libc", "words"),
    [
        ("Windows", "11", "", "wsl --install"),
        ("Darwin", "24.0.0", "", "macOS.*Binder"),
        ("Linux", "4.4.0-19041-Microsoft", "glibc", "WSL1"),
        ("Linux", "6.6.0", "musl", "another C library"),
    ],
)
def test_other_platforms_are_told_what_to_use(monkeypatch, system, release, libc, words):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "release", lambda: release)
    monkeypatch.setattr(platform, "libc_ver", lambda: (libc, ""))
    with pytest.raises(UnusableInput, match=words):
        platforms.require_supported()


def test_progress_judges_again_once_anything_in_the_package_changes(work, tmp_path, monkeypatch):
    package = shutil.copytree(resources.PACKAGE, tmp_path / "memclinic")
    monkeypatch.setattr(resources, "PACKAGE", package)
    monkeypatch.setattr(standing, "version", version.__wrapped__)
    write_answer(work, RIGHT)
    keys = set()
    for changed in ("checks/expect.py", "running/native/guard.c", "a new part.py", ".swap"):
        with (package / changed).open("a") as file:
            file.write("\n")
        assert states(work)["00-preview"] == "passed"
        keys.add(storage.load_entries(work, "verdicts")["00-preview"][0])
    assert len(keys) == 3


def test_a_renamed_lesson_counts_resets_and_gets_no_blank_twin(work):
    write_answer(work, RIGHT)
    mine = (work / FIRST).rename(work / "my first.ipynb")
    assert workspace.prepare(work) == workspace.Changes()
    assert states(work)["00-preview"] == "passed"
    reset.reset(work, catalogue.find("00-preview"))
    assert RIGHT not in sources(mine)
    assert "Next: 00-preview, in my first.ipynb" in repr(standing.of_folder(work, {}))
    mine.unlink()
    assert "No notebook in this folder holds 00_start_here." in repr(standing.of_folder(work, {}))


def test_progress_prints_names_that_reset_takes(work):
    found = standing.of_folder(work, {})
    names = [name for row in found.table() for name in f"{row[2]}, {row[3]}".split(", ") if name]
    assert sorted(names) == sorted(catalogue.exercises())


def test_progress_shows_a_files_name_as_text(work):
    (work / FIRST).rename(work / "<img src=x>.ipynb")
    assert "&lt;img src=x&gt;.ipynb" in standing.of_folder(work, {})._repr_html_()


def test_lab_inside_the_folder_goes_on_where_the_learner_left_off(work, monkeypatch):
    second = work / "01_storage_and_views.ipynb"
    second.write_text(second.read_text() + "\n")
    for place in (work, work / "data", work.parent):
        monkeypatch.chdir(place)
        said = memclinic("lab", "--no-start").stdout
        assert f"You left off in {second.name}.\nNext: 01-dead-pixels" in said
    assert list(work.rglob("work")) == []


@pytest.mark.parametrize("marked", [True, False], ids=["marked", "first release"])
def test_a_handout_without_its_hidden_folder_stays_a_handout(tmp_path, monkeypatch, marked):
    notebook = nbformat.read(resources.NOTEBOOKS / FIRST, 4)
    if marked:
        notebook.metadata["memclinic"] = {"workshop": "90min", "role": "attendees"}
    else:
        (tmp_path / "nbgrader_config.py").write_text(folders.FIRST_CONFIG)
    nbformat.write(notebook, tmp_path / FIRST)
    before = sorted(tmp_path.iterdir())
    monkeypatch.chdir(tmp_path)
    for folder in ([], ["."]):
        assert "Next: 00-preview" in memclinic("lab", *folder, "--no-start").stdout
    assert sorted(tmp_path.iterdir()) == before
    assert list(states(tmp_path)) == ["00-preview"]


def test_every_link_leads_somewhere_in_the_repository_and_in_a_learners_folder(work):
    for folder in (resources.NOTEBOOKS, resources.SOLUTIONS, work):
        paths = sorted(folder.glob("*.ipynb"))
        for path, following in zip_longest(paths, paths[1:]):
            targets = re.findall(r"\]\(([\w./]+)\)", sources(path)[-1])
            assert all((folder / target).is_file() for target in targets), path
            assert any(target.endswith("cheatsheet.md") for target in targets)
            assert not following or following.name in targets
    for page in work.glob("docs/*.md"):
        for target in re.findall(r"\]\(([\w./-]+\.\w+)[#)]", page.read_text()):
            assert (page.parent / target).is_file(), (page, target)
