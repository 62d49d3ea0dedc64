"""Training and export. Imports weather_i2i_ros, never the reverse."""
