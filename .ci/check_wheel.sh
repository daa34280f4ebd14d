#!/bin/sh
# Runs the demo from the wheel, and then from this repository's last commit installed by its git URL with KeOps
# absent. Both run outside the checkout, in a new environment, with no display and no compiler on the path.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH

"$root/.venv/bin/python" -m build --wheel --outdir dist "$root" >build.log 2>&1 || { cat build.log; exit 1; }
bytes=$(cat dist/*.whl | wc -c)
echo "The wheel has $bytes bytes."
[ "$bytes" -lt 25000000 ] || { echo "That is over 25 MB."; exit 1; }

"$root/.venv/bin/python" -m venv venv
sh "$root/resources/install_torch.sh" venv/bin/python
pip() { venv/bin/python -m pip --quiet "$@"; }

demo() {
    env -i HOME="$scratch/home-$1" PATH="$scratch/venv/bin" homolog demo --out "$1"
    for picture in axes.png neighbours.png control_points.png registration.gif; do
        [ -s "$1/$picture" ] || { echo "The demo, installed from $1, wrote no $picture."; exit 1; }
    done
}

pip install --no-compile dist/*.whl
demo wheel

if [ ! -e "$root/.git" ]; then
    echo "This is no git checkout, so the install from a git URL was not tried."
    exit 0
fi
pip uninstall --yes homolog pykeops keopscore
rm -rf venv/lib/python*/site-packages/homolog # With it go the compiled kernels.
pip install --no-deps "git+$(venv/bin/python -c 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).as_uri())' "$root")"
demo git
