"""The family of models that read text: its parts, its flags and its architectures."""

from pathlib import Path

from ocrzoo.registry.family import Architecture, Family, Lazy
from ocrzoo.registry.flags import Flag, at_least

_DECODING = (
    Flag("--length", "allow only readings of this many characters, as in 4 or 4-6", metavar="N"),
    Flag("--allow", "allow only these characters in a reading", metavar="CHARS"),
    Flag("--words", "allow only the words in this file, one a line", metavar="FILE", type=Path),
    Flag("--pattern", "allow only readings that match this regular expression", metavar="REGEX"),
    Flag("--beam", "decode with a beam search of this width", metavar="N", type=at_least(1)),
)
_EVALUATING = (
    Flag("--report", "write an HTML page with the metrics and the worst images", metavar="FILE"),
    Flag("--skip-bad", "leave out faulty samples instead of stopping", action="store_true"),
    Flag("--name-labels", "take the labels from the file names", action="store_true"),
    Flag("--count", "images to generate (default: 2000)", metavar="N", type=at_least(1)),
    Flag("--seed", "seed of the generated images (default: 0)", metavar="N", type=at_least(0)),
    Flag("--font", "a font for generated images; repeatable", metavar="FILE", action="append"),
)

TEXT = Family(
    name="text",
    spec=Lazy("ocrzoo.text.spec:TextSpec"),
    load=Lazy("ocrzoo.text.recognizer:Recognizer.load"),
    predict=Lazy("ocrzoo.text.commands:predict"),
    summary=Lazy("ocrzoo.text.commands:summary"),
    request=Lazy("ocrzoo.text.training.request:TextRequest"),
    make_task=Lazy("ocrzoo.text.training.task:TextTask"),
    flags={"predict": _DECODING, "evaluate": (*_EVALUATING, *_DECODING)},
    trial=Lazy("ocrzoo.text.evaluation.trial:TextTrial"),
)

ARCHITECTURES = {
    "lstm_ctc": Architecture(
        Lazy("ocrzoo.models.lstm_ctc:LstmCtc"),
        TEXT,
        "CNN, bidirectional LSTM and CTC: captchas and text lines of any width",
        ctc=True,
    ),
    "captcha_cnn": Architecture(
        Lazy("ocrzoo.models.captcha_cnn:CaptchaCnn"),
        TEXT,
        "CNN with one output for each position: short labels on images of one size",
        overflow=3e-4,  # it has then counted half a character more than it has positions
    ),
}
