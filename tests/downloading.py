"""Downloads as an LMS makes them, and the commands that read and answer them."""

import csv
import io
import json
import zipfile

from classroom import RIGHT, START, WRONG, as_bytes, memclinic, previewing

GOOD, BAD = as_bytes(previewing(RIGHT)), as_bytes(previewing(WRONG))


def packed(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, each in files.items():
            archive.writestr(name, as_bytes(each))
    return content.getvalue()


def unpacked(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, files):
    path.write_bytes(packed(files))
    return path


def collect(course, files, *options, people=None):
    if people:
        (course.parent / "roster.csv").write_text(people)
        options += ("--roster", course.parent / "roster.csv")
    done = memclinic("collect", course, zipped(course.parent / "a.zip", files), "--json", *options)
    assert done.returncode != 2, done.stderr
    rows = {row["file"]: row for row in json.loads(done.stdout)}
    assert done.returncode == any(row["status"] == "not_placed" for row in rows.values())
    return rows


def placed(course, lesson=START):
    found = course.glob(f"submitted/*/{lesson}/{lesson}.ipynb")
    return {path.parts[-3]: path.read_bytes() for path in found}


def export(course, style, *options):
    done = memclinic("export", course, "--format", style, *options)
    assert done.returncode == 0, done.stderr
    return list(csv.reader(done.stdout.splitlines()))


def hand_back(course, style, *options):
    """The archive's files, and by student why any feedback was left out."""
    path = course.parent / "feedback.zip"
    path.unlink(missing_ok=True)
    done = memclinic("feedback", course, "--format", style, "-o", path, "--json", *options)
    assert done.returncode != 2, done.stderr
    left = {
        r["student"]: r["message"] for r in json.loads(done.stdout) if r["status"] == "left_out"
    }
    assert done.returncode == bool(left)
    return unpacked(path.read_bytes()) if path.exists() else {}, left
