"""ROS encodings and image files to arrays and back."""
