# The confidence that a pseudo-label needs, of a point and of a superpoint.
# As it stands, it trains on generated rooms. For your own scans:
#   pl fit --data.train SCANS --data.clicks CLICKS --data.val SCANS --print_sweep thresholds
name: thresholds
method: grid
metric: {name: val/miou, goal: maximize}
parameters:
  model.point_threshold: {values: [0, 0.6, 0.8, 0.95]}
  model.superpoint_threshold: {values: [0, 0.6, 0.8, 0.95]}
command: ["${env}", pl, fit, --wandb, --config, demo.yaml, "${args}"]
