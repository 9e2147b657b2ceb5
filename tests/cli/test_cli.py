import csv
import os
import re
import subprocess
import sys

import pytest

from helpers import conversation, json_lines, run, voice, wav_bytes, write
from hubbub import Gallery, demo

JOHN, CORI, STRANGER = (demo.clip(name) for name in ("john", "cori", "norman"))


def test_the_demo_gets_every_clip_right():
    rows = [re.split(r"\s{2,}", line.strip()) for line in run("demo").stdout.splitlines()[4:15]]
    assert [row[2] for row in rows] == [*(row[0] for row in rows[:9]), "unknown", "no speech"]


def test_a_first_session(tmp_path):
    options = {"env": os.environ | {"HUBBUB_GALLERY": str(tmp_path / "new/voices.db")}}
    assert "hubbub engine campplus" in run("enroll", "Jöhn", demo.FOLDER / "john/enrol.ogg", **options).stderr
    assert "already" in run("enroll", "JÖHN", demo.FOLDER / "john/enrol.ogg", **options).stderr
    (result,) = json_lines(run("identify", JOHN, "--json", **options))
    assert result["file"] == str(JOHN)
    assert result["outcome"] == "match"
    assert result["speaker"] == "Jöhn"
    assert {"confidence", "speech_seconds", "snr_db", "candidates"} < set(result)
    table = run("identify", STRANGER, **options).stdout
    assert re.search(r"unknown +\d\.\d s .*nearest: Jöhn -\d", table)  # with no confidence after "unknown"
    run("speakers", "rename", "jöhn", "Jack", **options)
    (speaker,) = json_lines(run("speakers", "--json", **options))
    assert speaker["speaker"] == "Jack"
    assert speaker["speech_seconds"] > 10
    assert "--yes" in run("speakers", "remove", "Jack", status=2, **options).stderr
    run("speakers", "remove", "Jack", "--yes", **options)
    assert run("speakers", "--json", **options).stdout == ""


def test_a_batch_goes_on_past_a_bad_file(family, tmp_path):
    write(tmp_path / "in/a.wav", voice("john"))
    (tmp_path / "in/b.wav").write_text("not audio")
    write(tmp_path / "in/deep/c.FLAC", conversation("cori", "john", "cori")[0])
    done = run(
        "identify",
        tmp_path / "in",
        "-",
        "--json",
        "--top",
        "1",
        "--gallery",
        family,
        status=2,
        input=wav_bytes(voice("cori")),
    )
    a, b, c, piped = json_lines(done)
    assert a["speaker"] == "john"
    assert len(a["candidates"]) == 1
    assert b["outcome"] == "error"
    assert b["candidates"] == []
    assert piped["speaker"] == "cori"
    assert c["several_voices"]
    assert re.search(r"b\.wav.*not audio[\s\S]*c\.FLAC.*hubbub timeline", done.stderr)


def test_verify_and_compare_answer_by_exit_status(family, tmp_path):
    gallery = ("--gallery", family)
    assert "Accepted as john" in run("verify", "John", JOHN, *gallery).stdout
    assert json_lines(run("verify", "john", CORI, "--json", *gallery, status=1))[0]["speaker"] is None
    run("verify", "nobody", CORI, *gallery, status=2)
    run("compare", JOHN, demo.clip("john", 2))
    run("compare", JOHN, CORI, status=1)
    run("mix", JOHN, "white", "--snr", "3", "-o", tmp_path / "noisy.wav")
    for rate, status in (("0.5", 0), ("1e-9", 1)):
        run("verify", "john", tmp_path / "noisy.wav", "--false-accept", rate, *gallery, status=status)


def test_names_stay_text_in_tables_and_spreadsheets(family, tmp_path):
    name = '=HYPERLINK("x")[bold]:smile:'
    Gallery(family).rename("john", name)
    clip = write(tmp_path / ("@a.wav" if sys.platform == "win32" else "@\x1b[2J.wav"), voice("john"))
    table = run("identify", clip, "--gallery", family).stdout
    assert name in table
    assert "\x1b" not in table
    (row,) = csv.DictReader(run("identify", clip.name, "--csv", "--gallery", family, cwd=tmp_path).stdout.splitlines())
    assert row["speaker"] == f"'{name}"
    assert row["file"].startswith("'@")
    assert float(row["score_3"]) < 0


@pytest.mark.parametrize(
    "command",
    [
        ("identify", JOHN),
        ("verify", "john", JOHN),
        ("speakers",),
        ("engine",),
        ("timeline", JOHN),
        ("noise", JOHN),
        ("listen", "-"),
    ],
)
def test_a_mistyped_gallery_is_an_error(tmp_path, command):
    assert "no gallery at" in run(*command, "--gallery", tmp_path / "typo.db", status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [("compare", JOHN, JOHN), ("timeline", JOHN), ("noise", JOHN)])
def test_the_environment_may_name_a_gallery_that_is_not_made_yet(tmp_path, command):
    assert run(*command, env=os.environ | {"HUBBUB_GALLERY": str(tmp_path / "later.db")}).stdout
    assert not (tmp_path / "later.db").exists()


def test_choosing_an_engine_makes_an_empty_gallery(tmp_path):
    gallery = ("--gallery", tmp_path / "new.db")
    run("engine", "vq", *gallery)
    run("enroll", "john", JOHN, *gallery)
    assert run("engine", *gallery).stdout == "vq\n"


def test_a_wrong_enrolment_is_refused_and_a_forced_one_can_be_repaired(family):
    gallery = ("--gallery", family)
    assert "--force" in run("enroll", "john", CORI, *gallery, status=2).stderr
    run("enroll", "john", CORI, "--force", *gallery)
    first, wrong = json_lines(run("speakers", "recordings", "john", "--json", *gallery))
    assert "--yes" in run("speakers", "remove", "john", "--recording", wrong["id"], *gallery, status=2).stderr
    run("speakers", "remove", "john", "--recording", wrong["id"], "--yes", *gallery)
    run("enroll", "jack", JOHN, *gallery)
    assert "different people" in run("speakers", "merge", "jack", "cori", *gallery, status=2).stderr
    run("speakers", "merge", "jack", "john", *gallery)
    rows = run("speakers", "recordings", "john", *gallery).stdout.splitlines()[2:]
    assert [int(row.split()[0]) for row in rows] == [first["id"], wrong["id"] + 1]


def test_a_stored_rate_serves_every_command(family):
    gallery = ("--gallery", family)
    assert run("false-accept", "0.2", *gallery).stdout == "0.2\n"
    for command in (("identify", JOHN), ("verify", "john", JOHN), ("compare", JOHN, JOHN)):
        assert json_lines(run(*command, "--json", *gallery))[0]["threshold"] < 0
    assert "0.01" in run("false-accept", "5", *gallery, status=2).stderr
    assert run("false-accept", "--reset", *gallery).stdout == "0.01\n"


def test_the_gallery_option_may_precede_a_subcommand(family, tmp_path):
    elsewhere = {"env": os.environ | {"HUBBUB_GALLERY": str(tmp_path / "other.db")}}
    run("speakers", "--gallery", family, "export", tmp_path / "john.db", "john", **elsewhere)
    run("speakers", "import", tmp_path / "john.db", "--engine", "vq", **elsewhere)
    assert run("engine", **elsewhere).stdout == "vq\n"
    assert run("engine", "gmm:deltas=2", **elsewhere).stdout == "gmm:deltas=2\n"


def test_no_command_overwrites_an_input(tmp_path):
    speech, picture = write(tmp_path / "a.wav", voice("john")), write(tmp_path / "a.png", voice("john"), format="WAV")
    (table := tmp_path / "results.csv").write_text("speaker,file\na,a.wav\na,a.png\nb,a.wav\nb,a.png\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for command in (
        ("mix", speech, "white", "--snr", "5", "-o", "./a.wav"),
        ("mix", JOHN, speech, "--snr", "5", "-o", speech),
        ("timeline", picture, "--plot", picture),
        ("noise", picture, "--plot", picture),
        ("evaluate", table, "-o", "."),
    ):
        assert "one of the inputs" in run(*command, status=2, cwd=tmp_path).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_identify_imports_only_what_it_uses(family, tmp_path):
    line = [sys.executable, "-X", "importtime", "-m", "hubbub", "identify", write(tmp_path / "a.wav", voice("john"))]
    log = subprocess.run([*line, "--json", "--gallery", family], capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"scipy", "av", "onnx", "matplotlib", "fastapi", "huggingface_hub", "rich", "torch"}


def test_a_missing_extra_gives_the_install_command():
    program = "import sys; sys.modules['fastapi'] = None; from hubbub.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "serve"], capture_output=True, text=True)
    assert done.returncode == 2
    assert 'pip install ".[server]"' in done.stderr
