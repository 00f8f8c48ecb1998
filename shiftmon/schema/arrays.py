"""The type of the arrays that pass between all layers."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
