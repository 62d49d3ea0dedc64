"""A downstream model from the Hugging Face hub, or a folder saved in its format."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import transformers

from weather_i2i_ros.images.frame import Array, at_width
from weather_i2i_ros.perception.boxes import MOVERS, TRAFFIC_LIGHT
from weather_i2i_ros.perception.class_map import USUAL_CLASSES, ClassMap
from weather_i2i_ros.perception.pretrained import as_batch, best_device

DETR_WIDTH = 800
MIN_SCORE = 0.01


def load_pretrained(kind: Any, name: str) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = kind.from_pretrained(name).eval().requires_grad_(False)
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    return model.to(best_device(), memory_format=torch.channels_last), processor


def _forward(model: Any, processor: Any, rgb: Array) -> Any:
    with torch.inference_mode():
        return model(**processor(images=rgb, return_tensors="pt", input_data_format="channels_last").to(model.device))


def forward_with_gradient(model: Any, processor: Any, images: torch.Tensor) -> Any:
    """For (N, 3, H, W) RGB from 0 to 1, at their own size."""
    if processor.do_normalize:
        mean, std = (images.new_tensor(values)[:, None, None] for values in (processor.image_mean, processor.image_std))
        images = (images - mean) / std
    return model(pixel_values=images.contiguous(memory_format=torch.channels_last))


def detector(name: str, class_map: ClassMap = USUAL_CLASSES) -> Callable[[Array], Any]:
    model, processor = load_pretrained(transformers.AutoModelForObjectDetection, name)
    if model.config.model_type == "detr":
        return _detr(model, class_map)

    def detect(rgb: Array) -> Any:
        outputs = _forward(model, processor, rgb)
        (found,) = processor.post_process_object_detection(outputs, threshold=MIN_SCORE, target_sizes=[rgb.shape[:2]])
        return found["boxes"], found["scores"], [model.config.id2label[label] for label in found["labels"].tolist()]

    return detect


def _detr(model: Any, class_map: ClassMap) -> Callable[[Array], Any]:
    """Every query counts for every road class, with the summed probability of that class's members."""
    members = [class_map(model.config.id2label.get(index, "n/a")) for index in range(model.config.num_labels)]
    classes = sorted(set(members) - {"n/a"})
    grouping = np.array([[member == name for name in classes] for member in members], np.float32)
    on_roads = {class_map(name) for name in (*MOVERS, TRAFFIC_LIGHT, "car", "truck", "bus")}
    floor = np.array([0 if name in on_roads else MIN_SCORE for name in classes])

    def detect(rgb: Array) -> Any:
        with torch.inference_mode():
            outputs = model(pixel_values=as_batch(at_width(rgb, DETR_WIDTH, enlarge=True)))
        scores = outputs.logits[0].softmax(-1)[:, :-1].cpu().numpy() @ grouping
        centres, sizes = np.split(outputs.pred_boxes[0].cpu().numpy(), 2, axis=1)
        corners = np.hstack([centres - sizes / 2, centres + sizes / 2]) * np.tile(rgb.shape[1::-1], 2)
        queries, columns = np.nonzero(scores >= floor)
        return corners[queries], scores[queries, columns], np.array(classes)[columns]

    return detect


def segmenter(name: str) -> Callable[[Array], Any]:
    model, processor = load_pretrained(transformers.AutoModelForSemanticSegmentation, name)
    return lambda rgb: _forward(model, processor, rgb).logits


def depth_model(name: str) -> Callable[[Array], Any]:
    model, processor = load_pretrained(transformers.AutoModelForDepthEstimation, name)
    return lambda rgb: _forward(model, processor, rgb).predicted_depth


LOADERS = {"segmenter": segmenter, "depth model": depth_model}
