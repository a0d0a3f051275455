import json
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from memclinic import resources, storage
from memclinic.authoring import lessons
from memclinic.authoring.workshop import kit, parts, plans, slides, wording
from memclinic.checks import catalogue
from memclinic.errors import UnusableInput
from memclinic.learner import standing, workspace
from memclinic.notebook.cells import Cell, cells_of, read

LENGTHS = {"90min": 90, "half-day": 240, "full-day": 480, "bug-hunt": 120, "at-work": 480}


def notebooks(folder):
    return sorted(folder.glob("*.ipynb"))


def programs(texts):
    return {cell.exercise: cell.program for cell in map(Cell, texts) if cell.exercise}


@pytest.fixture(scope="module", params=LENGTHS)
def made(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workshop")
    kit.make(folder, request.param, html=False)  # test_slides.py has the decks
    return folder, request.param


@pytest.mark.parametrize("lesson", resources.lesson_names())
def test_every_part_has_notes_and_every_lesson_a_question(lesson):
    noted = [part for part in parts.of_lesson(lesson) if part.key != parts.EXERCISES]
    assert [part.key for part in noted if not (part.minutes and part.say)] == []
    assert any(part.ask for part in noted)
    assert all(bool(part.ask) == bool(part.answer) for part in noted)


def test_a_plan_fills_its_time_and_a_short_one_needs_no_gpu(made):
    sessions = plans.read(made[1])
    assert 0 <= LENGTHS[made[1]] - sum(session.minutes for session in sessions) <= 5
    chosen = [part.key for session in sessions for part in session.parts if part.is_exercise]
    assert [row.exercise for row in standing.of_folder(made[0] / "attendees", {}).rows] == chosen
    assert LENGTHS[made[1]] == 480 or not any(
        "gpu" in catalogue.find(name).needs for name in chosen
    )


def test_only_the_presenter_has_the_fixes_and_they_start_hidden(made):
    for path in notebooks(made[0] / "attendees"):
        handout, deck = nbformat.read(path, 4), nbformat.read(made[0] / "presenter" / path.name, 4)
        nbformat.validate(handout)
        nbformat.validate(deck)
        written = lessons.read(path.stem).written
        posed = programs(cell.source for cell in handout.cells)
        assert posed == {name: written[name].starter for name in posed}
        assert not re.search("Why it works|Ask the room", path.read_text())
        fragments = [cell.source for cell in deck.cells if slides.kind(cell) == "fragment"]
        fixed = [name for name in posed if not catalogue.find(name).project]  # a case shows a diff
        assert programs(fragments) == {name: written[name].solution for name in fixed}
        assert "notes" in map(slides.kind, deck.cells)


def test_no_cell_uses_a_name_from_a_section_that_was_cut(made, tmp_path):
    for path in notebooks(made[0] / "attendees"):
        lines = []
        for cell in (cell.text for cell in cells_of(read(path)) if cell.is_code):
            is_magic = cell.startswith("%%")
            lines += re.findall(r"--input (\w+)", cell) if is_magic else cell.splitlines()
        (tmp_path / f"{path.stem}.py").write_text(re.sub(r"(?m)^%.*", "", "\n".join(lines)))
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F821"]
    done = subprocess.run([*ruff, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def prose(kept):
    return " ".join(" ".join(text for part in kept for text in part.prose).split())


def slides_of(path):
    """Each slide's cells, notes included."""
    found = []
    for cell in nbformat.read(path, 4).cells:
        if slides.kind(cell) == "slide":
            found.append([])
        found[-1].append(cell)
    return found


@pytest.mark.parametrize("plan", LENGTHS)
def test_a_cut_lesson_speaks_only_of_what_is_left(plan):
    sessions = [session for session in plans.read(plan) if session.parts]
    covered = {session.name[:2] for session in sessions}
    for session in sessions:
        text, keys = prose(session.parts), [part.key for part in session.parts]
        every = parts.of_lesson(session.name)
        gone = [part for part in every if part.key not in keys and part.key != parts.EXERCISES]
        assert [part.key for part in gone if part.key in text] == []

        numbers = re.findall(r"### (\d+)\. ", text)
        assert numbers == [str(number + 1) for number in range(len(numbers))]
        if any(part.is_exercise for part in gone):
            counted = r"(?i)\b(two|three|four|five|six|last) (of the )?(\w+ )?exercises?\b"
            assert not re.search(counted, text)
        if "first exercise" in text:
            assert next(part for part in every if part.is_exercise).key in keys

        code = [cell.source for part in session.parts for cell in part.cells]
        if "One cell" in text and "needs a GPU" in text:
            assert sum(bool(re.match(r"%%isolated.*--needs gpu", cell)) for cell in code) == 1

        # A lesson sets a term in bold where it explains it.
        explained = set(re.findall(r"\*\*([a-z]+)\*\*", prose(gone)))
        used = {term for term in explained if re.search(rf"\b{term}\b", text)}
        assert {term for term in used if f"**{term}**" not in text} == set(), session.name

        for mention in re.finditer(
            r"(?i)lessons? (\d\d)(?!((,| and| to) \d\d)* \([^)]*in the full course\))", text
        ):
            assert mention[1] in covered, (session.name, mention[0])


def test_the_attempts_that_lesson_02_promises():
    (short,) = (s for s in plans.read("90min") if s.name.startswith("02"))
    (whole,) = (s for s in plans.read("half-day") if s.name.startswith("02"))
    assert "two attempts" in prose(short.parts)
    assert not re.search("three attempts|the third", prose(short.parts))
    assert "three attempts" in prose(whole.parts)


def test_a_lesson_that_the_workshop_lacks_is_marked():
    lesson = "01_storage_and_views"
    part = parts.Part("Opening", [], say="See lesson 03, lesson\n06, and lessons 03, 07 and 08.")
    (marked,) = wording.cut(lesson, [part], {"Opening"}, ["03_from_blob_ownership"])
    assert marked.say == (
        "See lesson 03, lesson\n06 (in the full course), "
        "and lessons 03, 07 and 08 (07 and 08 in the full course)."
    )


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("02_host_and_device/lesson.md", "three attempts", "3 attempts", "is there 0 times"),
        ("rewordings.toml", "The other direction", "Another way", "'Another way' is not in"),
        ("rewordings.toml", "becomes =", "become =", "without, text and becomes"),
        ("03_from_blob_ownership/notes.toml", '"by_holding"', '"by_luck"', "has the words"),
        ("plans.toml", '"The course"', '"Opening"', "needs the Opening"),
    ],
)
def test_a_plan_that_no_longer_fits_is_refused(file, old, new, message, tmp_path, monkeypatch):
    sources = tmp_path / "source"
    shutil.copytree(lessons.SOURCES, sources, ignore=shutil.ignore_patterns("attempts"))
    (sources / file).write_text((sources / file).read_text().replace(old, new))
    monkeypatch.setattr(lessons, "SOURCES", sources)
    with pytest.raises(UnusableInput, match=message):
        kit.make(tmp_path / "room", "90min")
    assert not (tmp_path / "room").exists()


def test_a_prediction_has_its_code_and_its_answer_on_its_slide(made):
    for path in notebooks(made[0] / "presenter"):
        for slide in slides_of(path):
            shown = [cell for cell in slide if slides.kind(cell) != "notes"]
            for index, cell in enumerate(shown):
                if "**Predict" in cell.source:
                    code, *after = shown[index + 1 :]
                    assert (code.cell_type, slides.kind(code)) == ("code", "-"), cell.source
                    assert all(slides.kind(held) == "fragment" for held in after[:1])


def test_a_question_for_the_room_is_on_the_slide_of_its_code(made):
    if made[1] == "90min":
        name, question, code = "04_opencv_layouts", "reshape or permute?", "hwc.permute(2, 0, 1)"
    elif made[1] in ("bug-hunt", "at-work"):
        name, question, code = "18_cases", "What is special about 96", "def is_wrong"
    else:
        name, question, code = "06_memory_overlap", "Three votes for bin 2", "votes[disparities]"
    texts = [
        "\n".join(cell.source for cell in slide)
        for slide in slides_of(made[0] / "presenter" / f"{name}.ipynb")
    ]
    assert [code in text for text in texts if question in text] == [True]


def test_each_show_leads_to_the_next_and_announces_the_breaks(made):
    paths = notebooks(made[0] / "presenter")
    shows = [nbformat.read(path, 4) for path in paths]
    assert [show.metadata.memclinic.get("next") for show in shows[:-1]] == [
        path.stem for path in paths[1:]
    ]
    endings = "\n".join(show.cells[-1].source for show in shows)
    pauses = [session for session in plans.read(made[1]) if not session.parts]
    assert re.findall(r"# (\w+), (\d+) minutes", endings) == [
        (pause.name, str(pause.minutes)) for pause in pauses
    ]
    assert endings.endswith("The end")
    assert not any(cell.source == "progress()" for show in shows for cell in show.cells)


@pytest.mark.parametrize("role", kit.ROLES)
def test_a_folder_and_its_notebooks_say_whose_they_are(made, role):
    assert storage.load_entries(made[0] / role, "workshop") == {"plan": made[1], "role": role}
    marks = [nbformat.read(p, 4).metadata.memclinic for p in notebooks(made[0] / role)]
    assert {(mark.workshop, mark.role) for mark in marks} == {(made[1], role)}


def test_restoring_keeps_what_was_edited_and_leaves_the_handout(command, tmp_path):
    kit.make(tmp_path, "90min", html=False)
    edited, run, damaged, deleted = paths = notebooks(tmp_path / "presenter")
    originals = [path.read_text() for path in paths]
    edited.write_text(edit := edited.read_text().replace("image.bitwise_not_()", "pass"))
    notebook = json.loads(run.read_text())
    notebook["cells"][1]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "7.5"}]
    run.write_text(json.dumps(notebook))
    damaged.write_text("{")
    deleted.unlink()
    handout = tmp_path / "attendees" / edited.name
    handout.write_text("mine")

    done = command("workshop", tmp_path, "--restore", check=True)
    assert [path.read_text() for path in paths] == originals
    kept = {path: path.read_text() for path in (tmp_path / "presenter/edited").iterdir()}
    assert {path.name: text for path, text in kept.items()} == {
        edited.name: edit,
        damaged.name: "{",
    }
    assert all(str(path) in done.stdout for path in kept)

    done = command("workshop", tmp_path / "attendees", "--restore")
    assert (done.returncode, handout.read_text()) == (2, "mine")
    assert "nothing was changed" in done.stderr


def test_a_handout_has_the_cheat_sheet_and_its_links_stay_inside_it(made):
    folder = made[0] / "attendees"
    paths = notebooks(folder)
    for path, following in zip(paths, [*paths[1:], None], strict=True):
        targets = re.findall(r"\]\((?!http|#)([\w./-]+\.(?:md|ipynb))", path.read_text())
        assert "docs/cheatsheet.md" in targets
        assert [name for name in targets if name.endswith(".ipynb")] == (
            [following.name] if following else []
        )
        assert [name for name in targets if not (folder / name).is_file()] == []
    sheet = folder / "docs/cheatsheet.md"
    targets = re.findall(r"\]\((?!http|#)([\w./-]+\.(?:md|ipynb))", sheet.read_text())
    assert [name for name in targets if not (sheet.parent / name).is_file()] == []


def test_nothing_overwrites_a_workshop(made):
    assert workspace.prepare(made[0] / "attendees") == workspace.Changes()
    with pytest.raises(UnusableInput, match="may hold edits"):
        kit.make(made[0], "90min")


def test_an_unknown_plan(command, tmp_path):
    done = command("workshop", tmp_path, "--plan", "week")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "90min, half-day, full-day" in done.stderr
