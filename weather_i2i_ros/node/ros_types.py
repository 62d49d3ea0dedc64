"""rclpy's class for each message type in use."""

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from weather_i2i_ros.images import messages

ROS_TYPES = {
    messages.IMAGE: Image,
    messages.COMPRESSED_IMAGE: CompressedImage,
    messages.CAMERA_INFO: CameraInfo,
    messages.DIAGNOSTICS: DiagnosticArray,
}
