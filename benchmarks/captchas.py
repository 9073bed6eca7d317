"""Training on generated captchas: accuracy, input speed and memory (30 minutes)."""

import itertools
import statistics
import time
from contextlib import closing

from common import main, pick, train

from ocrzoo.text.training.task import open_corpus
from ocrzoo.training.hardware import Hardware
from ocrzoo.training.loop import prefetch
from ocrzoo.training.request import make_request

BARE = "--model lstm_ctc --set val_size=8 --set test_size=8 --val-every 100000"
TWO_CONTEXTS = "--devices cpu:0,cpu:1"


def scored(scratch, flags):
    run = train(scratch, flags, "--set", "test_size=4000")
    return {
        "flags": flags,
        **pick(run.out["metrics"], "samples", "accuracy", "accuracy_interval", "ece"),
        **pick(run.out, "steps", "seconds", "samples_per_second", "input_wait"),
        "peak_mb": run.peak_mb,
        "memory_mb_every_30_s": run.memory_mb[30::30],
    }


def default_budget(scratch):
    return scored(scratch, "--model lstm_ctc")


def default_budget_on_two_contexts(scratch):
    return scored(scratch, f"--model lstm_ctc {TWO_CONTEXTS}")


def two_contexts(scratch):
    """Twenty runs, which must all finish; after every fourth, one on a single context."""
    rates = {TWO_CONTEXTS: [], "": []}
    for seed in range(20):
        for flags in list(rates)[: 1 + (seed % 4 == 3)]:
            run = train(
                scratch,
                f"--model lstm_ctc --steps 600 --batch-size 64 --set test_size=8 {flags}",
                "--seed",
                seed,
            )
            rates[flags].append(run.out["samples_per_second"])
    two, one = rates.values()
    return {"two": two, "one": one, "ratio": statistics.median(two) / statistics.median(one)}


def short_ctc(scratch):
    return scored(scratch, "--model lstm_ctc --max-seconds 120")


def long_ctc(scratch):
    return scored(scratch, "--model lstm_ctc --length 4-10 --max-seconds 300 --threads 1")


def long_cnn(scratch):
    return scored(scratch, "--model captcha_cnn --max-seconds 300 --threads 1")


def end_to_end(scratch):
    """Images a second; the sides take turns, so that drift meets all of them."""
    sides = {
        "default": "",
        "dummy_iter": "--dummy-iter",
        "library": "--generator library --workers 0",
    }
    rates = {side: [] for side in sides}
    for _ in range(3):
        for side, flags in sides.items():
            rates[side].append(
                train(scratch, f"{BARE} --max-seconds 5 {flags}").out["samples_per_second"]
            )
    default, dummy, library = map(statistics.median, rates.values())
    return {**rates, "over_dummy_iter": default / dummy, "over_library": default / library}


def delivery(scratch):
    """Images a second into a consumer that takes no time. With 0 workers, one core does all."""

    def rate(source, workers):
        with closing(prefetch(source, 0, workers)) as batches:
            list(itertools.islice(batches, 2 * workers + 2))
            started, count = time.perf_counter(), 0
            while time.perf_counter() - started < 2:
                count += len(next(batches)[0])
            return count / (time.perf_counter() - started)

    rates = {}
    for generator in ("library", "fast"):
        request = make_request({"model": "lstm_ctc", "generator": generator})
        source = open_corpus(request, [], Hardware(gpus=0, cores=2))[1].source
        rates[generator] = {f"{workers} workers": rate(source, workers) for workers in (0, 1, 2)}
    return rates


if __name__ == "__main__":
    main(
        "captchas",
        __doc__,
        [
            delivery,
            end_to_end,
            default_budget,
            default_budget_on_two_contexts,
            two_contexts,
            short_ctc,
            long_ctc,
            long_cnn,
        ],
    )
