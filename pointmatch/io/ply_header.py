"""The header of a PLY file."""

import numpy as np

TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2"},
    **{"int": "i4", "uint": "u4", "float": "f4", "double": "f8"},
}


def type_name(dtype: np.dtype) -> str:
    """The first of PLY's types that holds this one, or else its widest."""
    return next((name for name, own in TYPES.items() if np.can_cast(dtype, own)), "double")
