"""Fit a separator's two small networks: the one that joins clusters, and the one that decides who is active.

SHARED holds speech/, conversation/, turns/, homes/ and noise/. MUSIC is a folder of instrumental music.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from voices_scenes import Material, Scene

from hubbub.base.folders import DATA
from hubbub.base.units import Array
from hubbub.engines import Engine, open_engine
from hubbub.speech.mask import Frames, analyse_stream
from hubbub.voices.activity import activity_features
from hubbub.voices.diarisation import ANY_NUMBER
from hubbub.voices.grouping import Clusters, SameVoice, group
from hubbub.voices.segmenters import MaskSegmenter, best_segmenter
from hubbub.voices.segments import Chunk
from hubbub.voices.steps import per_step

WIDTH = 32
COUNTS = 3  # the network tells whether at least 1, 2 and 3 people speak
CROP = 400  # steps


class Example(NamedTuple):
    chunk: Chunk
    truth: Array  # [steps, speakers]

    @property
    def seconds(self) -> Array:
        """[segments, speakers]"""
        return np.column_stack([self.chunk.sums(speaker) for speaker in self.truth.T])


class Grouping(nn.Module):
    def __init__(self, features: Tensor) -> None:
        super().__init__()
        self.mean, self.deviation = nn.Buffer(features.mean(0)), nn.Buffer(features.std(0) + 1e-3)
        layers = nn.Linear(features.shape[1], WIDTH), nn.Tanh(), nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 1)
        self.layers, self.linear = nn.Sequential(*layers), nn.Linear(features.shape[1], 1)

    def forward(self, x: Tensor) -> Tensor:
        x = (x - self.mean) / self.deviation
        return (self.layers(x) + self.linear(x))[:, 0]


class Activity(nn.Module):
    """[voices, features, steps] to the log odds of each voice, and of each count. Each layer sees all the voices."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.stem = nn.Conv1d(features, WIDTH, 1)
        self.own = nn.ModuleList(nn.Conv1d(WIDTH, WIDTH, 3, padding=d, dilation=d) for d in (1, 3, 9, 27, 1))
        self.others = nn.ModuleList(nn.Conv1d(WIDTH, WIDTH, 1, bias=False) for _ in self.own)
        self.head, self.count_head = nn.Conv1d(WIDTH, 1, 1), nn.Conv1d(WIDTH, COUNTS, 1)

    def forward(self, x: Tensor, voices: int = 0) -> tuple[Tensor, Tensor]:
        """In training, the batch is of several scenes with so many `voices` each."""

        def strongest(x: Tensor) -> Tensor:
            return x.unflatten(0, (-1, voices)).amax(1) if voices else x.amax(0, keepdim=True)

        x = torch.relu(self.stem(x))
        for own, others in zip(self.own, self.others, strict=True):
            rest = others(strongest(x))
            x = x + torch.relu(own(x) + (rest.repeat_interleave(voices, 0) if voices else rest))
        return self.head(x)[:, 0], self.count_head(strongest(x))


def examples_of(scene: Scene, separators: Sequence[Engine]) -> list[list[Example]]:
    """For each separator, the scene as each segmenter cuts it."""
    frames = Frames.join(list(analyse_stream([scene.samples])))
    segmentations = [segmenter(frames) for segmenter in (best_segmenter(), MaskSegmenter())]
    truth = per_step(scene.truth[: len(frames)])
    return [[Example(Chunk.of(frames, own, separator), truth) for own in segmentations] for separator in separators]


def pairs_met(example: Example, same_voice: SameVoice, random: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """The features and targets of some of the pairs that grouping meets, at stages from the first to the last."""
    clusters, seconds = Clusters.of(example.chunk), example.seconds
    for least_odds in (np.inf, 4, 3, 2, 1, 0, -1.5):
        if len(clusters := clusters.joined(same_voice, least_odds, ANY_NUMBER)) < 2:
            return
        shares = np.array([seconds[members].sum(0) for members in clusters.members]) + 1e-6
        first, second = np.triu_indices(len(clusters), 1)
        features = clusters.pair_features(first, second)
        stakes = np.sqrt(np.minimum(clusters.seconds[first], clusters.seconds[second]).clip(max=16))
        spoken = (shares.max(1) / clusters.seconds).clip(max=1)  # what is nobody's has no right answer
        stakes *= spoken[first] * spoken[second]
        chances = stakes / (1 + np.exp(-np.clip(same_voice(features) + 3, -4, 30)))  # hopeless pairs teach little
        chosen = random.choice(len(first), min(len(first), 12), replace=False, p=chances / chances.sum())
        same = shares.argmax(1)[first] == shares.argmax(1)[second]
        yield features[chosen], np.column_stack([same, stakes])[chosen]


def optimise(network: nn.Module, loss: Callable[[], Tensor], steps: int, decay: float) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()


def as_function(network: nn.Module) -> Callable[[Array], Array]:
    return lambda features: network(torch.from_numpy(features)).detach().numpy()


def fit_grouping(examples: Sequence[Example], rounds: int = 3) -> Grouping:
    """Each round adds the pairs that the last round's network meets. The first goes by the cosine alone."""
    random, met = np.random.default_rng(0), []
    cosines = np.concatenate([(e.chunk.embeddings @ e.chunk.embeddings.T).ravel() for e in examples if e.seconds.size])
    same_voice: SameVoice = lambda features: 3 * (features[:, 1] - cosines.mean()) / cosines.std()  # noqa: E731
    for number in range(rounds):
        part = examples if number == rounds - 1 else examples[number::5]
        met += [pairs for example in part for pairs in pairs_met(example, same_voice, random)]
        network = _fit_pairs(*(torch.from_numpy(np.concatenate(own)).float() for own in zip(*met, strict=True)))
        same_voice = as_function(network)
    return network


def _fit_pairs(features: Tensor, targets: Tensor) -> Grouping:
    network = Grouping(features)

    def loss() -> Tensor:
        rows = torch.randint(len(features), (512,))
        return binary_cross_entropy_with_logits(network(features[rows]), *targets[rows].T)

    optimise(network, loss, 2500, 0.3)
    return network


def fit_activity(examples: Sequence[Example], same_voice: SameVoice, steps: int) -> Activity:
    """A voice's target is the speaker whom it stands for. One that stands for nobody should stay silent."""
    crops: dict[int, list[Tensor]] = {}
    for chunk, truth in examples:
        if not len(voices := group([chunk], same_voice, ANY_NUMBER)):
            continue
        _, features = next(activity_features([chunk], voices, same_voice))
        target = np.zeros((len(voices), 1, len(truth)), np.float32)
        rows, speakers = linear_sum_assignment(features[:, 0] @ truth, maximize=True)
        target[rows, 0] = truth.T[speakers]
        talkers = np.broadcast_to(truth.sum(1), target.shape)
        rows = torch.from_numpy(np.concatenate([features, target, talkers, np.ones_like(target)], 1)).half()
        rows = nn.functional.pad(rows, (0, max(0, CROP - len(truth))))
        crops.setdefault(len(voices), []).extend([rows] * round(rows.shape[2] / CROP))
    network, random = Activity(features.shape[1]), np.random.default_rng(0)
    sizes = np.array([len(own) for own in crops.values()])

    def loss() -> Tensor:
        count = int(random.choice(list(crops), p=sizes / sizes.sum()))
        scenes = [crops[count][n] for n in random.integers(len(crops[count]), size=6)]
        batch = torch.cat(
            [rows[..., random.integers(rows.shape[2] - CROP + 1) :][..., :CROP] for rows in scenes]
        ).float()
        (odds, counts), (target, talkers, weight) = network(batch[:, :-3], count), batch[:, -3:].unbind(1)
        reached = (talkers[::count, None] - torch.arange(COUNTS)[:, None]).clamp(0, 1)
        count_loss = binary_cross_entropy_with_logits(counts, reached, weight[::count, None])
        return count * binary_cross_entropy_with_logits(odds, target, weight) + COUNTS * count_loss

    optimise(network, loss, steps, 0.05)
    return network


def fit(family: str, examples: Sequence[Example], steps: int) -> None:
    torch.manual_seed(0)
    grouping = fit_grouping(examples)
    activity = fit_activity(examples, as_function(grouping), steps)
    for job, network, sample, axes in (
        ("grouping", grouping, grouping.mean[None], {0: "pairs"}),
        ("activity", activity, torch.zeros(2, activity.stem.in_channels, CROP), {0: "voices", 2: "steps"}),
    ):
        path = DATA / f"voices/{family}-{job}.onnx"
        torch.onnx.export(network, (sample,), path, input_names=["x"], dynamic_axes={"x": axes}, dynamo=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("music", type=Path)
    parser.add_argument("engines", nargs="+", help="each a known model's name or path")
    parser.add_argument("--scenes", type=int, default=1200)
    parser.add_argument("--steps", type=int, default=6000)
    args = parser.parse_args()
    material, separators = Material.read(args.shared, args.music), list(map(open_engine, args.engines))
    scenes = [examples_of(material.scene(np.random.default_rng(seed)), separators) for seed in range(args.scenes)]
    for position, separator in enumerate(separators):
        fit(separator.family, [example for scene in scenes for example in scene[position]], args.steps)


if __name__ == "__main__":
    main()
