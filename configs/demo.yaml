# Generated rooms with one click per thing. It needs no download:
#   pl fit --config demo.yaml
model:
  class_path: pointmatch.PointMatchModule
data:
  class_path: pointmatch.RoomsDataModule
trainer:
  max_steps: 400
  check_val_every_n_epoch: 4
  callbacks:
    - class_path: pointmatch.ResultPicture
