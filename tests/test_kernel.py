"""The magics in a real kernel."""

import time

import psutil
import pytest
from jupyter_client.manager import start_new_kernel


@pytest.fixture(scope="module")
def kernel():
    manager, client = start_new_kernel()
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
