# The packaged model. `--data` is a folder that holds the sets below; docs/model.md credits them.
name: default
description: Thins fog, lifts dusk, and brightens the lit parts of night. Daylight passes through unchanged.
training_data:
  - {name: Self-Driving Car drive and highway stills, makers: Udacity, licence: MIT}
  - {name: Suburban driving frames, makers: drive.ai, licence: CC BY 4.0}
  - {name: "Gardens Point Walking, day frames 0 to 119", makers: "Arren Glover, QUT", licence: CC BY 4.0}
steps: 12000
simulation:
  photographs:
    - clear/udacity_drive/*.jpg
    - clear/udacity_highway/*.jpg
    - clear/driveai/*.jpg
    - pairs/gardens_point/day_right/Image0??.jpg
    - pairs/gardens_point/day_right/Image1[01]?.jpg
    - pairs/gardens_point/day_left/Image0??.jpg
    - pairs/gardens_point/day_left/Image1[01]?.jpg
  edge_weight: 3.0
  steady_weight: 3.0
  conditions: {day: 0.2, fog: 0.34, dusk: 0.14, lit_night: 0.32}
