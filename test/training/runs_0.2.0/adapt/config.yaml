name: adapt
method: adapt
description: ''
training_data: []
width: 64
height: 64
reach: 0.8
seed: 0
steps: 2
minutes: null
batch_size: 2
learning_rate: 0.0001
max_gradient: 1.0
average_decay: 0.98
mixed_precision: true
validate_every: 2
validation_size: 2
simulation:
  photographs:
  - '**/*'
  conditions:
    day: 1.0
    fog: 1.0
    dusk: 1.0
    unchanged_night: 1.0
  edge_weight: 2.0
  gate_weight: 0.05
  steady_weight: 0.0
capit:
  gan: unpaired
  gan_weight: 0.1
  l1_weight: 0.0
  window: 3
  nce_weight: 0.0
  input_nce_weight: 0.3
  patches: 16
  temperature: 0.07
  masks: none
  register: true
  frame_width: 96
  frame_height: 64
  crop_width: 64
  crop_height: 48
  critic_channels: 4
  critic_scales: 2
  critic_backbone: ''
  select_by: l1
adapt:
  teacher: teacher.py:loss
  task: detection
  labels: ''
  weight: 1.0
  width: 96
guided:
  guide: model
  kind: raindrops
  parameters: {}
  estimator: regression
  estimate_minutes: 4.0
  gamma: 0.75
  reuse: ''
  grey_source: false
  image_weight: 10.0
  content_weight: 1.0
  style_weight: 1.0
  change_weight: 0.0
  critic_rate: 1.0
  critic_channels: 16
  critic_scales: 2
  critic_backbone: ''
generator:
  kind: fields
  start_from: default
  local_colour: false
  channels: 32
  downsamplings: 4
  blocks: 9
