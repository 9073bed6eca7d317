"""What ocrzoo needs to know about a kind of model. Importing this loads nothing heavy."""

import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ocrzoo.errors import SettingsError, suggest


@dataclass(frozen=True)
class Lazy:
    """A class or function that is imported on first use. `path` is "module:name"."""

    path: str

    def get(self) -> Any:
        return pkgutil.resolve_name(self.path)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.get()(*arguments, **options)


@dataclass(frozen=True, eq=False)
class Family:
    """The models that share a kind of input and output, such as those that read text.

    The commands, `export` and `bench` work through these parts alone.

    Attributes:
        name: The name in `model.json` and in `register_model`.
        spec: The subclass of `store.spec.Spec` that describes a trained model. It also gives the
            signature of the model's graph and example inputs.
        load: `(folder, context)` gives the predictor, which has an `evaluate` method.
        predict: `(predictor, paths, on_error, **flags)` yields the results of `ocrzoo predict`,
            each as a JSON object and as the cells of a row of text.
        summary: `(metrics, details)` gives the metrics as lines for a person to read.
        settings: The subclass of `Settings` with the family's training settings.
        make_task: `(request, contexts, worker_group)` gives the `training.task.Task`.
        flags: For each command that takes these models, a dataclass of the family's own flags.
        predicts_on_gpu: Whether `--gpus` and `--devices` apply to a trained model.
        trial: `(predictor, data)` gives the `export.int8.Trial`, if the models can be quantized.
    """

    name: str
    spec: Lazy
    load: Lazy
    predict: Lazy
    summary: Lazy
    settings: Lazy
    make_task: Lazy
    flags: Mapping[str, type]
    predicts_on_gpu: bool = True
    trial: Lazy | None = None


@dataclass(frozen=True)
class Architecture:
    """A network that can be trained by name.

    Attributes:
        block: Its HybridBlock class.
        family: The family whose inputs it takes.
        summary: One line for `ocrzoo models`.
        ctc: For text: whether neighbouring outputs of one class count as one character.
        overflow: For text without CTC: if the last position is empty with a probability below
            this, the text is longer than the network can read.
    """

    block: Lazy | type
    family: Family
    summary: str
    ctc: bool = False
    overflow: float = 0.0

    @property
    def built_in(self) -> bool:
        return isinstance(self.block, Lazy)

    @property
    def block_class(self) -> type:
        return self.block.get() if isinstance(self.block, Lazy) else self.block

    def defaults(self) -> dict[str, Any]:
        """The arguments that the block's signature names, each with its default or None."""
        return {
            name: None if one.default is one.empty else one.default
            for name, one in inspect.signature(self.block_class).parameters.items()
            if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
        }

    def build(self, **arguments: Any) -> Any:
        """A new block without weights, which notes its arguments for `save_model`.

        Raises SettingsError for an argument that it lacks.
        """
        block, known = self.block_class, {*self.defaults(), "prefix", "params"}
        for name in arguments.keys() - known:
            raise SettingsError(f"{block.__name__} takes no {name!r}; {suggest(name, known)}")
        net = block(**arguments)
        net.built_from = {k: v for k, v in arguments.items() if k not in ("prefix", "params")}
        return net
