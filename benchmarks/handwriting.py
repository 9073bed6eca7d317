"""lstm_ctc_handwriting on pages, and a default run on ten pages (15 minutes).

The folder holds pages/copyists, whose test pages are by other writers than the training pages, and
pages/handwriting, which is all by one writer.
"""

from common import main, ocrzoo, pick, train
from documents import PART, copy_transcribed, read_set, sure_words, word_scores
from pages import truth_of

MODEL = "lstm_ctc_handwriting"
SETS = ("copyists", "handwriting")


def pages(scratch, data):
    """With `read`, which has to find the lines and to choose their reader.

    The copyists' sheets have a printed notice that is not transcribed, so precision is left out.
    """
    found = {}
    for name in SETS:
        read = read_set(data / "pages" / name / PART)
        truths, texts = [true for true, _ in read], [page.text for _, page in read]
        found[name] = {"recall": word_scores(truths, texts)["recall"], **sure_words(read, MODEL)}
    return found


def ten_pages(scratch, data):
    """The start is left to the run. The pretrained reader has seen this writer."""
    folder = data / "pages/handwriting"
    own = copy_transcribed(sorted(truth_of(folder / "train"))[::6][:10], scratch / "pages")
    run = train(scratch / "model", "--model lstm_ctc --threads 1", "--data", own)
    before, after = (
        ocrzoo("evaluate", model, "--data", folder / PART).out["cer"]
        for model in (MODEL, scratch / "model")
    )
    settings = pick(run.out["settings"], "init")
    return {**settings, "seconds": run.wall, "cer_before": before, "cer_after": after}


if __name__ == "__main__":
    main("handwriting", __doc__, [pages, ten_pages], "the folder that holds pages/")
