"""`hubbub reproduce`: each paper's protocol, tables and figures, and a verdict on each of its findings."""

import os
from collections.abc import Sequence
from pathlib import Path

from hubbub.base.progress import Progress
from hubbub.base.workers import workers_at
from hubbub.corpus import read_corpus
from hubbub.engines import default_engine
from hubbub.errors import InputError
from hubbub.lab.conditions import PathText, name_files, several
from hubbub.lab.experiment import JOURNAL, prepare_folder
from hubbub.lab.papers.findings import Finding, Job, tally
from hubbub.lab.systems import systems_for


def reproduce(
    paper: str,
    corpus: PathText,
    *,
    noise: PathText | Sequence[PathText],
    output: PathText,
    engine: PathText | Sequence[PathText] = (),
    channel: int | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    on_progress: Progress | None = None,
) -> list[Finding]:
    """`engine` names the neural engines to run beside the paper's; by default builtin and, if it can be had, CAM++."""
    if paper.lower() not in ("santana", "openshaw"):
        raise InputError(f"No paper is called {paper!r}", "Choose santana or openshaw")
    if not (noises := name_files(several(noise))):
        raise InputError("A reproduction needs noise", "Give --noise a folder of recordings")
    entries, folder = read_corpus(corpus, channel), prepare_folder(output, [corpus, *noises.values()])
    from hubbub.lab.papers import openshaw, santana
    from hubbub.lab.report.page import Section, Table, write_page, write_table
    from hubbub.lab.report.records import settings_section

    module = santana if paper.lower() == "santana" else openshaw
    systems = systems_for(several(engine) or ["builtin", default_engine().spec])
    engines = tuple(systems)
    with workers_at(scheduler) as workers:
        findings, sections = module.reproduce(Job(entries, noises, engines, seed, workers, folder, on_progress))
    options = {"noise": several(noise), "engine": engines, "channel": channel, "seed": seed}
    settings = settings_section(folder, ["reproduce", paper.lower(), os.fspath(corpus)], options, systems)
    write_table(folder / "findings.csv", ("finding", "verdict", "evidence"), findings)
    text = "A finding holds if its whole 95 % interval clears the bar, and does not hold if none of it does."
    verdicts = Section("Findings", text, [Table("", ("The paper finds", "Here", "Evidence"), findings, labels=3)])
    title = f"{module.TITLE}, on {Path(corpus).absolute().name}"
    write_page(folder, title, tally(findings), [verdicts, *sections, settings])
    (folder / JOURNAL).unlink(missing_ok=True)
    return findings
