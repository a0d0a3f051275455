"""`%%isolated sh`: commands as in a terminal, in the learner's copy of a project."""

import os
import sys
from dataclasses import replace

import pytest
from memclinic.errors import UnusableInput
from memclinic.notebook import projects
from memclinic.resources import DATA
from memclinic.running import machine, terminal, toolchain
from memclinic.running.programs import Program


@pytest.fixture
def sh(tmp_path):
    def sh(commands, needs=(), **limits):
        chosen = replace(terminal.LIMITS, **limits)
        return terminal.run(Program("sh", commands, needs=needs, cwd=tmp_path, limits=chosen))

    return sh


def test_the_last_command_decides_and_both_streams_are_shown_in_order(sh):
    done = sh("echo one; false; echo two >&2; cat; echo three")
    assert (done.outcome, done.printed) == ("finished", "one\ntwo\nthree\n")


def test_a_crash_is_told_as_a_terminal_tells_it(sh):
    crashed = sh("sh -c 'kill -SEGV $$'")
    assert "Segmentation fault" in crashed.printed
    assert crashed.outcome == "exit" and "status 139" in crashed.fault.message


def test_a_limit_stops_every_process_and_keeps_what_was_printed(sh, tmp_path):
    stopped = sh("sleep 100 & echo $! > pid; echo begun; wait", seconds=0.5)
    assert (stopped.outcome, stopped.printed) == ("deadlock", "begun\n")
    assert not os.path.exists(f"/proc/{int((tmp_path / 'pid').read_text())}")


def test_the_kernels_own_commands_are_found_with_no_environment_active(sh, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.setenv("FORCE_COLOR", "1")  # as Jupyter's kernel does
    done = sh("python -c 'import sys; print(sys.prefix)'; memclinic explain 'double free detected'")
    assert done.printed.startswith(f"{sys.prefix}\ndouble free") and "\x1b" not in done.printed


def test_only_the_folders_of_the_project_and_of_libraries_are_left_out(sh):
    done = sh("echo $(pwd -P)/a.h:3 '(in /usr/lib/x86_64-linux-gnu/libc.so.6)' /etc/hosts lib/b.so")
    assert done.printed == "a.h:3 (in libc.so.6) /etc/hosts lib/b.so\n"


@pytest.mark.parametrize("need", ["gdb", "valgrind", "asan", "compute-sanitizer"])
def test_without_its_tool_a_cell_is_not_run_and_says_how_to_get_it(need, sh, tmp_path, monkeypatch):
    monkeypatch.setattr(toolchain, "tool", lambda name: None)
    monkeypatch.setattr(toolchain, "cuda_tool", lambda name: None)
    monkeypatch.setattr(machine, "find", machine.find.__wrapped__)
    assert "install" in sh("touch ran", needs=(need,)).not_run.lower()
    assert not (tmp_path / "ran").exists()


def test_a_project_keeps_edits_and_gets_deleted_files_back(tmp_path):
    folder = projects.prepare("doorbell", tmp_path, {"17-shrink": "first"})
    (folder / "camera.h").write_text("mine")
    (folder / "detector.h").unlink()
    assert projects.prepare("doorbell", tmp_path, {"17-shrink": "second"}) == tmp_path / "doorbell"
    assert (folder / "camera.h").read_text() == "mine"
    assert (folder / "detector.h").read_bytes() == (DATA / "doorbell/detector.h").read_bytes()
    assert (folder / "17-shrink.py").read_text() == "second"


def test_a_project_that_cannot_be_had_gets_a_message(tmp_path):
    with pytest.raises(UnusableInput, match="no project 'dorbell'. It has: doorbell"):
        projects.prepare("dorbell", tmp_path, {})
    (tmp_path / "doorbell").write_text("a file of the learner's")
    with pytest.raises(UnusableInput, match="Could not write .*doorbell: File exists"):
        projects.prepare("doorbell", tmp_path, {})
