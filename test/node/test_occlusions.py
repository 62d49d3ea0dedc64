import numpy as np
import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import CameraInfo

from weather_i2i_ros import Occlusion, Stack, Translator

from support.pictures import difference
from support.ros_peer import image_message, pixels


def test_streams_come_and_go_while_it_runs_and_match_the_library(start, peer, day, tmp_path):
    start()
    camera, images, masks = peer.camera(), peer.listen("camera/raindrops/image"), peer.listen("camera/raindrops/mask")
    infos = peer.listen("camera/raindrops/camera_info", CameraInfo)
    (tmp_path / "p.yaml").write_text("kind: raindrops\nsigma: 1\nshape: 0.9\n")
    settings = [str(tmp_path / "p.yaml"), "raindrops.sigma=2"]
    assert peer.set(occlusions=["raindrops"], severity=4, seed=7, occlusion_settings=settings).successful
    for change, cause in [
        ({"occlusions": ["hail"]}, "unknown kind"),
        ({"occlusion_settings": ["dirt.alpha=9"]}, "alpha"),
    ]:
        assert cause in peer.set(**change).reason

    image, mask, _ = peer.exchange(camera, image_message(day), images, masks, infos)
    rain = Occlusion("raindrops", 4, 7, sigma=2, shape=0.9)
    expected = rain.with_mask(day, image.header.stamp.sec, camera=f"{peer.namespace}/camera")
    assert np.array_equal(pixels(image), expected[0])
    assert (mask.encoding, np.array_equal(pixels(mask)[..., 0], expected[1])) == ("mono8", True)
    assert peer.set(occlusions="").successful
    peer.until(lambda: not peer.node.count_publishers("camera/raindrops/image"))


def test_fog_waits_for_its_depth_and_can_be_translated(start, peer, translator, day):
    start(occlusions=["fog"], depth_topics=["camera/depth"], translate_occluded=True)
    camera, sensor = peer.camera(), peer.camera("camera/depth")
    foggy, sunny = peer.listen("camera/fog/image"), peer.listen("camera/fog/sunny/image")
    peer.exchange(camera, image_message(day), foggy, sunny)
    peer.until(sensor.get_subscription_count)
    depth = np.full((45, 80), 55_000, np.uint16)
    camera.publish(image_message(day, 1e6))
    peer.spin(0.3)
    sensor.publish(image_message(depth, 1e6, "16UC1"))
    peer.until(lambda: foggy[-1].header.stamp.sec == sunny[-1].header.stamp.sec == 1e6)
    assert np.array_equal(pixels(foggy[-1]), Occlusion("fog")(day, depth=depth))
    assert difference(pixels(sunny[-1]), translator(pixels(foggy[-1]))).max() == 0


def test_the_weather_stream_lies_under_the_occlusions(start, peer, guided_run, day):
    start(occlusions=["dirt"], weather_model=str(guided_run / "model"))
    camera, weather, dirty = peer.camera(), peer.listen("camera/weather/image"), peer.listen("camera/dirt/image")
    assert peer.set(weather_style=4).successful
    assert "0 or more" in peer.set(weather_style=-1, strength=0.5).reason
    scene, soiled = peer.exchange(camera, image_message(day), weather, dirty)
    assert np.array_equal(pixels(scene), Translator(guided_run / "model", style=4)(day))
    assert np.array_equal(pixels(soiled), Occlusion("dirt")(pixels(scene), 0, camera=f"{peer.namespace}/camera"))
    assert peer.set(weather_model="").successful
    peer.until(lambda: not peer.node.count_publishers("camera/weather/image"))


def test_a_stack_follows_a_ramp_that_outlasts_other_changes(start, peer, day):
    start(occlusions=["snow+raindrops"], ramp="0=1,10=5")
    camera, images = peer.camera(), peer.listen("camera/snow_raindrops/image")
    assert "SECONDS=SEVERITY" in peer.set(ramp="5").reason
    assert "stacked twice" in peer.set(occlusions=["fog+fog"]).reason

    def shows(severity, seed, image):
        stack = Stack(Occlusion("snow", severity, seed), Occlusion("raindrops", severity, seed))
        return np.array_equal(pixels(image), stack(day, image.header.stamp.sec, camera=f"{peer.namespace}/camera"))

    def at(stamp):
        camera.publish(image_message(day, stamp))
        peer.until(lambda: images[-1].header.stamp.sec == stamp)
        return images[-1]

    peer.exchange(camera, image_message(day), images)
    assert shows(1, 0, images[0])
    assert peer.set(seed=2).successful
    assert shows(5, 2, at(10**6))
    assert peer.set(ramp_start=2e6 - 5).successful
    assert shows(3, 2, at(2 * 10**6))
