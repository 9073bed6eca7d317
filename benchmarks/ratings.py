"""Matrix factorization beside Surprise and Cornac: accuracy, speed and memory (8 minutes)."""

import statistics
import sys
import time

import duckdb
import numpy as np
from common import main, measure, ocrzoo, peer, pick, train

from ocrzoo.ratings.data.reading import TableReader
from ocrzoo.ratings.data.split import planted_ratings

ONCE = "--model mf --val-every 1000000"
RECOMMEND_ALL = """
import json, sys, time, ocrzoo
model = ocrzoo.load(sys.argv[1])
started = time.perf_counter()
lists = model.recommend(model.users.names, top=10)
seconds = time.perf_counter() - started
print(json.dumps({"users": len(lists), "items": len(model.items), "seconds": seconds}))
"""


def generated(users, items, count):
    return f"--set users={users} --set items={items} --epoch-size {count}"


def write_ratings(path, users, items, count, separator, header):
    ratings = planted_ratings(users, items, count, 5, 0.5, np.random.default_rng(0))
    stars = (2 * ratings.values).round().clip(1, 10) / 2
    columns = {"user": ratings.users, "item": ratings.items, "rating": stars}
    with duckdb.connect() as db:
        db.register("ratings", columns)
        db.sql("SELECT *, 978300760 AS timestamp FROM ratings").write_csv(str(path), header=header)
    path.write_bytes(path.read_bytes().replace(b",", separator))


def accuracy(scratch, data):
    results = peer("rating_accuracy", data / "train.csv", data / "test.csv")
    for flags in ("gluon", "sgd", "bayes", "gluon --tune", "sgd --tune"):
        run = train(scratch, f"--model mf --solver {flags}", "--data", data / "train.csv")
        scores = ocrzoo("evaluate", scratch, "--data", data / "test.csv").out
        results[flags] = {
            **pick(scores, "rmse", "mae", "precision", "recall", "ndcg"),
            **pick(run.out["settings"], "factor_size", "wd"),
            "wall_seconds": run.wall,
        }
    return {**results, "baselines": scores["baselines"]}


def sparse_over_dense(scratch, data):
    flags = f"{ONCE} {generated(71_569, 65_135, 1_000_000)} --factor-size 128 --batch-size 1024"
    sparse = train(scratch, f"{flags} --steps 2000").out["samples_per_second"]
    dense = train(scratch, f"{flags} --steps 60 --use-dense").out["samples_per_second"]
    return {"sparse": sparse, "dense": dense, "ratio": sparse / dense}


def sgd_over_cornac(scratch, data):
    write_ratings(scratch / "r.csv", 6040, 3706, 1_000_000, b",", header=True)
    flags = f"{ONCE} --solver sgd --factor-size 128 --epochs 40"
    ours = [
        train(scratch / "model", flags, "--data", scratch / "r.csv").out["samples_per_second"]
        for _ in range(3)
    ]
    theirs = peer("cornac_speed", scratch / "r.csv")
    return {"sgd": ours, "cornac": theirs, "ratio": statistics.median(ours) / max(theirs.values())}


def ten_million(scratch, data):
    write_ratings(scratch / "ratings.dat", 70_000, 10_000, 10_000_000, b"::", header=False)
    started = time.perf_counter()
    TableReader(scratch / "ratings.dat").ratings()
    results = {"read_seconds": time.perf_counter() - started}
    for solver, budget in (("gluon", "--steps 500 --val-every 250"), ("sgd", "")):
        flags = f"--model mf --factor-size 128 --solver {solver} {budget} --checkpoint-steps 200"
        run = train(scratch / "model", flags, "--data", scratch / "ratings.dat")
        results[solver] = {
            "peak_mb": run.peak_mb,
            "wall_seconds": run.wall,
            "rmse": run.out["metrics"]["rmse"],
        }
    run = measure([sys.executable, "-c", RECOMMEND_ALL, scratch / "model"])
    return {**results, "top_10": {**run.out, "peak_mb": run.peak_mb}}


if __name__ == "__main__":
    parts = [accuracy, sparse_over_dense, sgd_over_cornac, ten_million]
    main("ratings", __doc__, parts, "a folder with MovieLens's train.csv and test.csv")
