from pybind11.setup_helpers import Pybind11Extension
from setuptools import setup

codec = Pybind11Extension(
    "clipcodec",
    ["native/clip.cpp", "native/module.cpp", "native/pixels.cpp"],
    depends=["native/clip.h", "native/pixels.h"],
    cxx_std=17,
    extra_compile_args=["-O0", "-g"],
)
setup(name="trainer", packages=["trainer"], ext_modules=[codec])
