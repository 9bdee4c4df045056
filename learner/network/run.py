"""The stages of a training run. Each keeps its results in one folder, and skips what is there."""

import itertools
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path

import numpy as np

from kosumi.engine.errors import EngineError
from kosumi.engine.katago import KataGo, packaged_net
from kosumi.engine.network.runtime import Network
from kosumi.kernel.files import replacing
from kosumi.learner.network import corpus, labels
from kosumi.learner.network.export import export
from kosumi.learner.network.fit import Trainer
from kosumi.learner.network.restore import restore
from kosumi.learner.network.samples import Sampler

Progress = Callable[[str, int, int], AbstractContextManager[Callable[[], object]]]
_BATCH_SIZE = 64
_CALIBRATION_BATCHES = 64
_MOST_VALIDATION_LABELS = 2000
_USUALLY_HELD_OUT = ("master60", "leesedol5")


class TrainingRun:
    def __init__(
        self, folder: Path, threads: int, progress: Progress, tell: Callable[[str], None]
    ) -> None:
        self._folder, self._threads, self._progress, self._tell = folder, threads, progress, tell

    @cached_property
    def _corpus(self) -> corpus.Corpus:
        return corpus.Corpus.load(self._folder / "corpus.npz")

    def _labels(self, split: int) -> Path:
        return self._folder / "labels" / corpus.SPLIT_NAMES[split]

    def gather(self, games: Path, hold_out: list[Path] | None) -> None:
        """Read and split the games, and list each one's split in `split.tsv`."""
        if (self._folder / "corpus.npz").exists():
            self._tell(f"Resuming with the games already gathered in {self._folder}.")
        else:
            beside = [games.parent / name for name in _USUALLY_HELD_OUT]
            held = hold_out or [path for path in beside if path.is_dir()]
            self._tell(f"Reading {games}; holding out {', '.join(map(str, held)) or 'nothing'}.")
            protected = list(itertools.chain(*map(corpus.records, held)))
            built, left_out = corpus.build_corpus(corpus.records(games), protected)
            if not (built.split == corpus.TRAIN).any():
                raise EngineError(str(games), "no game is left to train on")
            built.save(self._folder / "corpus.npz")
            self._tell(f"Left out {left_out} records that are repeats, illegal or too short.")
        splits = [corpus.SPLIT_NAMES[split] for split in self._corpus.split]
        with replacing(self._folder / "split.tsv") as partial:
            rows = (
                f"{name}\t{split}\n" for name, split in zip(self._corpus.name, splits, strict=True)
            )
            partial.write_text("".join(["game\tsplit\n", *rows]), "utf-8", "replace")
        self._tell(
            "Games: " + ", ".join(f"{splits.count(n)} {n}" for n in corpus.SPLIT_NAMES) + "."
        )

    def label(self, count: int, program: str, model: Path | None, seed: int) -> None:
        counts = {
            corpus.TRAIN: count,
            corpus.VALIDATION: min(count // 50 + 1, _MOST_VALIDATION_LABELS),
        }
        work = [
            (split, shard, min(wanted, labels.SHARD))
            for split, wanted in counts.items()
            if (self._corpus.split == split).any()
            for shard in labels.missing_shards(self._labels(split), wanted)
        ]
        if not work:
            return
        with (
            KataGo(program, model or packaged_net(program), self._threads) as teacher,
            self._progress("Labelling", len(work), 0) as advance,
        ):
            for split, shard, size in work:
                folder = self._labels(split)
                labels.label_shard(teacher, self._corpus, split, folder, shard, size, seed)
                advance()

    def fit(self, steps: int, blocks: int, width: int, start: Path | None, weights: Path) -> None:
        labelled = labels.load_labels(self._labels(corpus.TRAIN))
        if not len(labelled):
            raise EngineError(str(self._labels(corpus.TRAIN)), "the teacher labelled no position")
        sampler = Sampler(self._corpus, labelled, _BATCH_SIZE)
        trainer = Trainer(self._folder / "checkpoint.pt", blocks, width)
        small = Sampler(self._corpus, labelled, 16, window=1)
        batches = [small.batch(n) for n in range(min(len(small), _CALIBRATION_BATCHES))]
        if start and not trainer.step:
            restore(trainer.network, start, batches)
        with self._progress("Fitting", steps, min(trainer.step, steps)) as advance:
            for _ in trainer.fit(sampler, steps, self._threads):
                advance()
        export(trainer.network, batches, weights)

    def validate(self, weights: Path) -> dict[str, float]:
        """How the exported weights do on positions from games that they never saw."""
        labelled = labels.load_labels(self._labels(corpus.VALIDATION))
        labelled = labelled[labelled["detour"][:, 0] == labels.NO_MOVE]
        if not len(labelled):
            return {"positions": 0}
        network, sampler = Network(weights), Sampler(self._corpus, labelled, 8, window=1)
        hits, errors = [], []
        for batch in map(sampler.batch, range(len(sampler))):
            outputs = network(batch.planes, batch.komi)
            hits.append(outputs.policy.argmax(1) == batch.policy[:, 0].argmax(1))
            errors.append(abs(outputs.lead - batch.lead))
        return {
            "positions": len(labelled),
            "first_choice": round(float(np.concatenate(hits).mean()), 3),
            "lead_error": round(float(np.concatenate(errors).mean()), 2),
        }
