"""The result file: raw timings, what follows from them, and the environment."""

import dataclasses
import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.bench.job import Job
from ocrzoo.bench.statistics import trimmed_mean
from ocrzoo.errors import DataError, first_line
from ocrzoo.io.text_files import read_text
from ocrzoo.training.stopwatch import bottleneck

FORMAT_VERSION = 2


@dataclass
class Measurement:
    """What one environment has measured so far."""

    job: Job
    environment: dict[str, Any] = field(default_factory=dict)
    reference: list[float] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _repeats: list[dict[str, list[dict[str, Any]]]] = field(default_factory=list)

    def begin_repeat(self) -> None:
        self._repeats.append({})

    def add(self, found: dict[str, dict[str, Any]]) -> None:
        for name, one in found.items():
            self._repeats[-1].setdefault(name, []).append(one)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def content(self) -> dict[str, Any]:
        # An operator that some repeat never ran belongs to the engine's housekeeping.
        names = [name for name in self._repeats[0] if all(name in one for one in self._repeats)]
        results = [_result(name, [one[name] for one in self._repeats]) for name in names]
        return {
            "format_version": FORMAT_VERSION,
            "job": dataclasses.asdict(self.job),
            "environment": self.environment,
            "reference": self.reference,
            "notes": self.notes,
            "bottlenecks": bottlenecks(results),
            "results": results,
        }


def _result(name: str, repeats: list[list[dict[str, Any]]]) -> dict[str, Any]:
    slices = [[_short(one["seconds"]) for one in repeat] for repeat in repeats]
    result = {
        "name": name,
        **repeats[0][0],
        "seconds": [_short(trimmed_mean(one)) for one in slices],
    }
    if "reference" in result:
        beside = [[_short(one["reference"]) for one in repeat] for repeat in repeats]
        result["reference"] = list(map(_reference, slices, beside))
        result["reference_slices"] = beside
    if "samples" in result:
        result["samples_per_second"] = result["samples"] / float(np.median(result["seconds"]))
    if "latencies" in result:
        calls = [[_short(t) for one in repeat for t in one["latencies"]] for repeat in repeats]
        every = np.concatenate(calls)
        result["latencies"] = calls
        result["latency"] = {
            "mean": float(every.mean()),
            "deviation": float(every.std()),
            "median": float(np.median(every)),
            "p99": float(np.percentile(every, 99)),
        }
    return {**result, "slices": slices}


def _reference(slices: list[float], beside: list[float]) -> float:
    """The time of the reference in a repeat. Each slice is matched with the one just after it."""
    return _short(trimmed_mean(slices) / math.exp(trimmed_mean(np.log(slices) - np.log(beside))))


def _short(seconds: float) -> float:
    return float(f"{seconds:.5g}")


def bottlenecks(results: list[dict[str, Any]]) -> list[dict[str, str]]:
    """For each end-to-end result whose input and compute were also timed alone: which limits it."""
    found = []
    for whole in (result for result in results if result["part"] == "end_to_end"):
        facts = {key: whole[key] for key in ("batch", "workers", "devices", "hybridized")}
        alike = [one for one in results if (facts | one).items() >= facts.items()]
        alone = {one["part"]: one["samples_per_second"] for one in alike}
        if alone.keys() >= {"input", "compute"}:
            share, spare = (alone[part] / alone["compute"] for part in ("end_to_end", "input"))
            # Training waits for as long as it falls short of compute alone, but for no longer
            # than the input takes. The rest of a shortfall is noise.
            limit = bottleneck(min(1 - share, share / spare))
            remedy = whole["advice"] if limit == "input" else "more cores or a GPU"
            verdict = (
                f"{limit.capitalize()} is the bottleneck: input alone is {spare:.2f} times as fast "
                f"as compute alone, and training reaches {share:.0%} of compute alone; {remedy} "
                "would help."
            )
            found.append({"name": whole["name"], "bottleneck": limit, "verdict": verdict})
    return found


def read_results(path: Path) -> dict[str, Any]:
    try:
        text = read_text(path)
        content: dict[str, Any] = json.loads(text)
        if content.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise DataError(f"{path} is from a newer ocrzoo: upgrade it")
        for side in (content, *([content["against"]] if "against" in content else [])):
            _check(side)
    except DataError:
        raise
    except KeyError as error:
        raise DataError(f"{path} is not a result of bench: {error} is missing") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        cause = first_line(error) if text.strip() else "it is empty"
        raise DataError(f"{path} is not a result of bench: {cause}") from error
    return content


def _check(side: dict[str, Any]) -> None:
    side["environment"] = dict(side.get("environment", {}))
    names = [str(result["name"]) for result in side["results"]]
    if len(set(names)) < len(names):
        raise ValueError("two results have one name")
    series = [(result["name"], result["seconds"]) for result in side["results"]]
    for result in (one for one in side["results"] if "reference" in one):
        series.append((f"the reference of {result['name']}", result["reference"]))
        if len(result["reference"]) != len(result["seconds"]):
            raise ValueError(f"{result['name']} does not have a reference for each repeat")
    for name, values in [*series, ("the reference", side.get("reference") or [1])]:
        if not isinstance(values, list) or not values or not all(map(_is_timing, values)):
            raise ValueError(f"the seconds of {name} are not a list of numbers above zero")


def _is_timing(value: object) -> bool:
    return type(value) in (int, float) and 0 < value < math.inf  # type: ignore[operator]
