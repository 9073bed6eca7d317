"""What several commands share: threads, the flags that choose a model, and families' own flags."""

import argparse
import os
from collections.abc import Sequence
from typing import Any

from ocrzoo.errors import SettingsError
from ocrzoo.registry.architectures import FAMILIES
from ocrzoo.registry.family import Family
from ocrzoo.registry.flags import at_least, key_of, list_of
from ocrzoo.system.machine import default_threads
from ocrzoo.user_models import import_models
from ocrzoo.wording import logger

log = logger(__name__)


def set_threads(threads: int | None) -> int:
    """Call before NumPy and MXNet load. Left alone, MXNet would use half of the cores."""
    threads = threads or default_threads()
    os.environ["OMP_NUM_THREADS"] = str(threads)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would compete with OpenMP's
    return threads


def pairs(words: Sequence[str]) -> dict[str, str]:
    """The settings that were given with --set."""
    if plain := [word for word in words if "=" not in word]:
        raise SettingsError(f"--set takes KEY=VALUE, not {plain[0]!r}")
    return {key_of(key): value for key, value in (word.split("=", 1) for word in words)}


def add_import_argument(parser: argparse.ArgumentParser) -> None:
    text = "import this Python file or module, which registers your own model; repeatable"
    parser.add_argument(
        "--import", dest="imports", metavar="FILE", action="append", default=[], help=text
    )


def add_device_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--gpus", type=list_of(at_least(0)), metavar="ID", help="run on this GPU, or else the CPU")
    add("--devices", metavar="NAME", help="run on exactly this device, as in gpu:0")
    add("--threads", type=at_least(1), metavar="N", help="CPU threads; by default one a core")
    add_import_argument(parser)


def chosen_context(args: argparse.Namespace, only_onnx: bool) -> Any:
    """The context that the flags of `add_device_arguments` name, or None."""
    if not (flag := _device_flag(args)):
        return None
    if only_onnx:
        if (args.devices or "cpu").lower().partition(":")[0] != "cpu":
            raise SettingsError(f"ONNX graphs run on the CPU only, not on {args.devices}")
        log.warning("%s is not used: ONNX graphs run on the CPU", flag)
        return None
    from ocrzoo.backend.devices import choose_contexts

    gpus = list(args.gpus or ())
    context = choose_contexts(gpus[:1], [args.devices] if args.devices else [])[0]
    if len(gpus) > 1 and context.device_type == "gpu":
        log.warning("Only gpu:%d is used: a model reads on one device", gpus[0])
    return context


def _device_flag(args: argparse.Namespace) -> str | None:
    return "--devices" if args.devices else "--gpus" if args.gpus is not None else None


def given_flags(args: argparse.Namespace, command: str) -> dict[str, str]:
    """The names of those of the families' flags that were given, by their keys."""
    offered = [flag for one in FAMILIES.values() for flag in one.flags.get(command, ())]
    return {flag.key: flag.name for flag in offered if getattr(args, flag.key) is not None}


def add_model_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    """The flags that choose a model and its device, and each family's flags for the command."""
    text = "a model folder, an export or a pretrained model's name"
    parser.add_argument("model", metavar="MODEL", help=text)
    add_device_arguments(parser)
    for family in FAMILIES.values():
        group = parser.add_argument_group(f"for models of {family.name}")
        for flag in family.flags.get(command, ()):
            if flag.name not in parser._option_string_actions:
                group.add_argument(flag.name, default=None, **flag.options)


def open_model(args: argparse.Namespace, command: str) -> tuple[Family, Any, dict[str, Any]]:
    """The family of `args.model`, its predictor, and its flags as keyword arguments."""
    set_threads(args.threads)
    import_models(args.imports)
    from ocrzoo.store.exported import is_cpu
    from ocrzoo.store.folder import ModelFolder

    folder, context = ModelFolder.open_to_run(args.model, not _device_flag(args)), None
    family = folder.family
    if command not in family.flags:
        raise SettingsError(f"{command} does not apply to {args.model}, a model of {family.name}")
    given = given_flags(args, command)
    for key in given.keys() - {flag.key for flag in family.flags[command]}:
        raise SettingsError(f"{given[key]} does not apply to {args.model}")
    if family.predicts_on_gpu:
        context = chosen_context(args, only_onnx=folder.export == "onnx")
        if context is not None and is_cpu(context):
            folder = ModelFolder.open_to_run(args.model, on_cpu=True)
    elif flag := _device_flag(args):
        log.warning(
            "%s is not used: an %s model answers on the CPU", flag, folder.spec.architecture
        )
    return family, family.load(folder, context), {key: getattr(args, key) for key in given}
