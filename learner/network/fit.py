"""Fitting the network to the samples, with a checkpoint from which a later run goes on."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kosumi.engine.errors import EngineError
from kosumi.kernel.files import replacing
from kosumi.learner.network.model import Network
from kosumi.learner.network.muon import Muon
from kosumi.learner.network.samples import Batch, Sampler

# Ownership, with a target at every point, teaches the lead far better than the lead's own loss.
_LOSS_WEIGHTS = {"move": 1.0, "later moves": 0.15, "win": 0.5, "lead": 0.006, "ownership": 36.0}
_MUON_RATE, _MUON_DECAY, _ADAM_RATE = 0.008, 0.03, 0.003
_WARM_UP_STEPS = 150
_SHARE_OF_COOL_DOWN = 0.6
# A batch's statistics shift every point's ownership a little, which adds up to points of noise in
# the lead. The last steps use the fixed statistics that the finished network will have.
_SHARE_WITH_FIXED_NORMS = 0.15
_CHECKPOINT_SECONDS = 60
_MAX_PARTS = 4


class Trainer:
    def __init__(self, checkpoint: Path, blocks: int, width: int) -> None:
        torch.manual_seed(0)
        self._checkpoint, self._shape = checkpoint, [blocks, width]
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network = Network(blocks, width).to(self._device)
        named = dict(self.network.named_parameters())
        kernels = [p for name, p in named.items() if name.endswith("matrix")]
        others = [p for name, p in named.items() if not name.endswith("matrix")]
        self._optimisers: list[tuple[torch.optim.Optimizer, float]] = [
            (Muon(kernels, weight_decay=_MUON_DECAY), _MUON_RATE),
            (torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01), _ADAM_RATE),
        ]
        self.step = 0
        if checkpoint.exists():
            self._resume()

    def fit(self, sampler: Sampler, steps: int, threads: int) -> Iterator[dict[str, float]]:
        """Train up to step number `steps`, giving each step's measures."""
        # Each thread takes a part of the batch whole. For layers this small that is faster than
        # splitting every operation, and it does not stall when other work takes a core.
        parts = min(threads, _MAX_PARTS) if self._device.type == "cpu" else 1
        torch.set_num_threads(max(threads // parts, 1))
        parameters = list(self.network.parameters())
        saved = time.monotonic()
        with ThreadPoolExecutor(parts) as pool:
            while self.step < steps:
                self.network.train(self.step < (1 - _SHARE_WITH_FIXED_NORMS) * steps)
                columns = [np.array_split(column, parts) for column in sampler.batch(self.step)]
                batches = [Batch(*part) for part in zip(*columns, strict=True) if len(part[0])]
                gradients, measures = zip(*pool.map(self._gradients, batches), strict=True)
                for parameter, *shares in zip(parameters, *gradients, strict=True):
                    parameter.grad = torch.stack(shares).mean(0)
                self._update(steps)
                if self.step == steps or time.monotonic() - saved > _CHECKPOINT_SECONDS:
                    self._save()
                    saved = time.monotonic()
                yield {name: fmean(part[name] for part in measures) for name in measures[0]}

    def _gradients(self, batch: Batch) -> tuple[tuple[Tensor, ...], dict[str, float]]:
        measures = self._measure(batch)
        loss = torch.stack([measures[name] * w for name, w in _LOSS_WEIGHTS.items()]).sum()
        gradients = torch.autograd.grad(loss, list(self.network.parameters()))
        return gradients, {name: value.item() for name, value in measures.items()}

    def _update(self, steps: int) -> None:
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 5.0)
        self.step += 1
        cooling = (steps - self.step + 1) / (_SHARE_OF_COOL_DOWN * steps)
        for optimiser, rate in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(self.step / _WARM_UP_STEPS, 1, cooling)
            optimiser.step()

    def _measure(self, batch: Batch) -> dict[str, Tensor]:
        planes, komi, moves, win_rate, lead, ownership = (
            torch.from_numpy(array).to(self._device) for array in batch
        )
        # Without bfloat16 instructions, half precision is slower than single.
        fast = self._device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
        with torch.autocast(self._device.type, torch.bfloat16, enabled=fast):
            policy, win, predicted_lead, owner = self.network(planes, komi)
        surprise = -(moves * functional.log_softmax(policy, 2)).sum(2)
        cross_entropy = functional.binary_cross_entropy_with_logits
        return {
            "move": surprise[:, 0].mean(),
            "later moves": surprise[:, 1:].sum(1).mean(),
            "win": cross_entropy(win, win_rate),
            "lead": functional.huber_loss(predicted_lead, lead, delta=5.0),
            "ownership": cross_entropy(2 * owner, (ownership + 1) / 2),
            "first choice": (policy[:, 0].argmax(1) == moves[:, 0].argmax(1)).float().mean(),
            "lead error": (predicted_lead - lead).abs().mean(),
        }

    def _save(self) -> None:
        state = {
            "shape": self._shape,
            "step": self.step,
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser, _ in self._optimisers],
        }
        with replacing(self._checkpoint) as partial:
            torch.save(state, partial)

    def _resume(self) -> None:
        try:
            state = torch.load(self._checkpoint, self._device, weights_only=True)
        except Exception:  # torch raises many kinds for a damaged file.
            hint = "delete it to start the fitting again; the labels are kept"
            raise EngineError(str(self._checkpoint), "not a checkpoint", hint=hint) from None
        if state["shape"] != self._shape:
            cause = "this run has {} blocks of width {}".format(*state["shape"])
            hint = "give the same --blocks and --width, or delete the checkpoint"
            raise EngineError(str(self._checkpoint), cause, hint=hint)
        self.step = state["step"]
        self.network.load_state_dict(state["network"])
        for (optimiser, _), saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
