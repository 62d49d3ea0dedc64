"""ROS 1 and ROS 2 bags, read front to back so that a cut file gives all that is whole in it."""
