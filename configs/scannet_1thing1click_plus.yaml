# The paper's ScanNet experiment with what applies of scans.yaml. It has NOT been run on ScanNet.
base: scannet_1thing1click.yaml
data.features: [colour, height, shape]
model:
  init_args:
    teacher_weight: 1  # less than on a user's scans: here the spread clicks cover much of a scene
    class_balance: 0.4
    prior_shift: 0.7
    local_prior: 0.6
    nearness: 12
    point_head: true
    optimizer: muon
    lr: 0.005
    lr_schedule: cosine
    weight_decay: 0.05
    soft_labels: true
    point_threshold: 0
    superpoint_threshold: 0
    consistency_start: 0.4
    jitter: 0.05
    feature_dropout: 0.2
    zoom: 1.15
    test_views: 4
    test_vote: 0.5
