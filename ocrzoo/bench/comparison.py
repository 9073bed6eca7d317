"""Comparing two measurements."""

import math
import re
from collections import defaultdict
from typing import Any

import numpy as np

from ocrzoo.bench.statistics import (
    ALPHA,
    DRIFT,
    REPEATED_LOOK_DIVISOR,
    paired_change,
    unpaired_change,
)
from ocrzoo.errors import DataError
from ocrzoo.system.machine import THREAD_VARIABLES

THRESHOLD = 0.03
VERDICTS = ("slower", "inconclusive", "faster", "same")  # the first that occurs is the whole's
_NEGLIGIBLE = 0.01  # an operator with less of its step's time than this is listed, but not judged
_UNCORRECTED = 0.25  # a result may follow the machine's change more or less, by this fraction of it
_REFERENCE_DEPENDS_ON = ("cpu", "cores", "python", "numpy", *THREAD_VARIABLES)
_BATCH = re.compile(r" batch=(\d{1,9})\b")  # in the name of a result


def compare(
    old: dict[str, Any],
    new: dict[str, Any],
    threshold: float = THRESHOLD,
    drift: float = DRIFT,
    paired: bool = False,
) -> dict[str, Any]:
    """`paired`: the two sides took turns in one run of `bench --against`."""
    before, after = ({one["name"]: one for one in side["results"]} for side in (old, new))
    differences, (old_batch, new_batch) = _differences(old, new), map(_default_batch, (old, new))
    if old_batch and new_batch and old_batch != new_batch:
        before = dict(_scaled(one, old_batch, new_batch) for one in before.values())
        differences["default batch size"] = [old_batch, new_batch]
    names = [name for name in after if name in before]
    if not names:
        examples = " and ".join(repr(next(iter(side), "nothing")) for side in (before, after))
        raise DataError(f"the two sides have no result in common: they begin with {examples}")
    negligible = _negligible(before) & _negligible(after)
    names = [name for name in names if name not in negligible] or names
    corrected = not paired and _can_correct(old, new)
    drift, shift = (0.0, 0.0) if paired else (drift, _seen_drift(old, new))
    if corrected:
        machine = {name: _machine_change(before[name], after[name]) for name in names}
        shift = abs(float(np.mean(list(machine.values()))))
    alpha, results = ALPHA / len(names), []
    for name in names:
        first, second = before[name], after[name]
        if paired:
            change = paired_change(first["slices"], second["slices"], alpha / REPEATED_LOOK_DIVISOR)
        elif corrected:
            relative = (np.divide(one["seconds"], one["reference"]) for one in (first, second))
            margin = _UNCORRECTED * abs(machine[name])
            change = unpaired_change(next(relative), next(relative), alpha, drift, margin)
        else:
            change = unpaired_change(first["seconds"], second["seconds"], alpha, drift, shift)
        results.append(
            {
                "name": name,
                "old": _typical(first),
                "new": _typical(second),
                "change": change.estimate,
                "interval": [change.low, change.high if math.isfinite(change.high) else None],
                "verdict": change.verdict(threshold),
            }
        )
    found = {result["verdict"] for result in results}
    return {
        "verdict": next(verdict for verdict in VERDICTS if verdict in found),
        "threshold": threshold,
        "drift": drift,
        "reference_change": shift,
        "corrected": corrected,
        "results": results,
        "operators": _added_time(before, after),
        "only_old": [name for name in before if name not in after],
        "only_new": [name for name in after if name not in before],
        "differences": differences,
    }


def _default_batch(side: dict[str, Any]) -> int | None:
    """The batch size of a side's results, if the model chose it and not the user."""
    job = side.get("job", {})
    sizes = {int(size) for one in side["results"] for size in _BATCH.findall(one["name"])}
    asked = job.get("batch_sizes") or "batch_size" in job.get("settings", {})
    return sizes.pop() if len(sizes) == 1 and not asked else None


def _scaled(result: dict[str, Any], batch: int, wanted: int) -> tuple[str, dict[str, Any]]:
    """The name and the times that a result would have for as many samples as `wanted`."""
    name, has_batch = _BATCH.subn(f" batch={wanted}", result["name"])
    factor = wanted / batch if has_batch else 1.0
    slices = [np.multiply(repeat, factor).tolist() for repeat in result.get("slices", ())]
    return name, {**result, "seconds": np.multiply(result["seconds"], factor), "slices": slices}


def _typical(result: dict[str, Any]) -> float:
    return float(np.exp(np.log(result["seconds"]).mean()))


def _negligible(results: dict[str, dict[str, Any]]) -> set[str]:
    """The operators of a model that take so little time that their noise would raise alarms."""
    times = {name: _typical(one) for name, one in results.items() if name.startswith("model/")}
    steps: dict[str, float] = defaultdict(float)
    for name, seconds in times.items():
        steps[name.partition(" batch=")[2]] += seconds
    return {
        name for name in times if times[name] < _NEGLIGIBLE * steps[name.partition(" batch=")[2]]
    }


def _can_correct(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Whether both sides timed the same reference, on the device that did their work."""
    first, second = (side.get("environment", {}) for side in (old, new))
    same = all(first.get(key) == second.get(key) for key in _REFERENCE_DEPENDS_ON)
    on_gpu = "gpu" in str([first.get("devices"), second.get("devices")])
    timed = all("reference" in one for side in (old, new) for one in side["results"])
    return same and timed and not on_gpu


def _machine_change(first: dict[str, Any], second: dict[str, Any]) -> float:
    return float(np.log(second["reference"]).mean() - np.log(first["reference"]).mean())


def _seen_drift(old: dict[str, Any], new: dict[str, Any]) -> float:
    """How much the machine itself changed, by a computation that is the same on both sides."""
    if not (old.get("reference") and new.get("reference")):
        return 0.0
    return abs(math.log(np.median(new["reference"]) / np.median(old["reference"])))


def _added_time(
    before: dict[str, dict[str, Any]], after: dict[str, dict[str, Any]]
) -> list[dict[str, Any]]:
    """Operators by the seconds that they added; one that is new added all of its own."""
    names = [name for name in {**before, **after} if name.startswith(("model/", "suite/"))]
    old, new = ({n: _typical(one) for n, one in side.items()} for side in (before, after))
    added = {name: new.get(name, 0.0) - old.get(name, 0.0) for name in names}
    return [{"name": name, "added": added[name]} for name in sorted(names, key=lambda n: -added[n])]


def _differences(old: dict[str, Any], new: dict[str, Any]) -> dict[str, list[Any]]:
    def facts(side: dict[str, Any]) -> dict[str, Any]:
        job = side.get("job", {})
        asked = {key: job.get(key) for key in ("model", "shape", "inference")}
        asked["command"] = " ".join(job.get("command", ()))
        return {**side.get("environment", {}), **asked, **job.get("settings", {})}

    first, second = facts(old), facts(new)
    keys = [key for key in {**first, **second} if first.get(key) != second.get(key)]
    return {key: [first.get(key), second.get(key)] for key in keys}
