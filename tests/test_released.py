"""What a release offered still exists, and what it stored still opens. released/ only grows."""

import csv
import inspect
import shutil
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest
import typer
from classroom import PREVIEW, START, grade
from classroom import memclinic as command
from memclinic import cli
from memclinic.checks import catalogue
from memclinic.grading.layout import Course
from memclinic.learner import standing, workspace
from memclinic.notebook.magics import ClinicMagics

RELEASED = Path(__file__).with_name("released")


def commands_in(group, start):
    for name, each in getattr(group, "commands", {}).items():
        flags = (flag for p in each.params for flag in (*p.opts, *p.secondary_opts))
        yield f"{start} {name}"
        yield from (f"{start} {name} {flag}" for flag in flags if flag.startswith("-"))
        yield from commands_in(each, f"{start} {name}")


def offered():
    names = {f"exercise {name}" for name in catalogue.exercises()}
    names.update(commands_in(typer.main.get_command(cli.app), "command"))
    for name, magic in ClinicMagics().magics["cell"].items():
        names.add(f"magic {name}")
        for action in magic.parser._actions if hasattr(magic, "parser") else []:
            for start in (f"magic {name} {flag}".strip() for flag in action.option_strings or [""]):
                names |= {start, *(f"{start} {choice}" for choice in action.choices or [])}
    return names


def released(*kinds):
    lines = (RELEASED / "interface.txt").read_text().splitlines()
    return [line for line in lines if line.split()[0] in kinds]


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(RELEASED / "format-1.zip", tmp_path)
    return tmp_path


def test_no_released_command_magic_or_exercise_has_gone():
    assert set(released("command", "magic", "exercise")) - offered() == set()


@pytest.mark.needs("nvrtc", "tensorrt")
def test_released_python_names_import_and_take_their_arguments():
    for line in released("python"):
        name, called, arguments = line.removeprefix("python ").removesuffix(")").partition("(")
        owner, _, member = name.rpartition(":")
        *path, last = member.split(".")
        holder = reduce(getattr, path, import_module(owner or "memclinic"))
        assert hasattr(holder, last) or last in getattr(holder, "__dataclass_fields__", ()), line
        if called:
            before = arguments.split(", ") if arguments else []
            now = inspect.signature(getattr(holder, last)).parameters.values()
            named = [p for p in now if p.name != "self" and not p.kind.name.startswith("VAR_")]
            assert [p.name for p in named[: len(before)]] == before, line
            assert all(p.default is not p.empty for p in named[len(before) :]), line


def test_a_stored_learners_folder_keeps_its_answer_through_an_update(stored):
    notebook = stored / "work" / f"{START}.ipynb"
    before = notebook.read_bytes()
    workspace.prepare(stored / "work")
    states = {row.exercise: row.state for row in standing.of_folder(stored / "work", {}).rows}
    assert notebook.read_bytes() == before
    assert states[PREVIEW] == "passed"


def test_a_stored_course_keeps_its_roster_scores_and_manual_mark(stored, sandboxing):
    def exported():
        rows = csv.DictReader(
            command("export", stored / "course").stdout.lstrip("\ufeff").splitlines()
        )
        return {row["student_id"]: (row["last_name"], float(row["score"])) for row in rows}

    expected = {"s1": ("Right", 1), "s2": ("Wrong", 0), "s3": ("Marked", 0.5)}
    assert exported() == expected
    grade(stored / "course", "--force")
    assert exported() == expected
    assert Course(stored / "course").seed == 1
