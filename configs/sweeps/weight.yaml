# The weight of the pseudo-label losses, and the superpoints' share of it. Null follows the schedule.
# As it stands, it trains on generated rooms. For your own scans:
#   pl fit --data.train SCANS --data.clicks CLICKS --data.val SCANS --print_sweep weight
name: weight
method: grid
metric: {name: val/miou, goal: maximize}
parameters:
  model.consistency_weight: {values: [1, 2.5, 5, 10]}
  model.superpoint_weight: {values: [null, 0, 0.5, 1]}
command: ["${env}", pl, fit, --wandb, --config, demo.yaml, "${args}"]
