"""The functions that `import ocrzoo` offers. Each imports what it needs when it is called."""

import logging
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ocrzoo.backend.types import Context
from ocrzoo.errors import SettingsError, suggest
from ocrzoo.registry import ARCHITECTURES
from ocrzoo.store.zoo import HOME, pretrained_names
from ocrzoo.system.installation import GET_FULL, need_full
from ocrzoo.training.progress import Callback

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
_NOT_SETTINGS = ("config", "progress", "callback", "settings")


def list_models() -> list[str]:
    """The names that `get_model` takes: the architectures, and then the pretrained models."""
    return [*ARCHITECTURES, *pretrained_names()]


def get_model(
    name: str,
    pretrained: bool = False,
    ctx: Context = None,
    charset: str | None = None,
    **arguments: Any,
) -> Any:
    """Make a network as a plain Gluon HybridBlock.

    Args:
        name: One of `list_models()`.
        pretrained: Whether to load a pretrained model's weights. A text model's `charset` then
            names its classes. Otherwise the block is not initialized yet, as in GluonCV.
        ctx: The MXNet context, or a list of them, for the pretrained weights.
        charset: For a text model, the characters that it is to read. A pretrained one gets a new
            last layer, in which the characters that it knew keep their weights.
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
    from ocrzoo.text.charset import Charset

    if name not in list_models():
        raise SettingsError(f"unknown model {name!r}; {suggest(name, list_models())}")
    if pretrained and name in ARCHITECTURES:
        names = ", ".join(pretrained_names())
        raise SettingsError(f"{name} has no weights; the pretrained models are {names}")
    folder = None if name in ARCHITECTURES else ModelFolder.open(HOME / name)
    entry = folder.architecture if folder else ARCHITECTURES[name]
    chars = None if charset is None else Charset.parse(charset)
    if chars and (entry.family.name != "text" or "classes" in arguments):
        raise SettingsError(
            "`charset` applies only to a text model, and takes the place of `classes`"
        )
    stored = dict(folder.spec.arguments) if folder else {}
    if not (folder and pretrained):
        net = entry.build(**stored | arguments | ({"classes": len(chars)} if chars else {}))
    else:
        for key in arguments.keys() - {"prefix"}:
            if arguments[key] != stored.get(key):
                way = "give `charset`" if key == "classes" else f"train with init={name!r}"
                raise SettingsError(f"the weights of {name} fix {key}; to change it, {way}")
        contexts = list(ctx) if isinstance(ctx, list | tuple) else [ctx or mx.current_context()]
        if not all(isinstance(context, mx.Context) for context in contexts):
            raise SettingsError("a Gluon block needs an MXNet context as `ctx`, such as mx.cpu()")
        contexts = list(map(prepare_context, contexts))
        if chars:
            from ocrzoo.text.training.own_loop import with_charset

            net = with_charset(folder, chars, contexts, **arguments)
        else:
            net, chars = folder.net(contexts, **arguments), getattr(folder.spec, "charset", None)
        net.prepared_as = getattr(folder.spec, "preprocess", None)  # for save_model to compare
    if chars:
        net.charset = chars.chars
    return net


def make_batches(
    data: Any,
    like: PathLike,
    charset: str,
    batch_size: int = 32,
    augment: float = 0.0,
    seed: int = 0,
    skip_bad: bool = False,
) -> Iterable[tuple[Any, Any]]:
    """Batch labelled images of different widths, for a training loop of your own.

    The images are prepared as `like` prepares them. Those of about one width share a batch, and
    are stretched to it, so nothing is padded and a CTC loss needs no lengths.

    Args:
        data: Labelled images, in any form that `train` takes as its `data`.
        like: A text model's folder or pretrained name, such as the one that the block came from.
        charset: The characters in the order of their classes, such as `net.charset`.
        batch_size: The number of images in a batch. One batch of an epoch may have fewer.
        augment: The strength of the distortion. `train` takes 1.
        seed: The random seed for the order and the distortion.
        skip_bad: Whether to leave out faulty samples, with a warning, instead of stopping.

    Returns:
        An object with `len()`. Each loop over it is an epoch in a new order, and gives pairs of
        float32 NDArrays: pixels (N, channels, height, W), and classes (N, L) that are padded with
        -1, as `gluon.loss.CTCLoss` expects.

    Raises:
        DataError: An image or a label is faulty.
        SettingsError: `like` is no text model, or a number is out of range.
    """
    need_full("make_batches")
    from ocrzoo.options import checked
    from ocrzoo.store.folder import ModelFolder
    from ocrzoo.text.charset import Charset
    from ocrzoo.text.settings import TextSettings
    from ocrzoo.text.training.own_loop import ImageBatches, text_spec

    given: Any = checked(TextSettings, {"batch_size": batch_size, "augment": augment, "seed": seed})
    spec = text_spec(ModelFolder.open(like))
    chars = Charset.parse(charset)
    return ImageBatches(data, spec, chars, given.batch_size, given.augment, given.seed, skip_bad)


def save_model(
    net: Any,
    out: PathLike,
    like: PathLike,
    charset: str | None = None,
    arguments: Mapping[str, Any] | None = None,
    val: Any = None,
    overwrite: bool = False,
) -> None:
    """Write a text block that you trained yourself as a model folder, which `load` opens.

    Without `val`, the model's confidence is the network's own probability of its reading. That
    ranks readings, but is not the chance of being right, and does not notice unusual images.

    Args:
        net: A block from `get_model`, or one of a class that has `register_model`.
        out: The folder to write.
        like: The model whose way of preparing images the block was trained with.
        charset: The characters of its classes; by default `net.charset`, or else those of `like`.
        arguments: Those of its constructor, if you did not get the block from `get_model`.
        val: Labelled images that it was not trained on, to calibrate the confidence with.
        overwrite: Whether to replace a model that is already in `out`.

    Raises:
        SettingsError: `out` is in use, or the folder would not give the block's results.
        DataError: `val` has no usable image. Faulty ones are left out with a warning.
    """
    need_full("save_model")
    from ocrzoo.store.folder import ModelFolder
    from ocrzoo.text.training import own_loop

    spec, out = own_loop.text_spec(ModelFolder.open(like)), os.path.expanduser(out)
    own_loop.save_model(net, out, spec, charset, arguments or {}, val, overwrite)


def load(model: PathLike, ctx: Context = None) -> Any:
    """Open a trained model.

    Args:
        model: A model folder, an export or the name of a pretrained model.
        ctx: The device that a model of text or pages runs on: a name such as "gpu:0", or an MXNet
            context. By default it is the CPU, where pretrained models run in ONNX Runtime.

    Returns:
        A `Recognizer` for a text model, a `LineDetector`, or a `Recommender` for ratings.

    Raises:
        StoreError: The folder is missing or damaged, or its architecture is not registered.
        InstallError: MXNet or ONNX Runtime cannot be loaded. `ocrzoo-runtime` has no MXNet, and
            takes only the pretrained names and ONNX exports.
    """
    from ocrzoo.inference.networks import context_for, is_cpu
    from ocrzoo.store.folder import ModelFolder

    folder = ModelFolder.open_to_run(model, on_cpu=True)
    if folder.family.predicts_on_gpu and not is_cpu(ctx := context_for(ctx)):
        folder = ModelFolder.open(model)
    return folder.family.load.get()(folder, ctx)


def export_model(
    model: PathLike,
    out: PathLike,
    format: str = "mxnet",
    overwrite: bool = False,
    quantize: str | None = None,
    data: Any = None,
    end_to_end: bool = False,
) -> dict[str, Any]:
    """Write a model as a graph that runs without ocrzoo, and verify it against the model.

    Args:
        model: A model folder or the name of a pretrained model.
        out: The folder to write.
        format: "mxnet" for a symbol and its parameters, or "onnx".
        overwrite: Whether to replace an export that is already in `out`.
        quantize: "int8" makes an ONNX graph of a text model or a line detector compute with
            8-bit integers.
        data: For `quantize`, images like those that the model will read: a folder, or labelled
            images as for `train`. By default they are those that `evaluate` takes.
        end_to_end: Whether the ONNX graph of a text model takes an image, and gives its text.

    Returns:
        The paths of the `files`, and the `max_abs_error` between the export and the model.
        With `quantize`, the share of results that `changed` is under `quantized` instead.

    Raises:
        SettingsError: `out` is in use, or ONNX cannot express one of the network's operators.
        ExportError: The export does not give the model's results. Nothing is written then.
    """
    need_full("export")
    from ocrzoo.export.verified import export
    from ocrzoo.store.folder import ModelFolder

    return export(ModelFolder.open(model), Path(out), format, overwrite, quantize, data, end_to_end)


def train(
    model: str | None = None,
    config: PathLike | None = None,
    progress: bool = False,
    *,
    data: Any = None,
    val: Any = None,
    generator: str | Callable[[Any], tuple[Any, str]] | None = None,
    out: PathLike | None = None,
    overwrite: bool | None = None,
    init: PathLike | None = None,
    resume: PathLike | None = None,
    steps: int | None = None,
    epochs: float | None = None,
    max_seconds: float | None = None,
    batch_size: int | None = None,
    lr: float | None = None,
    seed: int | None = None,
    gpus: int | Sequence[int] | None = None,
    arguments: Mapping[str, Any] | None = None,
    callback: Callback | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Train a model and write its folder. What is left at None is chosen from the data.

    Args:
        model: The name of an architecture. With `init` or `resume` it may be left out.
        config: A YAML recipe, which the other arguments override.
        progress: Whether to show a progress bar, on a terminal or in a notebook.
        data: A path or, for a text model, anything with `len()` whose items are (image, label), or
            a DataFrame of images or paths with their labels. For `mf`, a path, a DataFrame or a
            SciPy sparse matrix of users by items. Without it, data are generated.
        val: The validation data, in the same forms; by default a part of the training data.
        generator: "fast", "library", "lines", "handwriting" or "photo", or your own `draw(rng)`,
            which gives an image and its label from a NumPy Generator.
        out: The folder to write; by default a new one under `runs/`.
        overwrite: Whether to replace a model that is already in `out`.
        init: A model folder or a pretrained model to fine-tune.
        resume: The folder of an unfinished run. Data that were in memory must be given again.
        steps: Stop after this many steps.
        epochs: Stop after this many epochs.
        max_seconds: Stop after this many seconds of training.
        batch_size: The number of samples in a step, over all devices.
        lr: The peak learning rate.
        seed: The random seed for the data and the starting weights; by default 0.
        gpus: The ids of the GPUs to train on.
        arguments: Further arguments for the constructor of a registered block.
        callback: Is given an `ocrzoo.Event` after each validation. If it returns True, the run
            ends, and is saved and scored as usual. If it raises, a checkpoint is left.
        **settings: Any other setting of `ocrzoo train --help`, as in `charset="0123456789"`.

    Returns:
        The content of `report.json`. Its `out` is the folder, and `metrics` has the scores.

    Raises:
        SettingsError: A setting is unknown, out of range or in conflict with another.
        DataError: The data cannot be used.
        TrainingError: Training diverged, or a data-loading worker died.
        KeyboardInterrupt: The run was stopped and has saved a checkpoint, which `resume` takes.
    """
    named = {key: value for key, value in locals().items() if key not in _NOT_SETTINGS}
    started = time.perf_counter()
    need_full("train")
    from ocrzoo.training.distributed.cluster import serve, serves
    from ocrzoo.training.request import make_request

    if serves():
        serve()
        raise SystemExit  # as MXNet's own servers do, so that the rest of a script is the workers'
    if not (callback is None or callable(callback)):
        raise SettingsError(f"`callback` takes a function, not {type(callback).__name__}")
    request = make_request({**named, **settings}, config)
    differs = str(request.threads) not in ("None", os.environ.get("OMP_NUM_THREADS"))
    if differs and request.replicas == 0 and request.backend != "torch" and not request.resume:
        log.warning("threads is not used: in Python, set OMP_NUM_THREADS before MXNet loads")
    from ocrzoo.training.run import run

    return run(request, progress, callback, started)
