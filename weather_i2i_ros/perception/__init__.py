"""Other people's detectors, segmenters and pretrained networks; boxes and labels."""
