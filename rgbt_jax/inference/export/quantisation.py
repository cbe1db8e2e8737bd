"""A file whose convolutions run in 8-bit integers, and the proof that it still does its job."""

import dataclasses
import logging
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from rgbt_jax.cameras.images import Size
from rgbt_jax.cameras.rig import same_shape
from rgbt_jax.datasets.dataset import Dataset
from rgbt_jax.datasets.model_labelled import count_model_labelled
from rgbt_jax.errors import InputError, RgbtError
from rgbt_jax.examples import BoxLabels, Labels, Split
from rgbt_jax.formats.stored_model import StoredModel
from rgbt_jax.inference.export.joined_streams import split_joined_convolutions
from rgbt_jax.inference.exported import as_inputs, read_exported
from rgbt_jax.pipeline.augment import resize
from rgbt_jax.predictions import Prediction
from rgbt_jax.tasks.evaluation import predict_split

_CALIBRATION_FRAMES, _SCORED_FRAMES = 24, 300
_BETWEEN_CONVOLUTIONS = ("Add", "Relu", "MaxPool")


def frames_of(dataset: Dataset, size: Size | None = None) -> tuple[Split, bool]:
    """An even sample of those that have the shape of `size`, and whether they are labelled."""
    frames = sum(dataset.splits.values(), Split([], dataset.unlabelled.read_images)) or dataset.unlabelled
    size = size or frames.labels[0].size
    fitting = [index for index, labels in enumerate(frames.labels) if same_shape(labels.size, size)]
    if not fitting:
        raise InputError("No frame in --data has the shape of the file's. Leave out --size, --rgb and --aux.")
    return _spread(frames.select(fitting), _SCORED_FRAMES), bool(dataset.splits)


def quantised(
    file: bytes, model: StoredModel, frames: Split, labelled: bool, size: Size
) -> tuple[bytes, str]:
    """Also the two scores in words. Raises if it loses too much against the model in float32."""
    sample = _spread(frames, _CALIBRATION_FRAMES)
    small = in_integers(file, (as_inputs(model.cameras, resize(sample[i], size)) for i in range(len(sample))))
    before, after = (
        predict_split(each.predictor, each.params, frames) for each in (model, read_exported(small))
    )
    if not labelled:
        frames = dataclasses.replace(frames, labels=list(map(_as_labels, before, frames.labels)))
    if not any(len(labels.points) for labels in frames.labels):
        raise InputError(
            "There is nobody in the frames of --data, so the file cannot be checked. Give others."
        )
    holds, words = model.scoring.holds_up(after, before, frames, labelled)
    by_model = count_model_labelled(frames.labels) if labelled else len(frames)
    kind = f" ({by_model} model-labelled, so these scores are agreement and not accuracy)" * bool(by_model)
    words = f"On {len(frames)} frames{kind}, {words}."
    if not holds:
        raise RgbtError(
            f"The int8 file was not kept, because it loses too much. {words} Export without --int8."
        )
    return small, words


def _spread(frames: Split, most: int) -> Split:
    return frames.select(np.unique(np.linspace(0, len(frames) - 1, most).astype(int)).tolist())


def _as_labels(found: Prediction, frame: Labels) -> Labels:
    if found.boxes is not None:
        boxes = BoxLabels.of_people(found.boxes[: int(found.count)])
        return dataclasses.replace(frame, points=boxes.centres(), boxes=boxes)
    return dataclasses.replace(frame, points=np.zeros((max(0, round(found.count)), 2), np.float32))


@dataclasses.dataclass
class _Feeds(quantization.CalibrationDataReader):
    feeds: Iterator[dict[str, np.ndarray]]

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def in_integers(file: bytes, feeds: Iterator[dict[str, np.ndarray]]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        # This folds each bias into its convolution, and cancels the transposes between them.
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = path = str(Path(folder, "model.onnx"))
        onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        folded = onnx.load(path)
        split_joined_convolutions(folded)
        for number, node in enumerate(folded.graph.node):
            node.name = f"node{number}"
        onnx.save(folded, path)
        logging.disable(logging.WARNING)  # It would advise the folding that has just been done.
        try:
            quantization.quantize_static(
                path,
                path,
                _Feeds(feeds),
                per_channel=True,
                reduce_range=True,  # Weights of 8 bits overflow on processors without VNNI.
                op_types_to_quantize=["Conv", *_BETWEEN_CONVOLUTIONS],
                nodes_to_quantize=_chosen(folded.graph.node),
                extra_options={"ActivationSymmetric": True},  # TensorRT takes no other kind.
            )
        finally:
            logging.disable(logging.NOTSET)
        result = onnx.load(path)
    original = onnx.load_from_string(file)
    for field in ("opset_import", "metadata_props"):
        result.ClearField(field)
        getattr(result, field).extend(getattr(original, field))
    return result.SerializeToString()


def _chosen(nodes: Iterable[onnx.NodeProto]) -> list[str]:
    """The convolutions that another one follows, and the simple steps between those."""
    nodes, chosen = list(nodes), []
    later: set[str] = set()  # values on which some convolution depends
    for node in reversed(nodes):
        if node.op_type == "Conv" or later.intersection(node.output):
            later.update(node.input)
    kinds = {name: node.op_type for node in nodes for name in node.output}
    results: set[str] = set()
    for node in (node for node in nodes if later.intersection(node.output)):
        # OpenVINO's answer is wrong where a convolution in signed integers reads a concatenation.
        convolves = node.op_type == "Conv" and kinds.get(node.input[0]) != "Concat"
        if convolves or (node.op_type in _BETWEEN_CONVOLUTIONS and results.intersection(node.input)):
            chosen.append(node.name)
            results.update(node.output)
    return chosen
