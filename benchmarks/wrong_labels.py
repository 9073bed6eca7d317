"""How many wrong labels a default run finds (12 minutes)."""

import random
import shutil
import string
from pathlib import Path

from common import main, train


def planted(scratch, source):
    """Of 500 labels, ten get one wrong character, and ten are those of other images."""
    rng = random.Random(1)
    rows = rng.sample((source / "labels.txt").read_text().splitlines(), 500)
    labels = dict(row.split("\t") for row in rows)
    names = list(labels)
    for name, other in zip(names[:10], names[-10:], strict=True):
        labels[name] = labels[other]
    for name in names[10:20]:
        label, at = labels[name], rng.randrange(len(labels[name]))
        letter = rng.choice(string.ascii_uppercase.replace(label[at].upper(), ""))
        labels[name] = (
            label[:at] + (letter.lower() if label[at].islower() else letter) + label[at + 1 :]
        )
    (folder := scratch / "words").mkdir()
    for name in names:
        shutil.copy(source / name, folder)
    (folder / "labels.txt").write_text("".join(f"{n}\t{labels[n]}\n" for n in sorted(names)))
    report = train(scratch / "model", "--model lstm_ctc", "--data", folder).out
    first = {Path(one["path"]).name for one in report["suspect_labels"][:30]}
    return {
        "among_the_first_30": len(first & {*names[:20]}),
        "accuracy": report["metrics"]["accuracy"],
    }


def signs(scratch, data):
    return planted(scratch, data / "photos/signs")


def street_words(scratch, data):
    return planted(scratch, data / "photos/street-words")


if __name__ == "__main__":
    main("wrong_labels", __doc__, [signs, street_words], "the folder of photos/")
