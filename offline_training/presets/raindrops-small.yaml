# Clear to rain, with drops on the target's lens: the real-time generator, for a laptop.
name: raindrops-small
method: guided
description: Turns a dry scene wet, without the drops on the lens.
reach: 1.0
steps: 3000
batch_size: 4
learning_rate: 4.0e-4
max_gradient: 10
average_decay: 0.995
generator: {local_colour: true}
guided: {kind: raindrops, content_weight: 0.3, style_weight: 0.1}
