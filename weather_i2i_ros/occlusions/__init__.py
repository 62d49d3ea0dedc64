"""Physical occlusions, written once for training and for streams. These need PyTorch."""
