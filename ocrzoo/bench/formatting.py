"""Measurements and comparisons for a person, as plain text or as Markdown."""

import re
import statistics
from collections.abc import Sequence
from typing import Any

_OPERATORS_SHOWN = 8
_SHAPES_SHOWN = 60  # characters


def measurement_lines(content: dict[str, Any]) -> list[str]:
    results = content["results"]
    if content["job"]["kind"] == "ops":
        lines = _operator_lines(results)
    elif content["job"]["kind"] == "command":
        times = [(one["name"], f"{_median(one):,.2f}", _spread(one)) for one in results]
        lines = table(("command", "seconds", "spread"), times)
    elif content["job"]["kind"] == "infer":
        header = ("result", "samples/s", "mean ms", "deviation", "median", "99th pct")
        rows = [(one["name"], _speed(one), *map(_ms, one["latency"].values())) for one in results]
        lines = table(header, rows)
    else:
        rows = [(one["name"], _speed(one), _ms(_median(one)), _spread(one)) for one in results]
        lines = table(("result", "samples/s", "ms a batch", "spread"), rows)
    verdicts = [f"{one['name']}: {one['verdict']}" for one in content["bottlenecks"]]
    return [*lines, *verdicts, *(f"note: {note}" for note in content["notes"])]


def comparison_lines(comparison: dict[str, Any], markdown: bool = False) -> list[str]:
    rows = list(map(_comparison_row, comparison["results"]))
    header = ("result", "old ms", "new ms", "time", "interval", "verdict")
    sections: list[tuple[Sequence[str], Sequence[Sequence[str]]]] = [(header, rows)]
    added = [one for one in comparison["operators"] if one["added"] > 0][:_OPERATORS_SHOWN]
    sections.append((("operator", "added ms"), [(o["name"], _ms(o["added"])) for o in added]))
    alone = [(name, side) for side in ("old", "new") for name in comparison[f"only_{side}"]]
    sections.append((("not compared", "only in"), alone))
    differences = [(key, *map(str, pair)) for key, pair in comparison["differences"].items()]
    sections.append((("differs", "old", "new"), differences))
    lines = [
        line for header, rows in sections if rows for line in (*table(header, rows, markdown), "")
    ]
    shift = comparison["reference_change"]
    how = "corrected" if comparison.get("corrected") else "allowing"
    drift = f", {how} for the machine's own change of {shift:.1%}" if shift else ""
    threshold = f"{100 * comparison['threshold']:g}%"
    return [*lines, f"Verdict: {comparison['verdict']}, at a threshold of {threshold}{drift}."]


def table(
    header: Sequence[str], rows: Sequence[Sequence[str]], markdown: bool = False
) -> list[str]:
    cells = [[_as_text(cell, markdown) for cell in row] for row in (header, *rows)]
    if markdown:
        cells.insert(1, ["---"] * len(header))
        return [f"| {' | '.join(row)} |" for row in cells]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    numeric = [
        all(re.match(r"[-+]?\d", cell) for cell in column[1:])
        for column in zip(*cells, strict=True)
    ]
    return [
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        ).rstrip()
        for row in cells
    ]


def _as_text(cell: str, markdown: bool) -> str:
    """Names come from files and from the environment, and must not act as markup."""
    cell = "".join(char if char.isprintable() else " " for char in str(cell))
    return re.sub(r"([\\`*_|<>\[\]&~$@#!])", r"\\\1", cell) if markdown else cell


def _operator_lines(results: list[dict[str, Any]]) -> list[str]:
    own = sorted((one for one in results if one["part"] == "model"), key=_median, reverse=True)
    total, lines = sum(map(_median, own)), []
    rows = [
        (one["name"], _ms(seconds), f"{seconds / total:.1%}", f"{one['calls']:g}", _shapes(one))
        for one in own
        if (seconds := _median(one)) >= total / 200
    ]
    if rows:
        rows.append((f"all {len(own)}, with the smaller ones", _ms(total), "100%", "", ""))
        lines += [*table(("operator", "ms a step", "share", "calls", "inputs"), rows), ""]
    if suite := [one for one in results if one["part"] == "suite"]:
        cells = [(one["name"], _ms(_median(one)), _spread(one), _shapes(one)) for one in suite]
        lines += table(("operator", "ms", "spread", "inputs"), cells)
    return lines


def _shapes(result: dict[str, Any]) -> str:
    uses = [",".join("x".join(map(str, shape)) for shape in use) for use in result["shapes"]]
    text = " ".join(dict.fromkeys(uses))
    return text if len(text) <= _SHAPES_SHOWN else text[:_SHAPES_SHOWN].rpartition(" ")[0] + " ..."


def _comparison_row(one: dict[str, Any]) -> tuple[str, ...]:
    (low, high), change = one["interval"], f"{one['change']:+.1%}"
    interval = "needs 2 repeats" if high is None else f"{low:+.1%} to {high:+.1%}"
    return one["name"], _ms(one["old"]), _ms(one["new"]), change, interval, one["verdict"]


def _median(result: dict[str, Any]) -> float:
    return float(statistics.median(result["seconds"]))


def _spread(result: dict[str, Any]) -> str:
    return f"{statistics.pstdev(result['seconds']) / _median(result):.1%}"


def _speed(result: dict[str, Any]) -> str:
    return f"{result['samples_per_second']:,.{1 if result['samples_per_second'] < 100 else 0}f}"


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:,.3f}"
