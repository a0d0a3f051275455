"""Plays the Python scenarios that the arguments name. The twin of build/scenarios.h."""

import os
import sys
from importlib import import_module

from memclinic.running import channel
from memclinic.running.child import probe


def play(answer: object) -> None:
    names, inputs = sys.argv[1:], os.environ["CLINIC_INPUTS"]
    scenarios = import_module("scenarios")
    for name in names:
        probe.value(f"@{name}", 0)
        os.environ["CLINIC_INPUTS"] = f"{inputs}/{name}"
        getattr(scenarios, name)(**channel.read_inputs())
