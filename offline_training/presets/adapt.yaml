# The packaged model, adapted to one camera. `--data` holds the folders adverse/ and sunny/, which need not pair.
name: adapt
method: adapt
steps: 2000
width: 192
height: 128
batch_size: 2
learning_rate: 1.0e-4
max_gradient: 1
average_decay: 0.98
validate_every: 200
validation_size: 24
generator: {start_from: default}
cut: {gan_weight: 0.1, input_nce_weight: 0.3, critic_backbone: resnet18.a1_in1k}
