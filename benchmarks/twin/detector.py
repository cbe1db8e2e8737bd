"""The CAT and MFT detector in PyTorch, with lists of any length where the Flax model pads."""

import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from benchmarks.twin import layers
from benchmarks.twin.backbone import CAMERAS, Backbone
from benchmarks.twin.boxes import (
    anchors_for,
    decode,
    encode,
    nms_in_image,
    paired,
    roi_align,
    sample,
)

DELTA_SCALES = (0.1, 0.1, 0.2, 0.2)


class Encoder(nn.Module):
    def __init__(self, dim, heads, dropout):
        super().__init__()
        self.drop, self.norm = nn.Dropout(dropout), layers.layer_norm(dim)
        for index in (1, 2, 3):
            self.add_module(f"attention{index}_norm", layers.layer_norm(dim))
            self.add_module(f"attention{index}", layers.Attention(dim, heads))
            self.add_module(f"feed{index}_norm", layers.layer_norm(dim))
            self.add_module(f"feed{index}", layers.FeedForward(dim, 4 * dim))

    def forward(self, tokens, cross_modality=False, outputs=None):
        """With `cross_modality`, the first half of the batch is one camera and the second half the other."""
        for index in (1, 2, 3):
            wanted = outputs if index == 3 else None
            own = getattr(self, f"attention{index}_norm")(tokens)
            keys = own.roll(len(own) // 2, 0) if cross_modality else own
            tokens = tokens[:, :wanted] + self.drop(
                getattr(self, f"attention{index}")(own[:, :wanted], keys, own)
            )
            tokens = tokens + self.drop(
                getattr(self, f"feed{index}")(getattr(self, f"feed{index}_norm")(tokens))
            )
        return self.norm(tokens)


class CAT(nn.Module):
    def __init__(self, channels, patch, dim, heads, dropout=0.0, pairwise=False):
        super().__init__()
        self.patch, self.pairwise, self.encoder = patch, pairwise, Encoder(dim, heads, dropout)
        self.positions = nn.Parameter(0.02 * torch.randn(16, 16, dim))
        reduced = min(channels, max(4, 4 * dim // patch**2))
        for camera in CAMERAS:
            self.add_module(f"{camera}_reduce", nn.Conv2d(channels, reduced, 1))
            self.add_module(f"{camera}_encode", nn.Linear(patch**2 * reduced, dim))
            self.add_module(f"{camera}_decode", nn.Linear(dim, patch**2 * reduced))
            self.add_module(f"{camera}_nin", nn.Conv2d(channels + reduced, channels, 1))

    def forward(self, rgb, aux):
        grid = [math.ceil(side / self.patch) for side in rgb.shape[2:]]
        table = F.interpolate(self.positions.permute(2, 0, 1)[None], grid, mode="bilinear")
        tokens = [
            self.rgb_encode(layers.to_patches(self.rgb_reduce(rgb), self.patch)) + table.flatten(2).mT,
            self.aux_encode(layers.to_patches(self.aux_reduce(aux), self.patch)) + table.flatten(2).mT,
        ]
        axis = 1 if self.pairwise else 0
        rgb_tokens, aux_tokens = self.encoder(torch.cat(tokens, axis), not self.pairwise).chunk(2, axis)
        rgb_attended = layers.from_patches(self.rgb_decode(rgb_tokens), self.patch, *rgb.shape[2:])
        aux_attended = layers.from_patches(self.aux_decode(aux_tokens), self.patch, *aux.shape[2:])
        return (
            torch.relu_(self.rgb_nin(torch.cat([rgb, rgb_attended], 1))),
            torch.relu_(self.aux_nin(torch.cat([aux, aux_attended], 1))),
        )


class MFT(nn.Module):
    def __init__(self, channels, roi_size, dim, heads, dropout=0.0):
        super().__init__()
        self.encode0, self.encode1 = nn.Linear(9 * channels, dim), nn.Linear(9 * channels, dim)
        self.positions = nn.Parameter(torch.randn((roi_size // 3) ** 2, dim))
        self.class_and_bbox = nn.Parameter(0.02 * torch.randn(2, dim))
        self.encoder = Encoder(dim, heads, dropout)
        self.class_hidden, self.bbox_hidden = nn.Linear(dim, dim), nn.Linear(dim, dim)
        self.logit, self.deltas = nn.Linear(dim, 1), nn.Linear(dim, 4)

    def forward(self, rgb, aux):
        """Logits, deltas and the class token's last state."""
        tokens = [
            self.class_and_bbox.expand(len(rgb), -1, -1),
            self.encode0(layers.to_patches(rgb, 3)) + self.positions,
            self.encode1(layers.to_patches(aux, 3)) + self.positions,
        ]
        for_class, for_box = self.encoder(torch.cat(tokens, 1), outputs=2).unbind(1)
        logits = self.logit(F.gelu(self.class_hidden(for_class), approximate="tanh"))[:, 0]
        deltas = self.deltas(F.gelu(self.bbox_hidden(for_box), approximate="tanh"))
        return logits.float(), deltas.float(), for_class.float()


class RPN(nn.Module):
    def __init__(self, channels, per_cell):
        super().__init__()
        self.conv, self.outputs = (
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.Conv2d(channels, 5 * per_cell, 1),
        )

    def forward(self, features):
        """Each anchor's logit and four deltas."""
        return (
            self.outputs(torch.relu_(self.conv(features)))
            .permute(0, 2, 3, 1)
            .reshape(len(features), -1, 5)
            .float()
        )


class Detector(nn.Module):
    """Takes its sizes from the Flax model, which must have CAT, two RPNs and MFT."""

    def __init__(self, model):
        super().__init__()
        if model.dense_rpn or model.rpns != 2 or model.head != "mft":
            raise ValueError("The twin is the paper's detector: two RPNs with sampled losses, and MFT.")
        self.model = model

        def make_cat(stage, channels):
            sizes = (model.fusion_dim, model.fusion_heads, model.dropout, model.fusion == "cat_pairwise")
            return CAT(channels, 16 if stage == 3 else 3, *sizes) if stage >= 3 else None

        self.backbone = Backbone("detector", model.width, make_cat)
        channels = self.backbone.channels
        self.rpn_0, self.rpn_1 = (RPN(channels, len(model.anchor_heights)) for _ in CAMERAS)
        self.roi_head = MFT(channels, model.roi_size, model.head_dim, model.head_heads, model.dropout)

    def forward(self, rgb, aux):
        """Each image's boxes and scores."""
        streams, anchors, scans = self.scan(rgb, aux)
        rois = self.regions(anchors, scans, rgb.shape[2:], self.model.candidates, self.model.proposals)
        logits, deltas, _ = self.classify(streams, rois)
        counts, found = [len(pairs) for pairs in rois], []
        for pairs, image_logits, image_deltas in zip(
            rois, logits.split(counts), deltas.split(counts), strict=True
        ):
            boxes = decode(image_deltas * deltas.new_tensor(DELTA_SCALES), pairs[:, 0])
            boxes, kept = nms_in_image(
                boxes, image_logits, rgb.shape[2:], self.model.nms_iou, len(boxes), len(boxes)
            )
            found.append((boxes, kept.sigmoid()))
        return found

    def scan(self, rgb, aux):
        streams = self.backbone(rgb, aux)
        anchors = anchors_for(streams[0], self.model.anchor_heights, self.model.anchor_aspect)
        return streams, anchors, (self.rpn_0(streams[0]), self.rpn_1(streams[1]))

    @torch.no_grad()
    def regions(self, anchors, scans, size, candidates, keep):
        """For each image, an array of (ROI, camera, 4)."""

        def propose(scan):
            return nms_in_image(decode(scan[:, 1:], anchors), scan[:, 0], size, 0.7, candidates, keep)[0]

        return [
            paired(propose(rgb), propose(aux), self.model.pair_iou) for rgb, aux in zip(*scans, strict=True)
        ]

    def classify(self, streams, rois):
        cameras = [
            torch.cat(
                [
                    roi_align(x, pairs[:, camera], self.model.roi_size)
                    for x, pairs in zip(stream, rois, strict=True)
                ]
            )
            for camera, stream in enumerate(streams)
        ]
        return self.roi_head(*cameras)

    def loss(self, task, rgb, aux, labels):
        """Equation 3 with the Flax task's settings. `labels` is what `unpadded_labels` returns."""
        streams, anchors, scans = self.scan(rgb, aux)
        total = 0
        for scan, camera_labels in zip(scans, labels, strict=True):
            for outputs, (people, ignored) in zip(scan, camera_labels, strict=True):
                index, matched = sample(
                    anchors, people, ignored, task.rpn_samples, 0.5, task.rpn_positive_iou, 0.3
                )
                targets = encode(matched, anchors[index[: len(matched)]])
                total = total + sampled_loss(outputs[index, 0], outputs[index, 1:], targets, 1 / 9)

        rois, targets = [], []
        proposed = self.regions(anchors, scans, rgb.shape[2:], task.train_candidates, task.train_proposals)
        for pairs, (people, ignored), (aux_people, aux_ignored) in zip(proposed, *labels, strict=True):
            pairs = torch.cat([pairs, paired(people, aux_people, self.model.pair_iou)])
            # Someone whom only the second camera shows is a person too.
            people, ignored = paired(people, aux_people, 0.05)[:, 0], torch.cat([ignored, aux_ignored])
            index, matched = sample(
                pairs[:, 0], people, ignored, task.roi_samples, task.roi_positive_share, 0.5, 0.5
            )
            rois.append(pairs[index])
            targets.append(encode(matched, rois[-1][: len(matched), 0]) / matched.new_tensor(DELTA_SCALES))
        logits, deltas, embeddings = self.classify(streams, rois)
        counts = [len(pairs) for pairs in rois]
        for image in zip(logits.split(counts), deltas.split(counts), targets, strict=True):
            total = total + sampled_loss(*image, beta=1)
        foreground = torch.cat(
            [torch.arange(count) < len(found) for count, found in zip(counts, targets, strict=True)]
        )
        content = content_aware_loss(embeddings, foreground.to(embeddings.device), task.content_margin)
        return total / len(rgb) + task.content_weight * content


def unpadded_labels(targets):
    """A Flax batch's targets as (people, ignore regions), for each camera and each image."""
    return [
        [
            (torch.tensor(xyxy[valid & ~ignore]), torch.tensor(xyxy[valid & ignore]))
            for xyxy, ignore, valid in zip(
                *map(np.asarray, (boxes.xyxy, boxes.ignore, boxes.valid)), strict=True
            )
        ]
        for boxes in targets
    ]


def sampled_loss(logits, deltas, targets, beta):
    """For a sample whose first `len(targets)` rows are the positives."""
    is_person = (torch.arange(len(logits), device=logits.device) < len(targets)).float()
    total = F.binary_cross_entropy_with_logits(logits, is_person, reduction="sum")
    total = total + F.smooth_l1_loss(deltas[: len(targets)], targets, beta=beta, reduction="sum")
    return total / max(len(logits), 1)


def content_aware_loss(embeddings, foreground, margin):
    classes = embeddings[~foreground], embeddings[foreground]
    if not all(map(len, classes)):
        return 0
    spread = sum((members - members.mean(0)).norm(dim=1).sum() for members in classes)
    return torch.relu(spread - (classes[0].mean(0) - classes[1].mean(0)).norm() + margin)
