"""What run_autograder runs, in /autograder/. setup.sh runs it once with --prepare."""

import os
import sys
from pathlib import Path

from memclinic.grading.gradescope import image
from memclinic.grading.gradescope.autograder import Autograder

if __name__ == "__main__":
    if sys.argv[1:] == ["--prepare"]:
        image.prepare(Path.cwd())
    else:
        Autograder(Path.cwd()).run()
        os._exit(0)  # an answer may still be running, and Gradescope's time is nearly up
