"""Tells the user's code from the libraries' and from ours."""

import os
import sysconfig
import traceback
from pathlib import Path

import torch

PLUMBING = (f"{Path(torch.__file__).parent}{os.sep}", f"{Path(__file__).parent}{os.sep}")
# Other modes and tensor subclasses pass an operation on through these. They did not ask for it.
_RELAYS = ("__torch_dispatch__", "__torch_function__")
_LIBRARIES = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))


def is_users(filename: str) -> bool:
    return not filename.startswith((*PLUMBING, *_LIBRARIES, "<frozen"))


def users_line() -> tuple[str, int]:
    """The innermost line outside installed libraries; failing that, outside PyTorch."""
    frames = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_stack(None)
        if frame.f_code.co_name not in _RELAYS
    ]
    frames = [place for place in frames if not place[0].startswith(PLUMBING)]
    own = [place for place in frames if is_users(place[0])]
    return (own or frames or [("", 0)])[0]
