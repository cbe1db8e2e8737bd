"""PyTorch layers named like their Flax twins, and the loader that copies the weights across."""

import numpy as np
import torch
from flax import traverse_util
from torch import nn
from torch.nn import functional as F

IMAGENET_MEAN = 255 * torch.tensor([0.485, 0.456, 0.406])[:, None, None]
IMAGENET_STD = 255 * torch.tensor([0.229, 0.224, 0.225])[:, None, None]


def as_torch(module, tree):
    """A Flax tree of weights or gradients, in the names and layouts of `module.state_dict()`."""
    layers, converted = dict(module.named_modules()), {}
    for (*path, kind), value in traverse_util.flatten_dict(tree).items():
        layer, value = layers[".".join(path)], torch.from_numpy(np.array(value))
        if kind == "kernel" and isinstance(layer, nn.ConvTranspose2d):
            value = value.reshape(-1, 2, 2, layer.out_channels).permute(0, 3, 1, 2)
        elif kind == "kernel" and isinstance(layer, nn.Conv2d):
            value = value.reshape(*layer.kernel_size, *value.shape[-2:]).permute(3, 2, 0, 1)
        elif kind == "kernel":
            value = value.T
        converted[".".join([*path, "weight" if kind in ("kernel", "scale") else kind])] = value
    return converted


def load_weights(module, params):
    module.load_state_dict(as_torch(module, params))
    return module


def channels_first(images):
    return torch.from_numpy(np.array(images, np.float32)).permute(0, 3, 1, 2).contiguous()


def narrowed(channels, width):
    return max(16, round(channels * width / 16) * 16)


def layer_norm(dim):
    return nn.LayerNorm(dim, eps=1e-6)


def double_size(x):
    return F.interpolate(F.pad(x, (1, 1, 1, 1)), scale_factor=2, mode="bilinear")[..., 2:-2, 2:-2]


def to_patches(x, patch):
    x = F.pad(x, (0, -x.shape[3] % patch, 0, -x.shape[2] % patch))
    batch, channels, height, width = x.shape
    x = x.reshape(batch, channels, height // patch, patch, width // patch, patch)
    return x.permute(0, 2, 4, 3, 5, 1).reshape(batch, -1, patch * patch * channels)


def from_patches(tokens, patch, height, width):
    rows, columns = -(-height // patch), -(-width // patch)
    x = tokens.reshape(len(tokens), rows, columns, patch, patch, -1).permute(0, 5, 1, 3, 2, 4)
    return x.reshape(len(tokens), -1, rows * patch, columns * patch)[..., :height, :width]


class Attention(nn.Module):
    def __init__(self, dim, heads):
        super().__init__()
        self.heads = heads
        self.query, self.value, self.out = (nn.Linear(dim, dim) for _ in range(3))
        self.key = nn.Linear(dim, dim, bias=False)

    def forward(self, queries, keys, values):
        projected = (self.query(queries), self.key(keys), self.value(values))
        heads = F.scaled_dot_product_attention(
            *(x.unflatten(-1, (self.heads, -1)).transpose(1, 2) for x in projected)
        )
        return self.out(heads.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, dim, hidden):
        super().__init__()
        self.expand, self.contract = nn.Linear(dim, hidden), nn.Linear(hidden, dim)

    def forward(self, tokens):
        return self.contract(F.gelu(self.expand(tokens), approximate="tanh"))
