# The CPU course, as in ../environment.yml. Not a link, as repo2docker copies this file by itself.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pytorch-cpu>=2.8
  - py-opencv=4.*=headless*
  - libopencv=4.*=headless*
  - clangxx
  - gxx=14
  - lld
  - binutils
  - cmake
  - make
  - jupyterlab=4
  - nbgrader
  - jupytext
  - matplotlib-base
  - typer
  - rich
