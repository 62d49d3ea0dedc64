name: default
method: simulation
description: Thins fog, lifts dusk, and brightens the lit parts of night. Daylight
  passes through unchanged.
training_data: []
width: 64
height: 64
reach: 0.8
seed: 0
steps: 2
minutes: null
batch_size: 2
learning_rate: 0.0015
max_gradient: 0.5
average_decay: 0.998
mixed_precision: true
validate_every: 2
validation_size: 2
simulation:
  photographs:
  - sunny/*
  conditions:
    day: 0.2
    fog: 0.34
    dusk: 0.14
    lit_night: 0.32
  edge_weight: 3.0
  gate_weight: 0.05
  steady_weight: 3.0
capit:
  gan: unpaired
  gan_weight: 1.0
  l1_weight: 5.0
  window: 3
  nce_weight: 1.0
  input_nce_weight: 0.0
  patches: 256
  temperature: 0.07
  masks: facebook/detr-resnet-50
  register: true
  frame_width: 512
  frame_height: 288
  crop_width: 192
  crop_height: 128
  critic_channels: 16
  critic_scales: 2
  critic_backbone: ''
  select_by: kid
adapt:
  teacher: ''
  task: detection
  labels: ''
  weight: 1.0
  width: 800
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
  start_from: ''
  local_colour: false
  channels: 32
  downsamplings: 4
  blocks: 9
