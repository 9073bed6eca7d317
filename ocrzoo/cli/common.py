"""What several commands share: threads, the flags that choose a model, and families' own flags."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ocrzoo.cli.parsing import CommandFlags
from ocrzoo.errors import SettingsError
from ocrzoo.options import checked, key_of, option, options_of
from ocrzoo.registry import FAMILIES, Family
from ocrzoo.system.machine import default_threads
from ocrzoo.user_models import import_models

log = logging.getLogger(__name__)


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


@dataclass(frozen=True)
class ImportFlags(CommandFlags):
    imports: tuple[str, ...] = option(
        "import this Python file or module, which registers your own model",
        (),
        flag="import",
        metavar="FILE",
        repeatable=True,
    )


@dataclass(frozen=True)
class DeviceFlags(ImportFlags):
    gpus: tuple[int, ...] = option("run on this GPU, or else the CPU", (), least=0, metavar="ID")
    devices: str | None = option("run on exactly this device, as in gpu:0", metavar="NAME")
    threads: int | None = option("CPU threads; by default one a core", least=1)

    @property
    def device_flag(self) -> str | None:
        return "--devices" if self.devices else "--gpus" if self.gpus else None

    def context(self, only_onnx: bool) -> Any:
        """The context that these flags name, or None."""
        if not self.device_flag:
            return None
        if only_onnx:
            if (self.devices or "cpu").lower().partition(":")[0] != "cpu":
                raise SettingsError(f"ONNX graphs run on the CPU only, not on {self.devices}")
            log.warning("%s is not used: ONNX graphs run on the CPU", self.device_flag)
            return None
        from ocrzoo.backend.devices import choose_contexts

        context = choose_contexts(self.gpus[:1], [self.devices] if self.devices else [])[0]
        if len(self.gpus) > 1 and context.device_type == "gpu":
            log.warning("Only gpu:%d is used: a model reads on one device", self.gpus[0])
        return context


@dataclass(frozen=True)
class ModelFlags(DeviceFlags):
    """The flags of a command that takes a trained model of any family."""

    command: ClassVar[str]

    model: str = option(
        "a model folder, an export or a pretrained model's name",
        positional=True,
        required=True,
        metavar="MODEL",
    )

    @classmethod
    def sections(cls) -> Mapping[str, type]:
        families = (family for family in FAMILIES.values() if cls.command in family.flags)
        return {f"for models of {one.name}": one.flags[cls.command] for one in families}

    def options(self, kind: type, what: str) -> dict[str, Any]:
        """The flags of a family that were given, as keyword arguments. They must be of `kind`."""
        for key in sorted(self.given.keys() - options_of(kind)):
            raise SettingsError(f"`{key}` does not apply to {what}")
        return {
            key: one for key, one in vars(checked(kind, self.given)).items() if key in self.given
        }


def open_model(args: ModelFlags) -> tuple[Family, Any, dict[str, Any]]:
    """The family of `args.model`, its predictor, and its flags as keyword arguments."""
    set_threads(args.threads)
    import_models(args.imports)
    from ocrzoo.inference.networks import is_cpu
    from ocrzoo.store.folder import ModelFolder

    folder, context = ModelFolder.open_to_run(args.model, not args.device_flag), None
    family, command = folder.family, args.command
    if command not in family.flags:
        raise SettingsError(f"{command} does not apply to {args.model}, a model of {family.name}")
    options = args.options(family.flags[command], args.model)
    if family.predicts_on_gpu:
        context = args.context(only_onnx=folder.export == "onnx")
        if context is not None and is_cpu(context):
            folder = ModelFolder.open_to_run(args.model, on_cpu=True)
    elif flag := args.device_flag:
        log.warning(
            "%s is not used: an %s model answers on the CPU", flag, folder.spec.architecture
        )
    return family, family.load.get()(folder, context), options
