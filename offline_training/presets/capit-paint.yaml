# A tiny pix2pixHD, for what gain and bias cannot do: removing noise, snow or bare branches. It suits a laptop.
name: capit-paint
method: capit
reach: 1.0
steps: 8000
batch_size: 2
learning_rate: 2.0e-3
max_gradient: 10
average_decay: 0.99
validate_every: 400
validation_size: 32
generator: {kind: pix2pixhd, channels: 8, downsamplings: 2, blocks: 2}
capit:
  l1_weight: 2
  nce_weight: 0.3
  input_nce_weight: 0.5
  frame_width: 256
  frame_height: 160
  critic_backbone: resnet18.a1_in1k
