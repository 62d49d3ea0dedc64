# Clear to rain, with drops on the target's lens: MUNIT at its published size. Days on one GPU.
# `--set guided.estimator=adversarial` estimates the parameters with a discriminator.
name: raindrops
method: guided
description: Turns a dry scene wet, without the drops on the lens.
width: 512
height: 288
reach: 1.0
steps: 400000
batch_size: 1
learning_rate: 1.0e-4
max_gradient: 100
validate_every: 5000
generator: {kind: munit, channels: 64, downsamplings: 2, blocks: 4, skip_connection: true}
guided:
  kind: raindrops
  estimate_minutes: 20
  critic_channels: 64
  critic_scales: 3
  critic_backbone: resnet18.a1_in1k
  critic_stages: 2
  critic_pixels: true
  critic_rate: 3
  gan_weight: 3  # MUNIT adds up its three scales' losses, which are averaged here.
  image_weight: 1
  change_weight: 3
  cycle_weight: 10
