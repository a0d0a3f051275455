"""Whatever the bytes, each reader of users' files gives a result or says what is wrong.

For a long run with new inputs: FUZZ_EXAMPLES=5000 pytest tests/test_readers_fuzzed.py
"""

import json
import os
import re
from contextlib import suppress
from pathlib import PurePosixPath

import pytest
from classroom import PREVIEW, START
from downloading import packed, unpacked
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from memclinic.checks.cases import packing
from memclinic.errors import UnusableInput
from memclinic.grading import additions, downloads, roster, submissions
from memclinic.grading.lms import systems
from memclinic.grading.lms.senders import Register
from memclinic.notebook import answers, cells
from memclinic.resources import NOTEBOOKS
from nbformat import read as read_notebook
from test_rosters import SAVED

LONG = int(os.environ.get("FUZZ_EXAMPLES", 0))
fuzzed = settings(
    max_examples=LONG or 30, derandomize=not LONG, database=None, deadline=None,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
TEMPLATE = read_notebook(NOTEBOOKS / f"{START}.ipynb", 4)


def made_of(*pieces):
    odd = st.sampled_from("\0\r\n\t \x1a\x85\u200b\ufeff\u0308ß٣²İ/\\.~'\"")
    return st.lists(st.sampled_from(pieces) | odd, max_size=14).map("".join)


@st.composite
def damaged(draw, content):
    result = bytearray(content)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(result)))
        result[start : start + draw(st.integers(0, 4))] = draw(st.binary(max_size=4))
    return bytes(result)


def json_of(texts, keys):
    leaves = st.none() | st.booleans() | st.integers() | texts
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(keys), inner),
        max_leaves=8,
    )


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzed") / "file"


SOURCES = made_of(
    "%%answer ", PREVIEW, "\n", "```", "# @title", "check('", "')", "%", "x", "\ud800"
)
KEYS = ["nbgrader", "grade_id", "solution", "id", "data", "image/png"]
ANYTHING = json_of(SOURCES | st.just(f"{PREVIEW}-answer"), KEYS)
FIELDS = ["source", "id", "metadata", "outputs", "attachments"]
CELLS = st.fixed_dictionaries(
    {"cell_type": st.sampled_from(["code", "markdown", 1])},
    optional=dict.fromkeys(FIELDS, SOURCES | ANYTHING),
)


@fuzzed
@given(st.lists(CELLS | ANYTHING, max_size=4), st.sampled_from(["utf-8", "utf-16", "utf-8-sig"]))
def test_notebooks(found, encoding):
    notebook = cells.parse(json.dumps({"cells": found}).encode(encoding))
    written = cells.cells_of(notebook)
    work = answers.work_in(written, answers.starters(START))
    assert set(work.programs) <= {PREVIEW} and set(answers.lessons_in(written)) <= {START}
    for text in (
        *work.texts.values(),
        *(a.text for a in additions.find(notebook, work, TEMPLATE, START)),
    ):
        assert "\r" not in text and text.encode().decode() == text


@fuzzed
@given(
    damaged(b'{"cells": [{"source": ["%%answer 00-preview\\n"]}]}'),
    damaged(b"2030-01-02 12:00:00.5 UTC"),
)
def test_damaged_notebooks_and_times(notebook, time):
    with suppress(UnusableInput):
        assert len(cells.cells_of(cells.parse(notebook))) <= 2
    with suppress(UnusableInput):
        found = submissions.parse_timestamp(time)
        assert found is None or found.tzinfo is None


@fuzzed
@given(
    st.dictionaries(
        made_of("src/", "a.py", "b.cpp", "..", "-", "\ud800"), SOURCES | ANYTHING, max_size=3
    )
)
@example({"a.py": "\ud800"})
def test_packed_cases(files):
    text = json.dumps({"format": 1, "student": "a", "course": "", "files": files})
    with suppress(UnusableInput):
        for name, source in packing.unpack(text).files.items():
            assert not name.startswith(("/", "-")) and ".." not in name.split("/")
            assert source.encode().decode() == source


HEADINGS = st.lists(
    st.sampled_from(["ID", "Email", "Name", "Identifier", "Group"]), min_size=1
).map(",".join)
ROWS = made_of(",", ";", "\n", "a", "A", "7", "Participant 3", "```", "=", "|", "-")
WORKBOOK = unpacked(SAVED["number"])
WORKBOOKS = st.sampled_from(sorted(WORKBOOK)).flatmap(
    lambda name: damaged(WORKBOOK[name]).map(lambda part: packed(WORKBOOK | {name: part}))
)


@fuzzed
@given(
    st.builds("{}\n{}".format, HEADINGS, ROWS).map(str.encode) | WORKBOOKS | damaged(SAVED["tabs"])
)
def test_rosters(file, content):
    file.write_bytes(content)
    with suppress(UnusableInput):
        people = roster.read(file)
        assert all(re.fullmatch(r"\w[\w.@+~-]*", person.id) for person in people)
        assert len({person.id.casefold() for person in people}) == len(people)
        assert [p.id for p in roster.merge(people, people)] == [p.id for p in people]


NAMES = made_of(
    "_", "_1_", "_22", "a", "anon", "LATE", "_assignsubmission_file", "Participant", ".zip/", START,
    "_attempt_2030-01-02-03-04-05", "_attempt_0000-00-00-00-00-00",
)  # fmt: skip


@fuzzed
@given(st.lists(NAMES.map("{}.ipynb".format).map(PurePosixPath), min_size=1, max_size=3))
def test_names_in_a_download(paths):
    system = systems.of(paths)
    senders = list(filter(None, map(system.named, paths)))
    register = Register([], senders)
    for sender in senders:
        assert "/" not in sender.name
        with suppress(UnusableInput):
            (person,) = system.identify(sender, register).people
            assert re.fullmatch(r"\w[\w.@+~-]*", person.id)
            register.add(person)
            assert system.identify(sender, register).people[0].id == person.id


INNER = packed({"w/a.ipynb": b"{}" * 20, "b.zip": packed({"c.ipynb": b"{}"})})


@fuzzed
@given(damaged(INNER), st.booleans())
def test_zips(file, content, is_a_students):
    file.write_bytes(packed({"a.zip": content, "b.ipynb": b"{}"}) if is_a_students else content)
    read = []
    with suppress(UnusableInput), downloads.opened(file) as files:
        for each in files:
            with suppress(UnusableInput):
                read.append((str(each.path), each.read()))
    assert not is_a_students or ("b.ipynb", b"{}") in read
