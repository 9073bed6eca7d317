"""Training from memory beside training from files, and a shop's baskets and repeats (6 minutes)."""

import logging
import sys
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from common import ONE_THREAD, main, measure, pick
from own_data import write_captchas
from PIL import Image

import ocrzoo

RUN = {"model": "lstm_ctc", "overwrite": True, "threads": 1, "val_every": 1000}


class Lazy:
    """The images of a folder, many times over. Each is decoded when it is asked for."""

    def __init__(self, folder, length):
        self.paths, self.length = sorted(Path(folder).iterdir()), length

    def __len__(self):
        return self.length

    def __getitem__(self, number):
        path = self.paths[number % len(self.paths)]
        return np.array(Image.open(path)), path.name.partition("_")[0]


def speed(scratch, data):
    write_captchas(scratch, 0, train=1100)
    lazy = Lazy(scratch / "train", 1100)
    forms = {"files": scratch / "train", "arrays": [lazy[n] for n in range(len(lazy))]}
    speeds = {name: [] for name in forms}
    for name in [*forms] * 5:
        report = ocrzoo.train(**RUN, data=forms[name], steps=80, out=scratch / name)
        speeds[name].append(report["samples_per_second"])
    weights = [(scratch / name / "model.params").read_bytes() for name in forms]
    ratio = median(np.divide(speeds["arrays"], speeds["files"]))
    return {"arrays_over_files": ratio, "same_weights": weights[0] == weights[1]}


def memory(scratch, data):
    """The peak in MB, for as many listed files as lazy samples."""
    write_captchas(scratch, 0, train=1000)
    paths, found = Lazy(scratch / "train", 0).paths, {}
    for length in (5000, 50_000):
        (folder := scratch / str(length)).mkdir()
        for number, path in zip(range(length), paths * 50, strict=False):
            (folder / f"{path.name[:5]}_{number}.png").symlink_to(path)
        for name, given in (
            ("files", f"'{folder}'"),
            ("lazy", f"Lazy('{paths[0].parent}', {length})"),
        ):
            code = (
                f"import sys; sys.path.append('{Path(__file__).parent}'); from library import *; "
                f"ocrzoo.train(**RUN, data={given}, steps=10, out='{scratch}/m'); print('{{}}')"
            )
            found[f"{name}_{length}"] = measure([sys.executable, "-c", code], ONE_THREAD).peak_mb
    return found


def shop(scratch, data):
    """A basket is four random items of a known customer's first order in the test month."""
    logging.disable(logging.WARNING)
    table = {"columns": "CustomerID,StockCode,Quantity", "skip_bad": True}
    out, test = scratch / "m", data / "retail/test.csv.gz"
    ocrzoo.train("mf", data=data / "retail/train.csv.gz", feedback="implicit", out=out, **table)
    model, orders = ocrzoo.load(out), pd.read_csv(test, dtype={"StockCode": str})
    hits = []
    for user, own in orders[orders.Quantity > 0].groupby("CustomerID"):
        order = own[own.InvoiceNo == own.InvoiceNo.iloc[0]].groupby("StockCode").Quantity.sum()
        if user in model.users and len(order) >= 8:
            basket = order.sample(4, random_state=0)
            options = {"include_seen": True, "exclude": list(basket.index)}
            lists = (
                model.recommend(user, **options)[0],
                model.recommend_for(basket, **options),
                model.recommend(user, history=basket, **options)[0],
            )
            hits.append([order.index.isin([i.item for i in one.items]).sum() for one in lists])
    precision = dict(zip(("customer", "basket", "both"), np.mean(hits, axis=0) / 10, strict=True))
    repeats = model.evaluate(test, include_seen=True, **table)
    return {
        "baskets": {"orders": len(hits), **precision},
        "with_repeats": pick(repeats, "ndcg", "baselines", "repeats", "samples", "unknown_users"),
    }


def rating_update(scratch, data):
    """The last tenth of the users' ratings, and every tenth other one, come later."""
    ratings, test = (
        pd.read_csv(data / "movielens-small/train.csv"),
        data / "movielens-small/test.csv",
    )
    is_late = (ratings.index % 10 == 0) | (ratings.index > 0.9 * len(ratings))
    runs = {
        "before": {"model": "mf", "data": ratings[~is_late]},
        "updated": {"update": scratch / "before", "data": ratings[is_late]},
        "anew": {"model": "mf", "data": ratings},
    }
    for name, settings in runs.items():
        ocrzoo.train(**settings, out=scratch / name)
    return {name: ocrzoo.load(scratch / name).evaluate(test)["rmse"] for name in runs}


if __name__ == "__main__":
    sets = "a folder with retail/ and movielens-small/, each with train and test files"
    main("library", __doc__, [speed, memory, shop, rating_update], sets)
