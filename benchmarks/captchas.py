"""Training on generated captchas: accuracy, input speed and memory (15 minutes)."""

import statistics

from common import main, pick, train

BARE = "--model lstm_ctc --set val_size=8 --set test_size=8 --val-every 100000"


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


if __name__ == "__main__":
    main("captchas", __doc__, [end_to_end, default_budget, short_ctc, long_ctc, long_cnn])
