"""What training needs of detection: targets, the total loss (Lee et al., eq. 3) and the threshold."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax.typing import DTypeLike
from jaxtyping import Array, PRNGKeyArray

from rgbt_jax.datasets.dataset import Dataset
from rgbt_jax.examples import BoxLabels, Labels, Split
from rgbt_jax.losses.content_aware import content_aware_loss
from rgbt_jax.losses.faster_rcnn import dense_losses, sampled_losses
from rgbt_jax.metrics.miss_rate import labelled_boxes
from rgbt_jax.models.detector import DELTA_SCALES, Detector
from rgbt_jax.models.rpn import RpnOutput
from rgbt_jax.models.weights import with_nearest_anchors
from rgbt_jax.ops.anchors import fitted_anchors
from rgbt_jax.ops.boxes import encode
from rgbt_jax.ops.matching import Matches, RoiPairs, match, pair_proposals, sample, union_of_labels
from rgbt_jax.pipeline.augment import Augmentation
from rgbt_jax.pipeline.batching import list_length, pad_rows
from rgbt_jax.predictions import Prediction
from rgbt_jax.structures import Batch, Boxes, Detections, Params, Scalar
from rgbt_jax.tasks.detection.calibration import (
    people_sizes,
    shortest_scored,
    with_best_threshold,
    with_usable_drift,
)
from rgbt_jax.tasks.detection.prediction import BoxPredictor
from rgbt_jax.tasks.detection.scoring import BoxScoring
from rgbt_jax.tasks.task import Task, trained_short_side

# A person of whom a crop shows less than this share becomes an ignore region.
_LEAST_VISIBLE = 0.5


@dataclasses.dataclass(frozen=True)
class Detection(Task):
    """The defaults are the paper's, and Faster R-CNN's where it gives none."""

    model: Detector
    short_side: int = 0  # images are scaled to this for the network; 0 keeps their size
    protocol: str = "own"  # or a benchmark's name
    min_height: float = 0.0  # of the people who are scored under the protocol "own"
    threshold: float = 0.5  # the score at which a detection counts
    most_boxes: int = 1  # in a training image
    rpn_samples: int = 256
    rpn_positive_iou: float = 0.7
    # In training, for each RPN: the anchors that enter NMS, and the proposals that leave it.
    train_candidates: int = 6000
    train_proposals: int = 1000
    roi_samples: int = 128
    roi_positive_share: float = 0.25
    content_weight: float = 0.001  # lambda
    content_margin: float = 1.0  # m

    PREDICTOR = BoxPredictor
    SCORING = BoxScoring
    ONE_STREAM: ClassVar[Mapping[str, Any]] = {"model.rpns": 1, "model.undo_drift": False}

    @classmethod
    def for_data(
        cls,
        architecture: dict[str, Any],
        settings: dict[str, Any],
        train: Split,
        dtype: DTypeLike,
        augmentation: Augmentation,
    ) -> "Detection":
        """Takes the anchors from the training labels, unless they are given, and the scoring bounds."""
        sizes = [people_sizes(labels) for labels in train.labels]
        min_height = shortest_scored(train.labels)
        short_side = trained_short_side(
            augmentation, train, benchmark=settings.get("protocol", "own") != "own"
        )
        scales = [short_side / min(labels.size) or 1 for labels in train.labels]
        heights, aspect = fitted_anchors(np.concatenate(list(map(np.multiply, sizes, scales))))
        most_boxes = max(len(boxes.xyxy) for labels in train.labels for boxes in _both_cameras(labels))

        anchors = {
            "anchor_heights": tuple(architecture.get("anchor_heights") or heights),
            "anchor_aspect": architecture.get("anchor_aspect") or aspect,
        }
        architecture = architecture | anchors
        model = Detector(**architecture, dtype=dtype)
        # A crowd needs more proposals than it has people.
        growth = -(-3 * most_boxes // model.proposals)
        model = model.clone(proposals=model.proposals * growth, candidates=model.candidates * growth)
        task = cls(model, short_side, min_height=min_height, most_boxes=list_length(most_boxes), **settings)
        return dataclasses.replace(task, model=with_usable_drift(task.predictor, train))

    @property
    def predictor(self) -> BoxPredictor:
        return BoxPredictor(self.model, self.short_side, self.threshold)

    def scoring(self, dataset: Dataset) -> BoxScoring:
        return BoxScoring(self.protocol, self.min_height)

    @staticmethod
    def method_parts(config: Mapping[str, Any], fusion: str) -> list[str]:
        optional = {
            "two RPNs": config["model.rpns"] == 2,
            "MFT": config["model.head"] == "mft",
            "content-aware loss": config["detection.content_weight"],
        }
        return [fusion, *(name for name, present in optional.items() if present)]

    def targets(self, labels: Labels) -> tuple[Boxes, Boxes]:
        """The RGB camera's boxes and the other camera's, cut to the image."""
        rgb, aux = (_padded(boxes, labels.size, self.most_boxes) for boxes in _both_cameras(labels))
        return rgb, aux

    def loss(
        self, params: Params, batch: Batch, dropout_key: PRNGKeyArray
    ) -> tuple[Scalar, dict[str, Scalar]]:
        model = self.model.bind({"params": params}, rngs={"dropout": dropout_key})
        *rpn_keys, roi_keys = jax.vmap(partial(jax.random.split, num=3), out_axes=1)(batch.keys)
        streams, scans = model.scan(batch.pair, train=True)
        names = ("rpn_rgb", "rpn_aux") if len(scans) == 2 else ("rpn",)
        parts = {
            name: self._rpn_loss(keys, scan, labels)
            for name, keys, scan, labels in zip(names, rpn_keys, scans, batch.targets, strict=False)
        }

        proposed = model.regions(scans, batch.pair, self.train_candidates, self.train_proposals)
        rois, matches = jax.vmap(self._sample_rois)(roi_keys, proposed, *batch.targets)
        output = model.classify(streams, rois, train=True)
        errors = output.deltas - encode(matches.person, rois.rgb) / DELTA_SCALES
        parts["class"], parts["bbox"] = sampled_losses(output.logits, errors, matches, beta=1)
        if self.content_weight:
            embeddings = jax.lax.collapse(output.embeddings, 0, 2)
            foreground, background = matches.positive.ravel(), (matches.valid & ~matches.positive).ravel()
            loss = content_aware_loss(embeddings, foreground, background, self.content_margin)
            parts["content_aware"] = self.content_weight * loss
        return jnp.stack(list(parts.values())).sum(), parts

    def _rpn_loss(self, keys: Array, scan: RpnOutput, labels: Boxes) -> Scalar:
        match_anchors = partial(match, positive_iou=self.rpn_positive_iou, negative_iou=0.3)
        matches = jax.vmap(match_anchors)(scan.anchors, scan.valid, labels)
        if not self.model.dense_rpn:
            scan, matches = jax.vmap(partial(sample, size=self.rpn_samples, positive_share=0.5))(
                keys, scan, matches
            )
        losses = dense_losses if self.model.dense_rpn else sampled_losses
        errors = scan.deltas - encode(matches.person, scan.anchors)
        return jnp.add(*losses(scan.logits, errors, matches, beta=1 / 9))

    def _sample_rois(
        self, key: Array, proposed: RoiPairs, rgb: Boxes, aux: Boxes
    ) -> tuple[RoiPairs, Matches]:
        """For one image. The labels join the proposals, so that the head sees people from the first step."""
        rgb_people, aux_people = (
            Detections(boxes.xyxy, jnp.ones(len(boxes.xyxy)), boxes.valid & ~boxes.ignore)
            for boxes in (rgb, aux)
        )
        labelled = pair_proposals(rgb_people, aux_people, self.model.pair_iou)
        rois = jax.tree.map(lambda *parts: jnp.concatenate(parts), proposed, labelled)
        matches = match(rois.rgb, rois.valid, union_of_labels(rgb, aux), positive_iou=0.5, negative_iou=0.5)
        return sample(key, rois, matches, self.roi_samples, self.roi_positive_share)

    def calibrated(
        self, predictions: list[Prediction], labels: Sequence[Labels]
    ) -> tuple[BoxPredictor, list[Prediction]]:
        return with_best_threshold(self.predictor, predictions, labels)

    def adapted(self, donor: nn.Module, params: Params) -> Params:
        if not isinstance(donor, Detector):
            return params
        return with_nearest_anchors(params, donor.anchor_heights, self.model.anchor_heights)


def _both_cameras(labels: Labels) -> tuple[BoxLabels, BoxLabels]:
    return labelled_boxes(labels), labels.aux_boxes or labelled_boxes(labels)


def _padded(boxes: BoxLabels, size: tuple[int, int], length: int) -> Boxes:
    cut = np.clip(boxes.xyxy, 0, np.tile(size[::-1], 2)).astype(np.float32)
    visible, whole = ((xyxy[:, 2:] - xyxy[:, :2]).prod(1) for xyxy in (cut, boxes.xyxy))
    xyxy, valid = pad_rows(cut[visible > 0], length)
    ignore, _ = pad_rows((boxes.ignore | (visible < _LEAST_VISIBLE * whole))[visible > 0], length)
    on_host: tuple[Any, ...] = xyxy, ignore, valid  # NumPy until the pipeline moves them
    return Boxes(*on_host)
