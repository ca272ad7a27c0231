"""Names for the array types in signatures."""

from typing import TypeAlias

import numpy as np

Floats: TypeAlias = np.ndarray
Indices: TypeAlias = np.ndarray
Mask: TypeAlias = np.ndarray
