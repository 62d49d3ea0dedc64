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
  validation_scene: 0.02529
  validation_condition: 0.01299
  validation_pixels: 0.05613
  validation_edges: 0.05752
  validation_steady: 0.02133
  validation_gate: 0.03292
  validation_large: 0.01753
  validation_detection: 1.18111
  validation_dense: 0.05216
  validation_score: 1.45698
styled: false
