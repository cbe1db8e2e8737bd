"""Pedestrian detection: targets, the total loss (Lee et al., eq. 3), prediction and scores."""

import dataclasses
import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Float, PRNGKeyArray

from rgbt_jax.errors import InputError
from rgbt_jax.examples import BoxLabels, Example, Labels, Split
from rgbt_jax.losses.content_aware import content_aware_loss
from rgbt_jax.losses.faster_rcnn import dense_losses, sampled_losses
from rgbt_jax.metrics.miss_rate import Bounds, Curve, labelled_boxes, miss_rate_curve
from rgbt_jax.metrics.protocols import BENCHMARKS, ScoringProtocol
from rgbt_jax.models.detector import DELTA_SCALES, Detector
from rgbt_jax.models.rpn import RpnOutput
from rgbt_jax.ops.anchors import fitted_anchors
from rgbt_jax.ops.boxes import encode
from rgbt_jax.ops.compilation import compiled, forward
from rgbt_jax.ops.drift import drifts
from rgbt_jax.ops.matching import Matches, RoiPairs, match, pair_proposals, sample
from rgbt_jax.pipeline.augment import resize, size_with_short_side
from rgbt_jax.pipeline.batching import list_length, pad_rows, stack_pairs
from rgbt_jax.structures import Batch, Boxes, Detections, Pair, Params, Prediction, Scalar
from rgbt_jax.tasks.canvases import canvas
from rgbt_jax.tasks.task import Scores

LOWEST_SCORE = 0.001  # that `predict` returns
# A person of whom a crop shows less than this share becomes an ignore region.
_LEAST_VISIBLE = 0.5
# Of this many training frames, the share that may be out of alignment.
_DRIFT_FRAMES, _MOST_DRIFTED = 32, 0.2


@dataclasses.dataclass(frozen=True)
class Detection:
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

    def __post_init__(self) -> None:
        if self.protocol not in ("own", *BENCHMARKS):
            raise InputError(f"detection.protocol is {self.protocol!r}: use own, {' or '.join(BENCHMARKS)}.")
        for key in ("rpn_samples", "train_candidates", "train_proposals", "roi_samples"):
            if getattr(self, key) < 1:
                raise InputError(f"detection.{key} is {getattr(self, key)}: use 1 or more.")

    @classmethod
    def for_data(
        cls, architecture: dict[str, Any], settings: dict[str, Any], train: Sequence[Labels], dtype: DTypeLike
    ) -> "Detection":
        """Takes the anchors and the scoring bounds from the training labels, unless they are given."""
        sizes = [_people_sizes(labels) for labels in train]
        if not any(map(len, sizes)):
            raise InputError("The training labels hold no people. Run `rgbt check` on the data folder.")
        short_side = settings.get("short_side", 0)
        scales = [short_side / min(labels.size) or 1 for labels in train]
        heights, aspect = fitted_anchors(np.concatenate(list(map(np.multiply, sizes, scales))))
        most_boxes = max(len(boxes.xyxy) for labels in train for boxes in _both_cameras(labels))

        anchors = {
            "anchor_heights": tuple(architecture.get("anchor_heights") or heights),
            "anchor_aspect": architecture.get("anchor_aspect") or aspect,
        }
        architecture = architecture | anchors
        model = Detector(**architecture, dtype=dtype)
        # A crowd needs more proposals than it has people.
        growth = -(-3 * most_boxes // model.proposals)
        model = model.clone(proposals=model.proposals * growth, candidates=model.candidates * growth)
        # Nothing like a person under half the height of the shortest one has been learnt.
        min_height = float(np.concatenate(sizes)[:, 1].min() // 2)
        return cls(model, **{"min_height": min_height, **settings, "most_boxes": list_length(most_boxes)})

    def for_cameras(self, train: Split) -> "Detection":
        """Keeps `undo_drift` only if the training frames are aligned: the model learns them as they are."""
        if not self.model.undo_drift:
            return self
        chosen = np.unique(np.linspace(0, len(train) - 1, _DRIFT_FRAMES).astype(int)).tolist()
        find = compiled(drifts)
        moved = sum(bool(find(self._as_input([train[index]])).any()) for index in chosen)
        if moved <= _MOST_DRIFTED * len(chosen):
            return self
        logging.getLogger(__name__).warning(
            "The cameras are several pixels apart in %d of %d training frames, so model.undo_drift is off. "
            "`rgbt align` can correct a fixed offset.",
            *(moved, len(chosen)),
        )
        return dataclasses.replace(self, model=self.model.clone(undo_drift=False))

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
        matches = match(rois.rgb, rois.valid, rgb, positive_iou=0.5, negative_iou=0.5)
        return sample(key, rois, matches, self.roi_samples, self.roi_positive_share)

    def predict(self, params: Params, examples: Sequence[Example]) -> list[Prediction]:
        """Every detection down to LOWEST_SCORE, by falling score. The first `count` reach the threshold."""
        height, width = examples[0].rgb.shape[:2]
        size = size_with_short_side((height, width), self.short_side)
        found = jax.device_get(forward(self.model, params, self._as_input(examples)))
        extent = np.tile([width, height], 2)
        predictions = []
        for boxes, scores, valid in zip(found.boxes, found.scores, found.valid, strict=True):
            kept = valid & (scores >= min(LOWEST_SCORE, self.threshold))
            in_pixels = (boxes[kept] * extent / np.tile(size[::-1], 2)).astype(np.float32)
            predictions.append(self.settled(Prediction(0, boxes=in_pixels, scores=scores[kept])))
        return predictions

    def _as_input(self, examples: Sequence[Example]) -> Pair:
        size = size_with_short_side(examples[0].rgb.shape[:2], self.short_side)
        return stack_pairs([resize(example, size) for example in examples], canvas(self.model, size))

    def settled(self, prediction: Prediction) -> Prediction:
        """With the count that follows from the threshold."""
        return dataclasses.replace(
            prediction, count=int((np.asarray(prediction.scores) >= self.threshold).sum())
        )

    @property
    def _scoring(self) -> ScoringProtocol:
        return BENCHMARKS.get(self.protocol, ScoringProtocol(Bounds(self.min_height)))

    def score(self, predictions: Sequence[Prediction], labels: Sequence[Labels]) -> Scores:
        return self._scoring.score(predictions, labels)

    def curves(self, predictions: Sequence[Prediction], labels: Sequence[Labels]) -> dict[str, Curve]:
        """What `drawing.curves.plot_miss_rate` draws."""
        return self._scoring.curves(predictions, labels)

    def error(self, scores: Scores) -> float:
        """A benchmark's miss rate. Elsewhere AP, which is steadier where there are few frames."""
        if not scores["people"]:
            logging.getLogger(__name__).warning(
                "Nobody counts in the validation frames (%s), so the latest model is kept.", scores["bounds"]
            )
            return 0.0
        return (
            scores["miss_rate"]["all"]
            if self.protocol in BENCHMARKS
            else 1 - (scores["ap50"] + scores["ap"]) / 2
        )

    def calibrate(self, predictions: Sequence[Prediction], labels: Sequence[Labels]) -> dict[str, Any]:
        """The threshold of highest F1 over everyone who is labelled, since `count` is meant for them all."""
        threshold = miss_rate_curve(predictions, labels, Bounds()).best_threshold()
        return {} if threshold is None else {"threshold": threshold}


def _both_cameras(labels: Labels) -> tuple[BoxLabels, BoxLabels]:
    return labelled_boxes(labels), labels.aux_boxes or labelled_boxes(labels)


def _people_sizes(labels: Labels) -> Float[np.ndarray, "people 2"]:
    boxes = labelled_boxes(labels)
    sizes = boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]
    return sizes[~boxes.ignore & (sizes > 0).all(1)]


def _padded(boxes: BoxLabels, size: tuple[int, int], length: int) -> Boxes:
    cut = np.clip(boxes.xyxy, 0, np.tile(size[::-1], 2)).astype(np.float32)
    visible, whole = ((xyxy[:, 2:] - xyxy[:, :2]).prod(1) for xyxy in (cut, boxes.xyxy))
    xyxy, valid = pad_rows(cut[visible > 0], length)
    ignore, _ = pad_rows((boxes.ignore | (visible < _LEAST_VISIBLE * whole))[visible > 0], length)
    on_host: tuple[Any, ...] = xyxy, ignore, valid  # NumPy until the pipeline moves them
    return Boxes(*on_host)
