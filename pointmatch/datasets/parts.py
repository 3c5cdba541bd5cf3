"""From a scan of any size to scenes, a block at a time. Training and prediction both come here."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pointmatch.datasets.features import FEATURES, Gridded, Measures, Thinned, refuse_lacking
from pointmatch.datasets.records import SAMPLE, Sample, records_of
from pointmatch.datasets.scene import Scene, describe
from pointmatch.datasets.spec import InputSpec
from pointmatch.datasets.survey import require_likely_unit, scale_for
from pointmatch.errors import InputError
from pointmatch.geometry import heights
from pointmatch.geometry.blocks import Block
from pointmatch.geometry.bounds import Bounds
from pointmatch.geometry.frame import Frame
from pointmatch.geometry.grid import Grid, Points
from pointmatch.geometry.store import PointStore
from pointmatch.io.scan import Scan
from pointmatch.superpoints.mesh import mesh_segments
from pointmatch.threads import in_parallel

BLOCK = 1_500_000  # points that are prepared at once
SEAMLESS = BLOCK  # points in a scan whose superpoints may cross the borders of squares
MAX_SPAN = 1_000_000_000  # voxels between two points
SEGMENT_FIELD = "mesh_segment"  # where a data set brings the segments of its meshes
_REGION = 2**16  # voxels: a block that lies far out counts from a multiple of this


@dataclass(frozen=True)
class Preparation:
    spec: InputSpec
    margin: int = 32  # voxels around a block that its scene holds too
    partition: bool = True  # whether superpoints are needed
    unit: float | None = None  # in metres, of a scan that states none
    spared: tuple[int, ...] = ()  # LAS codes whose points are left out

    @property
    def key(self) -> tuple[object, ...]:
        """What the scenes depend on."""
        own = self.margin, self.partition, self.unit, self.spared
        return self.spec.preparation, self.spec.unit, *own, BLOCK


def map_scenes[Result](
    job: Callable[[Scene], Result], scan: Scan, preparation: Preparation
) -> list[Result]:
    """Do this to each of the scan's scenes, on all cores. Every usable point is in one of them."""
    with closing(PointStore(preparation.spec.voxel_size)) as store:
        sample, scale = _fill(store, scan, preparation)
        if not store.count:
            return []
        if scale is None:
            require_likely_unit(scan.path, sample, preparation.spec)
        parts = _Parts(scan, preparation, store, sample.records, BLOCK)

        def run(block: Block) -> list[Result]:
            scene = parts.scene(block)
            return [] if scene is None else [job(scene)]

        return [each for found in in_parallel(run, parts.blocks) for each in found]


def prepare_scene(scan: Scan, spec: InputSpec, partition: bool = True) -> Scene:
    """All points in one piece and in their order, as the scenes of public data sets are taken."""
    preparation = Preparation(spec, partition=partition)
    with closing(PointStore(spec.voxel_size)) as store:
        sample, _ = _fill(store, scan, preparation)
        if store.count < len(scan):
            raise InputError(f"{scan.path} has a point that is withheld, or not a finite number.")
        parts = _Parts(scan, preparation, store, sample.records, len(scan))
        if len(parts.blocks) > 1:
            raise InputError(f"{scan.path} is over {_REGION:,} voxels wide. Remove stray points.")
        scene = parts.scene(parts.blocks[0])
    assert scene is not None
    return in_file_order(scene)


def in_file_order(scene: Scene) -> Scene:
    both = np.sort(scene.indices.astype(np.int64) << 32 | scene.rows)
    return replace(scene, indices=(both >> 32).astype(np.uint32), rows=both.astype(np.int32))


def _fill(
    store: PointStore, scan: Scan, preparation: Preparation
) -> tuple[Sample, np.ndarray | None]:
    spec, sample = preparation.spec, Sample()
    if lacking := [name for name in spec.features if not FEATURES[name].is_in(scan)]:
        refuse_lacking(scan.path, lacking[0], spec.features)
    names = [field for name in spec.features for field in FEATURES[name].fields]
    scale, bounds = scale_for(scan, spec, preparation.unit), Bounds()
    for records in records_of(scan, names, scale, preparation.spared):
        bounds.add(records["xyz"])
        if bounds.span > MAX_SPAN * spec.voxel_size:
            raise InputError(
                f"{scan.path} has points {bounds.span:.3g} apart, and the limit is"
                f" {MAX_SPAN:,} voxels of {spec.voxel_size:g}. Remove stray points."
            )
        store.add(records)
        sample.add(records)
    return sample, scale


class _Parts:
    def __init__(
        self, scan: Scan, preparation: Preparation, store: PointStore, sample: np.ndarray, size: int
    ) -> None:
        spec, self.preparation = preparation.spec, preparation
        self.measures = Measures(scan.path, spec.features, sample)
        self.segments = _segments(scan) if spec.partition == "mesh" else None
        self.frame = Frame.of(store, sample["xyz"], spec.level)
        self.blocks = self.frame.blocks(size)

    def scene(self, block: Block) -> Scene | None:
        spec, margin = self.preparation.spec, self.preparation.margin
        shift = ((block.low + block.high) / 2 / _REGION).round() * _REGION
        indices: list[np.ndarray] = []

        def batches() -> Iterator[Points]:
            for records, places in self.frame.within(block.grown(margin + heights.REACH)):
                own = block.holds(places)
                indices.append(records["index"][own])
                if shift.any():
                    places[:, :2] -= shift
                parts = None if self.segments is None else self.segments[records["index"]]
                yield Points(places, self.measures.of(records), parts, own)

        wider = Grid.of(batches())
        if wider is None or not len(wider.rows):
            return None
        seen = block.moved(-shift).grown(margin).holds(wider.points)
        grid = wider.only(seen)
        means = self.measures.by_name(grid.means)
        alone = len(self.blocks) == 1
        whole = partial(Thinned, grid.points, means) if alone else lambda: self._sample
        data = Gridded(grid, means, wider.points, seen, whole, spec.voxel_size)
        seams = self.frame.store.count > SEAMLESS
        return describe(data, np.concatenate(indices), spec, self.preparation.partition, seams)

    @cached_property
    def _sample(self) -> Thinned:
        """Whole columns, so that their cells are as in the scan."""
        every, grid = -(-self.frame.store.count // SAMPLE), None
        everywhere = Block(np.full(2, -2.0 * MAX_SPAN), np.full(2, 2.0 * MAX_SPAN))
        while grid is None:  # a pole may stand in none of those columns
            found = self.frame.within(everywhere, every)
            every //= 2
            grid = Grid.of(
                Points(places, self.measures.of(records), None, np.zeros(len(places), bool))
                for records, places in found
            )
        return Thinned(grid.points, self.measures.by_name(grid.means))


def _segments(scan: Scan) -> np.ndarray | None:  # (N,)
    if SEGMENT_FIELD in scan:
        return np.unique(scan[SEGMENT_FIELD], return_inverse=True)[1]
    faces = scan.faces()
    return None if faces is None else mesh_segments(np.nan_to_num(scan.xyz), faces)
