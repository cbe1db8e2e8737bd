"""CSRNet+MAT, BL+MAT and the pretraining network in PyTorch, with their losses."""

import torch
from torch import nn

from benchmarks.twin import layers
from benchmarks.twin.backbone import CAMERAS, Backbone, mat_blocks


class Counter(nn.Module):
    """Takes its sizes from the Flax model."""

    def __init__(self, model):
        super().__init__()
        self.is_bl, self.unit = model.backbone == "bl", model.density_unit
        self.backbone = Backbone(model.backbone, model.width, mat_blocks(model))
        widths, dilation = ((256, 128), 1) if self.is_bl else ((512, 512, 512, 256, 128, 64), 2)
        self.depth, channels = len(widths), 2 * self.backbone.channels
        for index, full_width in enumerate(widths, 1):
            inputs, channels = channels, layers.narrowed(full_width, model.width)
            self.add_module(
                f"regressor{index}", nn.Conv2d(inputs, channels, 3, padding=dilation, dilation=dilation)
            )
        self.density = nn.Conv2d(channels, 1, 1)

    def forward(self, rgb, aux):
        x = torch.cat(self.backbone(rgb, aux), dim=1)
        if self.is_bl:
            x = layers.double_size(x)
        for index in range(1, self.depth + 1):
            x = torch.relu_(getattr(self, f"regressor{index}")(x))
        density = self.density(x)[:, 0].float() * self.unit
        return density.abs() if self.is_bl else density


class Reconstructor(nn.Module):
    def __init__(self, channels, width):
        super().__init__()
        for index, full_width in enumerate((128, 64, 32), 1):
            inputs, channels = channels, layers.narrowed(full_width, width)
            self.add_module(
                f"up{index}_deconv", nn.ConvTranspose2d(inputs, channels, 2, stride=2, bias=False)
            )
            for layer in (1, 2):
                self.add_module(f"up{index}_conv{layer}", nn.Conv2d(channels, channels, 3, padding=1))
        self.pixels = nn.Conv2d(channels, 3, 1)

    def forward(self, x):
        *hidden, pixels = self.children()
        for layer in hidden:
            x = torch.relu_(layer(x))
        return pixels(x).float()


class MaskedAutoencoder(nn.Module):
    def __init__(self, trunk):
        super().__init__()
        self.is_bl = trunk.layout == "bl"
        self.backbone = Backbone(trunk.layout, trunk.width, mat_blocks(trunk))
        for camera in CAMERAS:
            self.add_module(f"{camera}_reconstructor", Reconstructor(self.backbone.channels, trunk.width))

    def forward(self, rgb, aux):
        rgb, aux = (layers.double_size(x) if self.is_bl else x for x in self.backbone(rgb, aux))
        rebuilt = self.rgb_reconstructor(rgb), self.aux_reconstructor(aux)
        return [image * self.backbone.std + self.backbone.mean for image in rebuilt]


def bayesian_loss(density, points, sigma, background_distance):
    """For one image and its list of points."""
    if not len(points):
        return density.sum()
    rows, columns = (torch.arange(side, device=density.device) * 8 + 4.0 for side in density.shape)
    squared = ((points[:, 1, None] - rows) ** 2)[:, :, None] + ((points[:, 0, None] - columns) ** 2)[:, None]
    background = (background_distance - squared.amin(dim=0).sqrt()) ** 2
    posterior = torch.softmax(-torch.cat([squared, background[None]]) / (2 * sigma**2), dim=0)
    expected = (posterior * density).sum(dim=(1, 2))
    return (1 - expected[:-1]).abs().sum() + expected[-1].abs()


def reconstruction_loss(rebuilt, originals, masked):
    error = sum(
        (image - original).abs().sum(dim=1) for image, original in zip(rebuilt, originals, strict=True)
    )
    return (error * masked).mean() / 255
