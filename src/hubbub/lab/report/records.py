"""What every report keeps for checking it: the trials, the enrolment and the settings."""

import json
import math
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import hubbub
from hubbub.corpus import Entry
from hubbub.lab.conditions import Condition, Mixer
from hubbub.lab.metrics import Estimate
from hubbub.lab.report.page import Section, Table, write_table, write_text
from hubbub.lab.scores import Scores
from hubbub.lab.systems import System
from hubbub.lab.trials import Plan
from hubbub.noise.snr import snr_label


def engine_label(spec: str, others: Sequence[str]) -> str:
    """A model's file name, unless another has the same."""

    def short(name: str) -> str:
        function, plus, engine = name.rpartition(" + ")
        return function + plus + Path(engine).name

    return short(spec) if sum(short(other) == short(spec) for other in others) == 1 else spec


def condition_cells(condition: Condition) -> list[object]:
    """The SNR is a number where it can be, as a negative one in text would look like a formula."""
    noise, snr = condition
    return [noise, "clean" if snr == math.inf else snr if snr % 1 else int(snr)]


def estimate_cells(estimate: Estimate) -> list[object]:
    return [None if math.isnan(value) else round(value, 4) for value in (estimate.value, *estimate.interval)]


def write_trials(folder: Path, runs: Mapping[str, Scores], mixer: Mixer) -> None:
    """Each row holds what `hubbub mix` needs to make its probe again. Runs are named if there are several."""
    extra = ["run"] * (len(runs) > 1)

    def trials() -> Iterator[list[object]]:
        for name, scores in runs.items():
            for (engine, condition), own in scores.trials.items():
                for trial in own:
                    probe = scores.plan.probes[trial.probe]
                    mixing = (
                        mixer.noises.get(condition.noise),
                        mixer.seed_for(trial.probe, condition),
                        mixer.room_for(trial.probe),
                    )
                    where = *[name] * len(extra), engine, *condition_cells(condition), trial.probe
                    yield [*where, probe.kind, *_entry_cells(probe.entry), *mixing, *trial[1:-1]]

    entry_columns = ["speaker", "file", "start", "end", "word", "channel"]
    answer_columns = ["outcome", "best", "score", "confidence", "estimated_snr_db", "has_rival"]
    header = [*extra, "engine", "noise", "snr", "probe", "session", *entry_columns, "noise_file", "seed", "room"]
    write_table(folder / "trials.csv", header + answer_columns, trials())
    enrolment = (
        [*[name] * len(extra), *_entry_cells(entry)]
        for name, scores in runs.items()
        for own in scores.plan.enrolment.values()
        for entry in own
    )
    write_table(folder / "enrolment.csv", extra + entry_columns, enrolment)


def _entry_cells(entry: Entry) -> list[object]:
    return [entry.speaker, str(entry.file.absolute()), entry.start, entry.end, entry.word, entry.channel]


def settings_section(
    folder: Path, command: Sequence[str], options: dict[str, Any], systems: Mapping[str, System]
) -> Section:
    """Also writes settings.json. No command line can repeat a run of the user's own functions."""
    from_python = any(system.has_function for system in systems.values())
    line = None if from_python else shlex.join(["hubbub", *command, *_flags(options), "-o", "again"])
    snrs = {"snr": [snr_label(snr) for snr in options["snr"]]} if "snr" in options else {}
    models = {name: system.fingerprint for name, system in systems.items()}
    record = {"command": line, "hubbub": hubbub.__version__, "options": options | snrs, "engines": models}
    write_text(folder / "settings.json", json.dumps(record, indent=1) + "\n")
    text = "The run used functions from Python, with these options." if from_python else "This repeats the run exactly."
    files = "trials.csv has every score, and figures/ each figure as PNG and PDF."
    return Section("Settings", f"{text} {files}", code=line or json.dumps(record["options"]))


def _flags(options: dict[str, Any]) -> Iterator[str]:
    for key, value in options.items():
        flag = f"--{key.replace('_', '-')}"
        if key == "snr":
            yield f"{flag}={','.join(map(snr_label, value))}"
        elif value is True:
            yield flag
        elif value is not None and value is not False:
            for item in value if isinstance(value, tuple) else [value]:
                yield from (flag, str(item))


def corpus_section(plan: Plan, remark: str = "") -> Section:
    kinds = [probe.kind for probe in plan.probes]
    strangers = {probe.entry.speaker for probe in plan.probes if probe.kind == "stranger"}
    text = (
        f"{len(plan.enrolment)} speakers are enrolled, and {len(strangers)} are strangers. Each condition has"
        f" {kinds.count('same')} probes from the session of enrolment, {kinds.count('cross')} from other sessions and"
        f" {kinds.count('stranger')} from strangers. No recording serves for both enrolment and test. {remark}"
    )
    return Section("Trials", text, [Table("Left out", ("Speaker", "Reason"), plan.left_out, 2)] * bool(plan.left_out))
