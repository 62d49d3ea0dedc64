# The packaged conditions network. `--data` is as for the preset default; docs/conditions.md credits the sets.
name: conditions
method: conditions
description: Names a frame clear, fog, dusk or night, and maps the water and mud on its lens.
training_data:
  - {name: Self-Driving Car drive and highway stills, makers: Udacity, licence: MIT}
  - {name: Suburban driving frames, makers: drive.ai, licence: CC BY 4.0}
  - {name: "Gardens Point Walking, day frames 0 to 119", makers: "Arren Glover, QUT", licence: CC BY 4.0}
steps: 6000
learning_rate: 3.0e-3
max_gradient: 1.0
width: 320
height: 192
batch_size: 16
validate_every: 1000
validation_size: 600
conditions:
  photographs:
    - clear/udacity_drive/*.jpg
    - clear/udacity_highway/*.jpg
    - clear/driveai/*.jpg
    - pairs/gardens_point/day_right/Image0??.jpg
    - pairs/gardens_point/day_right/Image1[01]?.jpg
    - pairs/gardens_point/day_left/Image0??.jpg
    - pairs/gardens_point/day_left/Image1[01]?.jpg
  labeller: facebook/detr-resnet-50
  looks:
    {day: 0.24, clouded: 0.2, wall: 0.02, fog: 0.14, soft_fog: 0.03, rain: 0.02, snow: 0.03, dusk: 0.1, night: 0.08,
     city_night: 0.14}
  pairs: 10000
