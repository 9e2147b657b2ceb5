"""`hubbub reproduce`: each paper's protocol, tables and figures, and a verdict on each of its findings."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from hubbub.base.workers import workers_at
from hubbub.corpus import read_corpus
from hubbub.engines import default_engine, open_engine
from hubbub.errors import InputError
from hubbub.lab.conditions import name_files
from hubbub.lab.experiment import JOURNAL, PathText, prepare_folder
from hubbub.lab.papers.findings import Finding, Job


def reproduce(
    paper: str,
    corpus: PathText,
    *,
    noise: Sequence[PathText],
    output: PathText,
    engine: Sequence[str] = (),
    seed: int = 0,
    scheduler: str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> list[Finding]:
    """`engine` names the neural engines to run beside the paper's; by default builtin and, if it can be had, CAM++."""
    if paper.lower() not in ("santana", "openshaw"):
        raise InputError(f"No paper is called {paper!r}", "Choose santana or openshaw")
    if not (noises := name_files(noise)):
        raise InputError("A reproduction needs noise", "Give --noise a folder of recordings")
    entries, folder = read_corpus(corpus), prepare_folder(output, [corpus, *noises.values()])
    from hubbub.lab.papers import openshaw, santana
    from hubbub.lab.report.page import Section, Table, write_page, write_table
    from hubbub.lab.report.records import settings_section

    module = santana if paper.lower() == "santana" else openshaw
    specs = [open_engine(spec).spec for spec in engine] or ["builtin", default_engine().spec]
    engines = tuple(dict.fromkeys(specs))
    with workers_at(scheduler) as workers:
        findings, sections = module.reproduce(Job(entries, noises, engines, seed, workers, folder, on_progress))
    options = {"noise": tuple(os.fspath(path) for path in noise), "engine": engines, "seed": seed}
    settings = settings_section(folder, ["reproduce", paper.lower(), os.fspath(corpus)], options, engines)
    write_table(folder / "findings.csv", ("finding", "verdict", "evidence"), findings)
    text = "A finding holds if its whole 95 % interval clears the bar, and does not hold if none of it does."
    verdicts = Section("Findings", text, [Table("", ("The paper finds", "Here", "Evidence"), findings, labels=3)])
    title = f"{module.TITLE}, on {Path(corpus).absolute().name}"
    write_page(folder, title, [verdicts, *sections, settings])
    (folder / JOURNAL).unlink(missing_ok=True)
    return findings
