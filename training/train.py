"""Train one of the built-in networks and write it as ONNX.

DATA is what pack.py wrote.
"""

import argparse
import math
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from networks import ConvolutionalFront, Recurrent, ResNet, SpeechMask
from remix import Remix
from scenes import DEVICE, Scenes, chance, features, mel_power, uniform
from teacher import Teacher
from torch import Tensor, nn

from hubbub.base.units import RATE
from hubbub.features.kaldi import BANDS

LEARNING_RATE = 3e-3
HALF_PRECISION = DEVICE == "cuda" or torch.cpu._is_avx512_bf16_supported()


def fit(rates: dict[Tensor, float], loss_at: Callable[[float], Tensor], steps: int, decay: float) -> None:
    """AdamW under a warm-up and a cosine; `loss_at` gets the share of training that is done."""
    groups = [{"params": [p], "peak": rate, "weight_decay": decay * (p.ndim > 1)} for p, rate in rates.items()]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    start = time.time()
    for step in range(steps):
        done = step / steps
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * min(1, (step + 1) / (0.05 * steps)) * (1 + math.cos(math.pi * done)) / 2
        loss = loss_at(done)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(rates, 5)
        optimiser.step()
        if step % max(1, steps // 20) == 0 or step == steps - 1:
            print(f"step {step} loss {loss.item():.3f} after {time.time() - start:.0f} s", flush=True)


def blank_stripe(x: Tensor, axis: int, widest: int) -> Tensor:
    n, size = len(x), x.shape[axis]
    first, position = uniform(0, size, n, 1), torch.arange(size, device=DEVICE)
    stripe = (position >= first) & (position < first + uniform(0, widest, n, 1)) & chance(0.5, n)
    return x.masked_fill(stripe.unsqueeze(3 - axis), 0)


def margin_loss(embedding: Tensor, centres: Tensor, speaker: Tensor, done: float) -> Tensor:
    """Additive angular margin softmax; the margin grows to 0.2 over the first 30 % of training."""
    cosine = F.normalize(embedding.float()) @ F.normalize(centres).T
    own = cosine.gather(1, speaker[:, None]).clamp(-0.999, 0.999)
    logits = cosine.scatter(1, speaker[:, None], torch.cos(own.acos() + 0.2 * min(1, done / 0.3)))
    return F.cross_entropy(30 * logits, speaker)


def train_resnet(scenes: Scenes, net: ResNet, steps: int, batch: int) -> None:
    """On 2 s; the last tenth on 3 s, the usual length of a probe."""
    net.to(DEVICE, memory_format=torch.channels_last)
    centres = nn.Parameter(torch.randn(scenes.speakers, 192, device=DEVICE) * 0.05)

    def loss_at(done: float) -> Tensor:
        with torch.no_grad():
            speech, noise, speaker = scenes.draw(batch, RATE * (2 if done < 0.9 else 3), rival_talkers=True)
            x = blank_stripe(blank_stripe(features(mel_power(speech + noise)), 1, 20), 2, 10)
        with torch.autocast(DEVICE, torch.bfloat16, enabled=HALF_PRECISION):
            embedding = net(x)
        return margin_loss(embedding, centres, speaker, done)

    fit(dict.fromkeys([*net.parameters(), centres], LEARNING_RATE), loss_at, steps, decay=0.1)


def train_recurrent(remix: Remix, net: Recurrent, steps: int, batch: int) -> None:
    """From noisy input, imitate what the teacher makes of the dry speech."""
    net.to(DEVICE)
    layers = net.front.lstm, net.lstm, net.frames
    inherited = {weights: weights.detach().clone() for layer in layers for weights in layer.parameters()}

    def loss_at(done: float) -> Tensor:
        with torch.no_grad():
            x, share, lesson = remix.draw(batch)
        with torch.autocast(DEVICE, torch.bfloat16, enabled=HALF_PRECISION):
            voice = net(x, share)
        return 100 * (1 - F.cosine_similarity(voice.float() - net.centre, lesson).mean())

    # The teacher's weights know what our corpora cannot teach: how a voice varies between days. So they move slowly,
    # and end halfway back where they began.
    fit(dict.fromkeys(net.parameters(), LEARNING_RATE) | dict.fromkeys(inherited, 6e-5), loss_at, steps, decay=0)
    for weights, original in inherited.items():
        weights.data.lerp_(original, 0.5)


def replace_front(remix: Remix, net: Recurrent, steps: int, batch: int) -> None:
    """Distil the trained front into a faster one. Taught by the lessons instead, it learns the microphone."""
    front = ConvolutionalFront(net.front.regroup).to(DEVICE)

    def loss_at(done: float) -> Tensor:
        with torch.no_grad():
            x, share, _ = remix.draw(batch)
        with torch.autocast(DEVICE, torch.bfloat16, enabled=HALF_PRECISION):
            with torch.no_grad():
                states = net.front(x, share).float()
            return F.mse_loss(front(x, share).float(), states) / states.var((0, 1)).mean()

    fit(dict.fromkeys(front.parameters(), LEARNING_RATE), loss_at, steps, decay=0.01)
    net.front = front


def train_mask(scenes: Scenes, net: SpeechMask, steps: int, batch: int) -> None:
    """Speech fills all, part or none of each scene."""
    net.to(DEVICE)

    def loss_at(done: float) -> Tensor:
        with torch.no_grad():
            length = RATE * (1, 2, 3, 3, 4)[int(torch.randint(5, ()))]
            speech, noise, _ = scenes.draw(batch, length, rival_talkers=False)
            loud = mel_power(speech).sum(2).amax(1, keepdim=True)
            position = torch.linspace(0, 1, length, device=DEVICE)
            gate = torch.sigmoid((position - uniform(0, 1, batch, 1)) * 200 * uniform(-1, 1, batch, 1).sign())
            speech = speech * torch.where(chance(0.3, batch), gate, 1.0) * ~chance(0.15, batch)
            speech_power, noise_power = mel_power(speech), mel_power(noise)
            share = speech_power / (speech_power + noise_power + 1e-12)
            speaking = F.max_pool1d((speech_power.sum(2) > loud * 10**-2.5).float()[:, None], 11, 1, 5)[:, 0]
            x = features(mel_power(speech + noise))
        with torch.autocast(DEVICE, torch.bfloat16, enabled=HALF_PRECISION):
            share_logits, speaking_logits = net(x)
        bce = F.binary_cross_entropy_with_logits
        return bce(share_logits.float(), share) + 0.3 * bce(speaking_logits.float(), speaking)

    fit(dict.fromkeys(net.parameters(), LEARNING_RATE), loss_at, steps, decay=0.05)


def export(net: nn.Module, outputs: dict[str, dict[int, str]], path: Path, inputs: tuple[str, ...] = ("x",)) -> None:
    net = net.to("cpu", memory_format=torch.contiguous_format).eval()
    torch.onnx.export(
        net, (torch.zeros(1, 298, BANDS),) * len(inputs), path, input_names=list(inputs), output_names=list(outputs),
        dynamic_axes={name: {0: "N", 1: "T"} for name in inputs} | outputs, opset_version=17, dynamo=False,
    )  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=["resnet", "recurrent", "mask"])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--batch", type=int, default=256)
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    per_clip, per_frame = {0: "N"}, {0: "N", 1: "T"}
    if args.network == "resnet":
        resnet = ResNet(widths=[16, 32, 64, 96], depths=[1, 2, 2, 2])
        train_resnet(Scenes(args.data), resnet, args.steps, args.batch)
        export(resnet, {"embedding": per_clip}, args.out)
    elif args.network == "recurrent":
        remix = Remix(args.data)
        recurrent = Teacher().pupil(remix.average_voice)
        train_recurrent(remix, recurrent, args.steps, args.batch)
        replace_front(remix, recurrent, args.steps, args.batch)
        export(recurrent, {"embedding": per_clip}, args.out, inputs=("x", "share"))
    else:
        mask = SpeechMask()
        train_mask(Scenes(args.data), mask, args.steps, args.batch)
        export(mask, {"share_logits": per_frame, "speaking_logits": per_frame}, args.out)


if __name__ == "__main__":
    main()
