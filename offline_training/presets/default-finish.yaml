# A model that leaves night alone. Start it from another with `--set generator.start_from=default` or `=RUN/model`.
base: default
description: Brings out what fog, rain and snow make faint, and lifts dusk. Daylight and night pass through unchanged.
steps: 1200
learning_rate: 3.0e-4
simulation:
  conditions: {day: 0.2, wall: 0.04, fog: 0.18, rain: 0.12, snow: 0.12, dusk: 0.1, unchanged_night: 0.24}
  teacher: ""
  dense_teacher: ""
