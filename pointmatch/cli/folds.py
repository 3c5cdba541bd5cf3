"""Cross-validation: a run for each fold, and one score from all their confusion matrices."""

from functools import reduce
from operator import add

from pytorch_lightning.utilities import rank_zero_only

from pointmatch.cli import runs
from pointmatch.cli.lightning import Command
from pointmatch.cli.settings import MODEL, SCORES, require_same_settings
from pointmatch.cli.tracking import Tracking
from pointmatch.inference.scores import Scores
from pointmatch.viz.tables import print_scores
from pointmatch.viz.wandb_media import confusion_chart


def fit_folds(command: Command, folds: int) -> None:
    """Fold n runs in RUN/fold_n. Finished ones are kept, so they may have run anywhere."""
    run = runs.folder_of(command)
    command.datamodule.prepare()
    say, folders = rank_zero_only(print), [run / f"fold_{n + 1}" for n in range(folds)]
    for number, folder in enumerate(folders, start=1):
        flags = [*command.flags, f"--data.fold={number}", f"--trainer.default_root_dir={folder}"]
        say(f"Fold {number} of {folds}", flush=True)
        if not (folder / MODEL).exists():
            runs.fit(Command(flags), folder, group=str(run))
            continue
        require_same_settings(folder, Command(flags), same_length=True)
        say(f"{folder} is finished.")
        if not (folder / SCORES).exists():
            runs.evaluate(Command([*flags, f"--ckpt_path={folder / MODEL}"]), "val", folder)
    if rank_zero_only.rank == 0:  # type: ignore[attr-defined]
        pooled = reduce(add, (Scores.load(folder / SCORES) for folder in folders))
        pooled.save(run / SCORES)
        _log_pooled(Tracking(command, run, group=str(run)), pooled)
        print(f"All {folds} folds, pooled")
        print_scores(pooled)
        print("Saved", run / SCORES)


def _log_pooled(tracking: Tracking, scores: Scores) -> None:
    """Beside the folds' W&B runs. In a sweep all share the trial's, whose score is the last."""
    with tracking.wandb_run():
        if tracking.wandb is not None:
            figures = scores.overall() | {f"iou/{name}": iou for name, iou in scores.iou.items()}
            figures["confusion"] = confusion_chart(scores)
            tracking.wandb.log_metrics({f"val/{name}": value for name, value in figures.items()})
