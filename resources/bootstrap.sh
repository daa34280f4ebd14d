#!/bin/sh
# Sets Homolog up in .venv beside this folder, then runs it.
#
#   sh resources/bootstrap.sh demo         open the window on the samples
#   sh resources/bootstrap.sh test [...]   run the tests; further arguments go to pytest
#   sh resources/bootstrap.sh ...          any other arguments go to homolog
#
# Set PYTHON to choose the interpreter. All talk of setting up goes to standard error.
set -eu

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
venv=$root/.venv
libraries="libgl1 libegl1 libegl-mesa0 libglx-mesa0 libgl1-mesa-dri libglib2.0-0 libdbus-1-3 libfontconfig1
    fonts-dejavu-core libx11-xcb1 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0
    libxcb-xkb1 libxcb-randr0 libxcb-xfixes0 libxcb-render-util0 libxcb-image0 libxrender1"
extras=""
if [ "${1-}" = test ]; then
    libraries="$libraries xvfb"
    extras="[dev]"
fi

say() { printf 'bootstrap: %s\n' "$*" >&2; }

# Prints those of the named Debian packages that are neither installed nor provided by one that is.
missing_packages() {
    command -v dpkg-query >/dev/null || return 0
    present=" $(dpkg-query -W -f='${db:Status-Status} ${Package} ${Provides}\n' | grep '^installed' | tr ',\n' '  ')"
    for package in "$@"; do
        case $present in *" $package "*) ;; *) printf '%s ' "$package" ;; esac
    done
}

install_packages() {
    command -v apt-get >/dev/null || return 1
    elevate=""
    if [ "$(id -u)" -ne 0 ]; then
        elevate=sudo
        command -v sudo >/dev/null || return 1
    fi
    say "installing system packages${elevate:+ through sudo}: $*"
    $elevate sh -c 'apt-get update -q
        DEBIAN_FRONTEND=noninteractive apt-get install -q -y --no-install-recommends "$@"' sh "$@" >&2
}

# $1 says what is lost without the packages that follow it.
install_missing() {
    loss=$1
    shift
    missing=$(missing_packages "$@")
    # shellcheck disable=SC2086 # The lists are split into words on purpose.
    if [ -n "$missing" ] && ! install_packages $missing; then
        say "$loss until this is run as root: apt-get install $missing"
    fi
}

find_python() {
    for candidate in ${PYTHON:+"$PYTHON"} python3 python3.13 python3.12 python3.11; do
        if "$candidate" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    return 1
}

make_venv() {
    # Where the distribution's own Python is too old, as in Ubuntu 22.04, a newer one has its own package.
    for package in python3-venv python3.11-venv; do
        find_python >/dev/null || install_packages "$package" || true
    done
    python=$(find_python) || {
        say "Python 3.11 or later is needed, with its venv module. Install it, or name it in PYTHON."
        exit 1
    }
    say "making $venv"
    "$python" -m venv "$venv" >&2
}

# Triton and KeOps compile against Python's headers, which only a distribution's own Python keeps in a package apart.
compiler_packages() {
    echo gcc g++
    "$venv/bin/python" -c 'import os, sysconfig
if not os.path.exists(sysconfig.get_path("include") + "/Python.h"):
    print(f"python{sysconfig.get_python_version()}-dev")'
}

# shellcheck disable=SC2086
install_missing "the window and pictures may not work" $libraries

# The stamp is written last, so an interrupted set-up is taken up again, as is one of a changed or moved project.
stamp=$venv/homolog-installed$extras
wanted="$(cksum <"$root/pyproject.toml") $root"
if [ ! -x "$venv/bin/python" ] || [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
    "$venv/bin/python" -m pip --version >/dev/null 2>&1 || make_venv
    "$venv/bin/python" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("torch"))' ||
        sh "$root/resources/install_torch.sh" "$venv/bin/python" >&2
    if nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then
        # shellcheck disable=SC2046
        install_missing "the GPU may go unused" $(compiler_packages)
    fi
    say "installing Homolog and its libraries"
    (cd "$root" && "$venv/bin/python" -m pip install --editable ".$extras" >&2)
    printf '%s\n' "$wanted" | tee "$venv/homolog-installed" >"$stamp"
fi

if [ "${1-}" = test ]; then
    shift
    cd "$root"
    exec "$venv/bin/python" -m pytest -n 2 --dist loadfile "$@"
fi
exec "$venv/bin/homolog" "$@"
