"""What is done to each frame of one camera, live or from a bag. Nothing here needs ROS."""
