"""Training scenes: speech at several speeds, in rooms, through channels, in noise."""

from itertools import accumulate
from pathlib import Path

import torch
from torch import Tensor

from hubbub.audio import Recording
from hubbub.base.parallel import in_parallel
from hubbub.base.units import RATE
from hubbub.features import kaldi

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SPEEDS = (84, 92, 100, 108, 116)  # percent; each speed counts as another speaker

WINDOW = torch.tensor(kaldi.BANKS["povey"].window, dtype=torch.float32, device=DEVICE)
FILTERS = torch.tensor(kaldi.FILTERS, device=DEVICE)


def mel_power(wave: Tensor) -> Tensor:
    """Kaldi's filter bank before the logarithm, for a batch on the accelerator."""
    frames = wave.unfold(-1, kaldi.LENGTH, kaldi.HOP)
    frames = frames - frames.mean(-1, keepdim=True)
    frames = frames - kaldi.PREEMPHASIS * torch.cat([frames[..., :1], frames[..., :-1]], -1)
    spectrum = torch.fft.rfft(frames * WINDOW, 512)
    return (spectrum.real.square() + spectrum.imag.square()) @ FILTERS


def levelled_log(power: Tensor) -> Tensor:
    return (power * (kaldi.USUAL_POWER / power.mean((-2, -1), keepdim=True))).clamp(min=float(kaldi.FLOOR)).log()


def features(power: Tensor) -> Tensor:
    log = levelled_log(power)
    return log - log.mean(-2, keepdim=True)


def read_folder(folder: Path) -> list[Tensor]:
    waves = in_parallel(lambda path: Recording(path).read(), sorted(folder.glob("*.flac")))
    return [torch.from_numpy(wave).to(DEVICE) for wave in waves]


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.rand(*shape, device=DEVICE) * (high - low) + low


def chance(p: float, n: int) -> Tensor:
    return torch.rand(n, 1, device=DEVICE) < p


def unit(wave: Tensor) -> Tensor:
    return wave * (wave.square().mean(1, keepdim=True) + 1e-12).rsqrt()


def smooth_curve(n: int, knots: int, length: int) -> Tensor:
    points = torch.randn(n, 1, knots, device=DEVICE)
    return torch.nn.functional.interpolate(points, length, mode="linear", align_corners=True)[:, 0]


def at_speed(wave: Tensor, percent: int) -> Tensor:
    before, after = percent << 15, 100 << 15
    return torch.cat([torch.fft.irfft(torch.fft.rfft(b, before), after).half() for b in wave.split(before)])


def draw_snr(n: int) -> Tensor:
    return torch.where(chance(0.25, n), uniform(20, 50, n, 1), uniform(-5, 20, n, 1))


def draw_rival_gain(n: int) -> Tensor:
    """One scene in ten has a second talker, 4 to 20 dB down."""
    return 10 ** (-uniform(4, 20, n, 1) / 20) * chance(0.1, n)


def draw_passband(n: int, hertz: Tensor) -> Tensor:
    """One scene in eight loses its top band; half of those lose the bottom too, as on a telephone."""
    top = torch.where(chance(0.7, n), uniform(3400, 3900, n, 1), uniform(3900, 7500, n, 1))
    bottom = uniform(100, 300, n, 1) * chance(0.5, n)
    band = torch.sigmoid((top - hertz) / 25) * torch.sigmoid((hertz - bottom) / 20)
    return torch.where(chance(0.125, n), band, 1.0)


class Bank:
    """Recordings laid end to end at several speeds; longer ones are drawn more often, but less than in proportion."""

    def __init__(self, waves: list[Tensor], speeds: tuple[int, ...]) -> None:
        whole = torch.cat([w / w.std().clamp(min=1e-5) / 10 for w in waves])
        lengths = torch.tensor([len(w) for w in waves], device=DEVICE)
        starts = lengths.cumsum(0) - lengths
        copies = [at_speed(whole, speed) for speed in speeds]
        origins = accumulate(map(len, copies), initial=0)
        self.starts = torch.cat(
            [origin + starts * 100 // speed for origin, speed in zip(origins, speeds, strict=False)]
        )
        self.lengths = torch.cat([lengths * 100 // speed for speed in speeds])
        self.weights = self.lengths.float() ** 0.6
        self.samples = torch.cat(copies)

    def draw(self, n: int, length: int) -> tuple[Tensor, Tensor]:
        which = torch.multinomial(self.weights, n, replacement=True)
        size = self.lengths[which, None]
        offsets = (uniform(0, 1, n, 1) * size).long() + torch.arange(length, device=DEVICE)
        return self.samples[self.starts[which, None] + offsets % size].float(), which


class Scenes:
    """Draws (speech, noise, speaker): their sum is what a microphone would hear."""

    def __init__(self, data: Path) -> None:
        self.speech = Bank(read_folder(data / "speech"), SPEEDS)
        self.noise = Bank(read_folder(data / "noise"), (50, 70, 85, 100, 120, 150))
        self.speakers = len(self.speech.lengths)

    def draw(self, n: int, length: int, rival_talkers: bool) -> tuple[Tensor, Tensor, Tensor]:
        speech, speaker = self.speech.draw(n, length)
        speech = self.in_a_room(speech)
        noise = self.surroundings(n, length) * 10 ** (-draw_snr(n) / 20)
        if rival_talkers:
            noise = noise + unit(self.speech.draw(n, length)[0]) * draw_rival_gain(n)
        passband = draw_passband(n, torch.fft.rfftfreq(length, 1 / RATE, device=DEVICE))
        speech, noise = torch.fft.irfft(torch.fft.rfft(torch.stack([speech, noise])) * passband, length)
        level = 10 ** (uniform(-45, -15, n, 1) / 20)
        quantisation = torch.randn_like(noise) * 1e-5
        return speech * level, noise * level + quantisation, speaker

    def in_a_room(self, dry: Tensor, tilt_db: float = 4) -> Tensor:
        return unit(self.filter(dry, tilt_db, reverb=0.4))

    def surroundings(self, n: int, length: int) -> Tensor:
        return unit(self.filter(self.background(n, length), tilt_db=8, reverb=0.3))

    def background(self, n: int, length: int) -> Tensor:
        recorded = unit(self.noise.draw(n, length)[0])
        recorded = recorded + unit(self.noise.draw(n, length)[0]) * uniform(0, 1, n, 1) * chance(0.4, n)
        talkers = unit(self.speech.draw(n, length)[0])
        babble = sum(talkers.roll(i, 0) * (i < 5 or chance(0.6, n)) for i in range(12))
        kind = uniform(0, 1, n, 1)
        return torch.where(kind < 0.55, recorded, torch.where(kind < 0.72, babble, self.synthetic(n, length)))

    @staticmethod
    def synthetic(n: int, length: int) -> Tensor:
        """Coloured noise, sometimes with an engine's harmonics or a changing level."""
        hertz = torch.fft.rfftfreq(length, 1 / RATE, device=DEVICE)
        shape = hertz.clamp(min=40) ** -uniform(-0.3, 1.3, n, 1)
        pitch = uniform(25, 400, n, 1)
        comb = torch.exp(-(((hertz / pitch + 0.5) % 1 - 0.5) * pitch / 4).square())
        shape = shape * (1 + comb * uniform(0, 20, n, 1) * chance(0.3, n))
        wave = torch.fft.irfft(torch.fft.rfft(torch.randn(n, length, device=DEVICE)) * shape, length)
        return wave * torch.exp(smooth_curve(n, 12, length) * uniform(0, 1, n, 1) * chance(0.4, n))

    @staticmethod
    def filter(wave: Tensor, tilt_db: float, reverb: float) -> Tensor:
        """A random equaliser and, with probability `reverb`, an exponentially decaying room."""
        n, length = wave.shape
        time = torch.arange(8000, device=DEVICE) / RATE
        tail = torch.randn(n, 8000, device=DEVICE) * 10 ** (-3 * time / uniform(0.08, 0.8, n, 1))
        tail = tail * (time > uniform(0.001, 0.015, n, 1))
        room = tail / tail.norm(dim=1, keepdim=True) * 10 ** (-uniform(-3, 15, n, 1) / 20) * chance(reverb, n)
        room[:, 0] = 1
        size = length + 8000
        gain = 10 ** (smooth_curve(n, 16, size // 2 + 1) * uniform(0, tilt_db, n, 1) / 20)
        return torch.fft.irfft(torch.fft.rfft(wave, size) * torch.fft.rfft(room, size) * gain, size)[:, :length]
