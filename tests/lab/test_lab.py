import csv
import json
import math
import os
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from clusters import cluster_of
from distributed import Client
from scipy.special import expit
from scipy.stats import binomtest

from helpers import RATE, VOICES, json_lines, run, voice, write
from hubbub import Gallery, InputError, Recording, demo, evaluate, mix
from hubbub.corpus import audio_files, read_corpus
from hubbub.lab import running
from hubbub.lab.papers import reproduce
from hubbub.lab.trials import make_plan
from hubbub.recognition.recogniser import MOST_CONFIDENT_MISS

GRID = {"noise": [demo.NOISES["crowd"], "white"], "snr": ["clean", 10, 0], "engine": ["builtin", "gmm"]}
SIZES = {"enrol_seconds": 24, "probe_seconds": 3, "probes": 6, "strangers": 0.3, "seed": 0}


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def trials_of(experiment):
    return json.dumps(list(experiment.scores.trials.items()))


@pytest.fixture(scope="module")
def report(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    options = ("--noise", demo.NOISES["crowd"], "--noise", "white", "--snr", "clean,10,0", "--probe-seconds", "1.5")
    run("evaluate", corpus, *options, "--engine", "builtin", "--engine", "gmm", "--seed", "3", "-o", folder)
    return folder


def test_enrolment_and_test_never_share_a_recording(corpus, tmp_path):
    shutil.copytree(corpus, tmp_path, dirs_exist_ok=True)
    write(tmp_path / "lonely/a.wav", voice("john"))
    (tmp_path / "john/later/bad.wav").write_text("not audio")
    for name in ("b", "c"):
        write(tmp_path / f"john/first/{name}.wav", voice("john", "enrol"))
    plan = make_plan(read_corpus(tmp_path), **SIZES | {"strangers": 0})
    assert not {e.file for own in plan.enrolment.values() for e in own} & {probe.entry.file for probe in plan.probes}
    assert {(p.kind, p.entry.session) for p in plan.probes} == {("same", "first"), ("cross", "later")}
    assert sum(entry.end - entry.start for entry in plan.enrolment["john"]) == pytest.approx(24)
    assert [(speaker, reason[:8]) for speaker, reason in plan.left_out] == [
        ("john", "a file w"),
        ("lonely", "only one"),
    ]


def test_the_report_is_whole_and_self_contained(report):
    results, page = rows(report / "results.csv"), (report / "report.html").read_text("utf-8")
    assert len(results) == 2 * (1 + 3 * 2)
    errors = {(row["engine"], row["noise"], row["snr"]): float(row["error"]) for row in results}
    assert errors["builtin", "all", "0"] < errors["gmm", "all", "0"]
    assert errors["gmm", "none", "clean"] < errors["gmm", "all", "0"]
    own = [
        row
        for row in rows(report / "trials.csv")
        if (row["engine"], row["snr"], row["session"]) == ("gmm", "0", "cross")
    ]
    assert errors["gmm", "all", "0"] == pytest.approx(100 * np.mean([r["best"] != r["speaker"] for r in own]), abs=1e-3)
    assert len(list(report.glob("figures/*.png"))) == 4
    assert re.findall('src="(.{14})', page) == ["data:image/png"] * 4
    assert not (report / "progress.jsonl").exists()


def test_the_recorded_command_repeats_the_run(report, tmp_path):
    run(*shlex.split(json.loads((report / "settings.json").read_text())["command"])[1:], cwd=tmp_path)
    for name in ("results.csv", "trials.csv", "claims.csv", "differences.csv"):
        assert (tmp_path / "again" / name).read_bytes() == (report / name).read_bytes()


def probe_of(row):
    clip = Recording(row["file"], start=float(row["start"]), end=float(row["end"]), channel=int(row["channel"] or 1))
    if row["snr"] == "clean":
        return clip
    return mix(clip, row["noise_file"], float(row["snr"]), seed=int(row["seed"])).recording


def enrolled_from(report, engine, folder):
    run("enroll", "--from", report / "enrolment.csv", "--engine", engine, "--gallery", folder / "g.db")
    return Gallery(folder / "g.db")


def check_trials(report, engine, gallery):
    trials = [row for row in rows(report / "trials.csv") if row["engine"] == engine]
    for row in trials:
        result = gallery.identify(probe_of(row))
        assert result.outcome == row["outcome"]
        assert [candidate.speaker for candidate in result.candidates[:1]] == row["best"].split()
        if result.candidates:
            assert result.candidates[0].score == pytest.approx(float(row["score"]), abs=0.002)
    return trials


def check_claims(report, gallery):
    trials = {(r["engine"], r["noise"], r["snr"], r["probe"]): r for r in rows(report / "trials.csv")}
    claims = [row for row in rows(report / "claims.csv") if row["engine"] == "builtin"]
    for row in claims:
        result = gallery.verify(row["claimed"], probe_of(trials["builtin", row["noise"], row["snr"], row["probe"]]))
        assert str(result.accepted) == row["accepted"]
        assert result.candidates[0].score == pytest.approx(float(row["score"]), abs=0.002)
        if result.confidence is not None:
            most = 1 if result.accepted else MOST_CONFIDENT_MISS
            assert result.confidence == pytest.approx(min(most, expit(float(row["log_odds"]))), abs=0.001)
    return claims


@pytest.mark.parametrize("engine", ["builtin", "gmm"])
def test_mix_and_identify_give_the_recorded_scores(report, tmp_path, engine):
    with enrolled_from(report, engine, tmp_path) as gallery:
        trials = check_trials(report, engine, gallery)
    assert len(trials) >= 100
    row = trials[-1]
    options = [f"--{name}={row[name]}" for name in ("snr", "seed", "start", "end")]
    run("mix", row["file"], row["noise_file"], *options, "-o", tmp_path / "probe.wav")
    (result,) = json_lines(run("identify", tmp_path / "probe.wav", "--json", "--gallery", tmp_path / "g.db"))
    assert result["candidates"][0]["score"] == pytest.approx(float(row["score"]), abs=0.002)


def test_verify_gives_the_recorded_claims(report, tmp_path):
    with enrolled_from(report, "builtin", tmp_path) as gallery:
        claims = check_claims(report, gallery)
    assert {row["accepted"] for row in claims} == {"True", "False"}
    assert not {row["speaker"] for row in claims if row["claimed"] != row["speaker"]} & {
        row["claimed"] for row in claims
    }


def test_the_lab_agrees_with_the_product_on_an_untidy_corpus(corpus, tmp_path):
    """Some clips cannot be enrolled, a probe holds two voices, and every false claim meets the veto by a rival."""
    voices, study = shutil.copytree(corpus, tmp_path / "voices"), tmp_path / "study"
    write(voices / "john/first/a-silent.wav", np.zeros(RATE))
    write(voices / "john/first/a-short.wav", voice("john")[RATE:][: RATE // 4])
    write(voices / "cori/together/0.wav", np.concatenate([voice("cori")[: 3 * RATE], voice("norman")]))
    options = {"engine": ["builtin", "vq"], "strangers": 0, "probe_seconds": 60}
    plan = evaluate(voices, output=study, **options).scores.plan
    assert plan.left_out == [("john", "2 of 3 clips cannot be enrolled, such as a-short.wav")]
    with enrolled_from(study, "builtin", tmp_path) as gallery:
        trials, claims = check_trials(study, "builtin", gallery), check_claims(study, gallery)
    assert [Path(row["file"]).name for row in trials if row["has_rival"] == "True"] == ["0.wav"]
    assert len(claims) == len(VOICES) * len(trials)


def test_a_channel_serves_for_enrolment_and_probes(corpus, tmp_path):
    for file in audio_files(corpus):
        samples = Recording(file).read()
        write(
            tmp_path / "calls" / file.relative_to(corpus),
            np.stack([np.resize(voice("cori"), len(samples)), samples], 1),
        )
    run("evaluate", tmp_path / "calls", "--channel", "2", "-o", tmp_path / "study")
    plain = [trial.score for own in evaluate(corpus).scores.trials.values() for trial in own]
    with enrolled_from(tmp_path / "study", "builtin", tmp_path) as gallery:
        trials = check_trials(tmp_path / "study", "builtin", gallery)
    assert [float(row["score"]) for row in trials] == pytest.approx(plain, abs=0.002)


def test_the_report_opens_with_its_finding_and_ranks_by_names_missed(corpus, tmp_path):
    """Neither noise makes the best candidate wrong, and the hum, which is given first, costs nothing."""
    hum = write(tmp_path / "hum.wav", 0.1 * np.sin(2 * np.pi * 50 * np.arange(RATE) / RATE))
    study = evaluate(corpus, noise=[hum, "white"], snr=["clean", 0], probe_seconds=1.5, output=tmp_path / "study")
    page = (tmp_path / "study/report.html").read_text("utf-8")
    (finding,) = re.findall('</h1>\\s*<p class="finding">(.*?)</p>', page)
    assert f"{study.metric('missed', 'builtin', 0).value:.0f} % at 0 dB" in finding
    assert "costs the most is white" in finding
    assert re.findall('<td class="label">(hum|white)</td>', page) == ["white", "hum"] * 2


def test_an_error_that_never_occurred_has_a_real_interval(report):
    never = [row for row in rows(report / "results.csv") if row["error"] == "0.0" and row["noise"] != "all"]
    assert never
    for row in never:
        exact = binomtest(0, int(row["probes"])).proportion_ci()
        assert float(row["error_high"]) == pytest.approx(100 * exact.high, abs=1e-3)
    assert "[0.0, 0.0]" not in (report / "report.html").read_text("utf-8")


def test_enrolling_in_noise_helps_the_gmm(corpus):
    options = {"noise": "white", "snr": [5], "engine": "gmm", "strangers": 0, "probe_seconds": 1.5}
    clean, matched, multi = (
        evaluate(corpus, enrolment=style, **options).metric("error", "gmm", 5).value
        for style in ("clean", "matched", "multi")
    )
    assert max(matched, multi) <= 15
    assert clean >= 40


def test_rooms_and_the_telephone_reach_the_probes(corpus, tmp_path):
    room = write(tmp_path / "room.wav", np.random.default_rng(0).normal(0, 0.1, RATE) * np.exp(-np.arange(RATE) / 3000))
    runs = [evaluate(corpus, snr=["clean"], **options) for options in ({}, {"room": room}, {"telephone": True})]
    plain, *others = (
        np.mean(
            [t.score for t in next(iter(r.scores.trials.values())) if r.scores.plan.probes[t.probe].kind == "cross"]
        )
        for r in runs
    )
    assert plain > max(others) + 1


def test_an_interrupted_run_resumes(corpus, tmp_path, monkeypatch):
    options, jobs, probe = GRID | {"probe_seconds": 0.8, "probes": 9, "engine": "vq"}, [], running._probe

    def interrupt(done, total):
        if done == total - 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate(corpus, output=tmp_path, on_progress=interrupt, **options)
    with (tmp_path / "progress.jsonl").open("a") as journal:
        journal.write('\n["cut sho')
    expected = evaluate(corpus, **options)
    monkeypatch.setattr(running, "_probe", lambda *arguments: jobs.append(1) or probe(*arguments))
    assert trials_of(evaluate(corpus, output=tmp_path, **options)) == trials_of(expected)
    assert len(jobs) == 1
    assert len(jobs) < len(expected.scores.plan.probes) / running.PROBES_PER_JOB


def test_a_cluster_that_loses_a_worker_gives_the_same_results(corpus):
    options = GRID | {"probe_seconds": 0.6, "probes": 12}
    with cluster_of(2) as cluster, Client(cluster) as client:
        victim, killed = next(iter(client.run(os.getpid).values())), []

        def kill_midway(done, total):
            if done == total - 4:
                killed.append(os.kill(victim, 9))

        there = evaluate(corpus, scheduler=cluster.scheduler_address, on_progress=kill_midway, **options)
    assert len(killed) == 1
    assert trials_of(there) == trials_of(evaluate(corpus, **options))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"snr": [10]}, "needs a noise"),
        ({"snr": [math.nan]}, "SNR"),
        ({"strangers": 1}, "strangers"),
        ({"enrolment": "loud"}, "matched"),
        ({"snr": ["loud"]}, "not an SNR"),
        ({"probs": 3}, "no option probs"),
    ],
)
def test_bad_settings_are_refused(corpus, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(corpus, **{"snr": ["clean"], **options})


def test_santana_runs_on_any_noises_and_names_stay_text(corpus, tmp_path):
    noise = shutil.copy(demo.NOISES["crowd"], tmp_path / "=a&b $x_^$.ogg")
    run("reproduce", "santana", corpus, "--noise", noise, "-o", tmp_path / "out")
    verdicts = {row["finding"]: row["verdict"] for row in rows(tmp_path / "out/findings.csv")}
    assert verdicts["2. Deltas do not help in white noise"] == "untested"
    assert verdicts["4. Every noise lowers the distance (of cepstra)"] == "holds"
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "=a&amp;b $x_^$" in page
    assert "26.19" in page
    assert f"findings, here {list(verdicts.values()).count('holds')} hold" in page
    assert "'=a&b $x_^$" in {row["noise"] for row in rows(tmp_path / "out/results.csv")}


def test_openshaw_scales_its_split(corpus, tmp_path):
    for name in VOICES[:3]:
        for number in range(5):
            for word, start in (("ferry", 4000), ("boxes", 40_000)):
                write(
                    tmp_path / f"words/{word}_{name}_{number}.wav", voice(name, "enrol")[start + 900 * number :][:9000]
                )
    findings = reproduce("openshaw", tmp_path / "words", noise=["white"], output=tmp_path / "out", engine=["builtin"])
    verdicts = {finding.claim: finding.verdict for finding in findings}
    assert verdicts["5. It helps in car noise"] == "untested"
    assert verdicts["4. In white noise PLP is the better"] != "untested"
    assert "so 1 and 2 train and 3 test: the split is scaled" in (tmp_path / "out/report.html").read_text("utf-8")
    assert len(list((tmp_path / "out").glob("figures/*.png"))) == 8
    with pytest.raises(InputError, match="text-dependent"):
        reproduce("openshaw", corpus, noise=["white"], output=tmp_path / "out", engine=["builtin"])
