"""Names for the arrays that pass between the parts."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Floats = NDArray[np.float64]
    Ints = NDArray[np.int64]
    Bools = NDArray[np.bool_]
else:  # Records are checked against their annotations when read, which takes a plain class.
    Floats = Ints = Bools = np.ndarray
