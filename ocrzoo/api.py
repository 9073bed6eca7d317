"""The functions that `import ocrzoo` offers. Each imports what it needs when it is called."""

import logging
import os
from pathlib import Path
from typing import Any

from ocrzoo.backend.types import Context
from ocrzoo.errors import SettingsError, suggest
from ocrzoo.registry.architectures import ARCHITECTURES
from ocrzoo.store.zoo import HOME, pretrained_names
from ocrzoo.system.installation import GET_FULL, need_full

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]


def list_models() -> list[str]:
    """The names that `get_model` takes: the architectures, and then the pretrained models."""
    return [*ARCHITECTURES, *pretrained_names()]


def get_model(name: str, pretrained: bool = False, ctx: Context = None, **arguments: Any) -> Any:
    """Make a network as a plain Gluon HybridBlock.

    Args:
        name: One of `list_models()`.
        pretrained: Whether to load a pretrained model's weights. A text model's `charset` then
            names its classes. Otherwise the block is not initialized yet, as in GluonCV.
        ctx: The MXNet context, or a list of them, for the pretrained weights.
        **arguments: Those of the block's class, which also documents its shapes: see `LstmCtc`,
            `CaptchaCnn`, `LineDetectorNet` and `MatrixFactorization` in `ocrzoo.models`.

    Raises:
        SettingsError: The name or an argument is unknown, or an argument conflicts with the
            pretrained weights.
    """
    need_full("get_model", f"use ocrzoo.load to run a model, or {GET_FULL}")
    from ocrzoo.backend.mxnet import mx
    from ocrzoo.backend.mxnet.contexts import prepare_context
    from ocrzoo.store.folder import ModelFolder

    if name not in list_models():
        raise SettingsError(f"unknown model {name!r}; {suggest(name, list_models())}")
    if name in ARCHITECTURES:
        if pretrained:
            names = ", ".join(pretrained_names())
            raise SettingsError(f"{name} has no weights; the pretrained models are {names}")
        return ARCHITECTURES[name].build(**arguments)
    folder = ModelFolder.open(HOME / name)
    if not pretrained:
        return folder.architecture.build(**folder.spec.arguments | arguments)
    for key in arguments.keys() - {"prefix"}:
        if arguments[key] != folder.spec.arguments.get(key):
            raise SettingsError(
                f"the weights of {name} fix {key}; to change it, train with init={name!r}"
            )
    contexts = list(ctx) if isinstance(ctx, list | tuple) else [ctx or mx.current_context()]
    net = folder.net([prepare_context(context) for context in contexts], **arguments)
    if charset := getattr(folder.spec, "charset", None):
        net.charset = charset.chars
    return net


def load(model: PathLike, ctx: Context = None) -> Any:
    """Open a trained model.

    Args:
        model: A model folder, an export or the name of a pretrained model.
        ctx: The device that a model of text or pages runs on: a name such as "gpu:0", or an MXNet
            context. By default it is the CPU.

    Returns:
        A `Recognizer` for a text model, a `LineDetector`, or a `Recommender` for ratings.

    Raises:
        StoreError: The folder is missing or damaged, or its architecture is not registered.
        InstallError: MXNet or ONNX Runtime cannot be loaded. `ocrzoo-runtime` has no MXNet, and
            takes only the pretrained names and ONNX exports.
    """
    from ocrzoo.store.exported import context_for
    from ocrzoo.store.folder import ModelFolder

    folder = ModelFolder.open(model)
    return folder.family.load(folder, context_for(ctx) if folder.family.predicts_on_gpu else ctx)


def export_model(
    model: PathLike, out: PathLike, format: str = "mxnet", overwrite: bool = False
) -> dict[str, Any]:
    """Write a model as a graph that runs without ocrzoo, and verify it against the model.

    Args:
        model: A model folder or the name of a pretrained model.
        out: The folder to write.
        format: "mxnet" for a symbol and its parameters, or "onnx".
        overwrite: Whether to replace an export that is already in `out`.

    Returns:
        The paths of the `files`, and the `max_abs_error` between the export and the model.

    Raises:
        SettingsError: `out` is in use, or ONNX cannot express one of the network's operators.
        ExportError: The export does not give the model's results. Nothing is written then.
    """
    need_full("export")
    from ocrzoo.export.verified import export
    from ocrzoo.store.folder import ModelFolder

    return export(ModelFolder.open(model), Path(out), format, overwrite)


def train(
    model: str | None = None, config: PathLike | None = None, progress: bool = False, **values: Any
) -> dict[str, Any]:
    """Train a model and write its folder.

    Args:
        model: The name of an architecture. With `init` or `resume` it may be left out.
        config: A YAML recipe, which `values` override.
        progress: Whether to show a progress bar.
        **values: Any setting of `ocrzoo train --help`, as in `data="images", max_seconds=60`.

    Returns:
        The content of `report.json`. Its `out` is the folder, and `metrics` has the scores.

    Raises:
        SettingsError: A setting is unknown, out of range or in conflict with another.
        DataError: The data cannot be used.
        TrainingError: Training diverged, or a data-loading worker died.
        KeyboardInterrupt: The run was stopped and has saved a checkpoint, which `resume` takes.
    """
    need_full("train")
    from ocrzoo.training.distributed.cluster import serve, serves
    from ocrzoo.training.settings.options import make_request

    if serves():
        serve()
        raise SystemExit  # as MXNet's own servers do, so that the rest of a script is the workers'
    request = make_request({"model": model, **values}, config)
    differs = str(request.threads) not in ("None", os.environ.get("OMP_NUM_THREADS"))
    if differs and request.uses_openmp and not request.resume:
        log.warning("threads is not used: in Python, set OMP_NUM_THREADS before MXNet loads")
    from ocrzoo.training.run import run

    return run(request, progress)
