#!/bin/sh
# Creates .venv with Python 3.15 or later, and fetches a Python if the machine has none.
set -eu
. tools/packages.sh

# Debian and Ubuntu package ensurepip, which venv needs, apart from Python.
will_do() { "$1" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null; }

find_python() {
    for python in python3 python3.15 python; do
        will_do $python && return
    done
    python=$TOOLS/python/bin/python3
    from_conda python python=3.15 pip && return
    from_homebrew python@3.15 && python=$(brew --prefix python@3.15)/bin/python3.15
}

if [ -n "${PYTHON:-}" ]; then python=$PYTHON; else find_python || true; fi
if ! will_do "$python"; then
    echo "streamnb needs Python 3.15 or later, with venv (on Debian, a package of its own)." >&2
    echo "Install it, then: make PYTHON=/path/to/python" >&2
    exit 1
fi

echo "Creating .venv with $("$python" --version)" >&2
"$python" -m venv --clear .venv
