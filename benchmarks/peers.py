"""The other libraries' side of the benchmarks. Runs in .venv-peers and prints JSON."""

import json
import os
import sys
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np


def rows(path):
    import pandas

    return list(pandas.read_csv(path, dtype={0: str, 1: str}).iloc[:, :3].itertuples(False, None))


def rmse(predicted, test):
    return float(np.sqrt(np.mean((np.array(predicted) - [row[2] for row in test]) ** 2)))


def rating_accuracy(train_path, test_path):
    import cornac
    import pandas
    import surprise

    train, test = rows(train_path), rows(test_path)
    low, high = min(row[2] for row in train), max(row[2] for row in train)
    data = surprise.Dataset.load_from_df(
        pandas.DataFrame(train), surprise.Reader(rating_scale=(low, high))
    )
    svd = surprise.SVD(random_state=0).fit(data.build_full_trainset())
    known = cornac.data.Dataset.from_uir(train, seed=0)
    mf = cornac.models.MF(seed=0).fit(known)

    def cornac_rating(user, item):
        u, i = known.uid_map.get(user), known.iid_map.get(item)
        if u is not None and i is not None:
            return mf.rate(u, i)
        return (
            mf.global_mean
            + (0 if u is None else mf.u_biases[u])
            + (0 if i is None else mf.i_biases[i])
        )

    return {
        f"surprise {version('scikit-surprise')} SVD": rmse(
            [svd.predict(u, i).est for u, i, _ in test], test
        ),
        f"cornac {version('cornac')} MF": rmse([cornac_rating(u, i) for u, i, _ in test], test),
    }


def cornac_speed(path):
    """Updates a second at rank 128, set-up excluded, in the file's order and sorted by user."""
    import cornac

    ratings, speeds = rows(path), {}
    for order, data in (("shuffled", ratings), ("by_user", sorted(ratings))):
        known, seconds = cornac.data.Dataset.from_uir(data), []
        for epochs in (2, 22):  # without a seed Cornac uses every core
            started = time.perf_counter()
            cornac.models.MF(k=128, max_iter=epochs).fit(known)
            seconds.append(time.perf_counter() - started)
        speeds[order] = 20 * len(data) / (seconds[1] - seconds[0])
    return speeds


def ddddocr_speed(folder):
    import ddddocr

    paths = sorted(Path(folder).glob("*.png"))
    files, reader = [path.read_bytes() for path in paths], ddddocr.DdddOcr(show_ad=False)
    reader.classification(files[0])
    started = time.perf_counter()
    texts = [reader.classification(content) for content in files]
    seconds = time.perf_counter() - started
    right = [text == path.name.partition("_")[0] for text, path in zip(texts, paths, strict=True)]
    return {
        "version": version("ddddocr"),
        "images_per_second": len(files) / seconds,
        "accuracy": np.mean(right),
    }


def implicit_als(folder, grid):
    """The best of a grid by NDCG@10 on valid.npz, fitted again and scored on test.npz."""
    import itertools

    from implicit.als import AlternatingLeastSquares
    from scipy.sparse import load_npz

    def ndcg(part, values, factors, penalty, weight):
        train, hits = (load_npz(Path(folder, f"{part}-{name}.npz")) for name in (values, "hits"))
        seen = load_npz(Path(folder, f"{part}-ones.npz"))
        model = AlternatingLeastSquares(factors, penalty, weight, random_state=0)
        model.fit(train, show_progress=False)
        users = np.flatnonzero(wanted := np.diff(hits.indptr))
        best = model.recommend(users, seen[users], 10)[0]
        found, discounts = (
            np.take_along_axis(hits[users].toarray(), best, 1),
            1 / np.log2(np.arange(2, 12)),
        )
        return float(np.mean(found @ discounts / discounts.cumsum()[wanted[users].clip(0, 10) - 1]))

    best = max(itertools.product(*json.loads(grid)), key=lambda own: ndcg("valid", *own))
    return {"version": version("implicit"), "settings": best, "ndcg": ndcg("test", *best)}


def implicit_sweep(path, factors, threads):
    """The seconds of one iteration."""
    from implicit.als import AlternatingLeastSquares
    from scipy.sparse import load_npz

    seconds = []
    model = AlternatingLeastSquares(int(factors), 10, 10, iterations=6, num_threads=int(threads))
    model.fit(load_npz(path), False, lambda _, elapsed, loss: seconds.append(elapsed))
    return float(np.mean(seconds[1:]))


def rapidocr_pages(*paths):
    """The text of each page, on one thread. It sorts its lines from the top."""
    from rapidocr import RapidOCR

    one = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    reader = RapidOCR(params={**one, "Global.log_level": "error"})
    return {
        "version": version("rapidocr"),
        "texts": ["\n".join(reader(path).txts or ()) for path in paths],
    }


def torch_step(arguments, which):
    """Seconds for a step of lstm_ctc in PyTorch, with one choice of settings or with "all"."""
    import itertools

    import torch
    from torch import nn

    stem, widths, hidden = (json.loads(arguments)[key] for key in ("stem", "widths", "hidden"))

    def unit(before, after, *shape):
        return [nn.Conv2d(before, after, *shape, bias=False), nn.BatchNorm2d(after), nn.ReLU(True)]

    def seconds(threads, layout):
        torch.set_num_threads(threads)
        layers, rows = unit(1, widths[0], (stem + 2, 4), (stem, 2), 1), 32 // stem
        for stage, (before, after) in enumerate(itertools.pairwise(widths)):
            layers += unit(before, after, 3, (2, 1 if stage else 2), 1)
            rows = (rows + 1) // 2
        trunk = nn.Sequential(*layers, *unit(widths[-1], 2 * hidden, (rows, 1)))
        lstm, output = nn.LSTM(2 * hidden, hidden, bidirectional=True), nn.Linear(2 * hidden, 11)
        pixels = torch.randint(256, (64, 1, 32, 80), dtype=torch.uint8)
        memory = torch.contiguous_format if layout == "plain" else torch.channels_last
        trunk = trunk.to(memory_format=memory)
        weights = nn.ModuleList([trunk, lstm, output]).parameters()
        optimizer = torch.optim.AdamW(weights, 6e-4, fused=True)
        trunk = torch.compile(trunk) if layout == "compiled" else trunk
        labels = torch.randint(10, (64, 4))
        lengths = torch.full((64,), 20), torch.randint(3, 5, (64,))

        def step():
            images = (pixels.float() * (-1 / 128) + 255 / 128).contiguous(memory_format=memory)
            frames = trunk(images).squeeze(2).permute(2, 0, 1)
            logits = output(frames + lstm(frames)[0])
            optimizer.zero_grad()
            nn.functional.ctc_loss(logits.log_softmax(2), labels, *lengths, blank=10).backward()
            optimizer.step()

        timings = []
        for _ in range(100):
            started = time.perf_counter()
            step()
            timings.append(time.perf_counter() - started)
        return float(np.median(timings[20:]))

    cores = len(os.sched_getaffinity(0))
    ways = [(1, "channels_last"), *((cores, way) for way in ("plain", "channels_last", "compiled"))]
    named = {f"{threads} threads, {layout}": (threads, layout) for threads, layout in ways}
    return {name: seconds(*way) for name, way in named.items() if which in ("all", name)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
