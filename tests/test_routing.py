"""A learner's notebook and commands, with a real runner."""

import json
import os
import re
from dataclasses import replace

import classroom
import pytest
from classroom import PREVIEW, RIGHT, WRONG
from jupyter_client.manager import start_new_kernel
from memclinic import doctor
from memclinic.checks import catalogue
from memclinic.checks.cases import bank, drawing, judging
from memclinic.checks.judge import judge
from memclinic.checks.remote import client, connections, routing, wire
from memclinic.checks.remote.routing import Route
from memclinic.checks.verdicts import Result, Verdict
from memclinic.cli import app
from memclinic.learner import standing
from memclinic.notebook import cards
from memclinic.running.reports.faults import Fault
from serving import Caller
from typer.testing import CliRunner

pytestmark = pytest.mark.needs("compiler", "opencv")


@pytest.fixture
def laptop(runner, monkeypatch, tmp_path):
    """It can check no exercise itself."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv(connections.RUNNER, runner.url)
    monkeypatch.setenv(connections.TOKEN, runner.token)
    monkeypatch.setattr(routing, "lacks_for", lambda exercise: "a compiler")
    monkeypatch.setattr(routing, "judge", lambda e, *_, **__: Verdict(e, not_run="No compiler."))


def memclinic(*words):
    return CliRunner().invoke(app, list(map(str, words)))


@pytest.mark.parametrize("source", [WRONG, "def preview(frame):\n    draw(a=frame)\n    1 / 0"])
def test_the_card_is_the_same_as_on_the_runners_own_machine(runner, laptop, source):
    exercise = catalogue.find(PREVIEW)
    routed = Route(pictures=True).judge(exercise, source)
    here, there = (cards.of_verdict(v).html for v in (judge(exercise, source), routed.value))
    varying = re.compile(r"0x[0-9a-f]+|base64,iVBORw0KGgo[^\"]+")
    assert varying.sub("", there) == varying.sub("", here)
    assert routed.notes == [f"This ran on the runner at {runner.url}."]


@pytest.mark.parametrize(
    ("course", "status"),
    [({}, "failed"), ({"seconds": 60}, "failed"), ({"megabytes": 2000}, "not_run")],
)
def test_a_runner_with_less_memory_than_the_course_allows_gives_no_failure(laptop, course, status):
    hungry = f"import time\nkept = bytearray(b'x') * (1000 << 20)\ntime.sleep(2)\n{RIGHT}"
    verdict = Route().judge(replace(catalogue.find(PREVIEW), **course), hungry).value
    assert verdict.status == status
    assert ("`--course`" in verdict.message) == (status == "not_run")


def test_the_commands_count_the_runner_in(runner, laptop, tmp_path, monkeypatch):
    (path := tmp_path / "00_start_here.ipynb").write_text(json.dumps(classroom.previewing(RIGHT)))
    checked = memclinic("check", path, "--json")
    assert json.loads(checked.stdout)[0]["verdict"] == "passed" and runner.url in checked.stderr
    found = standing.of_folder(tmp_path, {})
    assert [row.state for row in found.rows[:2]] == ["passed", "not_started"]
    assert json.loads(memclinic("list", "--json").stdout)[0]["runs_on"] == "runner"
    monkeypatch.setattr(doctor, "_tried", doctor.machine.find)
    assert f"With the runner at {runner.url}, it can check" in doctor.report()
    monkeypatch.setenv(connections.TOKEN, "revoked")
    found = standing.of_folder(tmp_path, {})
    assert [row.state for row in found.rows[:2]] == ["passed", "waiting"]
    assert "refused your token" in repr(found)


def test_verify_uses_the_runner_only_when_told_to(runner, laptop, monkeypatch):
    used = []
    monkeypatch.setattr(doctor, "warm", lambda: None)
    monkeypatch.setattr(
        "memclinic.authoring.verify.plan", lambda *_, **__: used.append(Route().has_runner) or []
    )
    assert runner.url in memclinic("verify", "00", "--runner").stderr
    assert runner.url not in memclinic("verify", "00").stderr
    assert used == [True, False] and os.environ[connections.RUNNER] == connections.NONE


def test_a_case_keeps_its_points_and_accounts(laptop, monkeypatch):
    case = drawing.draw("trainer", 0, count=2)
    files, exercise = drawing.files_of(case), bank.project("trainer").exercise
    titles, account = judging.titles(case), drawing.worded(case, drawing.bugs_of(case)[0].account)
    results = [Result(titles[0], None, bank.POINTS_A_BUG, account=account)]
    results += [Result(titles[1], Fault("segfault", "It crashed.")), Result(titles[2], None)]
    verdict = Verdict(replace(exercise, points=2 * bank.POINTS_A_BUG), results=results)

    def ask(connection, request, form, *_):
        sent = wire.read(wire.Request, request.model_dump_json()).root.project
        assert sent.case() == case and "trainer/model.py" in sent.files
        return wire.read(form, wire.CheckResult.of(verdict).model_dump_json())

    monkeypatch.setattr(client, "ask", ask)
    judged = Route().judge_case(case, files).value
    assert cards.of_verdict(judged) == cards.of_verdict(verdict) and judged.points == 2


def test_a_running_kernel_follows_a_connection(runner, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv(connections.RUNNER)
    manager, kernel = start_new_kernel(cwd=tmp_path, env=os.environ | {"MEMCLINIC_CXX": "absent"})

    def run(code, interrupt=False):
        shown = []

        def see(message):
            shown.append(message["content"].get("data", {}).get("text/plain", ""))
            if interrupt and shown[-1].startswith("Running on the runner"):
                manager.interrupt_kernel()

        reply = kernel.execute_interactive(code, output_hook=see, timeout=120)
        return reply["content"].get("ename") or "".join(shown)

    try:
        run("%load_ext memclinic\nimport numpy, sys\nrow = numpy.arange(6)[::2]")
        shell = "%%isolated sh --project doorbell --needs opencv\ncat noon.txt > copy.txt"
        assert "Not run. This needs a C++ compiler" in run(shell)
        assert run("'httpx' in sys.modules or 'pydantic' in sys.modules") == "False"
        connections.remember(connections.Connection(runner.url, runner.token))
        assert f"This ran on the runner at {runner.url}." in run(shell)
        project = tmp_path / "doorbell"
        assert (project / "copy.txt").read_bytes() == (project / "noon.txt").read_bytes()
        run(f"%%answer {PREVIEW}\n{RIGHT}")
        run("%%isolated python --input row --with-answers 00-\npreview(row).numpy().tofile('kept')")
        later = run("%%isolated python\nimport numpy\nprint(numpy.fromfile('kept', int))")
        assert "[255 253 251]" in later and runner.url in later
        assert run("%%isolated python --seconds 200\nwhile True: pass", True) == "Interrupted"
        assert Caller(runner).result(source="print(1)")["output"] == [
            "1\n"
        ]  # its one worker is free
        run("%env NBGRADER_VALIDATING=1")
        assert "Not run." in run(shell)
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
