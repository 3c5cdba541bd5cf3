# PointMatch, taught by a forest, on your own scans:
#   pl fit --config scans.yaml --data.train SCANS --data.clicks CLICKS
# The recipe is the defaults of the two classes. The voxel size, the crop size and the features
# are chosen from the scans. `--print_config` shows every setting.
model:
  class_path: pointmatch.PointMatchModule
data:
  class_path: pointmatch.ScanDataModule
trainer:
  max_steps: 1800
  check_val_every_n_epoch: 10
