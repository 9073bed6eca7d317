"""Metrics as lines for a person."""

from __future__ import annotations

from typing import Any


def metric_lines(metrics: dict[str, Any], details: bool) -> list[str]:
    lines = _rating_lines(metrics) if "rmse" in metrics else _text_lines(metrics, details)
    return [f"Scored on {metrics['samples']:,} {metrics['data']}:", *lines]


def _rating_lines(metrics: dict[str, Any]) -> list[str]:
    mean, biases, popular = (metrics["baselines"][key] for key in ("mean", "biases", "popularity"))
    lines = [
        f"  {name.upper():14}{metrics[name]:.4f}"
        f"  (biases alone {biases[name]:.4f}, mean {mean[name]:.4f})"
        for name in ("rmse", "mae")
    ]
    if metrics["ranked_users"]:
        lines += [
            f"  {name + '@' + str(metrics['top']):14}{metrics[name.lower()]:.4f}"
            f"  (most rated items {popular[name.lower()]:.4f})"
            for name in ("precision", "recall", "NDCG")
        ]
    users, items = metrics["unknown_users"], metrics["unknown_items"]
    unknown = f"{users:,} ratings by new users, {items:,} of new items"
    return [*lines, f"  {'unknown':14}{unknown}"]


def _text_lines(metrics: dict[str, Any], details: bool) -> list[str]:
    low, high = metrics["accuracy_interval"]
    lines = [
        f"  accuracy    {metrics['accuracy']:.2%}  (95% interval {low:.2%} to {high:.2%})",
        f"  CER         {metrics['cer']:.2%}",
    ]
    if not details:
        return lines
    lengths = [
        f"{_span(group['shortest'], group['longest'])}: {group['accuracy']:.1%}"
        for group in metrics["by_length"]
    ]
    confusions = [
        f"{pair['label']!r} as {pair['read']!r} ({pair['count']})"
        for pair in metrics["confusions"][:6]
    ]
    rejections = [
        f"{point['rejected']:.0%} (below {point['threshold']:.3f}) leaves {point['accuracy']:.1%}"
        for point in metrics["rejection"][1::2][:3]
    ]
    return [
        *lines,
        f"  WER         {metrics['wer']:.2%}",
        f"  ECE         {metrics['ece']:.3f}",
        f"  by length   {', '.join(lengths)}",
        f"  confusions  {', '.join(confusions) or 'none'}",
        f"  rejecting   {', '.join(rejections) or 'changes nothing'}",
        f"  speed       {metrics['samples_per_second']:,.0f} images/s, once they are opened",
    ]


def _span(low: int, high: int) -> str:
    return str(low) if low == high else f"{low}-{high}"
