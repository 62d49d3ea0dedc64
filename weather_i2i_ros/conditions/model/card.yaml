name: conditions
description: Names a frame clear, fog, dusk or night, and maps the water and mud on
  its lens. Trained on 10,000 pairs of frames rendered from 516 photographs.
backbone:
  name: timm/mobilenetv4_conv_small.e2400_r224_in1k, trained on ImageNet-1k
  makers: Ross Wightman, after Qin et al.
  licence: Apache-2.0
training_data:
- name: Self-Driving Car drive and highway stills
  makers: Udacity
  licence: MIT
- name: Suburban driving frames
  makers: drive.ai
  licence: CC BY 4.0
- name: Gardens Point Walking, day frames 0 to 119
  makers: Arren Glover, QUT
  licence: CC BY 4.0
scores:
  validation_named_right: 0.965
  validation_false_alarms: 0.0
  validation_soiled_flagged: 0.92
  validation_hidden_error: 0.04612
  validation_score: 0.2288
