"""The text models as the training loop sees them."""

import dataclasses
import math
from collections.abc import Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.backend.forward import GluonForward
from ocrzoo.backend.mxnet.weights import draw_weights
from ocrzoo.io.atomic import Writer
from ocrzoo.registry import architecture
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.folder import PARAMS, ModelFolder, Weights, write_params
from ocrzoo.store.ownership import SAMPLES, SUSPECTS
from ocrzoo.text.charset import Charset
from ocrzoo.text.confidence.calibration import Calibration, fit_words
from ocrzoo.text.confidence.outliers import OutlierCheck
from ocrzoo.text.data.held_out import HELD_OUT
from ocrzoo.text.data.listing import Listing
from ocrzoo.text.evaluation.metrics import error_rate
from ocrzoo.text.evaluation.scoring import read_samples
from ocrzoo.text.reader import PixelReader
from ocrzoo.text.recognizer import Recognizer
from ocrzoo.text.settings import TextSettings
from ocrzoo.text.spec import TextSpec, ranges_of
from ocrzoo.text.training.contact_sheet import draw_contact_sheet
from ocrzoo.text.training.corpora.drawn import DrawnCorpus
from ocrzoo.text.training.corpora.files import FileCorpus
from ocrzoo.text.training.corpora.opening import find_data, open_corpus
from ocrzoo.text.training.finetune import inherit_weights, warn_of_lost_characters
from ocrzoo.text.training.losses import ctc_gradient, ctc_loss, position_loss
from ocrzoo.text.training.network_plan import NetworkPlan
from ocrzoo.text.training.saving import warn_if_not_exportable
from ocrzoo.text.training.self_training import SelfTraining
from ocrzoo.text.training.start import choose_start
from ocrzoo.text.training.suspects import LabelCheck
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.hardware import Hardware
from ocrzoo.training.learners.choice import checked_learner
from ocrzoo.training.loop import fit_quietly
from ocrzoo.training.memory import check_memory
from ocrzoo.training.task import Learner, Task

_FEW_CHARACTERS = 300  # with fewer to validate on, early and poor weights can be lucky
_BY_CHANCE = 2.5  # validation errors of so many characters apart count as equal


class TextTask(Task):
    """The task of every text model."""

    unit = "images"
    settings: TextSettings
    extra_files = (SAMPLES,)
    label_maker: SelfTraining | None = None
    label_checker: LabelCheck | None = None

    def __init__(
        self,
        request: TextSettings,
        contexts: list[Any],
        group: WorkerGroup | None = None,
        trial_data: list[Listing] | None = None,
    ) -> None:
        """With `trial_data` it is one of the candidates that `choose_start` tries."""
        self._contexts, self._group, self._ctc = contexts, group, architecture(request.model).ctc
        hardware, started, listings = Hardware.of(contexts, group), request, trial_data
        if listings is None:
            started, listings = find_data(request)
            started, self.tuning = choose_start(started, listings, hardware, self._try_out)
        settings, corpus, self._parent = open_corpus(started, listings, hardware)
        self.settings, self.corpus = settings, corpus
        self.source, self.epoch_steps = corpus.source, corpus.epoch_steps
        self.fingerprint, self._plan = corpus.fingerprint, NetworkPlan.of(settings, corpus)
        self.later = corpus.later
        self._charset = Charset(settings.classes)
        if self._parent and request.init:  # and not a model that was chosen for the user
            warn_of_lost_characters(self._charset, self._parent)
        net = self._plan.build()
        count, width = corpus.largest_batch
        largest = count, *corpus.preprocess.shape(width)
        check_memory(net, largest, contexts, group.shard.workers if group else 1, settings.workers)
        if not (architecture(request.model).built_in or request.resume or trial_data):
            spec = self._spec(Calibration(), ranges_of(corpus.origin))
            warn_if_not_exportable(spec, draw_weights(net, rng_for(0, Stream.WEIGHTS)))
        self._forward: GluonForward | None = None
        if isinstance(corpus, FileCorpus) and not settings.dummy_iter:
            self.label_checker = LabelCheck(corpus.data, self._reader_of)
        if request.unlabelled is not None and isinstance(corpus, FileCorpus):
            self.label_maker = SelfTraining(corpus, settings.seed, self._reader_of)

    def _try_out(self, request: TextSettings, listings: list[Listing]) -> float:
        _, error = fit_quietly(TextTask(request, self._contexts, trial_data=listings))
        return math.inf if error is None else error

    def learner(self) -> Learner:
        if not self.source.holds_gil:
            self.source.make(0)  # set up the source now, before any clock runs
        net = self._plan.build()
        weights = draw_weights(net, rng_for(self.settings.seed, Stream.WEIGHTS))
        if self._parent:
            by_class = self._plan.class_parameters(net)
            weights = inherit_weights(weights, by_class, self._charset, self._parent)
        taught = len(self.corpus.charset) if self.settings.kept_chars else None
        loss = partial(ctc_loss if self._ctc else position_loss, taught=taught)
        kernel = partial(ctc_gradient, taught=taught) if self._ctc else None
        network = self._plan.build, weights, loss, self.source, self.settings
        return checked_learner(*network, self._contexts, self._group, kernel, self.corpus.one_shape)

    def validate(self, weights: Weights) -> dict[str, float]:
        texts, labels, right, _ = self._read_validation(weights)
        return {"cer": error_rate(labels, texts), "accuracy": float(right.mean())}

    @property
    def tolerance(self) -> float:
        """Later weights are mostly better, so a lucky validation does not keep earlier ones."""
        count = max(1, sum(map(len, self.corpus.validation[1])))
        if self.corpus.origin.kind == "files" and count < _FEW_CHARACTERS:
            return math.inf
        return _BY_CHANCE / count

    def describe(self, weights: Weights) -> tuple[TextSpec, Mapping[str, Writer]]:
        corpus, (_, _, right, likelihoods) = self.corpus, self._read_validation(weights)
        # Generated lines are easier than scans, and would make a model too sure of itself.
        real, (images, labels) = corpus.calibrated_on, corpus.validation
        likelihoods, right, words = likelihoods[:real], right[:real], None
        if (reader := self._reader_of(weights)).reads_words:
            words = fit_words(reader.align(list(islice(images, real))), labels[:real])
        usual = OutlierCheck.fit(
            corpus.examples(), corpus.lengths, likelihoods, not self._ctc, corpus.before_resizing
        )
        spec = self._spec(Calibration.fit(likelihoods, right), usual, words)
        return spec, {PARAMS: partial(write_params, weights=weights)}

    def score(self, folder: Path, quick: bool) -> tuple[dict[str, Any], Mapping[str, Writer]]:
        recognizer = Recognizer.load(saved := ModelFolder.open(folder), self._contexts[0])
        count = min(self.settings.test_size, 200) if quick else self.settings.test_size
        results = read_samples(recognizer, self.corpus.test(count))
        metrics = {"data": self.corpus.scored_on, **results.metrics()}
        if self.corpus.scored_on == HELD_OUT and self.tolerance == math.inf:
            metrics["data"] = "validation images, which were too few to choose the weights"
        if self.label_maker:
            metrics["unlabelled"] = self.label_maker.report(recognizer, quick)
        if isinstance(self.corpus, DrawnCorpus):
            metrics["left_out"] = self.corpus.faults.total()
        sheet = partial(draw_contact_sheet, results=results, preprocess=recognizer.preprocess)
        pictures: dict[str, Writer] = {SAMPLES: sheet}
        if self.label_checker and (suspects := saved.report().get("suspect_labels")):
            pictures[SUSPECTS] = partial(self.label_checker.write_page, suspects=suspects)
        return metrics, pictures

    def _spec(
        self, calibration: Calibration, usual: OutlierCheck, words: Calibration | None = None
    ) -> TextSpec:
        corpus = self.corpus
        data_charset = corpus.charset.chars if self.settings.kept_chars else None
        return TextSpec(
            self.settings.model,
            self._plan.arguments,
            self._charset,
            corpus.preprocess,
            self._ctc,
            corpus.right_to_left,
            calibration,
            usual,
            dataclasses.replace(corpus.origin, charset=data_charset),
            words,
        )

    def _reader_of(self, weights: Weights) -> PixelReader:
        """Its confidence is the network's own likelihood."""
        if self._forward:
            self._forward.set_weights(weights)
        else:
            self._forward = GluonForward(
                self._plan.build(), weights, self._contexts[0], self.settings.threads
            )
        corpus, on_gpu = self.corpus, self._contexts[0].device_type == "gpu"
        options: dict[str, Any] = {"right_to_left": corpus.right_to_left, "on_gpu": on_gpu}
        options["threads"] = self._forward.pool.size
        return PixelReader(self._forward, self._charset, corpus.preprocess, self._ctc, **options)

    def _read_validation(self, weights: Weights) -> tuple[Any, ...]:
        """The texts that were read, the labels, which are equal, and the likelihoods."""
        images, labels = self.corpus.validation
        texts, likelihoods = zip(*self._reader_of(weights).read_pixels(images), strict=True)
        return texts, labels, np.array(list(map(str.__eq__, texts, labels))), np.array(likelihoods)
