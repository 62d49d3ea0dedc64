import numpy as np
import pytest

from weather_i2i_ros.images import messages
from weather_i2i_ros.images.bit_depth import BitDepth
from weather_i2i_ros.images.frame import Frame

FRAME = Frame(np.random.default_rng(0).integers(256, size=(5, 7, 3), dtype=np.uint8), bgr=False)


@pytest.mark.parametrize("frame_id", ["", "a", "ab", "abc"])
def test_the_parts_of_a_message_join_up_to_it(frame_id):
    header = messages.header(5, frame_id)
    for message in (header, messages.image(header, FRAME), messages.compressed(header, FRAME)):
        assert b"".join(messages.serialise_parts(message)) == messages.serialise(message)


def test_a_png_message_holds_its_frame():
    message = messages.compressed(messages.header(5), FRAME, "png")
    assert np.array_equal(messages.decode(message, BitDepth()).to_rgb(), FRAME.pixels)
