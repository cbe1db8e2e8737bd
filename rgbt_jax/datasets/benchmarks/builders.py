"""The TFDS builders. They need no TensorFlow, and they build again whenever their source has changed."""

import concurrent.futures
import contextlib
import dataclasses
import functools
import json
import logging
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import filelock
import tensorflow_datasets as tfds
import tqdm
from tensorflow_datasets.core.dataset_builder import ShardBasedBuilder

from rgbt_jax.datasets import archives, sources
from rgbt_jax.datasets.benchmarks import records
from rgbt_jax.datasets.benchmarks.benchmark import Benchmark
from rgbt_jax.datasets.survey import SPLIT_ORDER, Entry, Survey
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Labels

# TFDS holds one shard's examples in memory. Its usual builder would hold a gigabyte of them.
_PAIRS_IN_A_SHARD = 200
_MOST_THREADS = 8
_log = logging.getLogger(__name__)


class BenchmarkBuilder(ShardBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    VERSION = tfds.core.Version(records.VERSION)
    BENCHMARK: ClassVar[Benchmark]

    def __init__(self, *, file_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(file_format=file_format or "array_record", **kwargs)

    def _info(self) -> tfds.core.DatasetInfo:
        return tfds.core.DatasetInfo(
            builder=self,
            description=f"{self.BENCHMARK.title}. Points are (x, y) and boxes (x1, y1, x2, y2), in pixels.",
            features=records.features(self.BENCHMARK),
            homepage=self.BENCHMARK.homepage,
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,  # Equal scores make the miss rate depend on the order of the frames.
        )

    def download_and_prepare(self, *, download_config: Any = None, **kwargs: Any) -> None:
        config = download_config or tfds.download.DownloadConfig()
        self.prepare_from(config.manual_dir or "", config=config, **kwargs)

    def prepare_from(
        self, root: str | os.PathLike, train_frames: str = "", config: Any = None, **kwargs: Any
    ) -> None:
        """Builds from `root`, unless the build in place is of the same images and labels."""
        home = Path(self.data_dir).parent
        memo_path = home / "source.json"
        memo = json.loads(memo_path.read_bytes()) if memo_path.exists() else {}
        survey = self._find_source(root, train_frames, memo.get("root"))
        if survey is None:
            return
        survey.report()
        home.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(home / "build.lock"):
            # Reading every image takes minutes on a slow disk, so the digest is kept while none is touched.
            stamp = archives.stamp(path for entry in survey.entries() for path in (entry.rgb, entry.aux))
            digest = memo["images"] if memo.get("stamp") == stamp else survey.image_digest()
            self._build(survey, survey.fingerprint(digest), config or tfds.download.DownloadConfig(), kwargs)
            memo = {"root": str(survey.root.absolute()), "stamp": stamp, "images": digest}
            (home / "source.tmp").write_text(json.dumps(memo))
            (home / "source.tmp").replace(memo_path)

    def _find_source(
        self, root: str | os.PathLike, train_frames: str, last_root: str | None
    ) -> Survey | None:
        """With no root: the manual folder, then the last source, then None for the build as it is."""
        data_dir = sources.data_directory(self.data_dir_root)
        manual = sources.manual_directory(data_dir)
        failures = []
        places: list[str | os.PathLike] = [root] if root else [manual, last_root or manual]
        for place in dict.fromkeys(places):
            try:
                return sources.survey_benchmark(
                    self.BENCHMARK, Path(place).expanduser(), data_dir, train_frames
                )
            except sources.NoDataError as error:
                failures.append(error)
        if root or not self.is_prepared():
            raise failures[0]
        _log.info("Using the build in %s, whose source is no longer at %s.", self.data_dir, last_root)
        return None

    def _build(self, survey: Survey, fingerprint: str, config: Any, options: dict[str, Any]) -> None:
        folder = Path(self.data_dir)
        if self.is_prepared():  # perhaps by another process, while this one waited for the lock
            self.info.read_from_directory(folder)
            same = self.info.metadata.get("fingerprint") == fingerprint
            if same and self._is_whole() and not config.download_mode.overwrite_dataset:
                return
            # Renamed first, since a deletion that is cut short would leave what looks like a build.
            shutil.rmtree(folder.with_name("incomplete.stale"), ignore_errors=True)
            folder.rename(folder.with_name("incomplete.stale"))
        for leftover in folder.parent.glob("*incomplete*"):
            shutil.rmtree(leftover)
        _log.info("Building %s from %s into %s", self.name, survey.root, folder)
        self._splits = {name: survey.splits[name] for name in SPLIT_ORDER if survey.splits.get(name)}
        # The labels are stored a second time, so that they load without reading every image.
        labels = {
            name: [records.labels_to_json(entry.labels) for entry in entries]
            for name, entries in self._splits.items()
        }
        self.info.metadata.update(fingerprint=fingerprint, partial=survey.partial, labels=labels)
        self._progress = tqdm.tqdm(total=len(survey.entries()), unit="pair", leave=False, disable=None)
        with self._progress, contextlib.redirect_stdout(sys.stderr):  # TFDS prints its messages.
            super().download_and_prepare(
                download_config=dataclasses.replace(config, try_download_gcs=False), **options
            )

    def _is_whole(self) -> bool:
        return all(
            sum(Path(path).stat().st_size for path in split.filepaths if Path(path).exists())
            == split.num_bytes
            for split in self.info.splits.values()
        )

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, list[Any]]:
        return {
            name: [
                functools.partial(self._examples, entries[start : start + _PAIRS_IN_A_SHARD], start)
                for start in range(0, len(entries), _PAIRS_IN_A_SHARD)
            ]
            for name, entries in self._splits.items()
        }

    def _examples(self, entries: list[Entry], start: int) -> Iterator[tuple[int, dict[str, Any]]]:
        with concurrent.futures.ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            for key, example in enumerate(pool.map(records.example, entries), start):
                self._progress.update()
                yield key, example

    def labels(self, split: str) -> list[Labels]:
        return [records.labels_from_json(stored) for stored in self.info.metadata["labels"][split]]

    def encoded_pairs(self, split: str) -> "EncodedPairs":
        # TFDS's decoder ignores EXIF and drops bits; `Cameras.prepare` does the decoding.
        skip = {"rgb": tfds.decode.SkipDecoding(), "aux": tfds.decode.SkipDecoding()}
        names = [stored["id"] for stored in self.info.metadata["labels"][split]]
        return EncodedPairs(self.as_data_source(split, decoders=skip), names, self.data_dir)


@dataclasses.dataclass(frozen=True)
class EncodedPairs:
    source: Any
    names: list[str]
    folder: str

    def __call__(self, index: int) -> tuple[bytes, bytes]:
        try:
            record = self.source[index]
            if record["id"] not in (self.names[index], self.names[index].encode()):
                raise RuntimeError("it holds other pairs than when it was opened")
        except RuntimeError as error:
            raise InputError(
                f"The build in {self.folder} is damaged or was replaced ({error}). Delete it and run again."
            ) from None
        return record["rgb"], record["aux"]


class RgbtCc(BenchmarkBuilder):
    BENCHMARK = sources.BENCHMARKS["rgbt_cc"]


class ShanghaitechRgbd(BenchmarkBuilder):
    BENCHMARK = sources.BENCHMARKS["shanghaitech_rgbd"]


class Kaist(BenchmarkBuilder):
    BENCHMARK = sources.BENCHMARKS["kaist"]


class Cvc14(BenchmarkBuilder):
    BENCHMARK = sources.BENCHMARKS["cvc14"]


def prepared(name: str, root: str, data_dir: str = "", train_frames: str = "") -> BenchmarkBuilder:
    """The benchmark's builder, with a build that matches `root`."""
    kind = next(kind for kind in (RgbtCc, ShanghaitechRgbd, Kaist, Cvc14) if kind.BENCHMARK.name == name)
    builder = kind(data_dir=sources.data_directory(data_dir))
    builder.prepare_from(root, train_frames)
    return builder
