# `make lab` and `make test` build .venv/ from this file; see scripts/setup.
name: memclinic
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pytorch-cpu>=2.8  # on a GPU machine, scripts/setup takes PyTorch's own CUDA build instead
  - py-opencv=4.*=headless*
  - libopencv=4.*=headless*
  - clangxx
  - gxx=14  # the newest that nvcc accepts in both CUDA 12 and 13
  - lld
  - binutils
  - cmake
  - make
  - jupyterlab=4
  - nbgrader
  - bubblewrap
  - distributed
  - jupytext
  - matplotlib-base
  - typer
  - rich
