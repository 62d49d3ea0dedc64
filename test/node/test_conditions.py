import itertools
import time

import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from support.pictures import noisy
from support.ros_peer import image_message, values


def test_diagnostics_say_what_the_camera_sees_with_nobody_listening_to_its_outputs(start, peer, day, fog):
    start(debounce=0.1, frozen_after=0.1)
    camera, seeds = peer.camera(), itertools.count()

    def showing(rgb, noise=2):
        return lambda: camera.publish(image_message(noisy(rgb, noise, next(seeds)), time.monotonic()))

    foggy = peer.diagnosis("the camera sees fog", showing(fog))
    assert foggy.level == DiagnosticStatus.WARN
    assert values(foggy).items() >= {"condition": "fog", "lens": "clean", "low_visibility_status": "WARNING"}.items()
    assert peer.diagnosis("the picture is frozen", showing(fog, 0)).level == DiagnosticStatus.ERROR
    assert values(peer.diagnosis("the picture is black", showing(0 * day)))["blockage_status"] == "ERROR"
    assert peer.set(warn_conditions="none").successful
    peer.until(lambda: peer.diagnosis("running", showing(fog)).level == DiagnosticStatus.OK)


def test_the_status_says_it_under_any_model_and_the_settings_are_live(start, peer, fog):
    start(model="clahe")
    camera, status = peer.camera(), peer.listen("camera/sunny/status", DiagnosticArray)

    def seen():
        found = values(peer.exchange(camera, image_message(fog), status)[0].status[0])
        return found["condition"], found["lens"]

    assert seen() == ("fog", "clean")
    for change, cause in (({"soiled_share": 2}, "from 0 to 1"), ({"warn_conditions": ["fogg"]}, "did you mean 'fog'")):
        assert cause in peer.set(**change).reason
    assert peer.set(conditions=False).successful
    assert seen() == ("", "")
