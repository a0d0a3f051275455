"""Peak memory of a kernel and all that it starts, against the 2 GB that Binder gives.

Runs each solution notebook, starting from an empty cache, and then an answer that allocates
without end. Pages that processes share are counted once (proportional set size).
"""

import contextlib
import os
import tempfile
import threading

import nbformat
import psutil
from measure import finish, report
from memclinic import resources
from nbclient import NotebookClient

BINDER_BYTES = 2e9
RUNAWAY = "%%isolated python\nkept = []\nwhile True: kept.append(b'x' * 2**22)"


def children_bytes() -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


def peak_bytes(lesson: str, folder: str) -> int:
    notebook = nbformat.read(resources.SOLUTIONS / f"{lesson}.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell(RUNAWAY))
    client = NotebookClient(notebook, timeout=600, allow_errors=True)
    running = threading.Thread(target=client.execute, kwargs={"cwd": folder})
    running.start()
    peak = 0
    while running.is_alive():
        peak = max(peak, children_bytes())
        running.join(0.02)
    return peak


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as folder:
        os.environ.update(MEMCLINIC_CACHE=empty, CUDA_VISIBLE_DEVICES="")
        for name in resources.lesson_names():
            peak = peak_bytes(name, folder)
            report(
                name,
                f"{peak / 1e6:,.0f} MB, {peak / BINDER_BYTES:.0%} of Binder's",
                peak < BINDER_BYTES,
            )
    finish()
