"""ocrzoo export"""

from __future__ import annotations

import argparse

from ocrzoo.api import export_model
from ocrzoo.cli.common import print_json, set_threads
from ocrzoo.cli.output import print_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder or a pretrained name")
    parser.add_argument("--out", metavar="DIR", required=True, help="the folder to write")
    parser.add_argument(
        "--format", choices=("mxnet", "onnx"), default="mxnet", help="default: mxnet"
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace an export that is in --out"
    )


def run(args: argparse.Namespace) -> int:
    set_threads(None)
    result = export_model(args.model, args.out, args.format, args.overwrite)
    if args.json:
        print_json(result, indent=1)
    else:
        print_lines([f"Wrote {name}" for name in result["files"]])
        print(f"Loaded again, it differs from the model by at most {result['max_abs_error']:.1e}")
    return 0
