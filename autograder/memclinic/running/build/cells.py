"""Builds a lesson's cell, or an answer with its check's driver. The whole program is cached."""

import os
import re
import time
from pathlib import Path

from memclinic.running.build import builds, inputs, inspection, nodiscard
from memclinic.running.build import cache as store
from memclinic.running.drivers import Driver
from memclinic.running.supervision.processes import MB, Ending, Limits
from memclinic.text import read_source

ANSWER_LIMITS = Limits(seconds=120, memory_bytes=4000 * MB, stdin=os.devnull)


def build(
    source: Path, driver: Driver | None, program: Path, link: bool, announce: builds.Announce
) -> Ending | None:
    """Build `source`, followed by a check's driver, into `program`. Returns only a failure."""
    text = read_source(source)
    driver_text = driver.whole_text if driver else ""
    tier = builds.tier_of(text)
    if tier != "light":
        builds.refresh("light")  # which the support objects come from
    shared = builds.refresh(tier)
    self_contained = not re.search(r'#\s*include\s*"', text)

    def key() -> str:
        return store.digest(builds.setting(), source.name, text, driver, shared and shared.digest)

    if self_contained and store.recall(key(), program) is not None:
        return None
    unit, compiled, rule = source, program.with_suffix(".o"), program.with_suffix(".d")
    if driver:
        unit = program.with_name("unit.cpp")
        inspection.write_unit(unit, source, text, driver, probe=True)
    with_torch = source.suffix != ".cu" or bool(
        re.search(r"#\s*include\s*<(torch|ATen|opencv2)/", text)
    )
    with_cuda = source.suffix == ".cu" or builds.uses_cuda(text + driver_text)
    if with_torch:  # the support objects need this header, whatever the program does
        builds.header("light", announce)
    if unit.suffix == ".cu":
        command = builds.nvcc_command()
    else:
        command = [
            builds.compiler(),
            *builds.header(tier, announce),
            *builds.flags(),
            *builds.instrumentation(),
            "-x",
            "c++",
        ]
    command += ["-c", unit, "-MD", "-MF", rule, "-o", compiled]
    shared, started = shared or builds.precompiled(tier), time.time_ns()
    ending = builds.invoke(command, program.parent, ANSWER_LIMITS)
    if ending.status != 0 and nodiscard.discards(ending.output):
        # In a lesson, finding a discarded conversion is the learner's work.
        ending = builds.invoke([*command, "-Wno-unused-result"], program.parent, ANSWER_LIMITS)
    if ending.status == 0 and driver:
        inspection.inspect([compiled], {source.name: text}, driver.withheld)
    if ending.status == 0 and link:
        command = [
            builds.compiler(),
            compiled,
            *builds.link_flags(with_torch, with_cuda),
            "-o",
            program,
        ]
        ending = builds.invoke(command, program.parent, ANSWER_LIMITS)
    if ending.status != 0:
        return ending
    if self_contained and link:
        read, ours = builds.read_besides(rule, shared), (program.parent, builds.NATIVE)
        if used := inputs.collect(read, builds.search_path(), started, ours):
            store.remember(key(), program, used)
    return None
