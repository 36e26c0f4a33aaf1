"""The optimisation loop that all three networks share."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.random import Generator
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from leukoscope.core.arrays import RGB, Array
from leukoscope.imaging.windows import resize_to
from leukoscope.pipeline.parallel import Progress

_CHECKPOINT_STEPS = 250


class Task(Protocol):
    """An endless supply of examples, and how to score answers to them."""

    batch_size: int

    def example(self, rng: Generator) -> tuple[RGB, Array]:
        """Draw an image and its target."""

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Return the mean loss of a batch."""


@dataclass(frozen=True)
class Schedule:
    """How long and how fast one network learns.

    Attributes
    ----------
    sizes
        The sides to which successive batches are resized, if any.
    """

    steps: int
    learning_rate: float
    seed: int
    sizes: tuple[int, ...] = ()


def fit(
    net: nn.Module,
    task: Task,
    schedule: Schedule,
    checkpoint: Path,
    progress: Progress,
) -> None:
    """Train ``net`` in place, going on from ``checkpoint`` if it exists."""
    net.to(memory_format=torch.channels_last).train()
    optimiser = torch.optim.AdamW(
        [
            {"params": [p for p in net.parameters() if p.ndim > 1], "weight_decay": 0.05},
            {"params": [p for p in net.parameters() if p.ndim <= 1], "weight_decay": 0.0},
        ],
        fused=True,
    )
    first = _restore(checkpoint, net, optimiser) if checkpoint.exists() else 0
    # Emulated bfloat16 is slower than float32.
    bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    for step in range(first, schedule.steps):
        # Seeding each step makes a resumed run see the same batches as an unbroken one.
        rng = np.random.default_rng([schedule.seed, step])
        examples = [task.example(rng) for _ in range(task.batch_size)]
        if schedule.sizes:
            side = schedule.sizes[step % len(schedule.sizes)]
            examples = [(resize_to(image, side, side), target) for image, target in examples]
        images, targets = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))
        warm_up = min(1, (step + 1) / min(150, 0.1 * schedule.steps))
        decay = (1 + math.cos(math.pi * step / schedule.steps)) / 2
        for group in optimiser.param_groups:
            group["lr"] = schedule.learning_rate * warm_up * decay
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            logits = net(images)
        loss = task.loss(logits.float(), targets)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == schedule.steps:
            _save(checkpoint, net, optimiser, step + 1)
        progress(step + 1, schedule.steps)
    net.eval()


def _save(checkpoint: Path, net: nn.Module, optimiser: torch.optim.Optimizer, step: int) -> None:
    tensors = {f"net/{name}": value for name, value in net.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
    tensors["step"] = torch.tensor(step)
    partial = checkpoint.with_suffix(".partial")
    save_file({name: value.contiguous() for name, value in tensors.items()}, partial)
    partial.replace(checkpoint)


def _restore(checkpoint: Path, net: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    tensors = load_file(checkpoint)
    net.load_state_dict({k[4:]: v for k, v in tensors.items() if k.startswith("net/")})
    parameters = [p for group in optimiser.param_groups for p in group["params"]]
    for key, value in tensors.items():
        if key.startswith("optimiser/"):
            _, index, name = key.split("/")
            parameter = parameters[int(index)]
            # The fused optimiser needs its moments laid out in memory as their parameter is.
            state = value if name == "step" else torch.empty_like(parameter).copy_(value)
            optimiser.state[parameter][name] = state
    return int(tensors["step"])
