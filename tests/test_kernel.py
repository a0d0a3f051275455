"""The magics in a real kernel."""

import os
import time

import psutil
import pytest
from classroom import RIGHT
from jupyter_client.manager import start_new_kernel
from memclinic.authoring import lessons
from memclinic.checks import catalogue
from memclinic.learner import reset, workspace
from memclinic.running import machine


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    workspace.prepare(folder)
    return folder


@pytest.fixture(scope="module")
def kernel(folder):
    env = os.environ | {"JPY_SESSION_NAME": str(folder / "00_start_here.ipynb")}
    manager, client = start_new_kernel(cwd=folder, env=env)
    client.execute_interactive("%load_ext memclinic")
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def execute(kernel, code):
    messages = []
    reply = kernel[1].execute_interactive(code, output_hook=messages.append, timeout=120)
    return reply["content"], [message["content"] for message in messages]


def test_interrupt_stops_the_child_and_keeps_the_kernel(kernel, tmp_path):
    manager, client = kernel
    note = tmp_path / "pid"
    execute(kernel, "kept = 41")
    client.execute(
        f"%%isolated python --seconds 100\nimport os\nos.symlink(str(os.getpid()), '{note}')\nwhile True: pass"
    )
    deadline = time.monotonic() + 60
    while not note.is_symlink() and time.monotonic() < deadline:
        time.sleep(0.05)
    manager.interrupt_kernel()
    assert client.get_shell_msg(timeout=30)["content"]["ename"] == "Interrupted"
    assert not psutil.pid_exists(int(note.readlink().name))
    assert execute(kernel, "assert kept == 41")[0]["status"] == "ok"
    assert "again" in str(execute(kernel, "%%isolated python\nprint('again')")[1])


def test_check_shows_prints_as_text_and_raises_briefly(kernel):
    execute(kernel, "%%answer 00-preview\ndef preview(frame):\n    print('<b>seen</b>')")
    reply, outputs = execute(kernel, "check('00-preview')")
    card = next(
        output["data"]["text/html"] for output in outputs if "text/html" in output.get("data", {})
    )
    assert "&lt;b&gt;seen" in card
    assert "NoneType" in card
    assert reply["traceback"] == ["CheckFailed: 00-preview is not solved yet."]
    assert not any(output.get("name") == "stderr" for output in outputs)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("%%answer 00-preveiw\nx = 1", "Did you mean 00-preview?"),
        ("check('03-history')", "Run the cell that begins with"),
        ("%%isolated rust\nx", "invalid choice"),
        ("%%isolated python --input absent\nx", "no NumPy array"),
    ],
)
def test_mistakes_are_explained(kernel, code, words):
    reply, _ = execute(kernel, code)
    assert words in reply["evalue"]


def shown(kernel, code):
    return "".join(
        output.get("data", {}).get("text/plain", "") for output in execute(kernel, code)[1]
    )


def test_after_a_reset_no_verdict_is_given_on_the_old_text_which_is_kept(kernel, folder):
    execute(kernel, f"%%answer 00-preview\n{RIGHT}")
    card = shown(kernel, "check('00-preview')")
    assert card.startswith("Passed") and "as it was last run" in card
    (kept,) = reset.reset(folder, catalogue.find("00-preview"))
    assert RIGHT in kept.read_text()  # though it was never saved
    assert "holds another answer" in execute(kernel, "check('00-preview')")[0]["evalue"]
    assert "Next: 00-preview" in shown(
        kernel, "progress = __import__('memclinic').progress; progress()"
    )


@pytest.mark.parametrize(
    "cell", ["%%answer 00-preveiw\nx", "%answer 00-preview\nx", "%%answer 00-preview"]
)
def test_an_answer_cell_that_fails_to_run_leaves_no_old_pass(kernel, cell):
    execute(kernel, f"%%answer 00-preview\n{RIGHT}")
    assert execute(kernel, cell)[0]["status"] == "error"
    assert execute(kernel, "check('00-preview')")[0]["status"] == "error"


def test_blank_lines_above_the_magic_are_counted(kernel):
    execute(kernel, "\n\n%%answer 00-preview\n1 / 0")
    assert "ZeroDivisionError at line 4" in shown(kernel, "check('00-preview')")
    assert "ZeroDivisionError at line 3" in shown(kernel, "\n%%isolated python\n1 / 0")


@pytest.mark.skipif(machine.find("gpu").present, reason="this machine has a GPU")
def test_each_gpu_demonstration_shows_its_recording_until_it_is_edited(kernel):
    written = (cell.source for name in lessons.source_names() for cell in lessons.read(name).cells)
    demonstrations = [text for text in written if text.startswith("%%isolated python --needs gpu")]
    assert len(demonstrations) > 13
    for text in demonstrations:
        assert "A recording. This is what the cell showed on NVIDIA" in shown(kernel, text), text
    assert "recording" not in shown(kernel, demonstrations[0] + "\nprint(1)")


def test_a_cell_gets_only_the_answers_that_it_names(kernel):
    for name in ("read", "split", "match"):
        execute(kernel, f"%%answer 12-{name}\nprint('from {name}')")
    _, shown = execute(kernel, "%%isolated python --with-answers 12-read,12-match\npass")
    assert [f"from {name}" in str(shown) for name in ("read", "split", "match")] == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("cell", "advice"),
    [
        ("%%extension my-module\nint x;", "Give the module's name"),
        ("%%isolated python --extension unseen\npass", "run the cell `%%extension unseen` first"),
        ("%%isolated cpp --extension kept\nint main() {}", "Only a Python cell"),
    ],
)
def test_a_misused_extension_gets_advice(kernel, cell, advice):
    execute(kernel, "%%extension kept\nint x;")
    reply, _ = execute(kernel, cell)
    assert advice in reply["evalue"]
