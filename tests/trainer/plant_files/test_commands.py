import tomllib
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from imhoff.settings import load_settings
from imhoff_edge.durations import DAY

START = datetime(2024, 3, 1)


@pytest.fixture
def files(save):
    """Probes with a gap, a failure and a frozen stretch, and a lab with a typo that outlasts them."""
    odd = {5: "Bad"} | dict.fromkeys(range(100, 130), 2)
    probes = [
        f"{START + timedelta(hours=hour)},{odd.get(hour, hour % 7 / 2)},4"
        for hour in range(30 * 24)
        if not 240 <= hour < 288
    ]
    lab = [f"{START + timedelta(days=day):%F},{132 if day == 20 else 1 + day % 5}" for day in range(40)]
    return save(" // ".join(["time,DO (mg/L),Level", *probes])), save(
        " // ".join(["Date,NH4", *lab]), "lab.csv"
    )


def test_inspect_reports_what_an_engineer_should_know(imhoff, files):
    found = imhoff("inspect", *files, "--json")["series"]
    probe, lab = found["DO"], found["NH4"]
    assert (probe["unit"], probe["count"], probe["period"], probe["rejected"]) == (
        "mg/L",
        671,
        "1h",
        {"Bad": 1},
    )
    assert probe["gaps"]["longest"][0]["end"] == "2024-03-13T00:00:00"
    assert probe["frozen"]["longest"] == [
        {"start": "2024-03-05T04:00:00", "end": "2024-03-06T10:00:00", "value": 2}
    ]
    assert lab["suspected_typos"] == [{"time": "2024-03-21T00:00:00", "value": 132}]
    assert (lab["count"], lab["first"], lab["overlap"]) == (40, "2024-03-01T00:00:00", 28)
    text = imhoff("inspect", *files)
    for words in (
        "time in 'Date'",
        "'Bad' x 1",
        "28 of 40 lab results overlap",
        "132 on 2024-03-21",
        "always 4",
    ):
        assert words in text


def test_init_drafts_settings_with_the_open_questions(imhoff, files, tmp_path):
    draft = tmp_path / "sensor.toml"
    imhoff("init", *files, "--target", "nh4", "-o", draft, "--date-order", "dmy")
    settings = load_settings(draft)
    assert (settings.files, settings.target, settings.inputs) == (files, "NH4", ("DO",))
    assert settings.read.date_order == "dmy"
    assert "QUESTION: The results have a date but no time" in draft.read_text()
    assert "exists already" in imhoff("init", *files, "--target", "NH4", "-o", draft, status=2)
    lines = [line[2:] if line.split()[2:3] == ["="] else line for line in draft.read_text().splitlines()]
    draft.write_text("\n".join(line for line in lines if not line.startswith("grab")))
    assert load_settings(draft).lab.composite == DAY
    assert imhoff("inspect", draft, "--json")["timezone"] == "Europe/Berlin"


def test_init_leaves_out_a_probe_from_another_period(imhoff, files, save, tmp_path):
    old = save("time,Air // 2020-01-01 10:00,1 // 2020-01-01 11:00,2", "old.csv")
    imhoff("init", *files, old, "--target", "NH4", "-o", tmp_path / "s.toml")
    assert load_settings(tmp_path / "s.toml").inputs == ("DO",)


def test_names_stay_text_in_a_draft_and_on_the_terminal(imhoff, save, tmp_path):
    name = 'a"] \\ #\x1b[2J{{ 1 }}'
    quoted = name.replace('"', '""')
    file = save(f't,"{quoted}",NH4 // 2024-03-15 10:00,1,2 // 2024-03-15 10:05,2,3')
    imhoff("init", file, "--target", "NH4", "-o", tmp_path / "s.toml")
    assert tomllib.loads((tmp_path / "s.toml").read_text("utf-8"))["inputs"] == [name]
    assert "\x1b" not in imhoff("inspect", file)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--target", "NH3"], "Did you mean 'NH4'"),
        (["--target", "NH4", "--timezone", "Europe/Berln"], "Did you mean 'Europe/Berlin'"),
        (["--target", "NH4", "--encoding", "klingon"], "not an encoding"),
        (["--target", "NH4", "--lab-grab", "8"], "not a time of day"),
        (["gone.csv", "--target", "NH4"], "gone.csv: no such file"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_draft(imhoff, files, tmp_path, words, message):
    assert message in imhoff("init", *files, *words, "-o", tmp_path / "s.toml", status=2)
    assert not (tmp_path / "s.toml").exists()


def test_the_example_settings_load():
    assert load_settings(Path(__file__).parents[3] / "examples/sensor.toml").lab.composite == DAY
