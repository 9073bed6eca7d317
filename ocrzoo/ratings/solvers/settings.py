"""The resolved settings of matrix factorization."""

from dataclasses import dataclass

from ocrzoo.training.settings.resolved import Settings


@dataclass(frozen=True, kw_only=True)
class RatingSettings(Settings):
    """`RatingRequest` explains the fields."""

    factor_size: int
    use_dense: bool
