format_version: 1
name: default
kind: fields
width: 256
height: 160
state_size: 89
reach: 0.8
value_range:
- 0.0
- 1.0
description: Thins fog, lifts dusk, and brightens the lit parts of night. Daylight
  passes through unchanged.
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
  validation_pixels: 0.02031
  validation_edges: 0.09226
  validation_steady: 0.00725
  validation_gate: 0.0006
  validation_score: 0.12042
styled: false
