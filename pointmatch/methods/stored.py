"""What a model keeps of itself: its settings, its input, and the names of its user's parts."""

import inspect
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar

from pytorch_lightning import LightningModule

from pointmatch.datasets.spec import InputSpec
from pointmatch.errors import InputError
from pointmatch.inference.scores import Scores
from pointmatch.io.classes import Classes
from pointmatch.io.files import PathLike
from pointmatch.methods.checkpoints import FORMAT, KEY, implied_settings, own_entry
from pointmatch.methods.own_parts import name_of, require_named
from pointmatch.methods.start import Start


def _plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those that load with `weights_only=True`. NumPy's numbers, as a sweep gives them, do not."""
    kept = {}
    for name, value in settings.items():
        with suppress(TypeError, AttributeError):
            kept[name] = json.loads(json.dumps(value, default=lambda array: array.tolist()))
    return kept


class StoredModule(LightningModule):
    """Its layers are made once its input is known, from the data or from a checkpoint."""

    method: ClassVar[str]  # its name in checkpoints
    shaping: ClassVar[tuple[str, ...]] = ()  # the settings that decide its layers
    hparams: Any

    def __init__(self) -> None:
        super().__init__()
        self.spec: InputSpec | None = None  # from the data module, or from a checkpoint
        self.progress = 0.0  # of the run, from 0 to 1; every schedule reads it
        self.scores: Scores | None = None  # of the present weights, once they are validated
        self.scored = "val"  # the split that they are of
        self.parts: dict[str, Any] = {}  # the user's own, by their argument
        self.start: Start | None = None
        self._returning = False

    def build(self, spec: InputSpec) -> None:
        """Make the layers, whose sizes depend on the data."""
        raise NotImplementedError

    @property
    def known_spec(self) -> InputSpec:
        if self.spec is None:
            raise InputError("The model is untrained. Fit it, or load one with load_model.")
        return self.spec

    @property
    def classes(self) -> Classes:
        return self.known_spec.classes

    def keep_settings(self, init_from: PathLike | None, **parts: Any) -> None:
        """For the end of a method's `__init__`. Only plain values go into checkpoints."""
        self.parts = {
            kind: part for kind, part in parts.items() if not isinstance(part, str | None)
        }
        for kind, part in self.parts.items():
            if not callable(part):
                raise InputError(f"{kind} must be a class, a function or a module, not {part!r}.")
        left_out = [kind for kind, part in parts.items() if not isinstance(part, str)]
        frame = inspect.currentframe()
        self.save_hyperparameters(ignore=[*left_out, "init_from"], frame=frame and frame.f_back)
        self.hparams.update(_plain(self.hparams))
        if init_from is not None:
            self.start = Start(init_from, self)
            self.hparams.update(self.start.shape)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[KEY] = self._entry()
        checkpoint["hyper_parameters"] = _plain(self.hparams)  # a subclass may have added objects

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        entry = own_entry(checkpoint)
        self.require_parts(entry, self._trainer is not None and self.trainer.state.fn == "fit")
        if self.spec is None:  # `load_from_checkpoint` reads the file itself
            self.hparams.update(implied_settings(checkpoint))
        self._adopt(InputSpec.from_dict(entry["spec"]))
        self.progress, self.scores = entry["progress"], None
        weights = checkpoint["state_dict"]
        for key in [key for key in weights if key.startswith("extra_loss.")]:
            if "extra_loss" not in self.parts:
                del weights[key]

    def require_parts(self, entry: dict[str, Any], training: bool) -> None:
        """Those of the user's that a checkpoint was made with."""
        require_named(entry.get("parts", {}), self.part_names(), training)

    def teardown(self, stage: str) -> None:
        self._returning = getattr(self.trainer.strategy, "_start_method", "popen") != "popen"

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Any]:  # type: ignore[override]
        """It is all that a notebook gets back from its ranks, and its own model has no layers."""
        state = super().state_dict(*args, **kwargs)
        if self._returning:
            state[KEY] = self._entry() | {"scores": self.scores and self.scores.to_json()}
        return state

    def load_state_dict(self, state_dict: Any, *args: Any, **kwargs: Any) -> Any:
        if entry := state_dict.get(KEY):
            self._adopt(InputSpec.from_dict(entry["spec"]))
            self.progress = entry["progress"]
            self.scores = entry["scores"] and Scores.from_json(entry["scores"])
            del state_dict[KEY]
        return super().load_state_dict(state_dict, *args, **kwargs)

    def _entry(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "method": self.method,
            "spec": self.known_spec.to_dict(),
            "progress": self.progress,
            "parts": self.part_names(),
        }

    def part_names(self) -> dict[str, str]:
        names = {kind: name_of(part) for kind, part in self.parts.items()}
        if "backbone" in names:  # what made it may have no name
            names["backbone"] = name_of(self._modules.get("backbone"))
        methods = (getattr(type(self), name) for name in ("build", "forward", "probabilities"))
        if any(not each.__module__.startswith("pointmatch.") for each in methods):
            names["model"] = name_of(self)  # a subclass that predicts in its own way
        return names

    def _adopt(self, spec: InputSpec) -> None:
        if self.spec is None:
            self.spec = spec
            self.build(spec)
            self.to(self.device, self.dtype)
        elif spec != self.spec:
            raise InputError(
                f"The checkpoint was trained on {spec.to_dict()}, but the data now gives"
                f" {self.spec.to_dict()}."
            )
