"""The pretrained readers on photographed text, scored by letters and digits in one case (a minute).

The folder holds photos/signs, photos/street-words and photos/plates, each with a labels.txt.
"""

import re
import unicodedata

from common import main

import ocrzoo
from ocrzoo.text.data.discovery import find_labels


def plain(text):
    return re.sub("[^a-z0-9]", "", unicodedata.normalize("NFD", text).lower())


def scores(model, folder):
    labels = find_labels(folder).labels
    readings = ocrzoo.load(model).read(list(labels))
    pairs = zip(readings, labels.values(), strict=True)
    right = [(plain(one.text) == plain(label), one.confidence >= 0.9) for one, label in pairs]
    sure = [is_right for is_right, is_sure in right if is_sure]
    return {
        "images": len(right),
        "read": sum(is_right for is_right, _ in right) / len(right),
        "sure": len(sure),
        "wrong_among_sure": sure.count(False),
    }


def crops(scratch, data):
    return {
        name: {
            own: scores(own, data / "photos" / name) for own in ("lstm_ctc_photo", "lstm_ctc_print")
        }
        for name in ("signs", "street-words", "plates")
    }


if __name__ == "__main__":
    main("photos", __doc__, [crops], "the folder of those sets")
