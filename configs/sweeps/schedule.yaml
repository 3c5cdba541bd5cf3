# When view B joins, and how fast the superpoints' share of the loss falls.
# As it stands, it trains on generated rooms. For your own scans:
#   pl fit --data.train SCANS --data.clicks CLICKS --data.val SCANS --print_sweep schedule
name: schedule
method: bayes
run_cap: 20
metric: {name: val/miou, goal: maximize}
parameters:
  model.consistency_start: {distribution: uniform, min: 0.0, max: 0.6}
  model.period: {distribution: log_uniform_values, min: 0.03, max: 0.5}
  model.alpha: {distribution: log_uniform_values, min: 0.5, max: 4.0}
command: ["${env}", pl, fit, --wandb, --config, demo.yaml, "${args}"]
