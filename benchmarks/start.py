"""How a default run on files starts, against the starts that flags give (an hour on one core).

The folder holds photos/plates and photos/signs, each with a labels.txt, and fraktur-lines.
"""

from common import main, ocrzoo, pick, train
from own_data import write_captchas

from ocrzoo.text.data.discovery import find_labels

FULL = "polarity,contrast,tilt,strip,turn"
BY_HAND = [f"--init lstm_ctc_print --prepare {steps}" for steps in ("none", FULL)]
BY_HAND += ["--init lstm_ctc_photo --prepare none"]
FROM_NOTHING = "--no-pretrained"


def compare(scratch, training, test, others):
    found = {}
    for flags in ("", *others):
        run = train(scratch / "m", f"--model lstm_ctc --threads 1 {flags}", "--data", training)
        scored = ocrzoo("evaluate", scratch / "m", "--data", test, "--threads", 1)
        found[flags or "default"] = result = {
            **pick(run.out["settings"], "init", "prepare"),
            **pick(scored.out, "samples", "accuracy", "cer"),
            "seconds": run.wall,
            "share_of_trial": run.out["tuning_seconds"] / run.wall,
        }
        print(flags or "default", result, flush=True)
    return found


def photos(scratch, folder):
    """Every third image is for the test."""
    rows = [f"{name}\t{label}\n" for name, label in find_labels(folder).labels.items()]
    (scratch / "test.tsv").write_text("".join(rows[::3]))
    del rows[::3]
    (scratch / "train.tsv").write_text("".join(rows))
    return compare(scratch, scratch / "train.tsv", scratch / "test.tsv", BY_HAND)


def plates(scratch, data):
    return photos(scratch, data / "photos/plates")


def signs(scratch, data):
    return photos(scratch, data / "photos/signs")


def captchas(scratch, data):
    write_captchas(scratch, 0, train=800, test=1000)
    return compare(scratch, scratch / "train", scratch / "test", [FROM_NOTHING])


def fraktur(scratch, data):
    lines = data / "fraktur-lines"
    return compare(scratch, lines / "train", lines / "test", [])


if __name__ == "__main__":
    main("start", __doc__, [plates, signs, captchas, fraktur], "the folder of those sets")
