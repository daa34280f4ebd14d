#!/bin/sh
# Gives the Python named by $1 a CPU build of torch, where pip would otherwise fetch gigabytes of CUDA for nothing.
set -eu

python=$1
build="torch==2.13.0+cpu"

if "$python" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("torch"))'; then
    exit 0
fi
if [ "$(uname -s)" != Linux ] || nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then
    exit 0 # The build that pip takes by itself is the right one.
fi

echo "bootstrap: no NVIDIA GPU, so installing $build"
# Its dependencies come with Homolog's, from pip's usual index. The sources that pip is set up with may have it too.
install() { "$python" -m pip install --no-deps --timeout 15 --retries 1 "$@" "$build"; }
install --quiet 2>/dev/null ||
    install --index-url https://download.pytorch.org/whl/cpu ||
    echo "bootstrap: that build is out of reach; pip will take the usual one, which works but is several GB"
