"""The pretrained models: ordinary model folders inside the package, each with a card."""

import json
from pathlib import Path
from typing import Any

HOME = Path(__file__).with_name("pretrained")
ONNX_HOME = HOME / "onnx"  # an ONNX export of each, which is what runs on a CPU
CARD = "card.json"


def pretrained_names() -> list[str]:
    return sorted(card.parent.name for card in HOME.glob(f"*/{CARD}"))


def card(name: str) -> dict[str, Any]:
    """What a pretrained model reads, how well and how fast, and what it cannot."""
    return {"name": name, **json.loads((HOME / name / CARD).read_bytes())}
