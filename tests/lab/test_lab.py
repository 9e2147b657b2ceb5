import csv
import json
import math
import os
import shlex
import shutil

import numpy as np
import pytest
from distributed import Client, LocalCluster

from helpers import CAMPPLUS, RATE, SHARED, VOICES, heard, json_lines, needs_shared, run, voice, write
from hubbub import Gallery, InputError, Recording, demo, evaluate, mix
from hubbub.corpus import read_corpus
from hubbub.lab import running
from hubbub.lab.papers import reproduce
from hubbub.lab.trials import make_plan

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
    assert errors["builtin", "all", "0"] < errors["gmm", "all", "0"] > errors["gmm", "none", "clean"]
    own = [
        row
        for row in rows(report / "trials.csv")
        if (row["engine"], row["snr"], row["session"]) == ("gmm", "0", "cross")
    ]
    assert errors["gmm", "all", "0"] == pytest.approx(100 * np.mean([r["best"] != r["speaker"] for r in own]), abs=1e-3)
    assert page.count('src="data:image/png') == page.count("src=") == len(list(report.glob("figures/*.png"))) == 4
    assert not (report / "progress.jsonl").exists()


def test_the_recorded_command_repeats_the_run(report, tmp_path):
    run(*shlex.split(json.loads((report / "settings.json").read_text())["command"])[1:], cwd=tmp_path)
    for name in ("results.csv", "trials.csv", "claims.csv", "differences.csv"):
        assert (tmp_path / "again" / name).read_bytes() == (report / name).read_bytes()


@pytest.mark.parametrize("engine", ["builtin", "gmm"])
def test_mix_and_identify_give_the_recorded_scores(report, tmp_path, engine):
    trials, gallery = (
        [row for row in rows(report / "trials.csv") if row["engine"] == engine],
        ("--gallery", tmp_path / "g.db"),
    )
    assert len(trials) >= 100
    run("enroll", "--from", report / "enrolment.csv", "--engine", engine, *gallery)
    with Gallery(gallery[1]) as opened:
        for row in trials:
            clip = Recording(row["file"], start=float(row["start"]), end=float(row["end"]))
            if row["snr"] != "clean":
                clip = mix(clip, row["noise_file"], float(row["snr"]), seed=int(row["seed"])).recording
            result = opened.identify(clip)
            assert (result.outcome, *vars(result.candidates[0]).values()) == (
                row["outcome"],
                row["best"],
                pytest.approx(float(row["score"]), abs=0.002),
            )
    options = [f"--{name}={row[name]}" for name in ("snr", "seed", "start", "end")]
    run("mix", row["file"], row["noise_file"], *options, "-o", tmp_path / "probe.wav")
    (result,) = json_lines(run("identify", tmp_path / "probe.wav", "--json", *gallery))
    assert result["candidates"][0]["score"] == pytest.approx(float(row["score"]), abs=0.002)


def test_enrolling_in_noise_helps_the_gmm(corpus):
    options = {"noise": "white", "snr": [5], "engine": "gmm", "strangers": 0, "probe_seconds": 1.5}
    clean, matched, multi = (
        evaluate(corpus, enrolment=style, **options).metric("error", "gmm", 5).value
        for style in ("clean", "matched", "multi")
    )
    assert max(matched, multi) <= 15 < 40 <= clean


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
    assert len(jobs) == 1 < len(expected.scores.plan.probes) / running.PROBES_PER_JOB


def test_a_cluster_that_loses_a_worker_gives_the_same_results(corpus):
    options = GRID | {"probe_seconds": 0.6, "probes": 12}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
        ) as cluster,
        Client(cluster) as client,
    ):
        victim, killed = next(iter(client.run(os.getpid).values())), []

        def kill_midway(done, total):
            if done == total - 4:
                killed.append(os.kill(victim, 9))

        there = evaluate(corpus, scheduler=cluster.scheduler_address, on_progress=kill_midway, **options)
    assert (len(killed), trials_of(there)) == (1, trials_of(evaluate(corpus, **options)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"snr": [10]}, "needs a noise"),
        ({"snr": [math.nan]}, "SNR"),
        ({"strangers": 1}, "strangers"),
        ({"enrolment": "loud"}, "matched"),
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
    assert ("=a&amp;b $x_^$" in page, "26.19" in page) == (True, True)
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
    assert verdicts["5. It helps in car noise"] == "untested" != verdicts["4. In white noise PLP is the better"]
    assert "so 1 and 2 train and 3 test: the split is scaled" in (tmp_path / "out/report.html").read_text("utf-8")
    assert len(list((tmp_path / "out").glob("figures/*.png"))) == 8
    with pytest.raises(InputError, match="text-dependent"):
        reproduce("openshaw", corpus, noise=["white"], output=tmp_path / "out", engine=["builtin"])


def test_calibration_needs_enough_speakers(family, corpus):
    assert "needs 8 speakers" in run("calibrate", corpus, "--gallery", family, status=2).stderr


@needs_shared
def test_calibration_makes_an_unknown_model_usable(tmp_path):
    speakers = sorted((SHARED / "speech/librispeech").iterdir())
    for folder in speakers[:20]:
        shutil.copytree(folder, tmp_path / "site" / folder.name, copy_function=shutil.copyfile)
    with Gallery(tmp_path / "g.db", engine=str(SHARED / "models/voiceprint.onnx")) as gallery:
        clips = {folder.name: sorted(folder.rglob("*.flac")) for folder in speakers[20:]}
        enrolled = list(clips)[:10]
        for name in enrolled:
            gallery.enroll(name, *clips[name][0:-1:2])
        probes = [clips[name][1] for name in enrolled]
        assert not any(gallery.identify_many(probes))
        table = run("calibrate", tmp_path / "site", "--gallery", gallery.path).stdout
        assert ("names nobody" in table, "After" in table) == (True, True)
        assert sum(r.speaker == name for r, name in zip(gallery.identify_many(probes), enrolled, strict=True)) >= 7
        strangers = [heard(Recording(path, end=3).read()) for name in list(clips)[10:] for path in clips[name][:5]]
        assert np.mean([result.accepted for result in gallery.identify_many(strangers)]) < 0.06
        run("calibrate", "--reset", "--gallery", gallery.path)
        assert not any(gallery.identify_many(probes))


@needs_shared
@pytest.mark.parametrize(("corpus_name", "most"), [("librispeech", 2.5), ("studio", 5)])
def test_few_strangers_get_a_name_at_the_defaults(corpus_name, most):
    engines = ["builtin", str(CAMPPLUS)]
    study = evaluate(
        SHARED / "speech" / corpus_name,
        noise=["pink", demo.NOISES["crowd"]],
        snr=[10],
        engine=engines,
        probes=4,
        strangers=0.6,
    )
    assert all(study.metric("strangers_named", engine, 10).value <= most for engine in engines)
    assert study.metric("missed", engines[1], 10, session="same").value < 50  # and not by naming nobody
