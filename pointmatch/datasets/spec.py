"""What a model expects of its input."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from augment import Kind
from pointmatch.datasets.features import FEATURES
from pointmatch.errors import InputError
from pointmatch.io.classes import Classes

Partition = Literal["ward", "mesh", "spg"]


def check_features(names: list[str] | None) -> tuple[str, ...] | None:
    if names is not None and (not names or set(names) - set(FEATURES)):
        raise InputError(f"features must be some of {', '.join(FEATURES)}, not {names}.")
    return None if names is None else tuple(names)


@dataclass(frozen=True)
class InputSpec:
    """Derived by the data module, kept by the model, and all that preparing a scan depends on."""

    classes: Classes
    voxel_size: float  # in the unit of the training scans
    features: tuple[str, ...]  # names in FEATURES
    partition: Partition = "ward"
    graph: bool = False  # whether scenes hold the graph of their superpoints
    level: bool = False  # whether the hills are taken out of them
    # Metres in the unit of `voxel_size`. Older checkpoints have None.
    unit: float | None = field(default=None, compare=False)
    unit_assumed: bool = field(default=False, compare=False)  # as no training scan stated one

    @property
    def preparation(self) -> tuple[object, ...]:
        """What a prepared scene depends on."""
        return self.voxel_size, self.features, self.partition, self.graph, self.level

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """The kind of each feature column."""
        return tuple(kind for name in self.features for kind in FEATURES[name].kinds)

    @property
    def groups(self) -> tuple[int, ...]:
        """How many columns each feature has."""
        return tuple(len(FEATURES[name].kinds) for name in self.features)

    @property
    def from_file(self) -> list[bool]:
        """Whether each feature column is read from the file, and not from the geometry."""
        return [bool(FEATURES[n].fields) for n in self.features for _ in FEATURES[n].kinds]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, so that a checkpoint loads with `weights_only=True`."""
        return {
            "classes": self.classes.to_dict(),
            "voxel_size": float(self.voxel_size),
            "features": list(self.features),
            "partition": self.partition,
            "graph": self.graph,
            "level": self.level,
            "unit": self.unit,
            "unit_assumed": self.unit_assumed,
        }

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> Self:
        classes, features = Classes.parse(plain["classes"]), tuple(plain["features"])
        rest = plain["partition"], plain["graph"], plain.get("level", False)  # not in format 1
        return cls(
            classes,
            plain["voxel_size"],
            features,
            *rest,
            plain.get("unit"),
            plain.get("unit_assumed", False),
        )
