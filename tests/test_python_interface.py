import numpy as np
import pytest
import pytorch_lightning as pl
import torch

import pointmatch
from pointmatch import InputError, PointMatchModule, ScanDataModule, load_model, read_scan
from pointmatch.datasets.parts import prepare_scene
from pointmatch.inference import prediction
from tests.scenes import landscape, save

pytestmark = pytest.mark.filterwarnings(
    "ignore::lightning_fabric.utilities.warnings.PossibleUserWarning"
)


def fit(model, steps=3, **settings):
    trainer = pl.Trainer(max_steps=steps, accelerator="cpu", enable_progress_bar=False)
    trainer.fit(model, ScanDataModule(**{"train": "train", "clicks": "clicks"} | settings))
    return trainer


def test_every_public_name_imports():
    assert all(getattr(pointmatch, name).__name__ == name for name in pointmatch.__all__)


def test_a_plain_trainer_fits_and_both_loaders_give_the_same_model(files):
    model, scan = PointMatchModule(lr=np.float32(0.01)), read_scan("val/c.las")
    path = fit(model).checkpoint_callback.best_model_path
    codes = model.segment(scan)
    assert codes.shape == (len(scan),) and model.training
    for loaded in (load_model(path), PointMatchModule.load_from_checkpoint(path)):
        assert np.array_equal(loaded.segment(scan), codes)


def test_a_trained_model_keeps_its_input_when_it_trains_on(files):
    model = PointMatchModule(widths=(4, 8))
    fit(model, voxel_size=0.9)
    fit(model)
    assert model.spec.voxel_size == 0.9
    with pytest.raises(InputError, match=r"trained with voxel_size 0\.9"):
        fit(model, voxel_size=0.5)


def test_an_untrained_model_says_so(files):
    with pytest.raises(InputError, match="untrained"):
        PointMatchModule().segment(read_scan("val/c.las"))


def test_a_scan_that_lacks_a_feature_of_the_model_is_refused(files):
    model, noise = PointMatchModule(widths=(4,)), np.arange(3600, dtype="u2")
    for seed, name in enumerate(("a.laz", "b.ply")):
        save(files / "train" / name, *landscape(seed), intensity=noise)
    fit(model)
    with pytest.raises(InputError, match=r"bare\.ply has no intensity"):
        model.segment(read_scan(save(files / "bare.ply", landscape()[0])))


@pytest.mark.parametrize("point_head", [False, True])
def test_tiles_agree_with_one_piece_and_only_the_point_head_parts_a_voxel(
    files, monkeypatch, point_head
):
    model = PointMatchModule(widths=(8, 16), lr=0.02, point_head=point_head)
    scan = read_scan("val/c.las")
    fit(model, steps=20, voxel_size=0.3)
    whole = model.segment(scan)
    monkeypatch.setattr(prediction, "WHOLE", 0)
    monkeypatch.setattr(prediction, "TILE", 2)
    assert len(set(whole)) > 1 and np.array_equal(model.segment(scan), whole)

    scene = prepare_scene(scan, model.spec)
    voxels = np.floor(scene.points)
    answers = np.unique(np.column_stack([voxels, model.probabilities(scene)]), axis=0)
    assert (len(answers) > len(np.unique(voxels, axis=0))) == point_head


def test_a_batch_without_labels_or_confident_points_has_a_finite_loss(files, monkeypatch):
    unsure = {"point_threshold": 1, "superpoint_threshold": 1, "consistency_start": 0}
    model = PointMatchModule(widths=(4, 8), teacher_weight=0, **unsure)
    batch = next(iter(fit(model, steps=1).train_dataloader))
    monkeypatch.setattr(model, "log", lambda *_, **__: None)  # there is no loop to log in
    loss = model.training_step(batch._replace(labels=torch.full_like(batch.labels, -1)), 0)
    loss.backward()
    assert loss == 0 and all(each.grad.isfinite().all() for each in model.parameters())
