"""The ROS 2 node. Only this package imports rclpy, and importing the package itself does not."""
