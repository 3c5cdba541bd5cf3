"""Segment 3D point clouds from a few clicked labels.

Only the names in `__all__` are public. Each is imported when first used, as torch takes seconds.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from augment import (
        Affine,
        Cloud,
        ColourJitter,
        Compose,
        Flip,
        Offset,
        PositionJitter,
        Rotate,
        Scale,
    )
    from backbones import SparseUNet, voxelise
    from pointmatch.cli.library import load_config
    from pointmatch.datasets.rooms import RoomsDataModule
    from pointmatch.datasets.scans import ScanDataModule
    from pointmatch.datasets.sources.s3dis import S3DISDataModule
    from pointmatch.datasets.sources.scannet import ScanNetDataModule
    from pointmatch.datasets.sources.semantickitti import SemanticKITTIDataModule
    from pointmatch.datasets.sources.vkitti import VKITTIDataModule
    from pointmatch.errors import InputError
    from pointmatch.io.arrays import make_scan
    from pointmatch.io.files import read_scan, write_scan
    from pointmatch.io.scan import Scan
    from pointmatch.labelling.suggesting import suggest
    from pointmatch.methods.loading import load_model
    from pointmatch.methods.losses import (
        adaptive_weight,
        point_loss,
        soft_loss,
        superpoint_loss,
        supervised_loss,
    )
    from pointmatch.methods.pointmatch import PointMatchModule
    from pointmatch.methods.segmentation import SegmentationModule
    from pointmatch.methods.sspc.module import SSPCModule
    from pointmatch.viz.picture import ResultPicture
    from pointmatch.viz.plots import plot_scan, plot_views
    from pointmatch.viz.report import write_report
    from pointmatch.viz.spreading import SpreadingPicture
    from pointmatch.viz.wandb_results import WandbResults

__all__ = [
    "Affine",
    "Cloud",
    "ColourJitter",
    "Compose",
    "Flip",
    "InputError",
    "Offset",
    "PointMatchModule",
    "PositionJitter",
    "ResultPicture",
    "RoomsDataModule",
    "Rotate",
    "S3DISDataModule",
    "SSPCModule",
    "Scale",
    "Scan",
    "ScanDataModule",
    "ScanNetDataModule",
    "SegmentationModule",
    "SemanticKITTIDataModule",
    "SparseUNet",
    "SpreadingPicture",
    "VKITTIDataModule",
    "WandbResults",
    "adaptive_weight",
    "load_config",
    "load_model",
    "make_scan",
    "plot_scan",
    "plot_views",
    "point_loss",
    "read_scan",
    "soft_loss",
    "suggest",
    "superpoint_loss",
    "supervised_loss",
    "voxelise",
    "write_report",
    "write_scan",
]

_HOMES = {
    "Affine": "augment",
    "Cloud": "augment",
    "ColourJitter": "augment",
    "Compose": "augment",
    "Flip": "augment",
    "InputError": ".errors",
    "Offset": "augment",
    "PointMatchModule": ".methods.pointmatch",
    "PositionJitter": "augment",
    "ResultPicture": ".viz.picture",
    "RoomsDataModule": ".datasets.rooms",
    "Rotate": "augment",
    "S3DISDataModule": ".datasets.sources.s3dis",
    "SSPCModule": ".methods.sspc.module",
    "Scale": "augment",
    "Scan": ".io.scan",
    "ScanDataModule": ".datasets.scans",
    "ScanNetDataModule": ".datasets.sources.scannet",
    "SegmentationModule": ".methods.segmentation",
    "SemanticKITTIDataModule": ".datasets.sources.semantickitti",
    "SparseUNet": "backbones",
    "SpreadingPicture": ".viz.spreading",
    "VKITTIDataModule": ".datasets.sources.vkitti",
    "WandbResults": ".viz.wandb_results",
    "adaptive_weight": ".methods.losses",
    "load_config": ".cli.library",
    "load_model": ".methods.loading",
    "make_scan": ".io.arrays",
    "plot_scan": ".viz.plots",
    "plot_views": ".viz.plots",
    "point_loss": ".methods.losses",
    "read_scan": ".io.files",
    "soft_loss": ".methods.losses",
    "suggest": ".labelling.suggesting",
    "superpoint_loss": ".methods.losses",
    "supervised_loss": ".methods.losses",
    "voxelise": "backbones",
    "write_report": ".viz.report",
    "write_scan": ".io.files",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
