"""What the result tables have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar, TypeAlias

if TYPE_CHECKING:
    import pandas

Row: TypeAlias = dict[str, str | int | float | None]


class Table(ABC):
    """Rows of plain values under fixed columns."""

    columns: ClassVar[tuple[str, ...]]

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Yield each row, keyed by column."""

    def to_pandas(self) -> "pandas.DataFrame":
        """Return the table as a data frame. This needs pandas."""
        import pandas

        return pandas.DataFrame(self.rows(), columns=list(self.columns))
