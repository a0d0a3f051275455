"""The builds that are chosen for a machine."""

import os
import subprocess
import sys
import zipfile

import pytest
from memclinic import hosted
from memclinic.resources import ROOT


@pytest.mark.parametrize(
    ("driver", "capabilities", "chosen"),
    [
        ("13.0", "9.0", "CUDA: 13; PyTorch build: usual; tensorrt-cu13"),
        ("13.1", "12.0 7.5", "CUDA: 13; PyTorch build: usual; tensorrt-cu13"),
        ("12.2", "7.5", "CUDA: 12; PyTorch build: usual; tensorrt-cu12"),
        ("13.0", "7.0", "CUDA: 12; PyTorch build: cu126; tensorrt-rtx-cu12"),
        ("13.0", "8.6 6.1", "CUDA: 12; PyTorch build: cu126; tensorrt-rtx-cu12"),
        ("11.4", "invalid", "CUDA: none; PyTorch build: usual; tensorrt-rtx"),
    ],
)
def test_setup_chooses_by_the_driver_and_the_oldest_gpu(tmp_path, driver, capabilities, chosen):
    smi = tmp_path / "nvidia-smi"
    smi.write_text(
        f'#!/bin/sh\n[ $# = 0 ] && echo "| CUDA Version: {driver} |" || printf "%s\\n" {capabilities}\n'
    )
    smi.chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    said = subprocess.check_output([ROOT / "scripts/setup", "--dry-run"], env=env, text=True)
    assert said.strip() == chosen


def test_a_hosted_notebook_gets_the_builds_for_its_own_pytorch():
    lessons, kernels, tensorrt = hosted.wanted("12.8", has_gpu=True)
    assert "onnx>=1.17" in lessons
    assert not any(line.startswith(("jupyter", "nbgrader", "opencv")) for line in lessons)
    assert {"cuda-bindings==12.*", "nvidia-cuda-nvcc-cu12==12.8.*"} <= set(kernels)
    assert tensorrt == ["tensorrt-cu12"]
    assert hosted.wanted(None, has_gpu=False)[2] == ["tensorrt-rtx-cu13"]


def test_a_hosted_notebooks_package_is_never_replaced(tmp_path):
    def wheel(name, version, needs=""):
        with zipfile.ZipFile(tmp_path / f"{name}-{version}-py3-none-any.whl", "w") as archive:
            folder = f"{name}-{version}.dist-info"
            about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            archive.writestr(f"{folder}/METADATA", about + (needs and f"Requires-Dist: {needs}\n"))
            archive.writestr(f"{folder}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            archive.writestr(f"{folder}/RECORD", "")

    wheel("rich", "999")
    wheel("pushy", "1", needs="rich>=999")
    wheel("modest", "1", needs="rich")
    env = os.environ | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path), "PIP_DRY_RUN": "1"}
    code = "from memclinic.hosted import add; print(add(['pushy']), add(['modest']))"
    assert subprocess.check_output([sys.executable, "-c", code], env=env).split()[-2:] == [
        b"False",
        b"True",
    ]
