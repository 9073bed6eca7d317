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
    add_import_argument(parser)


def run(args: argparse.Namespace) -> int:
    set_threads(None)
    import_models(args.imports)
    result = export_model(args.model, args.out, args.format, args.overwrite)
    if args.json:
        print_json(result, indent=1)
    else:
        print_lines([f"Wrote {name}" for name in result["files"]])
        print(f"Loaded again, it differs from the model by at most {result['max_abs_error']:.1e}")
    return 0
