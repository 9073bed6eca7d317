"""The family of models that read text: its parts, its flags and its architectures."""

from dataclasses import dataclass
from pathlib import Path

from ocrzoo.options import option
from ocrzoo.registry import Architecture, Family, Lazy


@dataclass(frozen=True)
class _Decoding:
    length: str = option("allow only readings of this length, as in 4 or 4-6", metavar="N")
    allow: str = option("allow only these characters in a reading", metavar="CHARS")
    words: Path = option("allow only the words in this file, one a line", metavar="FILE")
    pattern: str = option("allow only readings that match this regular expression", metavar="REGEX")
    beam: int = option("decode with a beam search of this width", least=1)


@dataclass(frozen=True)
class _Evaluating(_Decoding):
    report: str = option("write an HTML page with the metrics and the worst images", metavar="FILE")
    out: str = option("write a CSV file with a row for each image", metavar="FILE")
    skip_bad: bool = option("leave out faulty samples instead of stopping", False)
    name_labels: bool = option("take the labels from the file names", False)
    count: int = option("images to generate (default: 2000)", least=1)
    seed: int = option("seed of the generated images (default: 0)", least=0)
    font: tuple[str, ...] = option("a font for generated images", metavar="FILE", repeatable=True)


TEXT = Family(
    name="text",
    spec=Lazy("ocrzoo.text.spec:TextSpec"),
    load=Lazy("ocrzoo.text.recognizer:Recognizer.load"),
    predict=Lazy("ocrzoo.text.commands:predict"),
    summary=Lazy("ocrzoo.text.commands:summary"),
    settings=Lazy("ocrzoo.text.settings:TextSettings"),
    make_task=Lazy("ocrzoo.text.training.task:TextTask"),
    flags={"predict": _Decoding, "evaluate": _Evaluating},
    comparison=Lazy("ocrzoo.text.evaluation.comparison:TextComparison"),
    end_to_end=Lazy("ocrzoo.text.end_to_end.graph:EndToEnd"),
    agreement=Lazy("ocrzoo.text.end_to_end.agreement:verify_readings"),
)

ARCHITECTURES = {
    "lstm_ctc": Architecture(
        Lazy("ocrzoo.models.lstm_ctc:LstmCtc"),
        TEXT,
        "CNN, then LSTMs or convolutions, and CTC: captchas, words and lines of any width",
        ctc=True,
    ),
    "captcha_cnn": Architecture(
        Lazy("ocrzoo.models.captcha_cnn:CaptchaCnn"),
        TEXT,
        "CNN with one output for each position: short labels on images of one size",
        overflow=3e-4,  # it has then counted half a character more than it has positions
    ),
}
