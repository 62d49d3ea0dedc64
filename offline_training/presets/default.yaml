# The packaged model. `--data` is a folder that holds the sets below; docs/model.md credits them.
name: default
description: Brings out what fog, rain, snow and night make faint, and lifts dusk. Daylight passes through unchanged.
training_data:
  - {name: Self-Driving Car drive and highway stills, makers: Udacity, licence: MIT}
  - {name: Suburban driving frames, makers: drive.ai, licence: CC BY 4.0}
  - {name: "Gardens Point Walking, day frames 0 to 119", makers: "Arren Glover, QUT", licence: CC BY 4.0}
steps: 12000
learning_rate: 2.0e-3
max_gradient: 2.0
width: 192
height: 128
batch_size: 6
validate_every: 2000
validation_size: 384
generator: {kind: curves}
simulation:
  photographs:
    - clear/udacity_drive/*.jpg
    - clear/udacity_highway/*.jpg
    - clear/driveai/*.jpg
    - pairs/gardens_point/day_right/Image0??.jpg
    - pairs/gardens_point/day_right/Image1[01]?.jpg
    - pairs/gardens_point/day_left/Image0??.jpg
    - pairs/gardens_point/day_left/Image1[01]?.jpg
  conditions: {day: 0.2, wall: 0.04, fog: 0.17, rain: 0.14, snow: 0.13, dusk: 0.13, lit_night: 0.19}
  edge_weight: 1.0
  gate_weight: 0.3
  steady_weight: 3.0
  teacher: facebook/detr-resnet-50
  teacher_weight: 0.7
  dense_teacher: resnet18.a1_in1k
  dense_weight: 1.5
