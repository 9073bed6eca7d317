"""The text models as the training loop sees them."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.limits import MAX_STAGES
from ocrzoo.machine import usable_cores
from ocrzoo.models.registry import architecture
from ocrzoo.models.weights import draw_weights, set_weights
from ocrzoo.store.atomic import Writer
from ocrzoo.store.folder import PARAMS, ModelFolder, Weights, write_params
from ocrzoo.store.ownership import SAMPLES
from ocrzoo.text.calibration import Calibration
from ocrzoo.text.charset import Charset
from ocrzoo.text.corpus import Corpus
from ocrzoo.text.evaluation import read_samples
from ocrzoo.text.finetune import inherit_settings, inherit_weights, kept_chars
from ocrzoo.text.losses import ctc_loss, position_loss
from ocrzoo.text.memory import check_memory
from ocrzoo.text.metrics import error_rate
from ocrzoo.text.network import GluonForward
from ocrzoo.text.recognizer import Reading, Recognizer
from ocrzoo.text.settings import TextSettings
from ocrzoo.text.sheet import draw_sheet
from ocrzoo.text.usual import Usual
from ocrzoo.training.dense import gluon_learner
from ocrzoo.training.options import with_defaults
from ocrzoo.training.seeds import Stream, rng_for
from ocrzoo.training.settings import DECAY, MOMENTUM
from ocrzoo.training.step import GluonLearner
from ocrzoo.training.team import Team

_RATES = {
    "muon": 6e-3,
    "adamw": 6e-3,
    "adam": 6e-3,
    "sgd": 0.02,
    "nag": 0.02,
    "rmsprop": 3e-3,
    "adagrad": 0.03,
}


class TextTask:
    unit = "images"
    holds_weights = True
    own_files: tuple[str, ...] = (SAMPLES,)
    tuning: dict[str, Any] | None = None

    def __init__(
        self, settings: TextSettings, contexts: list[Any], team: Team | None = None
    ) -> None:
        self._team = team
        self._contexts, self._architecture = contexts, architecture(settings.model)
        self._parent = None
        if settings.init and not settings.resume:
            self._parent = ModelFolder.open(settings.init)
            settings = inherit_settings(settings, self._parent)
        on_servers = settings.kvstore == "dist_async"
        settings = with_defaults(settings, optimizer="adamw" if on_servers else "muon")
        if on_servers and settings.optimizer == "muon":
            raise SettingsError("muon needs whole matrices, which dist_async's servers do not hold")
        if settings.widths is not None and not 2 <= len(settings.widths) <= MAX_STAGES:
            raise SettingsError(f"widths takes two to {MAX_STAGES} stages, as in 16,32,48,64")
        gpus = sum(context.device_type == "gpu" for context in contexts)
        self.corpus = corpus = _corpus(settings, gpus)
        usual = {"lr": _RATES[settings.optimizer or ""], "momentum": MOMENTUM, "decay": DECAY}
        self.settings, self.source = with_defaults(corpus.settings, **usual, stem=2), corpus.source
        if self._parent:
            kept = kept_chars(settings, corpus.charset, self._parent)
            self.settings = with_defaults(self.settings, kept_chars=kept)
        self._charset = Charset.parse(corpus.charset.chars + (self.settings.kept_chars or ""))
        self.epoch_steps, self.fingerprint = corpus.epoch_steps, corpus.fingerprint
        self._arguments = self._net_arguments()
        # Validation has a net of its own: inference makes MKL-DNN rearrange weights in place.
        net = self._architecture.build(**self._arguments)
        check_memory(net, corpus, contexts, team.shard.workers if team else 1)
        self._forward = GluonForward(net, contexts[0])
        if not self.source.holds_gil:
            self.source.make(0)  # compile the kernels now, before any clock runs

    def learner(self) -> GluonLearner:
        net = self._architecture.build(**self._arguments)
        weights = draw_weights(net, rng_for(self.settings.seed, Stream.WEIGHTS))
        if self._parent:
            weights = inherit_weights(weights, self._charset, self._parent)
        taught = len(self.corpus.charset) if self.settings.kept_chars else None
        loss = partial(ctc_loss if self._architecture.ctc else position_loss, taught=taught)
        return gluon_learner(self._team)(
            net, weights, loss, self.settings, self._contexts, self.corpus.one_shape
        )

    def validate(self, weights: Weights) -> dict[str, float]:
        readings, labels = self._read_validation(weights)
        texts = [reading.text for reading in readings]
        accuracy = np.mean([text == label for text, label in zip(texts, labels, strict=True)])
        return {"cer": error_rate(labels, texts), "accuracy": float(accuracy)}

    def describe(self, weights: Weights) -> tuple[dict[str, Any], Mapping[str, Writer]]:
        readings, labels = self._read_validation(weights)
        corpus, likelihoods = self.corpus, np.array([reading.confidence for reading in readings])
        right = np.array([r.text == label for r, label in zip(readings, labels, strict=True)])
        calibration = Calibration.fit(likelihoods, right)
        usual = Usual.fit(
            corpus.examples(), corpus.lengths, likelihoods, not self._architecture.ctc
        )
        generated = {"charset": corpus.charset.chars} if self.settings.kept_chars else {}
        description = {
            "architecture": self.settings.model,
            "arguments": self._arguments,
            "charset": self._charset.chars,
            **dataclasses.asdict(corpus.preprocess),
            "right_to_left": corpus.right_to_left,
            "calibration": dataclasses.asdict(calibration),
            "usual": usual.to_json(),
            "data": corpus.origin | generated,
        }
        return description, {PARAMS: partial(write_params, weights=weights)}

    def score(self, folder: Path, quick: bool) -> tuple[dict[str, Any], Mapping[str, Writer]]:
        recognizer = Recognizer.load(ModelFolder.open(folder), self._contexts[0])
        results = read_samples(recognizer, self.corpus.test(quick))
        metrics = {"data": self.corpus.scored_on, **results.metrics()}
        return metrics, {SAMPLES: partial(draw_sheet, results=results)}

    def _read_validation(self, weights: Weights) -> tuple[list[Reading], list[str]]:
        set_weights(self._forward.net, weights, self._contexts[:1])
        corpus = self.corpus
        recognizer = Recognizer(
            self._forward,
            self._charset,
            corpus.preprocess,
            self._architecture.ctc,
            right_to_left=corpus.right_to_left,
            on_gpu=self._contexts[0].device_type == "gpu",
        )
        images, labels = corpus.validation()
        return list(recognizer.read_pixels(images)), list(labels)

    def _net_arguments(self) -> dict[str, Any]:
        settings, corpus = self.settings, self.corpus
        names = ("channels", "height", "widths", "stem", "hidden", "layers", "backbone")
        arguments = {name: getattr(settings, name) for name in names}
        if not self._architecture.ctc:
            arguments |= {"width": corpus.preprocess.width, "positions": corpus.positions}
        if settings.backbone:
            del arguments["widths"], arguments["stem"]
        given = {name: value for name, value in arguments.items() if value is not None}
        return {"classes": len(self._charset), **given}


def _corpus(settings: TextSettings, gpus: int) -> Corpus:
    if settings.data is not None:
        from ocrzoo.text.files.corpus import FileCorpus

        return FileCorpus(settings, gpus, usable_cores())
    if settings.val is not None:
        raise SettingsError("--val goes with --data: generated data bring their own validation")
    if settings.generator == "lines":
        from ocrzoo.text.lines.corpus import LineCorpus

        return LineCorpus(settings, gpus, usable_cores())
    if settings.text:
        raise SettingsError("--text goes with --generator lines")
    from ocrzoo.text.captchas.corpus import CaptchaCorpus

    return CaptchaCorpus(settings, gpus, usable_cores())
