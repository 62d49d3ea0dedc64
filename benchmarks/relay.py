"""The floor for any Python node: republishes each serialised frame untouched."""

import signal

import rclpy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from weather_i2i_ros.memory import keep_freed_frames

signal.signal(signal.SIGINT, signal.SIG_DFL)
keep_freed_frames()
rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
node = rclpy.create_node("relay")
publisher = node.create_publisher(Image, "/camera/sunny/image", 2)
node.create_subscription(Image, "/camera/image_raw", lambda data: publisher.publish(data), 3, raw=True)
rclpy.spin(node)
