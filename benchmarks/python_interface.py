"""What a notebook waits for."""

import subprocess
import sys
from timeit import repeat

import numpy as np

from benchmarks.lidarhd import parser_with_data
from benchmarks.targets import Targets
from pointmatch import load_model, make_scan, read_scan

_IMPORT = "from time import perf_counter as now; t = now(); import pointmatch; print(now() - t)"


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("model", help="a fit of scans.yaml on them")
    args = parser.parse_args()
    model, tile = load_model(args.model), read_scan(args.data / "val/town_5.laz")
    rows = np.argsort(np.abs(tile.xyz - tile.xyz.mean(axis=0))[:, :2].max(axis=1))[:10_000]
    names = "intensity", "return_number", "number_of_returns"
    scan = make_scan(tile.xyz[rows], **{name: tile[name][rows] for name in names})
    with Targets() as targets:
        seconds = float(subprocess.check_output([sys.executable, "-c", _IMPORT]))
        targets.at_most("ms for import pointmatch", 1000 * seconds, 300)
        seconds = np.median(repeat(lambda: model.segment(scan), number=1, repeat=9))
        targets.at_most("ms for segment on 10,000 points", 1000 * seconds, 200)


if __name__ == "__main__":
    main()
