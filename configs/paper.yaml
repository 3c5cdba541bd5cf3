# PointMatch as published: the base of the data sets' configs. docs/reproduce.md explains them.
# It states every setting that shapes a result, so that no change of a default moves one.
seed_everything: 0
model:
  class_path: pointmatch.PointMatchModule
  init_args:
    point_threshold: 0.95
    superpoint_threshold: 0.95
    consistency_weight: 1
    superpoint_weight: null
    period: 0.0625  # 32 of 512 epochs
    alpha: 1
    prior_shift: 0
    feature_dropout: 0
    zoom: 1
    lr: 0.01
    lr_schedule: constant
    weight_decay: 0
    widths: [32, 64, 96, 128, 160, 192, 224]
    blocks: 2
    test_views: 1
    test_vote: 0
    teacher_weight: 0
    class_balance: 0
    local_prior: 0
    nearness: 0
    point_head: false
    optimizer: adamw
    consistency_start: 0
    jitter: 0.25
    soft_labels: false
trainer:
  max_epochs: 512
  precision: 32-true
  check_val_every_n_epoch: 16
