"""Describes what programs may rely on. `python -m tests.surface` prints it for a new release."""

import argparse
import contextlib
import importlib
import inspect
import io
import json
import os
import tempfile
from pathlib import Path

import ocrzoo
from ocrzoo import cli

BLOCKS = [
    "backbone.Backbone",
    "captcha_cnn.CaptchaCnn",
    "line_detector.LineDetectorNet",
    "lstm_ctc.LstmCtc",
    "mf.ColumnSum",
    "mf.MatrixFactorization",
    "mf.Scorer",
    "trunk.Trunk",
]
TEXT = "--set glyphs=60 --set val_size=8 --set test_size=8 --steps 2 --batch-size 4"
ONCE = "--repeats 2 --seconds 0.01 --batch-size 2"
RUNS = {
    "generate": "generate --out images --count 3 --length 4",
    "train text": f"train --model lstm_ctc {TEXT} --out text",
    "train ratings": "train --model mf --set users=60 --epoch-size 2000 --steps 2 --out ratings",
    "evaluate text": "evaluate text --data images",
    "evaluate ratings": "evaluate ratings",
    "predict text": "predict lstm_ctc_digits images",
    "predict ratings": "predict ratings pairs.csv",
    "recommend": "recommend ratings --user 1",
    "recommend similar": "recommend ratings --similar 1",
    "export": "export ratings --out export",
    "models": "models",
    "doctor": "doctor",
    "bench": f"bench infer --model lstm_ctc_digits --part mxnet {ONCE} --out bench.json",
    "compare": "compare bench.json bench.json",
}


def flags():
    """Each flag of each command, and each of its choices."""
    for name in cli.COMMANDS:
        parser = argparse.ArgumentParser(add_help=False)
        importlib.import_module(f"ocrzoo.cli.{name}").add_arguments(parser)
        for action in parser._actions:
            for flag in action.option_strings or [action.dest.upper()]:
                yield f"ocrzoo {name} {flag}"
                yield from (f"ocrzoo {name} {flag} {choice}" for choice in action.choices or ())


def arguments(title, function):
    """Each argument with its default, and its position if it may be given by position."""
    yield title
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL) and one.name != "self":
            default = "" if one.default is one.empty else f"={one.default!r}"
            where = "" if one.kind is one.KEYWORD_ONLY else f" at {place}"
            yield f"{title}({one.name}{default}{where})"


def python_names():
    for name in ocrzoo.__all__:
        thing = getattr(ocrzoo, name)
        yield from [name] if name == "OcrzooError" else arguments(name, thing)
        for method, function in inspect.getmembers(thing, inspect.isroutine):
            if method[0] != "_" and getattr(function, "__module__", None):
                yield from arguments(f"{name}.{method}", function)
    for block in BLOCKS:
        module, _, name = f"ocrzoo.models.{block}".rpartition(".")
        yield from arguments(block, getattr(importlib.import_module(module), name))
    for name in ocrzoo.list_models():
        yield f"model {name}"
        with contextlib.suppress(ocrzoo.OcrzooError):
            net = ocrzoo.get_model(name, pretrained=True)
            count = sum(one.data().size for one in net.collect_params().values())
            reads = f" and reads {net.charset}" if hasattr(net, "charset") else ""
            yield f"model {name} has {count} weights{reads}"


def keys(content, prefix):
    if isinstance(content, list):
        for one in content:
            yield from keys(one, f"{prefix}[]")
    for key, value in content.items() if isinstance(content, dict) else ():
        if not key.isupper():  # environment variables come and go
            yield f"{prefix}.{key}"
            yield from keys(value, f"{prefix}.{key}")


def json_keys():
    """Runs each command in the working folder."""
    Path("pairs.csv").write_text("1,2\n")
    for title, words in RUNS.items():
        with contextlib.redirect_stdout(io.StringIO()) as out:
            assert cli.main([*words.split(), "--json"]) == 0
        yield from keys(json.JSONDecoder().raw_decode(out.getvalue())[0], f"{title} --json: ")
    for folder in ("text", "ratings", "export"):
        yield from keys(
            json.loads(Path(folder, "model.json").read_text()), f"{folder}/model.json: "
        )


def surface():
    return {*flags(), *python_names(), *json_keys()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        print("\n".join(sorted(surface())))
