"""Names for the arrays that cross module boundaries."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Ids = NDArray[np.int64]
Distances = NDArray[np.float64]
