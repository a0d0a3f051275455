"""Starts JupyterLab on a learner's folder."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote

from memclinic import platforms

# Installing the package registers the extension too. Naming it here keeps a checkout's current.
EXTENSIONS = Path(__file__).parents[1] / "notebook" / "labextensions"
SETTINGS = EXTENSIONS.with_name("labsettings")


def start(folder: Path, notebook: str | None, options: list[str]) -> NoReturn:
    command = [sys.executable, "-m", "jupyterlab"]
    command += [f"--{app}.extra_labextensions_path={EXTENSIONS}" for app in ("LabApp", "RiseApp")]
    if notebook:
        command.append(f"--LabApp.default_url=/lab/tree/{quote(notebook)}")
    # No pop-up about news or upgrades in front of a room, and no request to the internet.
    command += [f"--LabApp.app_settings_dir={SETTINGS}", "--LabApp.extension_manager=readonly"]
    os.chdir(folder)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    if platforms.is_windows():  # where exec would leave the server behind, beyond Ctrl+C
        server = subprocess.Popen([*command, *options])
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server gets it too, and decides
        sys.exit(server.wait())
    # Not a login shell, whose profile on Debian would drop this environment from the PATH.
    terminal = {"shell_command": [os.environ.get("SHELL") or shutil.which("bash") or "sh"]}
    command.append(f"--ServerApp.terminado_settings={terminal!r}")
    if os.geteuid() == 0:
        command.append("--allow-root")
    os.execv(sys.executable, [*command, *options])
