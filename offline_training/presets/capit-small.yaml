# A real-time generator that is a residual on a global colour map. It suits a laptop, and a few hundred pairs.
name: capit-small
method: capit
reach: 1.0
steps: 800
batch_size: 2
learning_rate: 6.0e-4
max_gradient: 10
average_decay: 0.99
validate_every: 200
validation_size: 32
generator: {kind: residual}
capit:
  gan: paired
  l1_weight: 0
  nce_weight: 0
  match_weight: 2
  mean_weight: 1.5
  colour_map_weight: 3
  critic_backbone: resnet18.a1_in1k
  critic_stages: 4
  critic_rate: 4
  momentum: 0
