#!/bin/sh
# Print a Python that MXNet runs on: the one given, or else the first that is found.
usable='import sys, ensurepip; sys.exit(not (3, 10) <= sys.version_info[:2] <= (3, 12))'
if [ $# -eq 0 ]; then
    set -- python3.11 python3.10 python3.12 python3 python \
        "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.1[102].*/bin/python
fi
for python in "$@"; do
    if "$python" -c "$usable" >/dev/null 2>&1; then
        echo "$python"
        exit 0
    fi
done
echo "ocrzoo needs Python 3.10, 3.11 or 3.12 with its venv module (on Debian: apt install" \
    "python3-venv); MXNet does not run on 3.13. Name one with: make venv PYTHON=/path/to/python" >&2
exit 1
