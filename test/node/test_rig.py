"""Several cameras, their names and settings, video, and the node's lifecycle."""

import array
import importlib
import threading
import time

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.images import messages
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.node import outputs, rcl, video_link
from weather_i2i_ros.node.ros_types import ros_type

from support.pictures import difference, packed, raw_message, save
from support.ros_peer import image_message, pixels, values
from support.videos import encode_packets, moving_frames, packet_message


def seconds(received):
    return [message.header.stamp.sec + message.header.stamp.nanosec / 1e9 for message in received]


def next_taken(subscription):
    for _ in range(1000):
        if taken := rcl.take(subscription, messages.IMAGE):
            return taken.message
        time.sleep(0.01)
    pytest.fail("no message came")


@pytest.mark.parametrize("frame_id", ["", "a", "lens", "caméra/" * 40])
def test_rcl_carries_an_image_as_rclpy_would(peer, frame_id):
    sent = raw_message(range(30), "rgb8", 2, 5, 15, bigendian=1, stamp=-(10**9) + 7)
    sent.header.frame_id = frame_id
    publisher, received = peer.camera(), peer.listen("camera/image_raw")
    unspun = peer.node.create_subscription(Image, "camera/image_raw", lambda _: None, 5)
    peer.until(lambda: publisher.get_subscription_count() == 2)
    assert rcl.take(unspun, messages.IMAGE) is None
    for _ in range(2):
        rcl.publish(publisher, sent)
    expected = deserialize_message(bytes(messages.serialise(sent)), Image)
    assert deserialize_message(bytes(messages.serialise(next_taken(unspun))), Image) == expected
    assert peer.until(lambda: received)[0] == expected


def test_an_image_whose_serialised_form_is_cut_is_never_taken_for_a_frame(peer):
    whole = bytes(messages.serialise(raw_message(range(30), "rgb8", 2, 5, 15)))
    publisher = peer.camera()
    unspun = peer.node.create_subscription(Image, "camera/image_raw", lambda _: None, 5)
    peer.until(publisher.get_subscription_count)
    for length in (14, len(whole) - 32, len(whole) - 8):
        publisher.publish(whole[:length])
        assert "damaged" in str(next_taken(unspun))
    publisher.publish(whole)
    pixels_alone = next_taken(unspun).data
    for _ in range(3):  # These would reuse its memory, had that been freed with the message.
        rcl.publish(publisher, raw_message([0] * 30, "rgb8", 2, 5, 15))
        next_taken(unspun)
    assert list(pixels_alone) == list(range(30))


def test_cameras_in_one_namespace_keep_their_own_frames_settings_and_calibration(
    start, peer, translator, fog, model_copy, tmp_path
):
    scene = np.zeros_like(fog)
    scene[:130] = 255
    card = model_copy / "card.yaml"
    card.write_text(card.read_text().replace("name: default", "name: mine"))
    start(
        cameras=["image_raw0", "image_raw1", "image_raw2"],
        output_namespaces=["", "", "rear"],
        strengths=[1.0, 0.5, 1.0],
        masks=["", "", str(mask := save(tmp_path / "mask.png", scene))],
        models=["", str(model_copy), ""],
    )
    own, shared = peer.camera("camera_info0", CameraInfo), peer.camera("camera_info", CameraInfo)
    expected = {
        "image_raw0": (translator, "default", 1),
        "image_raw1": (translator.for_camera(strength=0.5), "mine", 2),
        "rear": (translator.for_camera(mask=mask), "default", 0),
    }
    for number, (name, (alone, model, focal_length)) in enumerate(expected.items()):
        camera, message = peer.camera(f"image_raw{number}"), image_message(fog)
        message.header.frame_id = name
        kinds = {"image": Image, "status": DiagnosticArray, "camera_info": CameraInfo}
        streams = [peer.listen(f"{name}/sunny/{leaf}", kind) for leaf, kind in kinds.items()]
        peer.until(lambda: own.get_subscription_count() and shared.get_subscription_count() == 3)
        own.publish(CameraInfo(width=320, height=180, k=[1.0] * 9))
        shared.publish(
            CameraInfo(header=type(message.header)(frame_id="image_raw1"), width=320, height=180, k=[2.0] * 9)
        )
        image, report, info = peer.exchange(camera, message, *streams)
        assert np.array_equal(pixels(image), alone(fog))
        assert (values(report.status[0])["model"], info.k[0]) == (model, focal_length)

    assert "one entry for each camera" in peer.set(strengths=[1.0]).reason
    assert peer.set(strengths=[0, 1, 1]).successful
    assert "none.png" in peer.set(masks=["none.png", "", ""]).reason
    assert peer.set(strength=0.625, strengths=[1.0, 1.0, 0.8]).successful
    (image,) = peer.exchange(camera, message, streams[0])
    assert np.array_equal(pixels(image), translator.for_camera(strength=0.5, mask=mask)(fog))


@pytest.mark.parametrize(
    ("cameras", "groups", "together"),
    [
        (["stereo/left", "stereo/right"], "", True),
        (["a", "b"], ["a, b"], True),
        (["stereo/left", "stereo/right"], "none", False),
    ],
)
def test_a_group_gets_one_decision(start, peer, fog, day, cameras, groups, together):
    start(cameras=cameras, groups=groups)
    links = [(peer.camera(name), peer.listen(f"{name}/sunny/status", DiagnosticArray)) for name in cameras]
    for camera, status in links:
        peer.exchange(camera, image_message(day), status)
    for (camera, status), frame in zip(links, (fog, day), strict=True):
        camera.publish(image_message(frame, 1e6))
        peer.until(lambda status=status: seconds(status)[-1] == 1e6)
    assert [values(status[-1].status[0])["state"] for _, status in links] == [
        "translated",
        "translated" if together else "unchanged",
    ]


def test_a_pair_drops_the_same_stamps_under_load(start, peer, fog, monkeypatch):
    start(cameras=["left/image", "right/image"])
    links = [(peer.camera(f"{side}/image"), peer.listen(f"{side}/sunny/image")) for side in ("left", "right")]
    small, run = fog[:36, :64], Translator.run
    for camera, images in links:
        peer.exchange(camera, image_message(small), images)
    monkeypatch.setattr(Translator, "run", lambda *given, **more: time.sleep(0.04) or run(*given, **more))
    for number in range(30):
        for camera, _ in links[:: 1 if number % 3 else -1]:
            camera.publish(image_message(small, 1e6 + number / 8))
            peer.spin(0.01)
    peer.until(lambda: all(seconds(images)[-1] == 1e6 + 29 / 8 for _, images in links))
    left, right = ([stamp for stamp in seconds(images) if stamp >= 1e6] for _, images in links)
    assert left == right
    assert len(left) < 30


def test_two_cameras_are_worked_on_at_once(start, peer, fog, monkeypatch):
    monkeypatch.setattr(cv2, "getNumberOfCPUs", lambda: 2)
    start(cameras=["a/image", "b/image"])
    links = [(peer.camera(f"{name}/image"), peer.listen(f"{name}/sunny/image")) for name in "ab"]
    for camera, images in links:
        peer.exchange(camera, image_message(fog), images)
    peer.spin(0.1)
    both, run = threading.Barrier(2, timeout=5), Translator.run
    monkeypatch.setattr(Translator, "run", lambda *given, **more: (both.wait(), run(*given, **more))[1])
    for camera, _ in links:
        camera.publish(image_message(fog, 1e6))
    peer.until(lambda: all(seconds(images)[-1] == 1e6 for _, images in links))
    assert not any(np.array_equal(pixels(images[-1]), fog) for _, images in links)


def test_compressed_follows_a_remapped_image_and_is_made_only_for_a_listener(start, peer, translator, fog, monkeypatch):
    made, compress = [], outputs._compressed
    monkeypatch.setattr(outputs, "_compressed", lambda image: made.append(image) or compress(image))
    start("camera/image_raw:=front/image", "front/sunny/image:=detector/input")
    camera = peer.camera("front/image")
    peer.exchange(camera, image_message(fog), peer.listen("detector/input"))
    assert not made
    peer.node.destroy_subscription(list(peer.node.subscriptions)[-1])
    (result,) = peer.exchange(camera, image_message(fog), peer.listen("detector/input/compressed", CompressedImage))
    assert result.format == "bgr8; jpeg compressed bgr8"
    decoded = cv2.imdecode(np.frombuffer(result.data, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
    assert difference(decoded, translator(fog)).mean() < 3


def test_a_jpeg_that_is_left_unchanged_is_not_encoded_again(start, peer, day, fog):
    start(cameras=["cam/image/compressed"])
    camera = peer.camera("cam/image/compressed", CompressedImage)
    results = peer.listen("cam/sunny/image/compressed", CompressedImage)
    for frame in (day, fog):
        message = CompressedImage(format="jpeg", data=array.array("B", packed(frame[..., ::-1], ".jpg")))
        assert (peer.exchange(camera, message, results)[0] == message) == (frame is day)


@pytest.mark.parametrize(
    ("remappings", "parameters", "cause"),
    [
        (["camera/sunny/image:=camera/image_raw"], {}, "both a camera and its own result"),
        (["a/sunny/image:=b/sunny/image"], {"cameras": ["a/image", "b/image"]}, "two cameras' results"),
        (["camera/sunny/status:=camera/sunny/image"], {}, "cannot make the topics"),
        ([], {"cameras": ["a", "b"], "groups": ["a", "b"]}, 'write "a,b"'),
        ([], {"cameras": ["a", "b"], "groups": ["a,c"]}, "not among the cameras"),
        ([], {"output_namespaces": ["a b"]}, "output_namespaces: "),
        ([], {"models": ["a", "b"]}, "models needs one entry for each camera"),
        ([], {"strengths": [2.0]}, "from 0 to 1"),
        ([], {"autostart": "maybe"}, "true or false"),
    ],
)
def test_a_bad_rig_is_refused(ros, start, remappings, parameters, cause):
    if cause == "cannot make the topics" and "fastrtps" not in ros.get_rmw_implementation_identifier():
        pytest.skip("only Fast DDS refuses two types on one topic")
    with pytest.raises(WeatherError, match=cause):
        start(*remappings, **parameters)


class VideoCamera:
    def __init__(self, peer, msgtype, codec):
        self.frames = moving_frames(30)
        self._packets, self._kind = encode_packets(self.frames, codec, gop=10), (codec, msgtype)
        self._peer, self._publisher = peer, peer.camera("cam/video", ros_type(msgtype), 50)
        self.images, self.status = peer.listen("cam/sunny/image"), peer.listen("cam/sunny/status", DiagnosticArray)
        peer.until(self._publisher.get_subscription_count)
        while not self.status:
            self.send([1], wait=False)
            peer.spin(0.1)

    def send(self, numbers, wait=True):
        for number in numbers:
            message = packet_message(self._packets[number][1], number * 10**8, *self._kind)
            self._publisher.publish(bytes(messages.serialise(message)))
            if wait:
                self._peer.until(lambda number=number: round(10 * seconds(self.status)[-1]) == number)

    def shown(self, last):
        """The numbers of the frames that came out, none of which may be smeared."""
        self._peer.until(lambda: self.images and round(10 * seconds(self.images)[-1]) == last)
        numbers = [round(10 * stamp) for stamp in seconds(self.images)]
        for number, image in zip(numbers, self.images, strict=True):
            assert difference(pixels(image), self.frames[number]).mean() < 5
        return numbers


@pytest.mark.parametrize(
    ("msgtype", "codec"),
    [
        (messages.COMPRESSED_IMAGE, "h264"),
        (messages.COMPRESSED_IMAGE, "h265"),
        (messages.COMPRESSED_VIDEO, "h264"),
        (messages.FFMPEG_PACKET, "h265"),
    ],
)
def test_video_starts_at_a_key_frame_and_shows_nothing_smeared_after_a_loss(start, peer, msgtype, codec):
    pytest.importorskip(msgtype.partition("/")[0])
    start(cameras=["cam/video"], strength=0)
    camera = VideoCamera(peer, msgtype, codec)
    assert camera.status[0].status[0].message == "dropped: waiting for the first key frame"
    camera.send([8, 9, 10, 11, 12, 14, 15, 19, 20, 21])
    assert camera.shown(21) == [10, 11, 12, 20, 21]


def test_video_is_decoded_whole_though_its_frames_are_dropped(start, peer, monkeypatch):
    start(cameras=["cam/video"], strength=0)
    camera, run = VideoCamera(peer, messages.COMPRESSED_IMAGE, "h264"), Translator.run
    monkeypatch.setattr(Translator, "run", lambda *given, **more: time.sleep(0.1) or run(*given, **more))
    camera.send(range(10, 29), wait=False)
    assert len(camera.shown(28)) < 19


def test_a_decoder_that_falls_behind_starts_again_at_a_key_frame(monkeypatch):
    monkeypatch.setattr(video_link, "MAX_WAITING_PACKETS", 4)
    pictures, turn = [], threading.Semaphore(0)
    link = video_link.VideoLink(lambda picture: (pictures.append(picture), turn.acquire()))
    packets = [packet_message(data, n * 10**8) for n, data in encode_packets(moving_frames(9), gop=7)]
    link.offer(packets[0], 0, False)
    while not pictures:
        time.sleep(0.01)
    assert [link.offer(packet, n, False) for n, packet in enumerate(packets[1:], 1)] == [0, 0, 0, 0, 4, 0, 0, 0]
    turn.release(10)
    while len(pictures) < 5:
        time.sleep(0.01)
    link.stop()
    assert [picture.tag for picture in pictures if not picture.fault] == [0, 7, 8]


def test_a_video_type_that_is_not_installed_is_named(monkeypatch):
    monkeypatch.setattr(importlib, "import_module", lambda name: __import__("no_such_package"))
    with pytest.raises(WeatherError, match=r"install ros-.*-foxglove-msgs"):
        ros_type(messages.COMPRESSED_VIDEO)


def test_a_manager_takes_it_through_its_lifecycle(start, peer, translator, fog):
    start(autostart=False, model="/nowhere")
    clients = {
        kind: peer.node.create_client(kind, f"translate_node/{name}")
        for kind, name in ((ChangeState, "change_state"), (GetState, "get_state"))
    }

    def call(request, kind):
        assert clients[kind].wait_for_service(30)
        peer.until((answer := clients[kind].call_async(request)).done)
        return answer.result()

    def after(transition):
        request = ChangeState.Request()
        request.transition.label = transition
        call(request, ChangeState)
        return call(GetState.Request(), GetState).current_state.label

    assert after("configure") == "unconfigured"
    peer.diagnosis("not configured: /nowhere is not a model folder")
    threads = set(threading.enumerate())
    assert peer.set(model="", cameras=["front/image"]).successful
    camera, images = peer.camera("front/image"), peer.listen("front/sunny/image")
    for _ in range(2):
        assert after("configure") == "inactive"
        assert "read-only" in peer.set(cameras=["rear/image"]).reason
        assert (peer.node.count_publishers("front/sunny/image"), camera.get_subscription_count()) == (1, 0)
        assert after("activate") == "active"
        assert np.array_equal(pixels(*peer.exchange(camera, image_message(fog), images)), translator(fog))
        assert after("deactivate") == "inactive"
        peer.until(lambda: camera.get_subscription_count() == 0)
        assert after("cleanup") == "unconfigured"
        peer.until(lambda: peer.node.count_publishers("front/sunny/image") == 0)
    peer.until(lambda: set(threading.enumerate()) <= threads)
    assert after("shutdown") == "finalized"
