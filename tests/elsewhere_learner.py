"""A learner's day without Linux. Run in an empty folder, it leaves what it saw in seen.json."""

import contextlib
import io
import json
import os
import sys
from pathlib import Path

import elsewhere
import torch  # noqa: F401  (its Linux build loads itself in Linux's ways)

elsewhere.become_windows()

from IPython.core.interactiveshell import InteractiveShell  # noqa: E402
from IPython.utils.capture import capture_output  # noqa: E402
from memclinic.checks.version import version  # noqa: E402
from memclinic.cli import main  # noqa: E402

SEEN = Path("seen.json").resolve()
FOLDER = "José's work"


def command(*words):
    sys.argv = ["memclinic", *words]
    pipe = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    status = 0
    with contextlib.redirect_stdout(pipe), contextlib.redirect_stderr(io.StringIO()) as errors:
        try:
            main()
        except SystemExit as ending:
            status = ending.code
    return status, pipe.buffer.getvalue().decode() + errors.getvalue()


def cell(text):
    with capture_output() as captured:
        result = shell.run_cell(text)
    error = result.error_before_exec or result.error_in_exec
    shown = "".join(output.data.get("text/plain", "") for output in captured.outputs)
    return error and f"{type(error).__name__}: {error}", captured.stdout + shown


seen = {"version": version(), "lab": command("lab", FOLDER, "--no-start")}
os.chdir(FOLDER)
shell = InteractiveShell.instance()
for name, steps in json.loads(sys.stdin.buffer.read()).items():
    seen[name] = [cell(step) if isinstance(step, str) else command(*step) for step in steps]
SEEN.write_text(json.dumps(seen))
