"""Names for the arrays that the modules pass to one another."""

from typing import Any

from numpy.typing import NDArray

# OpenCV's own annotations do not keep the element type, so these only name the intent.
Pixels = NDArray[Any]
"""Bytes, as rows x columns, with or without channels."""
Mask = NDArray[Any]
"""Bytes, as rows x columns: 1 inside and 0 outside."""
Points = NDArray[Any]
"""float32, as n x 2: x to the right and y down, with (0, 0) at the corner of the first pixel."""
Floats = NDArray[Any]
