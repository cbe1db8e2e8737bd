"""A model from an ONNX file. It runs in OpenVINO, and nothing here imports JAX."""

import dataclasses
import functools
import json
import sys
import threading
import types
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cameras.images import Size, show_size
from rgbt_jax.cameras.levels import HOLE_DISTANCE
from rgbt_jax.cameras.rig import same_shape
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Example, Image
from rgbt_jax.formats.migrations import current_contract
from rgbt_jax.formats.stored_model import StoredModel
from rgbt_jax.pipeline.augment import resize
from rgbt_jax.predictions import Prediction
from rgbt_jax.tasks.answers import Answer, as_prediction, point_marks, resized_density, with_points

METADATA_KEY = "rgbt_jax"
INSTALL = "pip install openvino"


def as_inputs(cameras: Cameras, pair: Example) -> dict[str, np.ndarray]:
    """An aligned and scaled pair, as a file takes it."""
    if cameras.scaling == "eight_bit":
        return {"rgb": _bytes(pair.rgb), "aux": _bytes(pair.aux)}
    aux = pair.aux.astype(np.float32, copy=False)
    if cameras.scaling == "depth":  # Black stands for a camera that is left out, and zero would be a hole.
        aux = np.maximum(aux[..., 0], 1e-6) * np.float32(HOLE_DISTANCE * cameras.high / 255)
    return {"rgb": _bytes(pair.rgb), "aux": aux}


def _bytes(image: Image) -> Image:
    return np.ascontiguousarray(image if image.dtype == np.uint8 else np.rint(image), np.uint8)


@dataclasses.dataclass(frozen=True)
class FilePredictor:
    """Stands in for the Predictor that was exported. Its settings are attributes, as they were there."""

    run: Callable[[dict[str, np.ndarray]], Answer]
    contract: dict[str, Any]
    cameras: Cameras
    settings: Mapping[str, Any]

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("settings", ()):
            raise AttributeError(name)
        return self.settings[name]

    @property
    def OUTPUTS(self) -> Mapping[str, str]:
        return self.contract["outputs"]

    @property
    def network(self) -> types.SimpleNamespace:
        return types.SimpleNamespace(**self.contract["architecture"])

    def replace(self, **settings: Any) -> Self:
        return dataclasses.replace(self, settings={**self.settings, **settings})

    def working_size(self, size: Size) -> Size:
        height, width, _ = self.contract["inputs"]["rgb"]["shape"]
        if size != (height, width) and not (self.short_side and same_shape(size, (height, width))):
            raise InputError(
                f"This file takes frames of {show_size((height, width))}"
                f"{', or any of that shape' if self.short_side else ''}. "
                f"Export the model again with --size={show_size(size)}."
            )
        return height, width

    def predict(self, params: None, examples: Sequence[Example], canvas: object = None) -> list[Prediction]:
        return [
            as_prediction(self._answer(example), self.settings.get("threshold", 0)) for example in examples
        ]

    def _answer(self, example: Example) -> Answer:
        size = example.rgb.shape[:2]
        working = self.working_size(size)
        answer = self.run(as_inputs(self.cameras, resize(example, working)))
        share = self.settings.get("point_share", 0)
        if share:  # The file marked its points at its own threshold and size.
            answer["density"] = answer["density"] - share * point_marks(answer, self.contract["threshold"])
        zoom = np.divide(size, working)[::-1].astype(np.float32)
        for name in answer.keys() & {"all_boxes", "all_points"}:
            answer[name] = answer[name] * np.resize(zoom, answer[name].shape[1])
        if "density" in answer:
            answer["density"] = resized_density(answer["density"], working, size)
        if "all_points" in answer:
            answer["density"] = with_points(answer["density"], answer, self.threshold, share)
        return answer


@dataclasses.dataclass(frozen=True)
class _LateScoring:
    """The task's Scoring, which is made on first use because the tasks import JAX."""

    contract: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        from rgbt_jax.tasks.kinds import TASKS

        return getattr(TASKS[self.contract["task"]].SCORING(**self.contract["scoring"]), name)


def read_exported(source: Path | bytes, dtype: str = "auto") -> StoredModel:
    """`dtype` is that of the layers which are not in integers."""
    if dtype not in ("auto", "float32", "bfloat16"):
        raise InputError(f"dtype is {dtype!r}: use auto, float32 or bfloat16.")
    if isinstance(source, Path) and not source.is_file():
        raise InputError(f"There is no model at {source}. Check the path.")
    core, name = _core(), source if isinstance(source, Path) else "The exported file"
    try:
        # From bytes, so that the file cannot name others to read.
        graph = core.read_model(source.read_bytes() if isinstance(source, Path) else source)
        contract = current_contract(json.loads(graph.get_rt_info(["framework", METADATA_KEY]).astype(str)))
        cameras = Cameras.from_json(contract["cameras"])
        precision = {"INFERENCE_PRECISION_HINT": "bf16" if dtype == "bfloat16" else "f32"}
        request = core.compile_model(
            graph, "CPU", precision | {"ENABLE_CPU_PINNING": False}
        ).create_infer_request()
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except (RuntimeError, ValueError, KeyError, TypeError) as error:
        cause = str(error).strip().splitlines()[-1]
        raise InputError(
            f"{name} is damaged, or is not from `rgbt export` ({cause}). Export it again."
        ) from error
    lock = threading.Lock()

    def run(inputs: dict[str, np.ndarray]) -> Answer:
        with lock:
            outputs = request.infer(inputs)
        return {output: outputs[output] for output in contract["outputs"]}

    predictor = FilePredictor(run, contract, cameras, contract["settings"])
    return StoredModel(predictor, None, cameras, _LateScoring(contract), contract["provenance"])  # type: ignore[arg-type]


@functools.cache
def _core() -> Any:
    # OpenVINO reports its import to Intel unless this module is missing.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    try:
        import openvino
    except ModuleNotFoundError:
        raise InputError(f"An ONNX file runs in OpenVINO. Install it with: {INSTALL}") from None
    return openvino.Core()
