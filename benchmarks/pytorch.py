"""The twin's side of each workload, written as research code is. See `benchmarks.ours`."""

import functools
import os

import jax
import numpy as np
import torch
from torch.utils.data import DataLoader
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.twin import counter, detector, layers
from rgbt_jax.losses.density import density_target
from rgbt_jax.pipeline.batching import stack_pairs
from rgbt_jax.predictions import Prediction

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Twin:
    """Eager float32. `tuned` adds channels-last, a fused optimiser and bfloat16."""

    def __init__(self, work, tuned=False, compiled=False):
        torch.backends.cudnn.benchmark = True
        self.work, self.tuned = work, tuned
        self.layout = torch.channels_last if tuned else torch.contiguous_format
        # Without hardware for it, bfloat16 is many times slower than float32.
        half = tuned and (DEVICE == "cuda" or torch.ops.mkldnn._is_mkldnn_bf16_supported())
        self.autocast = functools.partial(torch.autocast, DEVICE, torch.bfloat16, enabled=half)
        network = layers.load_weights(_network(work), work.weights).to(DEVICE).train(work.training)
        for weight in (weight for weight in network.parameters() if weight.ndim == 4):
            weight.data = weight.data.contiguous(memory_format=self.layout)
        if compiled:
            (network.backbone if work.model == "detector" else network).compile(
                dynamic=False, mode="reduce-overhead" if DEVICE == "cuda" else None
            )
        if compiled and work.model == "detector":
            network.roi_head.compile()  # Its number of ROIs can change, so it gets no CUDA graph.
        self.network = network

    def train(self, tick):
        step, batch = self._step(), self.work.pipeline.batch(0)
        # On the device already, as ours is.
        images = [x.to(DEVICE) for x in _tensors(batch.pair)]
        steps = 10 if DEVICE == "cuda" else 1
        while True:
            [step(images, batch.targets) for _ in range(steps)][-1].item()
            tick(steps)

    def epoch(self, tick):
        def read(index):
            example = pipeline.augmentation(pipeline.split[index], np.random.default_rng(index))
            return _tensors(stack_pairs([example])), pipeline.targets(example.labels)

        pipeline, step = self.work.pipeline, self._step()
        loader = self._loader(read, 1, lambda samples: samples[0])
        while True:
            for images, targets in loader:
                loss = step(images, jax.tree.map(lambda x: np.asarray(x)[None], targets))
            loss.item()
            tick()

    def evaluate(self, tick):
        split = self.work.split
        loader = self._loader(split.__getitem__, 8 if self.tuned and DEVICE == "cuda" else 1, self._inputs)
        while True:
            self.work.task.SCORING().score(
                [found for images in loader for found in self._predict(images)], split
            )
            tick()

    def predict(self, tick):
        example = self.work.split[0]
        while True:
            self._predict(self._inputs([example]))
            tick()

    def command(self, tick):
        """Only reading and predicting: the twin pays nothing for starting or for loading its weights."""
        while True:
            for example in self.work.split:
                self._predict(self._inputs([example]))
            tick()

    def _loader(self, read, batch_size, collate):
        return DataLoader(
            range(self.work.count),
            batch_size,
            collate_fn=lambda indices: collate([read(index) for index in indices]),
            num_workers=min(8, os.cpu_count() - 1),
            multiprocessing_context="fork",
            persistent_workers=True,
            pin_memory=DEVICE == "cuda",
        )

    def _inputs(self, examples):
        return _tensors(self.work.task.predictor.prepare(examples))

    def _placed(self, images):
        return [
            x.to(DEVICE, non_blocking=True).float().permute(0, 3, 1, 2).contiguous(memory_format=self.layout)
            for x in images
        ]

    @torch.inference_mode()
    def _predict(self, images):
        with self.autocast():
            found = jax.tree.map(lambda x: x.cpu().numpy(), self.network(*self._placed(images)))
        if self.work.model == "detector":
            return [Prediction(len(scores), boxes=boxes, scores=scores) for boxes, scores in found]
        return [Prediction(density.sum(), density) for density in found]

    def _step(self):
        recipe, loss_of = self.work.recipe, self._loss()
        kind = (
            torch.optim.Adam
            if recipe.optimizer == "adam"
            else functools.partial(torch.optim.SGD, momentum=0.9)
        )
        weights = list(self.network.parameters())
        optimizer = kind(
            weights, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=self.tuned or None
        )

        def step(images, targets):
            optimizer.zero_grad()
            with self.autocast():
                loss = loss_of(self._placed(images), targets)
            loss.backward()
            if recipe.clip_norm:
                torch.nn.utils.clip_grad_norm_(weights, recipe.clip_norm)
            optimizer.step()
            return loss.detach()

        return step

    def _loss(self):
        """The twin gets one batch's density maps and masks ready-made. Ours makes them in every step."""
        task, network, batch = self.work.task, self.network, self.work.pipeline.batch(0)

        def placed(array):
            return torch.as_tensor(np.array(array)).to(DEVICE, non_blocking=True)

        def detection(images, targets):
            return network.loss(task, *images, jax.tree.map(placed, detector.unpadded_labels(targets)))

        def bayesian(images, targets):
            people = [placed(xy[valid]) for xy, valid in zip(targets[0].xy, targets[0].valid, strict=True)]
            pairs = zip(network(*images), people, strict=True)
            return sum(counter.bayesian_loss(*pair, 8, task.background_distance) for pair in pairs) / len(
                people
            )

        if self.work.model == "detector":
            return detection
        if self.work.model == "pretraining":
            masked, union = jax.tree.map(np.array, task.mask(batch.pair, batch.keys))
            masked, union = self._placed(_tensors(masked)), placed(union)
            return lambda images, _: counter.reconstruction_loss(network(*masked), images, union)
        if task.objective == "bayesian":
            return bayesian
        target = placed(jax.vmap(density_target)(*batch.targets[:2], batch.pair.valid))
        return lambda images, _: ((network(*images) - target) / network.unit).square().sum() / len(target)


def _tensors(pair):
    return [torch.from_numpy(x) for x in (pair.rgb, pair.aux)]


def _network(work):
    if work.model == "pretraining":
        return counter.MaskedAutoencoder(work.task.model.backbone)
    return (detector.Detector if work.model == "detector" else counter.Counter)(work.task.model)


def run(work, tick, **options):
    getattr(Twin(work, **options), work.mode)(tick)


def operations(work):
    """Floating-point operations in one step or one prediction, with convolutions counted as direct ones."""
    twin, batch = Twin(work), work.pipeline.batch(0)
    with FlopCounterMode(display=False) as counted:
        if work.training:
            twin._step()(_tensors(batch.pair), batch.targets)
        else:
            twin.network.requires_grad_(False)(*twin._placed(twin._inputs([work.split[0]])))
    return counted.get_total_flops() * work.count


def peak_device_bytes():
    return torch.cuda.max_memory_allocated() if DEVICE == "cuda" else None
