"""The two-stream VGG and MAT in PyTorch, for images without padding."""

import torch
from torch import nn
from torch.nn import functional as F

from benchmarks.twin import layers

CAMERAS = ("rgb", "aux")
# Convolutions in each stage, and how many stages a pool follows.
LAYOUTS = {"csrnet": ((2, 2, 3, 3), 3), "bl": ((2, 2, 4, 4, 4), 4), "detector": ((2, 2, 3, 3, 3), 3)}


class MAT(nn.Module):
    def __init__(self, channels, patch, reduced, dim, heads, dropout=0.0):
        super().__init__()
        self.patch, self.drop = patch, nn.Dropout(dropout)
        for camera in CAMERAS:
            parts = {
                "reduce": nn.Conv2d(channels, reduced, 1),
                "encode": nn.Linear(patch**2 * reduced, dim),
                "encode_norm": layers.layer_norm(dim),
                "attention": layers.Attention(dim, heads),
                "attention_norm": layers.layer_norm(dim),
                "feed": layers.FeedForward(dim, 2 * dim),
                "feed_norm": layers.layer_norm(dim),
                "decode": nn.Linear(dim, patch**2 * reduced),
                "recover": nn.Conv2d(reduced, channels, 1),
            }
            for name, part in parts.items():
                self.add_module(f"{camera}_{name}", part)

    def forward(self, rgb, aux):
        rgb_tokens, aux_tokens = self.embed("rgb", rgb), self.embed("aux", aux)
        return self.enhance("rgb", rgb, rgb_tokens, aux_tokens), self.enhance(
            "aux", aux, aux_tokens, rgb_tokens
        )

    def part(self, camera, name, *inputs):
        return getattr(self, f"{camera}_{name}")(*inputs)

    def embed(self, camera, features):
        patches = layers.to_patches(self.part(camera, "reduce", features), self.patch)
        return self.part(camera, "encode_norm", self.part(camera, "encode", patches))

    def enhance(self, camera, features, own, other):
        own = self.part(
            camera, "attention_norm", own + self.drop(self.part(camera, "attention", own, other, other))
        )
        own = self.part(camera, "feed_norm", own + self.drop(self.part(camera, "feed", own)))
        fused = layers.from_patches(self.part(camera, "decode", own), self.patch, *features.shape[2:])
        return features + self.part(camera, "recover", fused)


def mat_blocks(model):
    """A `make_fusion` with the sizes of a Flax model."""

    def make(stage, channels):
        stride = 2 ** (stage - 1)
        reduced = min(channels, max(4, model.fusion_dim * stride // 16))
        return MAT(channels, 16 // stride, reduced, model.fusion_dim, model.fusion_heads, model.dropout)

    return make


class Backbone(nn.Module):
    """`make_fusion(stage, channels)` gives a stage's block, or None. Images come on a scale of 0 to 255."""

    def __init__(self, layout, width, make_fusion):
        super().__init__()
        self.depths, self.pools = LAYOUTS[layout]
        self.register_buffer("mean", layers.IMAGENET_MEAN.clone(), persistent=False)
        self.register_buffer("std", layers.IMAGENET_STD.clone(), persistent=False)
        self.channels = 3
        for stage, (depth, full_width) in enumerate(
            zip(self.depths, (64, 128, 256, 512, 512), strict=False), 1
        ):
            channels = layers.narrowed(full_width, width)
            for index in range(1, depth + 1):
                for camera in CAMERAS:
                    self.add_module(
                        f"{camera}_conv{stage}_{index}", nn.Conv2d(self.channels, channels, 3, padding=1)
                    )
                self.channels = channels
            self.add_module(f"fusion{stage}", make_fusion(stage, channels))

    def stage(self, camera, stage, x):
        for index in range(1, self.depths[stage - 1] + 1):
            x = torch.relu_(getattr(self, f"{camera}_conv{stage}_{index}")(x))
        return x

    def forward(self, rgb, aux):
        rgb, aux = (rgb - self.mean) / self.std, (aux - self.mean) / self.std
        for stage in range(1, len(self.depths) + 1):
            rgb, aux = self.stage("rgb", stage, rgb), self.stage("aux", stage, aux)
            if (fusion := getattr(self, f"fusion{stage}")) is not None:
                rgb, aux = fusion(rgb, aux)
            if stage <= self.pools:
                rgb, aux = F.max_pool2d(rgb, 2), F.max_pool2d(aux, 2)
        return rgb, aux
