"""What run_autograder runs, in /autograder/. setup.sh runs it once with --prepare."""

import os
import sys
from pathlib import Path

from memclinic import doctor
from memclinic.grading.gradescope import container
from memclinic.grading.gradescope.autograder import Autograder
from memclinic.running.build import builds

if __name__ == "__main__":
    if sys.argv[1:] == ["--prepare"]:
        doctor.warm()
        builds.refresh("full")  # an answer may name torch::nn, and 768 MB could not compile this
        container.prepare(Path.cwd(), Path("/"))
        print(doctor.report())
    else:
        Autograder(Path.cwd()).run()
        os._exit(0)  # an answer may still be running, and Gradescope's time is nearly up
