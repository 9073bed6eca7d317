"""ocrzoo export"""

from dataclasses import dataclass

from ocrzoo.cli.common import ImportFlags, set_threads
from ocrzoo.cli.output import print_json, print_lines
from ocrzoo.options import option
from ocrzoo.user_models import import_models


@dataclass(frozen=True)
class Flags(ImportFlags):
    model: str = option(
        "a model folder or a pretrained model's name",
        positional=True,
        required=True,
        metavar="MODEL",
    )
    out: str = option("the folder to write", required=True, metavar="DIR")
    format: str = option("the kind of graph", "mxnet", choices=("mxnet", "onnx"))
    overwrite: bool = option("replace an export that is already in --out", False)
    end_to_end: bool = option("for ONNX: a graph that takes an image, and gives its text", False)
    quantize: str | None = option("for ONNX: compute with integers", choices=("int8",))
    data: str | None = option(
        "for --quantize: images like those that the model will read; they need no labels",
        metavar="IMAGES",
    )


def run(args: Flags) -> int:
    set_threads(None)
    import_models(args.imports)
    from ocrzoo.api import export_model

    result = export_model(
        args.model, args.out, args.format, args.overwrite, args.quantize, args.data, args.end_to_end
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
    if whole := result.get("end_to_end") or result.get("readings"):
        print(f"It reads {whole['agreeing']} of {whole['images']} test images as predict does")
    return 0
