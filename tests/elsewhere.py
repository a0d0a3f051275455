"""Takes from this Python what Windows and macOS lack, and gives it Windows's habits.

It is still Linux underneath. So it shows that the course does without these things, and no more.
"""

import builtins
import io
import os
import platform
import signal
import sys
import sysconfig
from pathlib import PurePath

MODULES = (
    "fcntl resource pwd grp termios tty pty syslog seccomp pyseccomp cuda tensorrt tensorrt_rtx"
)
OF_OS = """fork forkpty execv sched_getaffinity sysconf confstr uname getuid geteuid getgid setsid
    killpg getpriority pidfd_open memfd_create symlink fchmod chown mkfifo O_NOFOLLOW O_DIRECTORY WNOHANG"""
OF_SIGNAL = "SIGKILL SIGUSR1 SIGUSR2 SIGHUP SIGCHLD SIGBUS SIGTRAP SIGXFSZ SIGRTMAX SIGALRM alarm"
STANDARD = sysconfig.get_path("stdlib")


def become_windows():
    platform.uname()
    platform.system = lambda: "Windows"
    os.environ.update(PATH="", USERNAME="José")
    sys.modules.update(dict.fromkeys(MODULES.split()))
    for module, names in ((os, OF_OS), (signal, OF_SIGNAL)):
        for name in names.split():
            vars(module).pop(name, None)
    builtins.open = io.open = _as_on_windows(io.open)
    PurePath.__lt__ = lambda path, other: str(path).lower() < str(other).lower()
    sys.stdout.reconfigure(encoding="cp1252", errors="strict")
    sys.addaudithook(_refuse_linux)


def _as_on_windows(real):
    def opened(file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, *a, **k):
        if "b" not in mode:
            encoding = "cp1252" if encoding in (None, "locale") else encoding
            newline = "\r\n" if newline is None and "r" not in mode else newline
        return real(file, mode, buffering, encoding, errors, newline, *a, **k)

    return opened


def _refuse_linux(event, arguments):
    """Libraries choose by sys.platform, which cannot be changed. So only the course is refused."""
    if event in ("open", "os.listdir", "os.scandir"):
        is_linux = str(arguments[0]).startswith(("/proc", "/sys", "/dev"))
    else:
        is_linux = event in ("ctypes.dlopen", "subprocess.Popen")
    if is_linux and _is_the_course():
        raise SystemError(f"Windows cannot do {event}{arguments[:2]}")


def _is_the_course():
    frame = sys._getframe(2)
    while frame:
        name = frame.f_code.co_filename
        is_plumbing = name.startswith(STANDARD) and "site-packages" not in name or name == __file__
        if not is_plumbing:
            return frame.f_globals.get("__name__", "").startswith("memclinic")
        frame = frame.f_back
    return False
