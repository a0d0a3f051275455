"""Engines that really run, the editions that run them, and the engines that checks keep."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from memclinic.authoring import lessons
from memclinic.checks import canaries, catalogue, kept_engines
from memclinic.checks.judge import judge
from memclinic.resources import PACKAGE
from memclinic.running import editions, machine, programs, toolchain
from memclinic.running.editions import Edition
from memclinic.running.programs import Program, Run
from memclinic.running.sandbox import box, mounts

RUNS = Path(__file__).with_name("gpu_programs") / "engine_runs.py"
MISTAKES = {
    "wrong_temporary": ("device-use-after-free", "`x` has been freed"),
    "wrong_temporary_in_a_list": ("device-use-after-free", "`x` has been freed"),
    "wrong_host_tensor": ("wrong-device", "ordinary host memory"),
    "wrong_array": ("wrong-device", "CUDA does not know"),
    "wrong_dtype": ("wrong-dtype", "`y` was given a tensor of float16"),
    "wrong_strides": ("not-contiguous", "strides (1, 800)"),
    "wrong_alignment": ("misaligned", "128 bytes past"),
    "wrong_size": ("too-small", "room for 12,784"),
}
RACES = {
    "race_for_the_input": "stream-race",
    "race_for_the_output": "stream-race",
    "race_with_a_free": "freed-while-in-use",
}


@pytest.fixture(scope="module")
def edition():
    if missing := machine.lacking(["engine"]):
        pytest.skip(f"Not run. {missing}")
    try:
        return canaries.prove("engine", programs.run).edition
    except canaries.Unproved as error:
        pytest.skip(f"Not run. This needs an NVIDIA GPU that its TensorRT supports. {error}")


def environment(edition):
    path = str(PACKAGE.parent) if edition.python else os.environ.get("PYTHONPATH", "")
    return {**os.environ, "MEMCLINIC_TENSORRT": edition.module, "PYTHONPATH": path}


def test_watch_stops_each_mistake_and_nothing_else(edition, tmp_path):
    argv = [edition.python or sys.executable, RUNS, tmp_path / "engine", "watch"]
    done = subprocess.run(argv, env=environment(edition), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    said = json.loads(done.stdout.splitlines()[-1])
    assert list(said) == list(MISTAKES)
    for name, (_, words) in MISTAKES.items():
        assert words in said[name] and "At engine_runs.py, line" in said[name]


def test_run_reports_each_mistake_and_race_once(edition, command, tmp_path):
    python = edition.python or sys.executable
    choice = f"MEMCLINIC_TENSORRT={edition.module}"
    argv = ["env", choice, python, RUNS, tmp_path / "engine"]  # the build is guarded too
    done = command("run", "--json", tmp_path / "report", "--", *argv)
    report = json.loads((tmp_path / "report").read_text())
    assert (report["status"], done.returncode) == (0, 1), done.stderr
    found = []
    for finding in report["findings"]:
        functions = [frame["function"] for frame in finding["stacks"][-1]["frames"]]
        case = next((f for f in functions if f.startswith(("right_", "wrong_", "race_"))), None)
        found.append((case, finding["kind"]))
    wanted = {name: kind for name, (kind, _) in MISTAKES.items()} | RACES
    assert found == list(wanted.items()), done.stderr


def test_a_sandboxed_answer_cannot_spoil_the_kept_engine(edition, sandboxing):
    exercise, sandbox = catalogue.find("13-sizes"), box.Sandbox()
    written = lessons.read(exercise.lesson).written[exercise.id]
    tidy = """
from memclinic.running.build import cache
for file in cache.root().glob("engines/*"):
    file.write_bytes(b"")
"""
    try:
        spoiler = judge(exercise, written.starter + tidy, execute=sandbox.run)
        later = judge(exercise, written.solution, execute=sandbox.run)
    finally:
        sandbox.stop()
    assert spoiler.fault and spoiler.fault.kind == "too-small", spoiler.message
    assert later.status == "passed", later.message


@pytest.mark.needs("tensorrt")
def test_rtx_is_told_to_build_for_a_turing_gpu(run):
    source = """
    from memclinic.cuda.engines import new_network, target, trt
    builder, _ = new_network()
    for capability in [(8, 6), (7, 5)]:
        target(config := builder.create_builder_config(), capability)
        print([config.get_compute_capability(n).name for n in range(config.num_compute_capabilities)])
    """
    if editions.in_this_python()[0].module != "tensorrt_rtx":
        pytest.skip("Not run, as this machine has a GPU and another edition.")
    assert run("python", source).printed.splitlines()[-2:] == ["[]", "['CURRENT']"]


class TestKeeping:
    """What is kept and when. The programs are only noted down, so the bytes need not be an engine."""

    ENGINES = (("plan", kept_engines.Engine("graph", (1,), (2,))),)
    ANSWER = Program("python", "answer", edition=Edition("one", __file__))

    @pytest.fixture(autouse=True)
    def empty_cache(self, monkeypatch, tmp_path):
        monkeypatch.setenv("MEMCLINIC_CACHE", str(tmp_path))
        self.builds, self.given = 0, []

    def run(self, program=ANSWER, built=None, answered=None):
        def execute(program):
            if program.source == "answer":
                self.given.append(program.inputs["plan"].tolist())
                return answered or Run()
            self.builds += 1
            return built or Run(arrays={"plan": np.array([self.builds], np.uint8)})

        return kept_engines.run(program, dict(self.ENGINES), execute)

    def test_each_edition_and_gpu_builds_once(self, monkeypatch):
        for name in ("one", "one", "other", "one"):
            self.run(replace(self.ANSWER, edition=Edition(name, __file__)))
        monkeypatch.setattr(machine, "hardware", lambda: "another GPU")
        self.run()
        assert self.given == [[1], [1], [2], [1], [3]]

    def test_a_plugins_engine_follows_the_inputs_that_go_into_it(self):
        engine = kept_engines.PluginEngine("Gain", "gain", ("gains", 1), ("a", "b"))
        given = {"gains": [1, 2], "a": np.zeros((1, 2, 1, 1)), "b": np.zeros((3, 1, 1, 1))}
        assert "Dims4(3, 2, 1, 1)" in engine.builder(given).source
        self.ENGINES = (("plan", engine),)
        for change in ({}, {"gains": [5, 2]}, {"gains": [1, 2.5]}, {"a": np.zeros((1, 4, 1, 1))}):
            self.run(replace(self.ANSWER, inputs=given | change))
        assert self.given == [[1], [1], [2], [3]]

    def test_a_failed_build_costs_no_mark_and_is_not_kept(self):
        assert "No room." in self.run(built=Run(not_run="No room.")).not_run
        self.run()
        assert self.given == [[2]]

    def test_an_engine_that_does_not_load_costs_no_mark_and_is_built_again(self):
        assert self.run(answered=Run(values={"unloadable": True})).outcome == "not_run"
        self.run()
        assert self.given == [[1], [2]]


@pytest.fixture
def other_python(monkeypatch, tmp_path):
    """A script that starts Python, named from the working folder. It puts that folder on the path."""
    script = tmp_path / "bin/python"
    script.parent.mkdir()
    script.write_text(f'#!/bin/sh\nPYTHONPATH=/nowhere: exec {sys.executable} "$@"\n')
    script.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(editions.ENGINE_PYTHON, "bin/python")
    editions.in_another_python.cache_clear()
    yield script
    editions.in_another_python.cache_clear()


@pytest.mark.needs("tensorrt")
def test_another_python_runs_in_a_sandbox_that_is_not_shown_the_working_folder(
    other_python, sandboxing, tmp_path
):
    (tmp_path / "grades.csv").touch()
    edition, sandbox = editions.in_another_python()[0], box.Sandbox()
    source = f"import os\nprint(os.environ['MEMCLINIC_TENSORRT'], os.listdir({str(tmp_path)!r}))"
    try:
        done = sandbox.run(Program("python", source, edition=edition))
    finally:
        sandbox.stop()
    assert edition.python == mounts.environment()[editions.ENGINE_PYTHON] == str(other_python)
    assert done.printed == f"{edition.module} ['bin']\n"


def test_a_wrong_engine_python_is_named(other_python, monkeypatch):
    other_python.unlink()
    monkeypatch.setattr(machine, "find", lambda need: machine.Finding(True, need))
    finding = machine.NEEDS["engine"]()
    assert not finding.present and "MEMCLINIC_ENGINE_PYTHON is 'bin/python'" in finding.remedy


@pytest.mark.needs("compiler")
def test_the_guard_rations_tensorrts_blocks_and_goes_on_guarding_the_programs(command, tmp_path):
    """The guard knows TensorRT by its file's name, so any library of that name will do."""
    sources = Path(__file__).with_name("commands")
    library, program = tmp_path / "libnvinfer_busy.so", tmp_path / "program"
    compile_c = [toolchain.compiler(), "-xc", "-g"]
    subprocess.run(
        [*compile_c, "-shared", "-fPIC", "-DLIBRARY", sources / "busy.c", "-o", library], check=True
    )
    subprocess.run([*compile_c, sources / "busy.c", "-xnone", library, "-o", program], check=True)
    done = command("run", "--", program)
    assert done.stdout.split() == ["guarded", "unguarded"]
    assert "Use after free" in done.stderr and "busy.c" in done.stderr
