#!/usr/bin/env bash
# Build both wheels, and use each away from the checkout, beside NumPy 2 and pandas.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=$root/${VENV:-.venv}/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# `build` goes through the source distribution, so a file missing from either one shows.
install() {
    local name=$1 source=$2 extras=$3
    "$python" -m build --outdir "$name-dist" "$source" >"$name.log" 2>&1 || { cat "$name.log"; exit 1; }
    "$python" -m venv "$name"
    "$name/bin/pip" install -q --no-compile "$(echo "$name"-dist/*.whl)$extras" "${@:4}"
    "$name/bin/pip" check
}
OCRZOO_MXNET=none install full "$root" "[onnx]" "numpy>=2" pandas &
install runtime "$root/runtime" "" "numpy>=2" pandas
wait $!
full/bin/pip install -q --no-compile --no-deps mxnet==1.9.1

ocrzoo=full/bin/ocrzoo
$ocrzoo generate --out images --count 20
$ocrzoo train --model lstm_ctc --steps 20 --set test_size=50 --set val_size=20 --val-every 20 --out model
$ocrzoo predict model images >/dev/null
$ocrzoo export model --format onnx --out text
$ocrzoo export lstm_ctc_digits --format onnx --quantize int8 --data images --out integers
$ocrzoo train --model mf --steps 5 --out films
$ocrzoo export films --format onnx --out ratings
printf 'user,item,rating\n1,2,3\n4,5,4.5\n' >ratings.csv

for ocrzoo in full/bin/ocrzoo runtime/bin/ocrzoo; do
    $ocrzoo evaluate lstm_ctc_digits --data images --report page.html --length 3-4 --json |
        "$python" -c 'import json, sys; assert json.load(sys.stdin)["accuracy"] >= 0.9'
done
runtime/bin/python -c 'from PIL import Image, ImageDraw
ImageDraw.Draw(page := Image.new("L", (500, 200), 255)).text((40, 60), "A short page", font_size=30)
page.save("page.pdf")'
$ocrzoo read page.pdf --out searchable.pdf
$ocrzoo read searchable.pdf --format hocr --out pages
$ocrzoo read searchable.pdf --format alto --out pages --overwrite --json >page.json
grep -q "A short page" page.json
$ocrzoo evaluate lstm_ctc_print --data pages --whole-pages --report page.html
$ocrzoo predict text images >/dev/null 2>&1
$ocrzoo predict integers images >/dev/null
$ocrzoo evaluate ratings --data ratings.csv
$ocrzoo recommend ratings --user 1 --top 2
$ocrzoo doctor >/dev/null
runtime/bin/python -c 'import importlib.util as u; assert not any(map(u.find_spec, ["mxnet", "numba"]))'
echo "Both wheels work away from the checkout."
