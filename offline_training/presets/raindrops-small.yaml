# Clear to rain, with drops on the target's lens: the real-time generator, for a laptop.
name: raindrops-small
method: guided
description: Turns a dry scene wet, without the drops on the lens.
width: 192
height: 128
reach: 1.0
steps: 2000
batch_size: 4
learning_rate: 3.0e-4
max_gradient: 10
average_decay: 0.995
validate_every: 200
validation_size: 48
generator: {local_colour: true}
guided:
  kind: raindrops
  content_weight: 0.1
  change_weight: 0.8
  style_weight: 0
  diversity_weight: 1
  style_spread: 1.25
  cycle_weight: 10
  critic_rate: 3
