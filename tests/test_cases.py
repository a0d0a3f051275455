"""Drawing and judging cases, in a folder and in a notebook. tally/ is a small project that is quick to judge."""

import json
import os
import re
import signal
import threading
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from classroom import memclinic
from hypothesis import given, strategies
from IPython.core.error import UsageError
from memclinic.authoring import cases as proving
from memclinic.authoring import proofs
from memclinic.checks import cases as package
from memclinic.checks import catalogue
from memclinic.checks.cases import bank, drawing, folders, judging, packing
from memclinic.checks.cases.drawing import Case, Owner
from memclinic.checks.judge import judge
from memclinic.cli import rechecking
from memclinic.errors import UnusableInput
from memclinic.notebook import cards, cases, magics
from memclinic.running import whole_projects

TESTS = Path(__file__).parent
STEPS = "tally/steps.py"
KEPT, HALVED, LENT = "0a01", "0a02", "0a03"
pytestmark = pytest.mark.needs("compiler")


@pytest.fixture(scope="module", autouse=True)
def tally():
    known = dict(catalogue.exercises())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bank, "FOLDER", TESTS)
        patch.setattr(package, "__path__", [*package.__path__, str(TESTS)])
        exercise = bank.project("tally").exercise
        patch.setattr(catalogue, "exercises", lambda: known | {exercise.id: exercise})
        yield exercise


@pytest.fixture
def case():
    return Case("tally", (KEPT, HALVED, LENT), {"amplify": "boost", "gain": 33})


@pytest.fixture
def folder(case, tmp_path):
    return folders.create(tmp_path / "my case", case).folder


def fix(folder, *bugs):
    (folder / STEPS).write_text(drawing.files_of(folders.load(folder).case, bugs)[STEPS])


def rows(folder):
    done = memclinic("check", folder, "--json")
    return done.returncode, [(row["verdict"], row["points"]) for row in json.loads(done.stdout)]


def test_each_symptom_earns_its_own_points_and_opens_its_account(folder):
    assert memclinic("account", folder).returncode == 2
    fix(folder, HALVED)
    assert rows(folder) == (1, [("failed", 0), ("passed", 2), ("failed", 0), ("passed", 0)])
    told = memclinic("account", folder / "tally").stdout
    assert "Symptom 2" in told and "The expert read boost." in told and "Symptom 1" not in told
    fix(folder, KEPT, HALVED, LENT)
    assert rows(folder) == (0, [("passed", 2)] * 3 + [("passed", 0)])


def test_watching_gives_a_verdict_for_each_save_and_outlasts_a_mistake(folder, monkeypatch):
    def learner():
        """Each `yield` is one look at the folder."""
        yield from range(3)
        (folder / "notes.txt").write_text("This is no source file, so it starts no check.")
        yield from range(3)
        (folder / "table.h").write_text("0," * packing.MOST_CHARACTERS)
        yield from range(3)
        (folder / "table.h").write_text("// A save that is half done starts none either.")
        yield
        (folder / "table.h").unlink()
        fix(folder, HALVED)
        yield from range(3)
        raise KeyboardInterrupt

    steps = learner()
    clock = SimpleNamespace(sleep=lambda _: next(steps), strftime=str)
    monkeypatch.setattr(rechecking, "time", clock)
    done = memclinic("check", folder, "--watch", "--json")
    assert (done.returncode, done.stderr.count("too large")) == (0, 1)
    assert "".join(re.findall(r'"points": (\d)', done.stdout)) == "0000" + "0200"
    assert "one folder" in memclinic("check", folder, folder, "--watch").stderr


def test_an_interrupt_ends_every_process_of_a_case(case, tally, tmp_path):
    (started := tmp_path / "started").mkdir()
    files = drawing.files_of(case)
    files[STEPS] += f"import os, time\nopen(f'{started}/{{os.getpid()}}', 'w')\n"
    files[STEPS] += f"time.sleep(20)\nopen('{started}/late', 'w')\n"

    def press():
        while len(list(started.iterdir())) < whole_projects.PROCESSES_AT_ONCE:
            time.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        judging.judge(case, files, posed=replace(tally, seconds=60))
    signal.signal(signal.SIGUSR1, before)
    assert not (started / "late").exists()
    assert [psutil.pid_exists(int(file.name)) for file in started.iterdir()] == [False, False]


def test_breaking_what_was_not_reported_earns_nothing(case):
    files = drawing.files_of(case)  # two bugs more than this case reports
    verdict = judging.judge(replace(case, bugs=(KEPT,)), drawing.files_of(case, [KEPT]))
    assert (verdict.points, verdict.results[0].fault, verdict.results[0].account) == (0, None, "")
    assert "once everything else works" in cards.of_verdict(verdict).text
    assert "line" not in judging.judge(case, files).message  # nor does a crash say where to look


@pytest.mark.parametrize("other", [{"gain": 34}, {"amplify": "amplify"}])
def test_a_solved_project_of_another_variant_earns_nothing(case, other):
    theirs = drawing.files_of(replace(case, variant=case.variant | other), case.bugs)
    assert judging.judge(case, theirs).points == 0


@pytest.mark.parametrize(
    ("added", "words"),
    [
        ("def f(:\n", f"{STEPS}: SyntaxError at line 1"),
        ("nothing\n", f"raised in {STEPS}, line 1."),
    ],
)
def test_a_slip_is_reported_with_its_file_and_line(case, added, words):
    files = drawing.files_of(case, case.bugs)
    verdict = judging.judge(case, files | {STEPS: added + files[STEPS]})
    assert verdict.points == 0 and words in verdict.message


def test_a_broken_check_is_not_run_and_never_a_zero(case, monkeypatch):
    scenario = bank.project("tally").scenarios["kept"]
    broken = replace(scenario, checks=[lambda seen: 1 / 0])
    monkeypatch.setitem(bank.project("tally").scenarios, "kept", broken)
    verdict = judging.judge(case, drawing.files_of(case, case.bugs))
    assert (verdict.status, verdict.points, verdict.broken) == ("not_run", None, True)


def test_the_proofs_reject_a_wrong_reason_and_a_wrong_fix_that_passes(tmp_path, monkeypatch):
    project = bank.project("tally")
    monkeypatch.setitem(project.bugs, KEPT, replace(project.bugs[KEPT], fails="segfault"))
    monkeypatch.setattr(proving, "ATTEMPTS", tmp_path)
    (tmp_path / "tally").mkdir()
    (tmp_path / f"tally/{KEPT}.toml").write_text(
        f'[[wrong]]\nname = "right"\nfails = "is_amplified"\n'
        f'edit = [{{file = "{STEPS}", old = "values[:]", new = "values.copy()"}}]'
    )
    found = list(proofs.prove(proving.plan("tally", KEPT)))
    assert [proof.verdict for proof in found] == ["failed", "failed"]
    assert "got is_amplified" in found[0].message and "got a pass" in found[1].message


def test_drawing_never_overwrites(folder, tmp_path):
    fix(folder, KEPT)
    before = folders.read(folder)
    for place, words in (
        (folder, "holds a case"),
        (folder / STEPS, "not an empty"),
        (tmp_path, "not an empty"),
    ):
        done = memclinic("case", place, "--seed", 1)
        assert done.returncode == 2 and words in done.stderr
    assert folders.read(folder) == before


def test_files_are_read_as_editors_and_builds_leave_them(folder):
    before = folders.read(folder)
    (folder / STEPS).write_bytes(b"\xef\xbb\xbf" + before[STEPS].replace("\n", "\r\n").encode())
    (folder / "Mine.H").write_bytes("// café\r\n".encode("utf-16"))
    for name in (
        "build/a.cpp",
        ".ipynb_checkpoints/a.py",
        "out/a.cpp",
        "out/CMakeCache.txt",
        "._a.py",
    ):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("left over")
    os.mkfifo(folder / "pipe.py")
    (folder / "loop").symlink_to(folder)
    assert folders.read(folder) == before | {"Mine.H": "// café\n"}


def test_a_folder_that_cannot_be_checked_gets_its_cause(folder, tmp_path):
    def said():
        done = memclinic("check", folder)
        assert done.returncode == 2
        return done.stderr

    (folder / "table.h").write_text("0," * packing.MOST_CHARACTERS)
    assert "too large" in said() and "table.h" in said()
    (folder / "table.h").unlink()
    record = json.loads((folder / folders.RECORD).read_text())
    for changed, words in (({"bugs": ["ffff"]}, "newer memclinic"), ({"variant": 3}, "damaged")):
        (folder / folders.RECORD).write_text(json.dumps(record | changed))
        assert words in said()
    (folder / folders.RECORD).unlink()
    assert "has lost its hidden" in said()


def test_hints_come_one_at_a_time_for_each_symptom(folder):
    counts = [memclinic("hint", folder, n).stdout.count("Hint") for n in (1, 1, 2, 1, 1)]
    assert counts == [1, 2, 1, 3, 3]
    assert "symptoms 1 to 3" in memclinic("hint", folder, 4).stderr


@given(strategies.dictionaries(strategies.sampled_from(["a.py", "b/é c.h"]), strategies.text()))
def test_packing_keeps_any_text(files):
    packed = packing.Packed(Owner("a\n#b", "1-c"), files)
    assert packing.unpack(packing.pack(packed)) == packed


@pytest.mark.parametrize(
    "names",
    [["../a.py"], ["/a.py"], ["a//b.py"], ["-o.cpp"], ["a.so"], ["a\0.py"], ["a.py", "a.py/b.py"]],
)
def test_a_packed_file_must_be_a_source_inside_the_project(tally, names):
    verdict = judge(tally, packing.pack(packing.Packed(Owner(), dict.fromkeys(names, ""))))
    assert verdict.points == 0 and "cannot hold a file" in verdict.message


@pytest.mark.parametrize("text", ["{", "[]", '{"format": 1}', "[" * 99_000])
def test_a_damaged_answer_cell_says_so(tally, text):
    assert "damaged" in judge(tally, text).message


def test_a_notebook_alone_brings_the_work_to_another_folder(tally, tmp_path, monkeypatch):
    texts = {}
    for place in ("home", "bare", "drawn", "edited"):
        (tmp_path / place).mkdir()
        monkeypatch.chdir(tmp_path / place)
        if place != "bare":
            cases.open_case(tally.id, " Ada ", "1-c")
        if place in ("home", "edited"):
            fix(cases.folder_of(tally), KEPT if place == "home" else LENT)
        assert cases.is_behind(tally, "", Path()) == (place in ("home", "edited"))
        texts[place], _ = cases.renew(tally, texts.get("home", ""))
        assert not cases.is_behind(tally, texts[place], Path())
    assert texts["home"] == texts["bare"] == texts["drawn"] != texts["edited"]
    assert Path(f"attempts/{tally.id}.txt").read_text() == texts["home"]


def test_validate_fails_on_work_that_the_notebook_lacks(tally, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NBGRADER_VALIDATING", "1")
    cases.open_case(tally.id)
    saved, _ = cases.renew(tally, "")
    fix(cases.folder_of(tally), KEPT, HALVED, LENT)
    magics.ClinicMagics().answer(tally.id, saved)
    with pytest.raises(magics.CheckFailed, match="differ from the copy"):
        magics.check(tally.id)


def test_a_project_that_claims_to_have_finished_earns_nothing(case):
    early = (
        "import os\nfrom memclinic.running import channel\nchannel.send('complete')\nos._exit(0)"
    )
    verdict = judging.judge(case, drawing.files_of(case) | {STEPS: early})
    assert verdict.points is None and "`channel.send`" in verdict.held
    assert "line 3 of steps.py" in verdict.held


def test_another_id_puts_the_work_away_and_no_id_keeps_it(tally, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="Type your ID"):
        cases.open_case(tally.id, "", "1-c")
    with pytest.raises(UnusableInput, match="open_case"):
        cases.renew(tally, "")
    assert "&lt;b&gt;" in cases.open_case(tally.id, "aad", "1-c")._repr_html_()
    fix(cases.folder_of(tally), KEPT)
    work = folders.read(cases.folder_of(tally))
    for same in ("", "AAD"):
        cases.open_case(tally.id, same, "1-c")
        assert folders.read(cases.folder_of(tally)) == work
    assert f"attempts/{tally.id}" in cases.open_case(tally.id, "ada", "1-c").text
    assert folders.read(Path("attempts", tally.id)) == work != folders.read(cases.folder_of(tally))
