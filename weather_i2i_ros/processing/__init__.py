"""What is done to a camera's frames: live, in a bag or in a folder. Nothing here needs ROS."""
