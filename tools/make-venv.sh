#!/bin/sh
# Creates .venv with Python 3.15 or later, and fetches a Python if the machine has none.
set -eu
. tools/packages.sh

is_recent() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null; }

find_python() {
    for python in python3 python3.15 python; do
        is_recent $python && return
    done
    python=$TOOLS/python/bin/python3
    from_conda python python=3.15 pip && return
    from_homebrew python@3.15 && python=$(brew --prefix python@3.15)/bin/python3.15
}

if [ -n "${PYTHON:-}" ]; then python=$PYTHON; else find_python || true; fi
if ! is_recent "$python"; then
    echo "streamnb needs Python 3.15 or later. Install it, then: make PYTHON=/path/to/python" >&2
    exit 1
fi

echo "Creating .venv with $("$python" --version)" >&2
if "$python" -c 'import ensurepip' 2>/dev/null; then
    "$python" -m venv --clear .venv
elif from_debian python3-pip-whl; then # Debian's Python comes without pip
    "$python" -m venv --clear --without-pip .venv
    for wheel in "$TOOLS"/debian/usr/share/python-wheels/pip-*.whl; do
        .venv/bin/python "$wheel/pip" install --quiet --no-index "$wheel"
    done
else
    echo "$python has no ensurepip module: install your system's python3-venv package." >&2
    exit 1
fi
