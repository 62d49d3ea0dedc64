import cv2
import numpy as np

from weather_i2i_ros.images import messages


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b.astype(int))


def contrast(rgb):
    """Mean local contrast, at a scale above that of compression noise."""
    grey = cv2.resize(rgb, (320, 180), interpolation=cv2.INTER_AREA).mean(2)
    return np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 6)).mean()


def raw_message(data, encoding, height, width, step, bigendian=0, stamp=0):
    return messages.new(
        messages.IMAGE,
        header=messages.header(stamp, "lens"),
        height=height,
        width=width,
        encoding=encoding,
        is_bigendian=bigendian,
        step=step,
        data=np.frombuffer(bytes(data), np.uint8),
    )


def compressed_message(data, form="jpeg", stamp=0):
    header = messages.header(stamp, "lens")
    return messages.new(messages.COMPRESSED_IMAGE, header=header, format=form, data=np.frombuffer(data, np.uint8))


def packed(pixels, suffix=".png"):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def mosaic(rgb, pattern):
    """What a sensor with this ROS Bayer pattern records."""
    result = np.empty(rgb.shape[:2], rgb.dtype)
    for place, colour in enumerate(pattern):
        result[place // 2 :: 2, place % 2 :: 2] = rgb[place // 2 :: 2, place % 2 :: 2, "rgb".index(colour)]
    return result


def save(path, rgb):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(packed(rgb[..., ::-1], path.suffix))
    return path


def load(path):
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]


def lamp_at_night(day):
    """The scene in the dark, with a round orange lamp of level 250 just above its middle."""
    height, width = day.shape[:2]
    night, centre = day // 8, (width // 2, height * 2 // 5)
    cv2.circle(night, centre, width // 40, (150, 80, 20), -1)
    return cv2.circle(night, centre, width // 64, (250, 250, 250), -1)


def noisy(rgb, deviation, seed=0):
    """With a sensor's noise."""
    noise = np.random.default_rng(seed).standard_normal(rgb.shape, np.float32) * np.float32(deviation)
    return cv2.add(rgb, noise, dtype=cv2.CV_8U)
