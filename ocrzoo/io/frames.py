"""Results as tables for pandas, which is optional."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, TypeVar

from ocrzoo.errors import InstallError

T = TypeVar("T")


def frame(rows: Iterable[Sequence[Any]], columns: Sequence[str]) -> Any:
    try:
        import pandas
    except ImportError as error:
        raise InstallError("to_frame needs pandas: pip install pandas") from error
    return pandas.DataFrame(list(rows), columns=list(columns))


class ResultList(list[T]):
    """A list that can become a DataFrame. `rows_of` gives a result's rows, if it has several."""

    def __init__(
        self,
        results: Iterable[T],
        columns: Sequence[str],
        rows_of: Callable[[T], Iterable[Sequence[Any]]] | None = None,
    ) -> None:
        super().__init__(results)
        self._columns, self._rows_of = columns, rows_of

    def to_frame(self) -> Any:
        """The results as a pandas DataFrame. Raises InstallError without pandas."""
        rows: Iterable[Any] = chain(*map(self._rows_of, self)) if self._rows_of else self
        return frame(rows, self._columns)
