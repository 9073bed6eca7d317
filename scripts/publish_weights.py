"""Put a finished run into the package as a pretrained model, and measure its card.

python train.py --config configs/NAME.yaml --out runs/NAME
python scripts/publish_weights.py NAME runs/NAME

A model that was trained on real pages also needs --pages, the folder of their sets.
"""

import argparse
import io
import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

from crops import plain
from print_data.pages import PRINTED, as_printed

import ocrzoo
from ocrzoo.store.folder import DESCRIPTION, PARAMS, REPORT, write_json
from ocrzoo.store.zoo import CARD, HOME, ONNX_HOME
from ocrzoo.system.machine import cpu_name
from ocrzoo.text.charset import Charset, parse_length
from ocrzoo.text.data.discovery import find_labels
from ocrzoo.text.evaluation.metrics import error_rate
from ocrzoo.text.generators import GENERATORS
from ocrzoo.text.synthetic.captchas.library import genuine_samples
from ocrzoo.text.synthetic.captchas.style import CaptchaStyle
from ocrzoo.text.synthetic.renderer import Sources

READS = {
    "lines": "a line of print in the Latin, Cyrillic or Greek alphabet, or in blackletter",
    "handwriting": "a line of handwriting in the Latin alphabet",
    "photo": "text in a photograph: a sign, a label, a licence plate or a display",
}
LIMITS = {
    "pages": "level and sideways lines; not text along curves, or in vertical scripts",
    "captchas": "only 160x60 images of the captcha library in its own font; "
    "other styles need training on your own images",
    "photo": "a word or a few, a plate or a display, cropped to its text and upright; "
    "Latin letters only, in one row",
    "lines": "one line of print at a time, which ocrzoo read finds on pages; not handwriting, "
    "photographs of scenes or formulas; other scripts are marked as unknown",
    "handwriting": "one line at a time, in a hand of the last two centuries; all its real lines "
    "were French, and it does not know German Kurrent",
}
SCANS_CREDIT = (
    "NuBIS-OCR, by the Bibliothèque Interuniversitaire de la Sorbonne and those who corrected it; "
    "Argus des Brevets, by Valentin De Craene, Maxime Humeau and Virgile Reignier; "
    "Tapuscorpus, by Alix Chagué and its transcribers; "
    "the EHRI Dataset, by Floriane Chiffoleau, Sarah Beniere and its other transcribers"
)
FRAKTUR_CREDIT = "the archiscribe corpus, by Johannes Baiter and the people who transcribed it"
HANDWRITING_CREDIT = (
    "Peraire Ground Truth, by Alix Chagué and Gilles Pérez; "
    "Copiste d'un jour, by that project and the volunteers who wrote its pages; "
    "CREMMA-AN-TestamentDePoilus, CREMMA-MSS-19 and CREMMA-MSS-20, by Alix Chagué, "
    "Thibault Clérice and their transcribers"
)
TEXTURES_CREDIT = "textures from the wallpapers of Lomiri and UKUI (CC0, CC BY and CC BY-SA)"
WORDS_CREDIT = (
    "Generated text has words from wordfreq, by Robyn Speer (data under CC BY-SA 4.0), "
    "from Faker (MIT), and from the Unicode CLDR by way of Babel (Unicode licence)"
)
PHOTO_CREDIT = (
    "Words from wordfreq, by Robyn Speer (data under CC BY-SA 4.0), and from Faker (MIT); fonts "
    f"from Debian; {TEXTURES_CREDIT}"
)


def credit(*scans):
    return f"{'; '.join(scans)}; all CC BY 4.0. {WORDS_CREDIT}"


class RealData(NamedTuple):
    """What a model took from others. Each set is a folder with train/ and test/."""

    credit: str
    pages: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()  # sets of cut lines, which lie beside --pages as NAME-lines


REAL_DATA = {
    "line_detector_print": RealData(
        f"{credit(SCANS_CREDIT, HANDWRITING_CREDIT)}; {TEXTURES_CREDIT}", PRINTED
    ),
    "lstm_ctc_print": RealData(credit(SCANS_CREDIT, FRAKTUR_CREDIT), PRINTED, ("fraktur",)),
    "lstm_ctc_handwriting": RealData(credit(HANDWRITING_CREDIT), ("copyists", "handwriting")),
    "lstm_ctc_photo": RealData(PHOTO_CREDIT),
}
TOO_SMALL_FOR_INT8 = "lstm_ctc_digits", "captcha_cnn_digits", "lstm_ctc_alnum"


def kind_of_data(settings):
    """Its key in `LIMITS`, 500 samples, and what the model reads and was scored on, in words."""
    charset, kind = Charset(settings["charset"]), settings["generator"]
    if kind in READS:
        sources = Sources(settings["font"], settings["text"], settings["texture"], channels=1)
        samples = GENERATORS[kind].renderer.get()(sources, charset).test_samples(0, 500)
        return kind, samples, READS[kind], f"generated {GENERATORS[kind].images}"
    samples = genuine_samples(CaptchaStyle(charset, *parse_length(settings["length"])), 0, 500)
    chars = "digits" if charset.chars.isdigit() else "digits and capitals"
    return "captchas", samples, f"captchas of {settings['length']} {chars}", "genuine captchas"


def images_per_second(model, files):
    reader = ocrzoo.load(model)
    reader.read(files)
    started = time.perf_counter()
    reader.read(files)
    return int(round(len(files) / (time.perf_counter() - started), -1))


def errors_on_scans(name, pages):
    reader, real, errors = ocrzoo.load(ONNX_HOME / name), REAL_DATA[name], {}
    folders = {own: pages / own for own in real.pages}
    folders |= {own: pages.parent / f"{own}-lines" for own in real.lines}
    for key, folder in folders.items():
        samples = list(find_labels(folder / "test").samples())
        texts = [plain(one.text) for one in reader.read([sample.image for sample in samples])]
        errors[key] = error_rate([plain(as_printed(one.label)) for one in samples], texts)
    return errors


def samples_of(report):
    """With those of earlier stages, if the run began from one."""
    earlier = Path(report["settings"]["init"] or "", REPORT)
    before = samples_of(json.loads(earlier.read_text())) if earlier.exists() else 0
    return before + report["samples"]


def trained_on(name, report, data):
    return f"{samples_of(report):,} {data} (configs/{name}.yaml)"


def detector_card(name, report, pages):
    detector = ocrzoo.load(ONNX_HOME / name)
    data = f"pieces of pages and scenes, generated or cut from {detector.folder.spec.pages} pages"
    scans = {own: detector.evaluate(pages / own / "test") for own in REAL_DATA[name].pages}
    return {
        "reads": "where the lines are on a page, a screen, or in a photograph",
        "bytes": (HOME / name / PARAMS).stat().st_size,
        "scored_on": "generated pages",
        **{key: own for key, own in detector.evaluate().items() if key not in ("data", "pages")},
        "f1_on_scans": {own: scores["f1"] for own, scores in scans.items()},
        "trained_on": trained_on(name, report, data),
        "credit": REAL_DATA[name].credit,
        "limits": LIMITS["pages"],
    }


def reader_card(name, report, pages):
    home = HOME / name
    kind, samples, reads, scored_on = kind_of_data(report["settings"])
    files = []
    for sample in samples:
        sample.image.save(content := io.BytesIO(), "png")
        files.append(content.getvalue())
    speeds = {"MXNet": images_per_second(home, files)}
    speeds["ONNX Runtime"] = images_per_second(ONNX_HOME / name, files)
    scores = ("samples", "accuracy", "accuracy_interval", "cer", "ece", "by_length")
    metrics, data = report["metrics"], "generated captchas" if kind == "captchas" else scored_on
    if pages:  # the run's own score is on its validation lines
        model = ocrzoo.load(ONNX_HOME / name)
        metrics = model.evaluate()
        real = "scanned or stitched" if kind == "handwriting" else "scanned"
        data = f"lines, generated or drawn from {model.folder.spec.origin.samples:,} {real} ones"
    return {
        "reads": reads,
        "charset": report["settings"]["charset"],
        "bytes": (home / PARAMS).stat().st_size,
        "scored_on": scored_on,
        **{key: metrics[key] for key in scores},
        "images_per_second": speeds,
        "cpu": cpu_name(),
        "trained_on": trained_on(name, report, data),
        "limits": LIMITS[kind],
        **({"credit": REAL_DATA[name].credit} if name in REAL_DATA else {}),
        **({"cer_on_scans": errors_on_scans(name, pages)} if pages else {}),
    }


def export(name, pages):
    with tempfile.TemporaryDirectory() as images:
        for own in REAL_DATA[name].pages if pages else ():
            Path(images, own).symlink_to((pages / own / "train").resolve())
        options = {} if name in TOO_SMALL_FOR_INT8 else {"quantize": "int8"}
        options |= {"data": images} if pages else {}
        print(ocrzoo.export_model(HOME / name, ONNX_HOME / name, "onnx", overwrite=True, **options))


def forget_local_files(path):
    """Users do not have the run's fonts and words, so `evaluate` generates from the system's."""
    description = json.loads(path.read_text())
    data = description["data"]
    data |= {key: [] for key in ("fonts", "text", "textures") if key in data}
    write_json(path, description)


def drop_threshold(path):
    """`read` judges weak lines by their readings. A threshold would lose lone digits and dashes."""
    description = json.loads(path.read_text())
    description.pop("threshold", None)
    write_json(path, description)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("run", type=Path)
    parser.add_argument("--pages", type=Path)
    args = parser.parse_args()
    report = json.loads((args.run / REPORT).read_text())
    if report["settings"]["data"] and not args.pages:
        parser.error("this run had real pages: give --pages")
    (home := HOME / args.name).mkdir(parents=True, exist_ok=True)
    for name in (DESCRIPTION, PARAMS):
        shutil.copyfile(args.run / name, home / name)
    if report["model"] == "line_detector":
        drop_threshold(home / DESCRIPTION)
    export(args.name, args.pages)
    describe = detector_card if report["model"] == "line_detector" else reader_card
    card = describe(args.name, report, args.pages)
    for folder in home, ONNX_HOME / args.name:
        forget_local_files(folder / DESCRIPTION)
    write_json(home / CARD, card)
    print(json.dumps(card))


if __name__ == "__main__":
    main()
