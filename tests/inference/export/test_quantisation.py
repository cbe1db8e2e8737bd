import numpy as np
import onnx
import pytest

from benchmarks.workloads import random_weights
from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.inference.export.onnx_file import to_onnx
from rgbt_jax.inference.export.quantisation import in_integers
from rgbt_jax.inference.exported import as_inputs, read_exported
from rgbt_jax.inference.model import Model
from rgbt_jax.models.counter import Counter
from rgbt_jax.tasks.counting.prediction import CountPredictor
from rgbt_jax.tasks.counting.scoring import CountScoring


@pytest.mark.parametrize("fusion", ["late", "mat"])
def test_the_layer_that_joins_the_streams_runs_in_integers_and_stays_near_float32(fusion):
    network, scene = Counter(fusion=fusion, width=0.1), Scenes((64, 96), pairs=(1, 0, 0)).splits()["train"][0]
    model = Model(CountPredictor(network), random_weights(network), Cameras(), CountScoring())
    file = in_integers(to_onnx(model, (64, 96)), iter([as_inputs(model.cameras, scene)]))

    graph = onnx.load_from_string(file).graph
    kernels = [
        x for x in map(onnx.numpy_helper.to_array, graph.initializer) if x.dtype == np.int8 and x.ndim == 4
    ]
    # Without VNNI, a processor adds two products of a weight and an unsigned byte in 16 bits.
    assert 2 * 255 * max(np.abs(kernel.astype(int)).max() for kernel in kernels) < 2**15
    nodes = graph.node
    makers = {name: node.op_type for node in nodes for name in node.output}
    in_float = [node for node in nodes if node.op_type == "Conv" and node.input[1] not in makers]
    assert len(in_float) == 1  # the last layer
    found, expected = (
        each.predictor.predict(each.params, [scene])[0].density for each in (read_exported(file), model)
    )
    assert np.abs(found - expected).mean() < 0.2 * np.abs(expected).mean()
