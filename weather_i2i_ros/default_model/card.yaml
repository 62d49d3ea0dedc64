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
  Daylight passes through unchanged.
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
  validation_scene: 0.02608
  validation_sky: 0.02147
  validation_condition: 0.01418
  validation_pixels: 0.09462
  validation_edges: 0.09625
  validation_steady: 0.02243
  validation_gate: 0.04053
  validation_large: 0.03945
  validation_detection: 0.845
  validation_dense: 0.10149
  validation_score: 1.3015
styled: false
