"""Scenes mixed as band powers from a stock made once: far cheaper than mixing waveforms."""

from pathlib import Path

import torch
from scenes import (
    DEVICE,
    Scenes,
    draw_passband,
    draw_rival_gain,
    draw_snr,
    levelled_log,
    mel_power,
    smooth_curve,
    uniform,
)
from teacher import Teacher
from torch import Tensor
from torch.nn.functional import normalize

from hubbub.base.folders import DATA
from hubbub.base.networks import open_network
from hubbub.base.units import RATE
from hubbub.features import kaldi

BATCH = 64
CENTRES = torch.tensor(kaldi.CENTRES, dtype=torch.float32, device=DEVICE)
# Where speech and noise meet in a band of few FFT bins, their phases do not average out.
INTERFERENCE = torch.tensor(kaldi.FILTERS.sum(0), device=DEVICE).clamp(min=1).rsqrt().clamp(max=0.7)


@torch.no_grad()
def make_stock(scenes: Scenes, clips: int) -> dict[str, Tensor]:
    """Band powers of 2 s of speech and of noise, with the speaker and the teacher's view of the dry speech."""
    teacher = Teacher()
    shape, batches = (1 + (2 * RATE - kaldi.LENGTH) // kaldi.HOP, kaldi.BANDS), clips // BATCH
    speech = torch.empty(batches, BATCH, *shape, dtype=torch.bfloat16, device=DEVICE)
    noise = torch.empty(-(-batches // 6), BATCH, *shape, dtype=torch.bfloat16, device=DEVICE)
    speaker = torch.empty(batches, BATCH, dtype=torch.long, device=DEVICE)
    lesson = torch.empty(batches, BATCH, 256, device=DEVICE)
    for batch in range(batches):
        dry, speaker[batch] = scenes.speech.draw(BATCH, 2 * RATE)
        speech[batch], lesson[batch] = mel_power(scenes.in_a_room(dry, tilt_db=1)), teacher(dry)
        if batch % 6 == 0:
            noise[batch // 6] = mel_power(scenes.surroundings(BATCH, 2 * RATE))
    stock = {"speech": speech, "speaker": speaker, "lesson": lesson, "noise": noise}
    return {name: tensor.flatten(0, 1) for name, tensor in stock.items()}


class Remix:
    """Draws (log band powers, their mask, lesson). The stock is kept as DATA/stock.pt."""

    def __init__(self, data: Path, clips: int = 128_000) -> None:
        if not (path := data / "stock.pt").exists():
            torch.save(make_stock(Scenes(data), clips), path)
        stock = torch.load(path, map_location=DEVICE, mmap=True)
        self.speech, speaker, self.noise = stock["speech"], stock["speaker"], stock["noise"]
        self.average_voice = stock["lesson"].mean(0)
        self.mask = open_network(DATA / "speech_mask.onnx")
        # The teacher's view of one clip also holds its words; the mean over a speaker's clips does not.
        lesson = stock["lesson"] - self.average_voice
        voices = torch.zeros(int(speaker.max()) + 1, lesson.shape[1], device=DEVICE).index_add(0, speaker, lesson)
        self.lesson = normalize(normalize(lesson) + 0.5 * normalize(voices)[speaker])

    def draw(self, n: int) -> tuple[Tensor, Tensor, Tensor]:
        which = torch.randint(len(self.speech), (n,), device=DEVICE)
        speech = self.speech[which].float()
        noise = self.noise[torch.randint(len(self.noise), (n,), device=DEVICE)].float()
        noise *= (10 ** (-draw_snr(n) / 10))[:, None] * self.equaliser(n, 3)
        noise.addcmul_(speech.roll(1, 0), draw_rival_gain(n).square()[:, None])
        phase = uniform(-2, 2, 1, *speech.shape[1:]) * INTERFERENCE
        power = (speech + noise).addcmul_(speech.mul_(noise).sqrt_(), phase)
        power *= self.equaliser(n, 1.5) * draw_passband(n, CENTRES).square()[:, None] + 1e-7
        x = levelled_log(power)
        logits, _ = self.mask.run(None, {"x": (x - x.mean(1, keepdim=True)).cpu().numpy()})
        return x, torch.from_numpy(logits).to(DEVICE).sigmoid(), self.lesson[which]

    @staticmethod
    def equaliser(n: int, tilt_db: float) -> Tensor:
        """A microphone's colouring: a broad curve with a finer ripple, [n, 1, bands]."""
        curve = smooth_curve(n, 5, kaldi.BANDS) + 0.5 * smooth_curve(n, 20, kaldi.BANDS)
        return 10 ** (curve * uniform(0, tilt_db, n, 1) / 10)[:, None]
