"""ocrzoo export"""

import argparse

from ocrzoo.api import export_model
from ocrzoo.cli.common import add_import_argument, set_threads
from ocrzoo.cli.output import print_json, print_lines
from ocrzoo.user_models import import_models


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, formats = parser.add_argument, ("mxnet", "onnx")
    add("model", metavar="MODEL", help="a model folder or a pretrained model's name")
    add("--out", metavar="DIR", required=True, help="the folder to write")
    add("--format", choices=formats, default="mxnet", help="the kind of graph (default: mxnet)")
    add("--overwrite", action="store_true", help="replace an export that is already in --out")
    add("--quantize", choices=("int8",), type=str.lower, help="for ONNX: compute with integers")
    text = "for --quantize: images like those that the model will read; they need no labels"
    add("--data", metavar="IMAGES", help=text)
    add_import_argument(parser)


def run(args: argparse.Namespace) -> int:
    set_threads(None)
    import_models(args.imports)
    result = export_model(
        args.model, args.out, args.format, args.overwrite, args.quantize, args.data
    )
    if args.json:
        print_json(result, indent=1)
        return 0
    print_lines([f"Wrote {name}" for name in result["files"]])
    if "quantized" in result:
        sentence = "On {images:,} images of {data}, int8 changes {changed:.2%} of the {unit}"
        print_lines([sentence.format_map(result["quantized"])])
    else:
        print(f"Loaded again, it differs from the model by at most {result['max_abs_error']:.1e}")
    return 0
