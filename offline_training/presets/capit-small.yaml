# The real-time generator of gain and bias fields, from trained weights. It suits a laptop.
name: capit-small
method: capit
steps: 4000
batch_size: 4
learning_rate: 5.0e-4
max_gradient: 10
average_decay: 0.99
validate_every: 400
validation_size: 32
generator: {kind: fields, start_from: default, local_colour: true}
capit: {l1_weight: 10, nce_weight: 0.1, gan_weight: 0.2, critic_backbone: resnet18.a1_in1k}
