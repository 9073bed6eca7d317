"""Turning a network's probabilities into text. `decoder.Decoder` is the way in."""
