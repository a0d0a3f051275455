"""The instructor's commands on a disk that is really full."""

import json
import subprocess
import sys
from pathlib import Path

from classroom import RIGHT, START, grade, memclinic, notebook, previewing
from memclinic.running import toolchain
from teaching import editing, mark, question


def on_a_small_disk(disk, course, commands, amounts):
    disk.mkdir()
    mounts = ["--dev-bind", "/", "/", "--size", str(4 << 20), "--tmpfs", disk, "--chdir", disk]
    script = [sys.executable, Path(__file__).with_name("cramped.py")]
    given = json.dumps([course, commands, amounts], default=str)
    done = subprocess.run(
        [toolchain.tool("bwrap"), *mounts, *script, given], capture_output=True, text=True
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout)


def test_each_command_says_so_and_loses_nothing(new_course, tmp_path, sandboxing):
    course, download = new_course(), tmp_path / "download"
    download.mkdir()
    (download / "ada_7_1_work.ipynb").write_text(json.dumps(notebook()))
    memclinic("collect", course, download)
    grade(course, "--no-sandbox")
    mark(course, "7", "00-preview", 0.5)
    with editing(course / "source") as source:
        source.cells.append(question("why", "Because."))
    (download / "ada_7_2_work.ipynb").write_text(json.dumps(previewing(RIGHT)))
    commands = [
        ["course", "new", "--lessons", "00"],
        ["course", "course", "--lessons", "03"],
        ["nbgrader", "generate_assignment", START, "--force"],
        ["collect", "course", download],
        ["grade", "course", "--no-sandbox"],
        ["review", "course", "--student", "7", "--question", "00-preview", "--points", "0.5"],
        ["export", "course", "-o", "out"],
        ["feedback", "course", "--format", "canvas", "-o", "out"],
    ]
    for row in on_a_small_disk(tmp_path / "disk", course, commands, [0]):
        assert row["status"] and "No space left" in row["said"], row
        assert row["whole"] and row["again"] == 0, row
