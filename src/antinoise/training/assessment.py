"""How good a selector is: how often it names the label, and the decibels that its choices cost."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.training.examples import Labeller
from antinoise.training.tracks import Track


@dataclass(frozen=True)
class Assessment:
    """
    Attributes:
        mean_loss_db: Reduction lost against the best filter for each track.
        constant_loss_db: What the best single filter, held for all tracks, loses.
        confusion: Counts of tracks, [label][choice].
    """

    tracks: int
    accuracy: float
    mean_loss_db: float
    worst_loss_db: float
    constant_loss_db: float
    confusion: list[list[int]]


def assess(
    selector: Callable[[Array], int], tracks: Iterable[Track], labeller: Labeller
) -> Assessment | None:
    """Silent tracks have no best filter, and are left out. None if all were silent."""
    labels, choices, losses = [], [], []
    for track in tracks:
        if np.ptp(track.samples, axis=1).any():
            reductions = labeller.reductions_db(track.samples)
            scores = reductions if labeller.labels == "reduction" else labeller(track)
            labels.append(int(scores.argmax()))
            choices.append(selector(track.samples))
            losses.append(reductions.max() - reductions)
    if not labels:
        return None
    lost = np.array(losses)
    chosen = lost[np.arange(len(lost)), choices]
    confusion = np.zeros((lost.shape[1],) * 2, int)
    np.add.at(confusion, (labels, choices), 1)
    return Assessment(
        tracks=len(lost),
        accuracy=float(confusion.trace() / len(lost)),
        mean_loss_db=float(chosen.mean()),
        worst_loss_db=float(chosen.max()),
        constant_loss_db=float(lost.mean(0).min()),
        confusion=confusion.tolist(),
    )
