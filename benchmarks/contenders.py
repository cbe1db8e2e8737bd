"""Each contender turns a workload into a function that does it once and waits for the result."""

import functools

import jax
import numpy as np
import torch

from benchmarks.twin import counter, detector, layers
from rgbt_jax.data.augment import resize, size_with_short_side
from rgbt_jax.data.batching import stack_pairs
from rgbt_jax.losses.density import density_target
from rgbt_jax.training.devices import Devices
from rgbt_jax.training.step import State, make_step


def ours(work):
    """The step that the training loop runs, or the call under `model.predict`."""
    if not work.training:
        return functools.partial(work.task.predict, jax.device_put(work.weights), [work.example])
    devices, optimizer = Devices(), work.recipe.transformation()
    update = devices.spread(make_step(work.task, optimizer, seed=0))
    state = jax.jit(lambda weights: State.start(weights, optimizer), out_shardings=devices.replicated)(
        work.weights
    )

    def step():
        nonlocal state
        state, _ = jax.block_until_ready(update(state, devices.shard(work.batch)))

    return step


def twin(work, tuned=False, compiled=False):
    """Eager float32, as the field publishes. `tuned` adds channels-last, a fused optimiser and bfloat16."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cudnn.benchmark = True
    layout = torch.channels_last if tuned else torch.contiguous_format
    # Without hardware for it, bfloat16 is many times slower than float32.
    half = tuned and (device == "cuda" or torch.ops.mkldnn._is_mkldnn_bf16_supported())
    autocast = functools.partial(torch.autocast, device, torch.bfloat16, enabled=half)
    network = layers.load_weights(_network(work), work.weights).to(device).train(work.training)
    for weight in (weight for weight in network.parameters() if weight.ndim == 4):
        weight.data = weight.data.contiguous(memory_format=layout)
    if compiled:
        # The detector's lists change length, so only its dense parts are compiled.
        for part in (network.backbone, network.roi_head) if work.model == "detector" else (network,):
            part.compile(dynamic=None if work.model == "detector" else False)

    def images(pair):
        return [
            torch.from_numpy(x).to(device).permute(0, 3, 1, 2).contiguous(memory_format=layout)
            for x in (pair.rgb, pair.aux)
        ]

    @torch.inference_mode()
    def predict():
        size = size_with_short_side(work.example.labels.size, getattr(work.task, "short_side", 0))
        with autocast():
            return jax.tree.map(torch.Tensor.cpu, network(*images(stack_pairs([resize(work.example, size)]))))

    if not work.training:
        return predict
    loss_of = _loss(work, network, images, device)
    kind = (
        torch.optim.Adam
        if work.recipe.optimizer == "adam"
        else functools.partial(torch.optim.SGD, momentum=0.9)
    )
    optimizer = kind(
        network.parameters(),
        work.recipe.learning_rate,
        weight_decay=work.recipe.weight_decay,
        fused=tuned or None,
    )

    def step():
        optimizer.zero_grad()
        with autocast():
            loss = loss_of()
        loss.backward()
        if work.recipe.clip_norm:
            torch.nn.utils.clip_grad_norm_(network.parameters(), work.recipe.clip_norm)
        optimizer.step()
        return loss.item()

    return step


def _network(work):
    if work.model == "pretraining":
        return counter.MaskedAutoencoder(work.task.model.backbone)
    return (detector.Detector if work.model == "detector" else counter.Counter)(work.task.model)


def _loss(work, network, images, device):
    """The twin gets its targets and masks ready-made, as from a data loader. Ours makes them in its step."""
    task, batch = work.task, work.batch

    def tensor(array):
        return torch.tensor(np.asarray(array), device=device)

    if work.model == "detector":
        labels = jax.tree.map(lambda x: x.to(device), detector.unpadded_labels(batch.targets))
        return lambda: network.loss(task, *images(batch.pair), labels)
    if work.model == "pretraining":
        masked, union = jax.tree.map(np.array, task.mask(batch.pair, batch.keys))
        return lambda: counter.reconstruction_loss(
            network(*images(masked)), images(batch.pair), tensor(union)
        )
    points, sigmas = batch.targets
    if task.objective == "squared_error":
        target = tensor(jax.vmap(density_target)(points, sigmas, batch.pair.valid))
        return lambda: ((network(*images(batch.pair)) - target) / network.unit).square().sum() / len(target)
    people = [tensor(xy[valid]) for xy, valid in zip(points.xy, points.valid, strict=True)]

    def bayesian():
        pairs = zip(network(*images(batch.pair)), people, strict=True)
        return sum(counter.bayesian_loss(*image, 8, task.background_distance) for image in pairs) / len(
            people
        )

    return bayesian


CONTENDERS = {
    "ours": ours,
    "ours_python": ours,
    "eager": twin,
    "tuned": functools.partial(twin, tuned=True),
    "compiled": functools.partial(twin, tuned=True, compiled=True),
}
