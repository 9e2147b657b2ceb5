"""Train the music gate, which tells where something that the mask takes for speech is an instrument or a tone.

SOURCES holds the folders speech/ and music/, and any SoundFont files (*.sf2). It needs fluidsynth and mido.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
import torch
from music_scenes import Sources, play_tunes
from scipy.ndimage import maximum_filter1d
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from hubbub.audio import Recording
from hubbub.base.folders import DATA
from hubbub.base.units import Array
from hubbub.corpus import audio_files
from hubbub.features import kaldi
from hubbub.speech import mask

TRUNK = "/Slice_output_0"  # the mask's last layer before its head
SPEECH_WEIGHT = 4  # losing speech is worse than keeping music
WIDTH = 64
LAGS = (1, 2, 3)  # in steps
LENGTHS = (32, 60, 120, 260, 400)  # in frames


def steadiness(log: Tensor) -> Tensor:
    """How alike the harmonics and the envelope stay, in the lower and the upper bands. Notes hold, and voices glide."""
    bands = np.arange(kaldi.BANDS)
    near = np.abs(bands[:, None] - bands) <= 3
    envelope = torch.tensor(near / near.sum(1, keepdims=True), dtype=torch.float32) @ log
    parts = torch.cat([log - envelope, envelope], 1).reshape(log.shape[0], 4, kaldi.BANDS // 2, -1)
    parts = parts - parts.mean(2, keepdim=True)
    parts = parts / (parts.square().sum(2, keepdim=True) + 1).sqrt()
    earlier = torch.cat([0 * parts[..., :1]] * max(LAGS) + [parts], 3)
    return torch.cat([(parts * earlier[..., max(LAGS) - lag : -lag]).sum(2) for lag in LAGS], 1)


class Gate(nn.Module):
    """[batch, features, steps] to the log odds that someone speaks near each step."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.BatchNorm1d(features), nn.Dropout(0.25), nn.Conv1d(features, WIDTH, 1))
        self.steady = nn.Sequential(nn.BatchNorm1d(4 * len(LAGS)), nn.Conv1d(4 * len(LAGS), WIDTH, 3, padding=1))
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv1d(WIDTH, WIDTH, 3, padding=d, dilation=d), nn.BatchNorm1d(WIDTH), nn.ReLU())
            for d in (1, 2, 4, 8)
        )
        self.head = nn.Sequential(nn.Conv1d(2 * WIDTH, WIDTH, 1), nn.ReLU(), nn.Conv1d(WIDTH, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        x = torch.relu(self.stem(x) + 3 * self.steady(steadiness(x[:, -kaldi.BANDS :])))
        for block in self.blocks:
            x = x + block(x)
        return self.head(torch.cat([x, x.mean(2, keepdim=True).expand_as(x)], 1))[:, 0]


def expose_trunk() -> None:
    """Make the mask's last hidden layer its third output."""
    model = onnx.load(DATA / "speech_mask.onnx")
    if len(model.graph.output) == 2:
        model.graph.output.append(onnx.helper.make_tensor_value_info(TRUNK, onnx.TensorProto.FLOAT, None))
        onnx.save(model, DATA / "speech_mask.onnx")


def read_sources(folder: Path) -> Sources:
    random = np.random.default_rng(0)
    speech = [Recording(path).read() for path in audio_files(folder / "speech")]
    music = [Recording(path, end=100).read() for path in audio_files(folder / "music")]
    tunes = [tune for font in sorted(folder.glob("*.sf2")) * 2 for tune in play_tunes(font, random)]
    return Sources(speech, music, tunes)


def example(sources: Sources, frames: int, seed: int) -> tuple[Array, Array, Array]:
    """The gate's input, and for each step the target and its weight. What the mask rejects anyway counts little."""
    random = np.random.default_rng(seed)
    has_speech = random.random() < 0.55
    while True:  # the gate learns only from what the mask takes for speech
        samples, speech = sources.scene(frames * kaldi.HOP + mask.OVERLAP, has_speech, random)
        _, spoken, features = mask.run_mask(kaldi.BANKS["povey"](samples))
        if spoken.mean() > 0.1:
            break
    power = np.square(speech[: frames * kaldi.HOP]).reshape(-1, mask.GATE_STEP * kaldi.HOP).mean(1)
    target, near = (maximum_filter1d(power > 0.01, size) for size in (3, 11))
    weight = np.where(target, SPEECH_WEIGHT, ~near) * (0.05 + spoken.reshape(-1, mask.GATE_STEP).mean(1))
    return features.astype(np.float16), target, weight


def train(stocks: list[list[Tensor]], steps: int) -> Gate:
    """Each stock holds examples of one length."""
    gate = Gate(stocks[0][0].shape[1])
    optimiser = torch.optim.AdamW(gate.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
    for step in range(steps):
        stock = stocks[step % len(stocks)]
        rows = torch.randint(len(stock[0]), (48,))
        features, target, weight = (part[rows].float() for part in stock)
        loss = binary_cross_entropy_with_logits(gate(features), target, weight)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return gate.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--scenes", type=int, default=5000, help="of each length")
    parser.add_argument("--steps", type=int, default=8000)
    args = parser.parse_args()
    torch.manual_seed(0)
    expose_trunk()
    sources, stocks = read_sources(args.sources), []
    for frames in LENGTHS:
        examples = [example(sources, frames, frames * args.scenes + n) for n in range(args.scenes)]
        stocks.append([torch.from_numpy(np.array(part)) for part in zip(*examples, strict=True)])
    gate, sample = train(stocks, args.steps), stocks[0][0][:1].float()
    axes = {"x": {2: "steps"}}
    torch.onnx.export(gate, (sample,), DATA / "music_gate.onnx", input_names=["x"], dynamic_axes=axes, dynamo=False)


if __name__ == "__main__":
    main()
