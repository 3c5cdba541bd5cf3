# SSPC-Net as published: the base of its data sets' configs. docs/reproduce.md explains them.
# It states every setting that shapes a result, so that no change of a default moves one.
seed_everything: 0
model:
  class_path: pointmatch.SSPCModule
  init_args:
    extension: true
    attention: true
    period: 0.1  # 40 of 400 epochs
    threshold: 0.9
    superpoint_dropout: 0.05
    attention_weights: [1, 1]
    extended_weight: 0
    feature_dropout: 0
    points: 128
    min_points: 40
    point_widths: [64, 64, 128, 128, 256]
    pooled_widths: [256, 64, 32]
    iterations: 10
    filters: matrix
    all_states: true
    lr: 0.01
    lr_schedule: steps
    weight_decay: 0
    test_views: 1
    optimizer: null  # AdamW
trainer:
  max_epochs: 400
  precision: 32-true
  check_val_every_n_epoch: 20
