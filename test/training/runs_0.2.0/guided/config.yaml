name: dirt-small
method: guided
description: Colours a grey scene, without the dirt on the lens.
training_data: []
width: 64
height: 64
reach: 1.0
seed: 0
steps: 2
minutes: null
batch_size: 2
learning_rate: 0.0003
max_gradient: 10.0
average_decay: 0.995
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
  kind: dirt
  parameters: {}
  estimator: none
  estimate_minutes: 4.0
  gamma: 0.75
  reuse: ''
  grey_source: true
  image_weight: 10.0
  content_weight: 0.1
  style_weight: 0.1
  change_weight: 0.4
  critic_rate: 3.0
  critic_channels: 4
  critic_scales: 1
  critic_backbone: ''
generator:
  kind: fields
  start_from: ''
  local_colour: true
  channels: 32
  downsamplings: 4
  blocks: 9
