# The paper's size: pix2pixHD on frames 512 wide. It needs a GPU.
name: capit
method: capit
width: 512
height: 320
reach: 1.0
steps: 500000
batch_size: 1
learning_rate: 2.0e-4
max_gradient: 1000
validate_every: 5000
generator: {kind: pix2pixhd}
capit:
  input_nce_weight: 1  # As in the authors' code. Without it, the scene is lost among blotches early in a run.
  masks: mask-rcnn
  frame_width: 512
  frame_height: 320
  crop_width: 512
  crop_height: 320
  critic_channels: 64
