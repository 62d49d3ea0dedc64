"""An occluder on a float image, for training. Streams use the same covers, through `Occlusion`."""

from torch import Tensor

from weather_i2i_ros.inference.fields_torch import resize
from weather_i2i_ros.occlusions.blend import blend
from weather_i2i_ros.occlusions.cover import Occluder, View
from weather_i2i_ros.occlusions.light import SCENE_SHAPE, look_at


def render(image: Tensor, occluder: Occluder, view: View) -> tuple[Tensor, Tensor]:
    """(3, H, W) levels from 0 to 1 in; the occluded image and its (1, H, W) opacity out.

    The view holds all that is random, and any depth. Unless it has lamps, they are sought in the image.
    """
    scene, lamps = (resize(image[None], SCENE_SHAPE)[0], view.lamps) if view.lamps else look_at(image)
    view = view._replace(lamps=lamps)
    return blend(image, occluder.lit(occluder.cover(scene, view), scene, view), occluder.LINEAR, view.lamps)
