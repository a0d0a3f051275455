"""The fork server's main program: import the heavy libraries once, then fork a warden per job.

A CUDA context does not survive a fork, so nothing here may call CUDA, not even `is_available`.
"""

import gc
import os
import signal
import socket
import sys
from importlib import import_module

import cv2  # noqa: F401
import torch  # noqa: F401

from memclinic.running.child import interpreter
from memclinic.running.child.refereeing.baseline import BASELINE
from memclinic.running.supervision import warden


def main() -> None:
    control = socket.socket(fileno=os.dup(sys.stdin.fileno()))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # no zombies
    warden.allow_inspection(False)  # or one answer could tamper with all later ones
    warden.rename(warden.NAME)
    BASELINE.add_imported()
    gc.freeze()  # or each child's first collection would copy the whole heap
    control.sendall(b"r")
    while True:
        kind, descriptors, _, _ = socket.recv_fds(control, 1, 1)
        if not descriptors:
            os._exit(0)
        if kind == b"o":  # making an optimizer imports this, which takes longer than torch itself
            import_module("torch._dynamo")
        if os.fork() == 0:
            try:
                control.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                warden.serve(socket.socket(fileno=descriptors[0]), interpreter.start)
            finally:
                os._exit(0)
        os.close(descriptors[0])


if __name__ == "__main__":
    main()
