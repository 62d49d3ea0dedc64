import pytest

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.recordings.topics import camera_groups, camera_of, distinct_cameras


@pytest.mark.parametrize(
    "namespaces",
    [
        {"/cam/image_raw": "/cam", "/rear/image_raw/compressed": "/rear", "/image": "", "/stereo/left": "/stereo"},
        {"/cam/video": "/cam", "/a/image_raw/ffmpeg": "/a", "/b/image/h264": "/b", "/c/h264": "/c"},
        {"/stereo/left": "/stereo/left", "/stereo/right/compressed": "/stereo/right"},
        {"/image_raw0": "/image_raw0", "/image_raw1": "/image_raw1"},
        {"/cam/image_raw": "/cam", "/cam/image_debug": "/cam/image_debug"},
        {"/cam/image_raw": "/cam/image_raw", "/cam/image_rect": "/cam/image_rect"},
    ],
)
def test_output_names(namespaces):
    found = {camera.image: camera.output("sunny/image") for camera in distinct_cameras(namespaces)}
    assert found == {topic: f"{namespace}/sunny/image" for topic, namespace in namespaces.items()}


def test_cameras_in_one_namespace_have_their_own_calibration():
    cameras = distinct_cameras(["/s/left", "/s/right_image_raw", "/image_raw0", "/image_raw1", "/cam/front"])
    expected = "/s/left/camera_info", "/s/right_camera_info", "/camera_info0", "/camera_info1", "/cam/camera_info"
    assert tuple(camera.info for camera in cameras) == expected
    assert (cameras[0].shared_info, cameras[-1].shared_info) == ("/s/camera_info", None)


def test_outputs_can_be_named_and_never_collide():
    both = ["/cam/image", "/cam/image/compressed"]
    assert distinct_cameras(both, {both[1]: "/small"})[1].output("sunny/image") == "/small/sunny/image"
    for named, cause in ({}, "would both publish"), ({both[0]: "/a b"}, "such as /front"), ({"/x": "/y"}, "not among"):
        with pytest.raises(SettingError, match=cause):
            distinct_cameras(both, named)


def test_forms_of_one_camera():
    assert len({camera_of(f"/c/{leaf}") for leaf in ("image_raw", "image_rect_color", "image/ffmpeg", "video")}) == 1
    assert camera_of("/c/left_raw") == camera_of("/c/left_image_rect") != camera_of("/c/right_raw")


def test_left_and_right_siblings_are_a_group_unless_told_otherwise():
    pairs = [("/s/left/image", "/s/right/image/compressed"), ("/t/left", "/t/right"), ("/left_raw", "/right_raw")]
    alone = ["/front_left/image", "/front_right/image", "/a/left/image", "/b/right/image"]
    topics = [*(topic for pair in pairs for topic in pair[::-1]), *alone]
    assert camera_groups(topics) == [*pairs, *((topic,) for topic in alone)]
    assert camera_groups(["/t/left", "/t/right", "/c"], [["/c", "/t/left"]]) == [("/c", "/t/left"), ("/t/right",)]
    with pytest.raises(SettingError, match="twice"):
        camera_groups(topics, [alone[:2], alone[1:]])
