"""Recommending from clicks, orders and stars, beside a tuned `implicit` (25 minutes)."""

import json
import logging
import sys

import duckdb
import numpy as np
import pandas as pd
from common import main, measure, ocrzoo, peer, pick, train
from scipy.sparse import csr_matrix, save_npz

import ocrzoo as library

BLAS = {"OPENBLAS_NUM_THREADS": "1"}  # as `implicit` asks
RETAIL = "--feedback implicit --columns CustomerID,StockCode,Quantity --skip-bad"
# For each set: its files' suffix, our flags, its rows as user, item, value and time, the value from
# which a row is a hit, and the peer's grid of values, factors, penalties and weights.
SETS = {
    "retail": (
        ".csv.gz",
        RETAIL,
        "SELECT CustomerID, StockCode, Quantity, epoch(InvoiceDate) FROM rows "
        "WHERE CustomerID > 0 AND Quantity > 0",
        0,
        [["ones", "logs"], [32, 64, 128, 256], [0.1, 10, 100], [1, 3, 10]],
    ),
    "movielens-small": (
        ".csv",
        "",
        "SELECT userId, movieId, rating, 0 FROM rows",
        4,
        [["ones", "liked"], [16, 32, 64, 128], [0.1, 10, 30, 100], [1, 3, 10]],
    ),
    "citeulike": (
        ".csv",
        "",
        "SELECT user, item, 1, 0 FROM rows",
        0,
        [["ones"], [128, 256, 512], [30, 100, 300], [30, 100, 300]],
    ),
}


def rows_of(path, query):
    rows = duckdb.read_csv(str(path))  # noqa: F841  # the query reads it
    return list(map(np.asarray, duckdb.sql(query).fetchnumpy().values()))


def write_matrices(scratch, part, known, later, liked):
    """The peer's matrices for fitting `known` and for scoring on `later`."""
    users, items = np.unique(known[0]), np.unique(known[1])
    is_known = np.isin(later[0], users) & (later[2] >= liked)
    items = np.concatenate([items, np.setdiff1d(later[1], items)])
    places = {item: at for at, item in enumerate(items)}

    def matrix(own, values):
        at = users.searchsorted(own[0]), [places[item] for item in own[1]]
        found = csr_matrix((np.asarray(values, "f4"), at), (len(users), len(items)))
        found.eliminate_zeros()
        return found

    sums, later = matrix(known, known[2]), [own[is_known] for own in later]
    hits = matrix(later, later[2]).sign() > sums.sign()
    matrices = {
        "ones": sums.sign(),
        "logs": sums.log1p(),
        "liked": matrix(known, known[2] >= liked),
    }
    for name, own in {**matrices, "hits": hits}.items():
        save_npz(scratch / f"{part}-{name}.npz", own)


def scored(scratch, folder, suffix, flags, liked):
    run = train(scratch / "model", f"--model mf {flags}", "--data", folder / f"train{suffix}")
    more = ["--liked", liked] if liked else ["--skip-bad"]
    found = ocrzoo("evaluate", scratch / "model", "--data", folder / f"test{suffix}", *more).out
    return {
        **pick(found, "ndcg", "recall", "coverage", "ranked_users"),
        "most_popular_ndcg": found["baselines"]["popularity"]["ndcg"],
        "settings": json.loads((scratch / "model/model.json").read_text())["weighting"],
        "wall_seconds": run.wall,
    }


def accuracy(scratch, data):
    results = {}
    for name, (suffix, flags, query, liked, grid) in SETS.items():
        known, later = (
            rows_of(data / name / f"{part}{suffix}", query) for part in ("train", "test")
        )
        order = known[3] if known[3].any() else np.random.default_rng(0).random(len(known[0]))
        held = order > np.quantile(order, 0.9)
        write_matrices(
            scratch, "valid", *([own[at] for own in known] for at in (~held, held)), liked
        )
        write_matrices(scratch, "test", known, later, liked)
        own = results[name] = {"default": scored(scratch, data / name, suffix, flags, liked)}
        own["implicit"] = peer("implicit_als", scratch, json.dumps(grid), env=BLAS)
        own["over_implicit"] = own["default"]["ndcg"] / own["implicit"]["ndcg"]
    return results


def gluon(scratch, data):
    results = {}
    for name, (suffix, flags, *_) in SETS.items():
        # As implicit feedback, a rating counts as an event of that weight.
        flags = flags or "--feedback implicit"
        own = results[name] = {
            solver: pick(
                scored(scratch, data / name, suffix, f"{flags} --solver {solver}", 0),
                "ndcg",
                "wall_seconds",
            )
            for solver in ("als", "gluon")
        }
        own["ratio"] = own["gluon"]["ndcg"] / own["als"]["ndcg"]
    return results


def clicks(count, users=30_000, items=41_000, topics=400):
    """Each user clicks in three topics, and mostly their popular items."""
    rng = np.random.default_rng(0)
    user = (users * rng.random(count) ** 1.5).astype(int)
    topic = rng.integers(topics, size=(users, 3))[user, rng.integers(3, size=count)]
    item = (items // topics * rng.random(count) ** 2).astype(int) * topics + topic
    return {"user": user, "item": item, "time": np.arange(count)}


def write_clicks(path, events, start, stop):
    part = {name: own[start:stop] for name, own in events.items()}  # noqa: F841
    duckdb.sql("FROM part").write_csv(str(path))
    return path


def sweep_speed(scratch, data):
    """Seconds of an iteration on two threads."""
    events = clicks(1_000_000)
    files = {"citeulike": data / "citeulike/train.csv"}
    files["a million clicks"] = write_clicks(scratch / "clicks.csv", events, 0, None)
    results = {}
    for name, path in files.items():
        user, item = (
            np.unique(own, return_inverse=True)[1]
            for own in rows_of(path, "SELECT user, item FROM rows")
        )
        save_npz(scratch / "m.npz", csr_matrix((np.ones(len(user), "f4"), (user, item))))
        for factors in (32, 64, 256):
            flags = f"--model mf --factor-size {factors} --threads 2 --steps 10 --max-seconds 12"
            report = train(scratch / "model", flags, "--data", path).out
            ours = report["samples"] / report["steps"] / report["samples_per_second"]
            theirs = peer("implicit_sweep", scratch / "m.npz", factors, 2, env=BLAS)
            results[f"{name}, {factors} factors"] = {
                "als": ours,
                "implicit": theirs,
                "ratio": theirs / ours,
            }
    return results


def update_and_anew(scratch, old, new, whole, test):
    runs = {"first": train(scratch / "first", "--model mf --data", old)}
    runs["update"] = train(scratch / "update", "--update", scratch / "first", "--data", new)
    runs["anew"] = train(scratch / "anew", "--model mf --data", whole)
    results = {
        name: {
            "wall_seconds": run.wall,
            "peak_mb": run.peak_mb,
            "factors": run.out["settings"]["factor_size"],
            "ndcg": ocrzoo("evaluate", scratch / name, "--data", test).out["ndcg"],
        }
        for name, run in runs.items()
    }
    ratios = {
        key: results["update"][key] / results["anew"][key] for key in ("wall_seconds", "ndcg")
    }
    return {**results, "update_over_anew": ratios}


def million(scratch, data):
    """A million generated clicks, a tenth more, and recommendations for all users."""
    events = clicks(1_200_000)
    spans = (0, 1_000_000), (1_000_000, 1_100_000), (0, 1_100_000), (1_100_000, None)
    files = [write_clicks(scratch / f"{n}.csv", events, *span) for n, span in enumerate(spans)]
    results = update_and_anew(scratch, *files)
    for suffix in ("csv", "parquet"):
        words = [
            "recommend",
            scratch / "anew",
            "--all",
            "--out",
            scratch / f"lists.{suffix}",
            "--json",
        ]
        run = measure([sys.executable, "-m", "ocrzoo", *words])
        results[suffix] = {
            "users": run.out["users"],
            "wall_seconds": run.wall,
            "peak_mb": run.peak_mb,
        }
    return results


def update(scratch, data):
    """citeulike, with a random tenth more."""
    pairs = rows_of(whole := data / "citeulike/train.csv", "SELECT user, item FROM rows")
    order = np.random.default_rng(0).permutation(len(pairs[0]))
    events, cut = {"user": pairs[0][order], "item": pairs[1][order]}, len(order) * 10 // 11
    old, new = (
        write_clicks(scratch / f"{n}.csv", events, *span)
        for n, span in enumerate([(0, cut), (cut, None)])
    )
    return update_and_anew(scratch, old, new, whole, data / "citeulike/test.csv")


def shop(scratch, data):
    """A basket is four random items of a known customer's first order in the test month."""
    logging.disable(logging.WARNING)
    table = {"columns": "CustomerID,StockCode,Quantity", "skip_bad": True}
    out, test = scratch / "m", data / "retail/test.csv.gz"
    library.train("mf", data=data / "retail/train.csv.gz", feedback="implicit", out=out, **table)
    model, orders = library.load(out), pd.read_csv(test, dtype={"StockCode": str})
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
        library.train(**settings, out=scratch / name)
    return {name: library.load(scratch / name).evaluate(test)["rmse"] for name in runs}


if __name__ == "__main__":
    sets = "a folder with retail/, movielens-small/ and citeulike/, each with train and test files"
    parts = [accuracy, gluon, sweep_speed, million, update, shop, rating_update]
    main("lists", __doc__, parts, sets)
