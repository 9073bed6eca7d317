#!/usr/bin/env bash
# Build the wheel and use it away from the checkout; then run an export where there is no ocrzoo.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=$root/${VENV:-.venv}/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# `build` goes through the source distribution, so a file missing from either one shows.
"$python" -m build --outdir dist "$root" >build.log 2>&1 || { cat build.log; exit 1; }
"$python" -m venv installed
installed/bin/pip install -q --no-compile "$(echo dist/*.whl)[onnx]"
ocrzoo=installed/bin/ocrzoo

$ocrzoo generate --out images --count 20
$ocrzoo train --model lstm_ctc --steps 20 --set test_size=50 --set val_size=20 --val-every 20 --out model
$ocrzoo predict model images >/dev/null
$ocrzoo evaluate lstm_ctc_digits --data images --report page.html --json |
    "$python" -c 'import json, sys; assert json.load(sys.stdin)["accuracy"] >= 0.9'
$ocrzoo export lstm_ctc_digits --format onnx --out export
echo "The wheel works away from the checkout."
