#!/usr/bin/env bash
# Gradescope runs this once, as root, while it builds the image. Ubuntu 22.04's Python is too old for
# the course, and Gradescope's own harness needs it unchanged. So the course gets an environment of its own.
set -euo pipefail
cd "$(dirname "$0")"
prefix=${MEMCLINIC_PREFIX:-/opt/memclinic}
umask 022

if ! command -v micromamba >/dev/null; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y bzip2 ca-certificates curl
  curl -fsSL --retry 3 https://micro.mamba.pm/api/micromamba/linux-64/latest | tar -xj -C /usr/local bin/micromamba
fi
micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge \
  python=3.12 pip 'pytorch-cpu>=2.8' 'py-opencv=4.*=headless*' 'libopencv=4.*=headless*' \
  clangxx gxx=14 lld binutils bubblewrap matplotlib-base
"$prefix/bin/python" -m pip install --no-cache-dir --requirement requirements.txt
"$prefix/bin/python" -m compileall -q lib
bash run_autograder --prepare
