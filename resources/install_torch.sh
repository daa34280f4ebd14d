#!/bin/sh
# Gives the Python named by $1 the build of torch that suits this computer's NVIDIA card and driver, or the CPU's.
# Left to itself, pip fetches gigabytes of the newest CUDA, which most drivers cannot run.
set -eu

python=$1
[ "$(uname -s)" = Linux ] || exit 0 # Elsewhere, the build that pip takes by itself is the right one.

# A first card that answers "8.6, 550.54.15" gives capability 86 and driver 550.
card=$(nvidia-smi --query-gpu=compute_cap,driver_version --format=csv,noheader 2>/dev/null |
    sed -n '1s/^\([0-9][0-9]*\)\.\([0-9]\), *\([0-9][0-9]*\).*/\1\2 \3/p')
card=${card:-0 0}
capability=${card% *}
driver=${card#* }

if [ "$capability" -lt 70 ] || [ "$driver" -lt 525 ]; then
    build=2.13.0+cpu reason="there is no NVIDIA GPU from Volta on with a driver from 525 on"
else
    reason="the GPU's driver is $driver"
    if [ "$capability" -ge 75 ] && [ "$driver" -ge 580 ]; then
        build=2.13.0+cu130
    elif [ "$capability" -ge 100 ]; then
        build=2.11.0+cu128 # CUDA 12.6 does not know Blackwell, and later releases have no 12.8.
    else
        build=2.13.0+cu126
    fi
fi

echo "bootstrap: $reason, so installing torch $build"
# The CPU build's dependencies come with Homolog's. The sources that pip is set up with may have the build too.
alone=""
[ "${build#*+}" != cpu ] || alone=--no-deps
install() { "$python" -m pip install $alone --timeout 15 --retries 1 "$@" "torch==$build"; }
install --quiet 2>/dev/null ||
    install --index-url "https://download.pytorch.org/whl/${build#*+}" ||
    echo "bootstrap: that build is out of reach; pip's usual one is several GB, and uses a GPU from driver 580 on"
