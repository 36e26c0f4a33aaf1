"""What the result tables have in common."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar, TypeAlias, TypeVar

if TYPE_CHECKING:
    import pandas

Record = TypeVar("Record")
Row: TypeAlias = dict[str, str | int | float | None]


class Table(tuple[Record, ...]):
    """A tuple of records, whose ``columns`` are attributes with plain values."""

    columns: ClassVar[tuple[str, ...]]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} rows of {', '.join(self.columns)}>"

    def rows(self) -> Iterator[Row]:
        """Yield each record as a dictionary."""
        return ({column: getattr(record, column) for column in self.columns} for record in self)

    def to_pandas(self) -> "pandas.DataFrame":
        """Return the table as a data frame. This needs pandas."""
        import pandas

        return pandas.DataFrame(self.rows(), columns=list(self.columns))
