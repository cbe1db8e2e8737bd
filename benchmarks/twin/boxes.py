"""The detector's operators in PyTorch, for one image."""

import math

import numpy as np
import torch
from torch.nn import functional as F


def area(boxes):
    return (boxes[:, 2:] - boxes[:, :2]).prod(1)


def intersection(first, second):
    sides = torch.minimum(first[:, None, 2:], second[:, 2:]) - torch.maximum(
        first[:, None, :2], second[:, :2]
    )
    sides = sides.clamp(min=0)
    return sides[..., 0] * sides[..., 1]


def iou(first, second):
    shared = intersection(first, second)
    return shared / (area(first)[:, None] + area(second) - shared)


def encode(boxes, references):
    size, reference_size = boxes[:, 2:] - boxes[:, :2], references[:, 2:] - references[:, :2]
    shift = boxes[:, :2] + size / 2 - references[:, :2] - reference_size / 2
    return torch.cat([shift / reference_size, torch.log(size / reference_size)], 1)


def decode(deltas, references):
    reference_size = references[:, 2:] - references[:, :2]
    centre = references[:, :2] + (0.5 + deltas[:, :2]) * reference_size
    half = reference_size * deltas[:, 2:].clamp(max=math.log(1000 / 16)).exp() / 2
    return torch.cat([centre - half, centre + half], 1)


def anchors_for(features, heights, aspect):
    rows, columns = (torch.arange(side, device=features.device) * 8 + 4.0 for side in features.shape[2:])
    centres = torch.cartesian_prod(rows, columns).flip(1)[:, None]
    halves = centres.new_tensor([[height * aspect / 2, height / 2] for height in heights])
    return torch.cat([centres - halves, centres + halves], -1).flatten(0, 1)


def nms_in_image(boxes, scores, size, threshold, candidates, keep):
    """Cuts boxes to the image, and returns the boxes and scores that greedy NMS keeps."""
    boxes = torch.minimum(boxes.clamp(min=0), boxes.new_tensor([size[1], size[0]] * 2))
    visible = (boxes[:, 2:] - boxes[:, :2] >= 1).all(1)
    scores, order = scores[visible].topk(min(candidates, int(visible.sum())))
    boxes = boxes[visible][order]
    kept = (_nms_on_gpu if boxes.is_cuda else _nms_on_cpu)(boxes, scores, threshold, keep)
    return boxes[kept], scores[kept]


def _nms_on_gpu(boxes, scores, threshold, keep):
    import torchvision  # Only a GPU needs it.

    return torchvision.ops.nms(boxes, scores, threshold)[:keep]


def _nms_on_cpu(boxes, scores, threshold, keep):
    # In NumPy, whose small operations cost less than PyTorch's.
    x1, y1, x2, y2 = boxes.detach().T.contiguous().numpy()
    areas, left, kept = (x2 - x1) * (y2 - y1), np.arange(len(boxes)), []
    while len(left) and len(kept) < keep:
        best, left = left[0], left[1:]
        width = np.maximum(np.minimum(x2[best], x2[left]) - np.maximum(x1[best], x1[left]), 0)
        shared = width * np.maximum(np.minimum(y2[best], y2[left]) - np.maximum(y1[best], y1[left]), 0)
        left = left[shared / (areas[best] + areas[left] - shared) <= threshold]
        kept.append(int(best))
    return kept


def paired(rgb, aux, threshold):
    """The union of two lists of boxes, as (ROI, camera, 4)."""
    partners, unmatched = rgb.clone(), torch.ones(len(aux), dtype=torch.bool, device=aux.device)
    if len(rgb) and len(aux):
        overlap = iou(rgb, aux)
        best, partner = overlap.max(1)
        matched = (best >= threshold) & (
            overlap.argmax(0)[partner] == torch.arange(len(rgb), device=rgb.device)
        )
        partners[matched], unmatched[partner[matched]] = aux[partner[matched]], False
    return torch.stack([torch.cat([rgb, aux[unmatched]]), torch.cat([partners, aux[unmatched]])], 1)


def sample(candidates, people, ignored, size, positive_share, positive_iou, negative_iou):
    """The sample's indices, positives first, and the box of each positive's person."""
    overlap = F.pad(iou(candidates, people), (0, 1))  # a column of zeros serves an image without people
    best, person = overlap.max(1)
    positive = (best >= positive_iou) | ((overlap > 0) & (overlap >= overlap.amax(0) - 1e-5)).any(1)
    covered = (intersection(candidates, ignored) / area(candidates)[:, None] >= 0.5).any(1)

    def draw(mask, count):
        index = mask.nonzero()[:, 0]
        return index[torch.randperm(len(index), device=index.device)[:count]]

    positives = draw(positive, int(size * positive_share))
    negatives = draw(~positive & ~covered & (best < negative_iou), size - len(positives))
    return torch.cat([positives, negatives]), people[person[positives]]


def roi_align(features, boxes, size):
    """Two bilinear samples along each side of a bin."""
    steps = (torch.arange(2 * size, device=boxes.device) + 0.5) / (2 * size)
    x = torch.lerp(boxes[:, 0, None], boxes[:, 2, None], steps) / (4 * features.shape[2]) - 1
    y = torch.lerp(boxes[:, 1, None], boxes[:, 3, None], steps) / (4 * features.shape[1]) - 1
    grid = torch.stack(torch.broadcast_tensors(x[:, None], y[:, :, None]), -1).flatten(0, 1)
    samples = F.grid_sample(features[None].float(), grid[None], padding_mode="border", align_corners=False)
    return F.avg_pool2d(samples, 2)[0].unflatten(1, (-1, size)).transpose(0, 1)
