format_version: 2
name: default
kind: curves
width: 192
height: 128
state_size: 74
reach: 0.8
value_range:
- 0.0
- 1.0
description: Brings out what fog, rain, snow and night make faint, and lifts dusk.
  Daylight passes through unchanged. Trained from the model default (cb38e6248a3b),
  on 516 photographs in the folder data.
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
  validation_scene: 0.02342
  validation_sky: 0.0145
  validation_condition: 0.00694
  validation_pixels: 0.07616
  validation_edges: 0.08487
  validation_steady: 0.02249
  validation_gate: 0.00991
  validation_large: 0.03646
  validation_detection: 1.0283
  validation_dense: 0.10403
  validation_score: 1.40708
styled: false
