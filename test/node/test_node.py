import array
import threading

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Imu

from weather_i2i_ros.errors import WeatherError

from support.pictures import difference, packed
from support.ros_peer import image_message, pixels, values


def statuses(peer):
    return peer.listen("camera/sunny/status", DiagnosticArray)


@pytest.mark.parametrize("camera_qos", [10, qos_profile_sensor_data], ids=["reliable", "best_effort"])
@pytest.mark.parametrize("viewer_qos", [10, qos_profile_sensor_data], ids=["reliable", "best_effort"])
def test_a_late_camera_of_either_kind_reaches_either_viewer(start, peer, translator, fog, camera_qos, viewer_qos):
    start()
    images, status = peer.listen(qos=viewer_qos), statuses(peer)
    peer.spin(0.2)
    image, report = peer.exchange(peer.camera(qos=camera_qos), image_message(fog), images, status)
    assert image.encoding == "rgb8"
    assert np.array_equal(pixels(image), translator(fog))
    assert values(report.status[0]).items() >= {"state": "translated", "backend": "cpu"}.items()


def test_sizes_may_change_and_bad_frames_cost_only_themselves(start, peer, translator, fog):
    start()
    camera, images, status = peer.camera(), peer.listen(), statuses(peer)
    (report,) = peer.exchange(camera, image_message(fog[..., :2], encoding="16UC1"), status)
    assert report.status[0].level == DiagnosticStatus.ERROR
    assert report.status[0].message == "dropped: encoding '16UC1' is depth, not colour"
    assert not images
    for size in ((1241, 376), (1920, 1080), (1, 1)):
        frame = cv2.resize(fog, size)
        (image,) = peer.exchange(camera, image_message(frame[..., ::-1], encoding="bgr8"), images)
        assert difference(pixels(image), translator(frame)).max() <= 1  # The two channel orders may round apart.
    assert int(values(peer.diagnosis(""))["dropped_invalid"]) >= 1


def test_raw_and_compressed_cameras_keep_their_own_frames(start, peer, translator, fog, day):
    start(cameras=["left/image_raw", "right/image_raw/compressed"])
    left, right = peer.listen("left/sunny/image"), peer.listen("right/sunny/image")
    message = CompressedImage(format="png", data=array.array("B", packed(fog[..., ::-1])))
    (image,) = peer.exchange(peer.camera("right/image_raw/compressed", CompressedImage), message, right)
    assert np.array_equal(pixels(image), translator(fog))
    (image,) = peer.exchange(peer.camera("left/image_raw"), image_message(day), left)
    assert np.array_equal(pixels(image), day)


@pytest.mark.parametrize("latched", [False, True])
def test_camera_info_never_then_once(start, peer, fog, latched):
    start()
    camera, infos = peer.camera(), peer.listen("camera/sunny/camera_info", CameraInfo)
    (info,) = peer.exchange(camera, image_message(fog), infos)
    assert (info.width, info.height, info.k[0]) == (320, 180, 0)

    durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
    driver = peer.camera("camera/camera_info", CameraInfo, QoSProfile(depth=1, durability=durability))
    if not latched:
        peer.until(driver.get_subscription_count)
    driver.publish(CameraInfo(width=320, height=180, k=[250.0] * 9, d=[0.1, 0.2], distortion_model="plumb_bob"))
    peer.until(lambda: peer.exchange(camera, image_message(fog), infos)[0].k[0] == 250)
    assert list(infos[-1].d) == [0.1, 0.2]
    assert peer.node.count_publishers("camera/camera_info") == 1

    (info,) = peer.exchange(camera, image_message(fog[:90]), infos)
    assert (info.height, info.k[0]) == (90, 0)


def test_nothing_is_received_while_nobody_listens(start, peer, fog):
    start(conditions=False)
    camera = peer.camera()
    idle = peer.diagnosis("nobody listens", lambda: camera.publish(image_message(fog)))
    assert (values(idle)["received"], camera.get_subscription_count()) == ("0", 0)
    peer.exchange(camera, image_message(fog), peer.listen())
    peer.node.destroy_subscription(list(peer.node.subscriptions)[-1])
    peer.until(lambda: camera.get_subscription_count() == 0)


def test_the_newest_frame_wins_no_camera_starves_and_drops_are_counted(start, peer, fog, monkeypatch):
    node = start(cameras=["a/image", "b/image"], conditions=False)
    (a, a_out), (b, b_out) = ((peer.camera(f"{name}/image"), peer.listen(f"{name}/sunny/image")) for name in "ab")
    peer.exchange(a, image_message(fog), a_out)
    peer.exchange(b, image_message(fog), b_out)
    peer.spin(0.3)
    before = {key: float(value) for key, value in values(peer.diagnosis("")).items() if key != "calibration"}

    busy, release, run = threading.Event(), threading.Event(), node.rig.setups.cameras[0].translator.run

    def held(*arguments, **options):
        busy.set()
        release.wait()
        return run(*arguments, **options)

    monkeypatch.setattr(node.rig.setups.cameras[0].translator, "run", held)
    a_out.clear(), b_out.clear()
    a.publish(image_message(fog, 1))
    peer.until(busy.is_set)
    for stamp in range(2, 11):
        a.publish(image_message(fog, stamp))
        peer.spin(0.02)
    b.publish(image_message(fog, 5))
    after = values(peer.diagnosis("faster than"))
    release.set()
    peer.until(lambda: len(a_out) == 2 and b_out)
    assert [image.header.stamp.sec for image in a_out + b_out] == [1, 10, 5]
    assert sum(float(after[key]) - before[key] for key in ("dropped_busy", "lost_in_transport")) == 8


@pytest.mark.parametrize(("fault", "cause"), [("raises", "inference failed"), ("nan", "NaN"), ("hangs", "hangs")])
def test_a_failing_back_end_sends_the_raw_frame_flagged_and_recovers(start, peer, translator, fog, fault, cause):
    backend = start().rig.setups.cameras[0].translator.selection.prepare(fog.shape[:2]).backend
    mended = threading.Event()
    camera, images, status, network = peer.camera(), peer.listen(), statuses(peer), backend._network

    def broken(inputs):
        if mended.is_set() or (fault == "hangs" and mended.wait(60)):
            return network(inputs)
        return [output * np.nan for output in network(inputs)] if fault == "nan" else 1 / 0

    backend._network = broken
    for _ in range(3):
        image, report = peer.exchange(camera, image_message(fog), images, status)
        assert np.array_equal(pixels(image), fog)
        assert (report.status[0].level, values(report.status[0])["state"]) == (DiagnosticStatus.ERROR, "raw")
    assert cause in peer.diagnosis("frames are raw", lambda: camera.publish(image_message(fog))).message
    mended.set()
    peer.diagnosis("running", lambda: camera.publish(image_message(fog)))
    assert np.array_equal(pixels(*peer.exchange(camera, image_message(fog), images)), translator(fog))


@pytest.mark.parametrize("broken", [False, True])
def test_raw_frames_go_out_while_the_engine_builds(gpu, start, peer, translator, fog, broken):
    gpu.may_build.clear()
    gpu.wrong_picture = broken
    start(backend="tensorrt")
    camera, images, status = peer.camera(), peer.listen(), statuses(peer)
    image, report = peer.exchange(camera, image_message(fog), images, status)
    assert np.array_equal(pixels(image), fog)
    assert report.status[0].message == "raw: the engine is still building"
    gpu.may_build.set()
    peer.until(lambda: "building" not in peer.exchange(camera, image_message(fog), status)[0].status[0].message)
    image, report = peer.exchange(camera, image_message(fog), images, status)
    assert ("does not reproduce" in report.status[0].message) == broken
    assert difference(pixels(image), fog if broken else translator(fog)).mean() < 0.6


def test_parameters_change_live_and_bad_ones_change_nothing(start, peer, translator, fog, model_copy):
    start()
    camera, images, status = peer.camera(), peer.listen(), statuses(peer)
    for change, cause in [
        ({"strength": 1.5}, "from 0 to 1"),
        ({"strength": 0.0, "model": "/no/such/model"}, "not a model folder"),
        ({"model": 3}, "folder's path"),
        ({"model": "~models/night"}, "~models/night"),
        ({"model": "n" * 5000}, "nnnn"),
        ({"occlusion_settings": ["~models/rain.yaml"]}, "~models/rain.yaml"),
        ({"occlusions": None}, "cannot be deleted"),
        ({"cameras": ["other"]}, "read-only"),
    ]:
        result = peer.set(**change)
        assert not result.successful
        assert cause in result.reason
    assert np.array_equal(pixels(*peer.exchange(camera, image_message(fog), images)), translator(fog))

    card = model_copy / "card.yaml"
    card.write_text(card.read_text().replace("name: default", "name: mine"))
    assert peer.set(strength=0).successful
    assert peer.set(model=str(model_copy)).successful
    image, report = peer.exchange(camera, image_message(fog), images, status)
    assert np.array_equal(pixels(image), fog)
    assert values(report.status[0])["model"] == "mine"


def test_a_looping_bag_under_paused_sim_time(start, peer, translator, drive):
    start(use_sim_time=True)
    camera, images = peer.camera(), peer.listen()
    peer.exchange(camera, image_message(drive.frame(1, fog=0.9).pixels), images)
    again = drive.frame(1, fog=1).pixels
    peer.until(lambda: images[-1].header.stamp.nanosec, lambda: camera.publish(image_message(again, 0.5)))
    assert np.array_equal(pixels(images[-1]), translator(again))
    report = values(peer.diagnosis("running", lambda: camera.publish(image_message(again, 0.5))))
    assert 0 < float(report["latency_p50_ms"]) <= float(report["latency_p99_ms"]) < 5000
    assert float(report["output_hz"]) > 0


def test_diagnostics_say_why_no_frames_come(start, peer, fog):
    start()
    images = peer.listen()
    peer.camera("camera/image_color")
    peer.diagnosis(f"no publisher on this topic; there is {peer.namespace}/camera/image_color")
    wrong = peer.camera(kind=Imu)
    peer.diagnosis("carries sensor_msgs/msg/Imu")
    peer.node.destroy_publisher(wrong)
    camera = peer.camera()
    peer.diagnosis("DDS profile")
    peer.exchange(camera, image_message(fog), images)
    assert peer.diagnosis("gone silent").level == DiagnosticStatus.ERROR


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"cameras": ["cam/image_raw", "cam/image_raw/compressed"]}, "would both publish"),
        ({"cameras": ["not a topic"]}, "cameras: "),
        ({"cameras": [f"cam{n}/image" for n in range(33)]}, "1 to 32 cameras"),
        ({"backend": "tensort"}, "did you mean 'tensorrt'"),
        ({"bit_depth": 40}, "bit_depth"),
        ({"model": "~models/night"}, "~models/night"),
    ],
)
def test_bad_parameters_at_start(start, parameters, cause):
    with pytest.raises(WeatherError, match=cause):
        start(**parameters)
