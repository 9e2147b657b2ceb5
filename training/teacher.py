"""Resemblyzer's encoder (Apache-2.0) as a teacher: it heard thousands of speakers over many sessions."""

import librosa
import torch
from networks import Recurrent
from resemblyzer import VoiceEncoder
from scenes import DEVICE, unit
from torch import Tensor

from hubbub.base.units import RATE
from hubbub.features import kaldi
from hubbub.speech.quality import BAND_GAIN

LEVEL = 0.05  # the RMS at which the encoder hears speech


class Teacher:
    def __init__(self) -> None:
        self.encoder = VoiceEncoder(DEVICE, verbose=False).eval()
        self.filters = torch.from_numpy(librosa.filters.mel(sr=RATE, n_fft=400, n_mels=40)).to(DEVICE)
        self.window = torch.hann_window(400, device=DEVICE)

    def __call__(self, wave: Tensor) -> Tensor:
        """Embeddings of each clip's first 1.6 s, the length that the encoder was trained on."""
        spectrum = torch.stft(unit(wave) * LEVEL, 400, 160, window=self.window, return_complex=True)
        mel = (self.filters @ (spectrum.real.square() + spectrum.imag.square())).mT
        with torch.autocast(DEVICE, torch.bfloat16):
            return self.encoder(mel[:, :160].contiguous()).float()

    def pupil(self, average_voice: Tensor) -> Recurrent:
        """A network that starts with the teacher's weights."""
        net = Recurrent()
        layers = (*net.front.lstm.parameters(), *net.lstm.parameters())
        for ours, theirs in zip(layers, self.encoder.lstm.parameters(), strict=True):
            ours.data.copy_(theirs)
        net.frames.load_state_dict(self.encoder.linear.state_dict())
        net.centre.data.copy_(average_voice)
        overlap = (kaldi.FILTERS / kaldi.FILTERS.sum(0)).T @ librosa.filters.mel(sr=RATE, n_fft=512, n_mels=40).T
        net.front.regroup.copy_(torch.tensor(overlap * BAND_GAIN * LEVEL**2 * 400 / 512))
        return net
