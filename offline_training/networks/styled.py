"""Generators with many looks, each picked by a style code."""

from torch import Tensor, nn

from offline_training.networks.field_generator import FieldGenerator
from offline_training.networks.gated_unet import CONTEXT
from offline_training.networks.generator import Generator, always

STYLE_SIZE = 8
MIN_GAIN = 0.08  # Adding weather takes contrast away, which removing it never does.


class Styled(Generator):
    """Served as fields whose state is the style code, so every back end takes it as it is."""

    kind = "fields"
    styled = True
    state_size = STYLE_SIZE

    def styled_fields(self, image: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        """Gain and bias for (N, 3, H, W) images from 0 to 1 and (N, STYLE_SIZE) standard normal codes."""
        raise NotImplementedError

    def fields(self, image: Tensor) -> tuple[Tensor, Tensor, None]:
        return *self.styled_fields(image, image.new_zeros(len(image), STYLE_SIZE)), None

    def forward(self, image: Tensor, state: Tensor, keep: Tensor) -> tuple[Tensor, ...]:
        # Nothing is remembered between frames, so a frame's weather does not depend on which were skipped.
        return *self.styled_fields(image, state), always(keep), state.clone()


class StyledFields(Styled):
    """The real-time generator, with the style added to its view of the whole frame."""

    def __init__(self, local_colour: bool) -> None:
        super().__init__()
        self.trunk = FieldGenerator(local_colour, MIN_GAIN)
        self.style = nn.Linear(STYLE_SIZE, CONTEXT, bias=False)

    def styled_fields(self, image: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        prediction = self.trunk.predict(image, style=self.style(style.to(self.style.weight.dtype)))
        return prediction.gain, prediction.bias


class StyleEncoder(nn.Sequential):
    """An image's style code. It has no norm layers, which would remove just what a style is."""

    def __init__(self, channels: int) -> None:
        layers: list[nn.Module] = []
        for inputs, outputs in ((3, channels), (channels, 2 * channels), (2 * channels, 4 * channels)):
            conv = nn.Conv2d(inputs, outputs, 4, stride=2, padding=1)
            nn.init.kaiming_normal_(conv.weight)
            layers += [conv, nn.ReLU()]
        super().__init__(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4 * channels, STYLE_SIZE))

    def forward(self, image: Tensor) -> Tensor:
        return super().forward(2 * image - 1).float()
