"""Names for the codes of a scan that comes without a model or a class map."""

import numpy as np

from pointmatch.errors import InputError
from pointmatch.io.classes import Classes
from pointmatch.io.scan import Scan

_STANDARD = (
    "other,ground,low vegetation,medium vegetation,high vegetation,building,noise,water,rail,road,"
    "wire guard,wire,transmission tower,wire connector,bridge,high noise,overhead structure,snow"
)
_FREE = 23  # from here, a code has no meaning of its own
_MOST = 256


def guess_classes(scan: Scan, codes: list[np.ndarray], clicked: list[str]) -> Classes:
    """The clicks' classes, and one for each further code, named as by ASPRS where that fits."""
    found = np.unique(np.concatenate([[], *codes]))
    found = found[np.isfinite(found) & (found >= 0)]
    if len(found) > _MOST or (found % 1).any():
        raise InputError(f"{scan.path}: its labels are no class codes. Name --label_field.")
    standard = Classes.from_names(_STANDARD.split(",")).to_dict()
    names = {own[0]: name for name, own in standard.items()}
    if not scan.source.asprs and any(code < _FREE and code not in names for code in found):
        names = {}
    # A class's free code depends on the other classes, which these clicks may lack.
    classes = {
        name: tuple(code for code in own if code in names)
        for name, own in Classes.from_names(clicked).to_dict().items()
    }
    for code in map(int, found):
        if not any(code in own for own in classes.values()):
            classes[names.get(code, f"code {code}")] = (code,)
    return Classes(tuple(classes), tuple(classes.values()))
