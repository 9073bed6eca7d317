"""Recommending items without events, from a catalogue (10 minutes)."""

import duckdb
import numpy as np
import pandas as pd
from common import main, ocrzoo, pick, train
from lists import RETAIL, clicks, write_clicks


def compare(scratch, flags, scoring=()):
    """With and without catalogue.csv, trained on train.csv and scored on test.csv."""
    found = {}
    for name, more in ("without", ()), ("with", ("--item-features", scratch / "catalogue.csv")):
        run = train(scratch / name, f"--model mf {flags}", "--data", scratch / "train.csv", *more)
        metrics = ocrzoo("evaluate", scratch / name, "--data", scratch / "test.csv", *scoring).out
        found[name] = pick(metrics, *{"ndcg", "rmse", "new_items"} & {*metrics})
        found[name]["seconds"] = run.wall
    return found


def retail(scratch, data):
    """September 2011. The catalogue has the description of each item sold until its end."""
    orders = pd.read_csv(data / "retail/train.csv.gz", dtype=str)
    orders = orders[orders.InvoiceDate < "2011-10"]
    is_late = orders.InvoiceDate >= "2011-09"
    orders[~is_late].to_csv(scratch / "train.csv", index=False)
    orders[is_late].to_csv(scratch / "test.csv", index=False)
    sold = orders[orders.CustomerID.notna() & (orders.Quantity.astype(int) > 0)]
    sold.groupby("StockCode").Description.first().to_csv(scratch / "catalogue.csv")
    return compare(scratch, RETAIL, ["--skip-bad"])


def films(scratch, data):
    """A fifth of the films is withheld from training, and all their ratings join the test."""
    folder = data / "movielens-small"
    known, later = (pd.read_csv(folder / f"{name}.csv") for name in ("train", "test"))
    is_new = known.movieId % 5 == 0
    known[~is_new].to_csv(scratch / "train.csv", index=False)
    pd.concat([later, known[is_new]]).to_csv(scratch / "test.csv", index=False)
    (scratch / "catalogue.csv").write_bytes((folder / "movies.csv").read_bytes())
    return compare(scratch, "", ["--liked", 4])


def scale(scratch, data):
    """The same 300,000 clicks on 41,000 items, with catalogues of two sizes."""
    events = write_clicks(scratch / "clicks.csv", clicks(300_000), 0, None)
    rng, results = np.random.default_rng(0), {}
    for count in 100_000, 1_000_000:
        items, words = np.arange(count), (50_000 ** rng.random((count, 6))).astype(int)
        titles = [" ".join(f"w{word}" for word in row) for row in words.tolist()]
        table = {"item": items, "title": np.array(titles, object), "shelf": items % 400}
        table["price"] = rng.lognormal(2, 1, count).round(2)
        duckdb.from_df(pd.DataFrame(table)).write_csv(str(path := scratch / "catalogue.csv"))
        run = train(scratch / "model", "--model mf", "--data", events, "--item-features", path)
        results[count] = {"seconds": run.wall, "peak_mb": run.peak_mb}
        results[count] |= pick(run.out["settings"], "factor_size")
    return results


if __name__ == "__main__":
    main("new_items", __doc__, [retail, films, scale], "the folder of retail/ and movielens-small/")
