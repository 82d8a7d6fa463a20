"""Train a selector for a plant and a bank, write it, and test the file that was written."""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from antinoise import limits
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.signal import Signal
from antinoise.design.filters.bands import band_bank
from antinoise.design.filters.bank import Bank
from antinoise.design.filters.sub_bands import sub_band_bank
from antinoise.design.fitting.recordings import check_references
from antinoise.errors import InputError
from antinoise.files.kinds import SELECTOR
from antinoise.files.output import PathLike, check_destination, whole_file, whole_folder
from antinoise.selection.features import FEATURES
from antinoise.selection.network import NetworkSelector, load_selector
from antinoise.selection.stamp import WEIGHTS, Stamp, sketch
from antinoise.training import networks
from antinoise.training.assessment import Assessment, assess, assess_weights
from antinoise.training.checkpoint import Checkpoint
from antinoise.training.descent import descend
from antinoise.training.examples import Labeller, WeightsLabeller, near_borders, sources
from antinoise.training.export import to_onnx
from antinoise.training.recipes import MOST_TRACKS, Recipe, preset
from antinoise.training.tracks import Source, Track

CPU_CACHE_BYTES = 2**30
HIGHEST_WAVEFORM_RATE = 96_000  # a waveform network's memory grows with the samples in a frame
_TRAINING, _TEST = 1, 2  # separate streams of random numbers, so that no test track was trained on


@dataclass(frozen=True)
class Trained:
    """
    Attributes:
        assessments: On fresh ``"generated"`` tracks and, if there were recordings, on the ``"recorded"``
            ends that were held out.
        training_cpu_s: Processor time spent on making tracks and on fitting, since any resumption.
    """

    selector: NetworkSelector
    parameters: int
    training_cpu_s: float
    assessments: dict[str, Assessment]


def train_selector(
    plant: Plant,
    out: PathLike,
    *,
    bank: Bank | None = None,
    taps: int = 1024,
    network: str = "compact",
    labels: str = "reduction",
    recipe: Recipe | None = None,
    recordings: Mapping[str, Signal] | None = None,
    recorded_share: float = 0.5,
    test_tracks: int = 10_000,
    seed: int = 0,
    device: str = "auto",
    progress: Callable[[float], None] = lambda done: None,
) -> Trained:
    """Train a network to choose from `bank` (by default `band_bank(plant, taps)`), and write it as ONNX.

    An interrupted run leaves ``<out>.checkpoint``, and the same call carries on from there.

    Args:
        network: compact, paper, m3, m5, m11, m18 or m34-res.
        labels: ``"reduction"``, the filter that cancels most, or ``"overlap"``, the nearest band. Or
            ``"weights"``, for `GFANC` with the same `taps` and `bank`, if any.
        recipe: By default ``preset("quick", network, labels)``.
        recordings: The user's own noises by name, at the plant's rate, one channel for each reference.
        recorded_share: How many of the training tracks come from `recordings`, if there are any.
        device: ``"cpu"``, ``"cuda"``, or ``"auto"`` for CUDA where there is one.
    """
    out, recipe, recordings = Path(out), recipe or preset("quick", network, labels), recordings or {}
    seed = limits.whole_number(seed, "the seed", 0, 2**32 - 1)
    test_tracks = limits.whole_number(test_tracks, "the number of test tracks", 1, MOST_TRACKS)
    check_references(plant)
    plant = plant.at_ears()
    labeller: Labeller | WeightsLabeller
    if labels == WEIGHTS:
        bank = sub_band_bank(plant, max(limits.checked_taps(taps), 0 if bank is None else bank.taps), bank)
        labeller = WeightsLabeller(plant, bank)
    else:
        bank = band_bank(plant, taps) if bank is None else bank
        labeller = Labeller(labels, plant, bank)
    training, tests = sources(plant, labels, not recipe.as_published, recordings, recorded_share)
    training = near_borders(training, plant, labeller, recipe.borders)
    device = _device(device)
    model = _fresh_network(network, labels, bank, recipe, seed).to(device)
    rate, features = bank.sample_rate, networks.features_of(network)
    stamp = Stamp(network, labels, features, rate, rate, list(bank.filters.shape), sketch(bank).tolist())
    example = FEATURES[features](np.zeros((1, plant.references, rate)))
    job = hashlib.sha256(repr((network, labels, rate, recipe, recorded_share, seed)).encode())
    for array in (
        bank.filters,
        *plant.paths.values(),
        *(recording.samples for recording in recordings.values()),
    ):
        job.update(array.data)
    checkpoint = Checkpoint(out.with_name(f"{out.name}.checkpoint"), job.hexdigest())
    check_destination(out, kind=SELECTOR)
    with whole_folder(out.parent):
        pass  # an unwritable folder is refused now, not after the training

    # Making a batch takes far longer than a GPU's step, so the batches stay on the device if they all fit.
    room = torch.cuda.mem_get_info()[0] // 2 if device == "cuda" else CPU_CACHE_BYTES

    @lru_cache(maxsize=None if recipe.epochs > 1 and recipe.tracks * example.nbytes <= room else 0)
    def batch(number: int) -> tuple[torch.Tensor, torch.Tensor]:
        rng = np.random.default_rng([seed, _TRAINING, number + 1])
        tracks = [training(rng) for _ in range(recipe.batch)]
        shown = np.array([FEATURES[features](track.samples) for track in tracks])
        regrets = np.array([labeller.regrets(track) for track in tracks])
        return torch.as_tensor(shown, device=device), torch.as_tensor(regrets, device=device)

    started = time.process_time()
    shortest_crop = 30 * networks.LAYOUTS[network].stride if features == "waveform" else example.shape[-1]
    descend(model, batch, recipe, shortest_crop, seed, checkpoint, lambda done: progress(0.9 * done))
    training_cpu_s = time.process_time() - started
    with whole_file(out) as path:
        path.write_bytes(to_onnx(model, example, replace(stamp, macs=networks.count_macs(model, example))))
    selector = load_selector(out)

    def fresh(source: Source, position: int) -> Iterator[Track]:
        rng = np.random.default_rng([seed, _TEST, position + 1])
        for count in range(1, test_tracks + 1):
            yield source(rng)
            progress(0.9 + 0.1 * (position + count / test_tracks) / len(tests))

    def tested(tracks: Iterator[Track]) -> Assessment | None:
        if isinstance(labeller, WeightsLabeller):
            return assess_weights(selector.weights, tracks, labeller)
        return assess(selector, tracks, labeller)

    results = {name: tested(fresh(tests[name], i)) for i, name in enumerate(tests)}
    checkpoint.path.unlink()
    assessments = {name: result for name, result in results.items() if result}
    return Trained(selector, networks.count_parameters(model), training_cpu_s, assessments)


def _fresh_network(name: str, labels: str, bank: Bank, recipe: Recipe, seed: int) -> torch.nn.Sequential:
    if len(bank) < 2:
        raise InputError("the bank has one filter, so there is nothing to select; use the Fixed controller")
    layout = networks.LAYOUTS.get(name)
    if layout and not layout.stride <= bank.sample_rate <= HIGHEST_WAVEFORM_RATE:
        raise InputError(
            f"{name} takes rates of {layout.stride:,} to {HIGHEST_WAVEFORM_RATE:,} Hz; use compact"
        )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = networks.build_network(name, bank.filters.shape[2], len(bank))
        if layout and not recipe.as_published:
            networks.start_as_filter_bank(network)
    if labels == WEIGHTS:  # it starts as the broadband filter
        for parameter in network[-1].parameters():
            torch.nn.init.zeros_(parameter)
    return network


def _device(name: str) -> str:
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"there is no device '{name}'; choose auto, cpu or cuda")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("this torch finds no CUDA device; install a CUDA build, or train on the cpu")
    return "cuda" if name != "cpu" and torch.cuda.is_available() else "cpu"
