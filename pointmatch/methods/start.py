"""Starting a new schedule from a trained model, whose classes may differ."""

import inspect
from typing import TYPE_CHECKING, Any

from pointmatch.datasets.spec import InputSpec
from pointmatch.errors import InputError
from pointmatch.io.files import PathLike
from pointmatch.methods.checkpoints import KEY, read_checkpoint

if TYPE_CHECKING:
    from pointmatch.methods.stored import StoredModule

_PER_CLASS = ("head.", "point_head.out.")  # a row for each class
_ANEW = ("shares", "attention.", "extra_loss.")  # they serve training alone


class Start:
    def __init__(self, path: PathLike, model: "StoredModule") -> None:
        checkpoint = read_checkpoint(path)
        if (method := checkpoint[KEY]["method"]) != model.method:
            raise InputError(
                f"{path} holds the method {method}, so {model.method} cannot start from it."
            )
        model.require_parts(checkpoint[KEY], training=False)
        self.path, self.weights = path, checkpoint["state_dict"]
        self.spec = InputSpec.from_dict(checkpoint[KEY]["spec"])
        self.shape = {name: checkpoint["hyper_parameters"][name] for name in model.shaping}
        usual = inspect.signature(type(model)).parameters
        for name, value in self.shape.items():
            own = _plain(model.hparams[name])
            if own != value and name in usual and own != _plain(usual[name].default):
                raise InputError(f"{path} has {name} {value}, not {own}. Leave {name} out.")

    def load_into(self, model: "StoredModule") -> None:
        spec, state = model.known_spec, model.state_dict()
        if spec.features != self.spec.features:
            raise InputError(
                f"{self.path} has the features {', '.join(self.spec.features)}, but the data"
                f" gives {', '.join(spec.features)}."
            )
        rows = [(new, self.spec.classes.index(name)) for new, name in enumerate(spec.classes.names)]
        for key, own in state.items():
            if key.startswith(_PER_CLASS):
                for new, old in rows:
                    own[new] = own[new] if old is None else self.weights[key][old]
            elif not key.startswith(_ANEW):
                if key not in self.weights or self.weights[key].shape != own.shape:
                    raise InputError(f"{self.path} holds another network: its {key} does not fit.")
                own.copy_(self.weights[key])


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value
