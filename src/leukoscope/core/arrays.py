"""Names for the arrays that pass between stages."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# OpenCV's stubs do not keep dtypes, so these names document rather than enforce them.
Array: TypeAlias = NDArray[Any]

#: ``(height, width, 3)`` ``uint8``, red first.
RGB: TypeAlias = NDArray[Any]

#: ``(height, width)``; non-zero inside.
Mask: TypeAlias = NDArray[Any]

#: ``(points, 2)`` ``float32``: x, y, where (0, 0) is the top-left corner of the first pixel.
Polygon: TypeAlias = NDArray[Any]
