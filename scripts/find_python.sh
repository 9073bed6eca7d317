#!/bin/sh
# Print a Python that ocrzoo runs on: the one given, or else the first that is found.
usable='import sys, ensurepip; sys.exit(sys.version_info < (3, 10))'
if [ $# -eq 0 ]; then
    set -- python3 python3.14 python3.13 python3.12 python3.11 python3.10 python \
        "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.1[0-4].*/bin/python
fi
for python in "$@"; do
    if "$python" -c "$usable" >/dev/null 2>&1; then
        echo "$python"
        exit 0
    fi
done
echo "ocrzoo needs Python 3.10 or later with its venv module (on Debian: apt install" \
    "python3-venv). Name one with: make venv PYTHON=/path/to/python" >&2
exit 1
