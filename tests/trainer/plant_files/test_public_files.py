"""Real exports from several plants. They are not part of the project."""

import csv
import json

import numpy as np
import pytest


@pytest.fixture
def folder(third_party):
    return third_party / "plant-files"


def rows_of(path):
    return list(csv.reader(path.read_text("utf-8").splitlines()))


def test_each_file_gives_its_known_readings(folder, imhoff):
    cases = json.loads((folder / "expected.json").read_text("utf-8"))
    assert cases
    for case in cases:
        series = imhoff("inspect", folder / case["file"], "--json", *case["options"])["series"]
        (found,) = (facts for name, facts in series.items() if case["series"] in name)
        assert [found[key] for key in ("count", "first", "last")] == [
            case[key] for key in ("count", "first", "last")
        ]
        assert found["mean"] == pytest.approx(case["mean"], abs=1e-5), case["file"]


def test_a_file_for_each_tag_asks_for_its_date_order(folder, imhoff):
    assert "--date-order" in imhoff("inspect", folder / "boulder_*_tag.csv", status=2)
    assert (
        len(imhoff("inspect", folder / "boulder_*_tag.csv", "--json", "--date-order", "mdy")["series"]) == 2
    )


def test_a_lab_systems_export_reads_with_two_settings(folder, imhoff):
    file = folder / "denver_lims.csv"
    assert "--value-column" in imhoff("inspect", file, status=2)
    settings = ("--value-column", "COMBINATION_RESULT", "--name-columns", "COMMON_NAME,ANALYSIS_CODE")
    found = imhoff("inspect", file, "--json", *settings)["series"]["N_PAA1MIN PAAR"]
    own = [row for row in rows_of(file) if (row[1], row[5]) == ("N_PAA1MIN", "PAAR")]
    numbers = [float(row[8]) for row in own if row[8] != "Scratched"]
    assert (found["unit"], found["count"], found["mean"]) == (
        "mg/L",
        len(numbers),
        pytest.approx(np.mean(numbers)),
    )


def test_a_long_file_with_repeated_rows_reads_with_one_setting(folder, imhoff):
    file = folder / "memphis_long.csv"
    found = imhoff("inspect", file, "--json", "--repeats", "last")["series"]["EFF"]
    last = {row[0]: float(row[5]) for row in rows_of(file) if row[2] == "EFF"}
    assert (found["count"], found["mean"]) == (len(last), pytest.approx(np.mean([*last.values()])))


def test_a_file_without_a_header_reads_with_one_setting(folder, imhoff):
    file = folder / "manresa_raw.data"
    found = imhoff("inspect", file, "--json", "--columns", ",".join(f"c{n}" for n in range(39)))["series"][
        "c1"
    ]
    flows = [float(row[1]) for row in rows_of(file) if row and row[1] != "?"]
    assert (found["count"], found["mean"]) == (len(flows), pytest.approx(np.mean(flows)))
    assert (found["first"][:10], found["last"][:10]) == ("1990-01-01", "1991-10-30")
