from glob import glob

from pybind11.setup_helpers import Pybind11Extension
from setuptools import setup

codec = Pybind11Extension(
    "clipcodec",
    sorted(glob("native/*.cpp")),
    depends=glob("native/*.h"),
    cxx_std=17,
    extra_compile_args=["-O0", "-g"],
)
setup(name="trainer", packages=["trainer"], ext_modules=[codec])
