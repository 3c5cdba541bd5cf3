"""Makes what the manual shows quick: two steps on the CPU, and one generated room."""

from functools import wraps

from pytorch_lightning import Trainer

from pointmatch import RoomsDataModule


def shorten(setattr):
    def overriding(kind, **fixed):
        usual = kind.__init__
        setattr(kind, "__init__", wraps(usual)(lambda self, **own: usual(self, **own | fixed)))

    overriding(Trainer, max_steps=2, accelerator="cpu", devices=1)
    overriding(RoomsDataModule, train_rooms=1, val_rooms=1)
