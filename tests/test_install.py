"""The course outside its checkout."""

import json
import os
import subprocess
import sys

import yaml
from memclinic.authoring import lessons
from memclinic.resources import ROOT, SOLUTIONS, lesson_names
from memclinic.running.build import builds


def test_a_wheel_holds_the_whole_course(tmp_path, command):
    def python(*arguments, **options):
        return subprocess.check_output([sys.executable, *arguments], text=True, **options)

    python("-m", "hatchling", "build", "--target=wheel", "--directory", tmp_path, cwd=ROOT)
    site, (wheel,) = tmp_path / "site", tmp_path.glob("*.whl")
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in python("-c", "import memclinic; print(memclinic.__file__)", **there)
    assert (site / "share/jupyter/labextensions/memclinic/static/cells.js").exists()

    assert command("lab", "--no-start", **there).returncode == 0
    assert sorted(path.stem for path in tmp_path.glob("work/*.ipynb")) == lesson_names()
    notebooks = ["work/00_start_here.ipynb", SOLUTIONS / "00_start_here.ipynb"]
    rows = json.loads(command("check", *notebooks, "--json", **there).stdout)
    assert [row["verdict"] for row in rows] == ["failed", "passed"]
    assert "needs a checkout" in command("workshop", "room", **there).stderr

    for step in (
        "course fall --lessons 00",
        "new fall bar",
        "verify fall",
        "course fall --lessons 50",
    ):
        done = command(*step.split(), **there)
        assert done.returncode == 0, done.stderr
    assert (tmp_path / "fall/release/50_bar/50_bar_checks/50-bar/drivers.py").exists()

    def support(package):
        files = (path for path in package.rglob("*.*") if "__pycache__" not in path.parts)
        return {path.relative_to(package) for path in files}

    assert support(ROOT / "autograder/memclinic") <= support(site / "memclinic")


def test_binder_asks_for_the_same_versions_as_make():
    binder, ours = (
        yaml.safe_load((ROOT / folder / "environment.yml").read_text()) for folder in ("binder", "")
    )
    assert binder["channels"] == ours["channels"]
    assert set(binder["dependencies"]) <= set(ours["dependencies"])


def test_no_lesson_needs_the_header_that_warming_leaves_out():
    for name in lessons.source_names():
        for cell in lessons.read(name).cells:
            if (
                cell.cell_type == "code"
                and "#include <torch" in cell.source
                and not cell.metadata.get("case")
            ):
                assert not builds.BEYOND_TENSORS.search(builds.COMMENTS.sub("", cell.source)), name
