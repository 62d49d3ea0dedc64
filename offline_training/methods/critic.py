"""The keys that describe a method's discriminator."""

from dataclasses import dataclass

from offline_training.networks.discriminator import BACKBONE_STAGES, Discriminator, ProjectedDiscriminator
from weather_i2i_ros.settings import require_within


@dataclass(frozen=True)
class CriticSettings:
    critic_channels: int = 16
    critic_scales: int = 2
    critic_backbone: str = ""
    critic_stages: int = BACKBONE_STAGES

    def __post_init__(self) -> None:
        require_within(self, critic_channels=(1, 256), critic_scales=(1, 4), critic_stages=(2, 4))

    def discriminator(self, conditional: bool = False, normalised: bool = True) -> Discriminator:
        images = 2 if conditional else 1
        if self.critic_backbone:
            return ProjectedDiscriminator(images, self.critic_channels, self.critic_backbone, self.critic_stages)
        return Discriminator(images, self.critic_channels, self.critic_scales, normalised)
