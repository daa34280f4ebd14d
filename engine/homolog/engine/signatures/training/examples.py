"""Prepared training examples, held on the device, and batches of them."""

from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from homolog.engine.signatures.settings import TrainingSettings


class Batch(NamedTuple):
    rows: Tensor
    identities: Tensor
    families: Tensor
    poses: Tensor


class _Identity(NamedTuple):
    number: int
    family: int
    start: int
    length: int
    group_start: int


class Examples:
    """Examples by identity. More may be added while training runs."""

    def __init__(self, capacity: int, device: torch.device) -> None:
        self.capacity, self.device, self.count = capacity, device, 0
        self._rows = torch.empty(0)
        self._groups: list[list[_Identity]] = []
        self._identities = 0

    def add(self, group: Sequence[NDArray[Any]], family: int = 0) -> None:
        """Add identities, each as (examples, rows, channels), that look alike and are in the same poses in turn.

        A group is kept together in a batch. Those of one `family`, such as a species, are kept nearer than the rest.
        """
        rows = torch.from_numpy(np.concatenate(group))
        if not self.count:
            self._rows = rows.new_empty((self.capacity, *rows.shape[1:]), device=self.device)
        self._rows[self.count : self.count + len(rows)] = rows
        identities, first = [], self.count
        for examples in group:
            identities.append(_Identity(self._identities, family, self.count, len(examples), first))
            self._identities += 1
            self.count += len(examples)
        self._groups.append(identities)

    @property
    def rows(self) -> Tensor:
        """(examples, rows, channels), in the order that they were added."""
        return self._rows[: self.count]

    def with_rows(self, rows: Tensor) -> "Examples":
        """The same identities, each example described by other rows."""
        other = copy(self)
        other._rows = rows
        return other

    def batch(self, settings: TrainingSettings, random: np.random.Generator) -> Batch:
        available = len(self._groups)
        groups = random.choice(available, min(settings.identities, available), replace=False)
        chosen = [identity for group in groups for identity in self._groups[group]][: settings.identities]
        numbers, families, starts, counts, group_starts = np.repeat(chosen, settings.poses, axis=0).T
        # An identity's examples, like an example's rows, are taken one from each of as many equal stretches.
        stretch = np.arange(len(starts)) % settings.poses
        examples = starts + ((stretch + random.random(len(starts))) * counts / settings.poses).astype(int)
        length = self._rows.shape[1]
        points = min(settings.points, length)
        rows = ((np.arange(points) + random.random((len(starts), 1))) * length / points).astype(int)
        flat, *labels = (
            torch.from_numpy(values).to(self.device, non_blocking=True)
            for values in (
                (examples[:, None] * length + rows).ravel(),
                numbers,
                families,
                examples - starts + group_starts,
            )
        )
        return Batch(self._rows.flatten(0, 1).index_select(0, flat).unflatten(0, rows.shape), *labels)
