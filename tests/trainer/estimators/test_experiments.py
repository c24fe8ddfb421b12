import pytest

from benchmarks import estimators
from benchmarks.papers import zhao
from benchmarks.papers.__main__ import main

pytestmark = pytest.mark.slow


def test_without_the_records_the_simulated_experiments_still_run(tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("IMHOFF_DATA", raising=False)
    main(["--runs", "1", "--figures", str(tmp_path)])
    printed = capsys.readouterr().out
    assert printed.count("###") == printed.count("Skipped") == 3
    assert "nan" not in printed
    assert [path.name for path in tmp_path.iterdir()] == ["papers-wavelet.png"]


def test_the_experiments_on_records_print_their_tables(third_party, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(zhao, "SIZES", [10, 30])
    main(["--runs", "1", "--figures", str(tmp_path), "--only", "fuzzy", "scn", "wavelet"])
    printed = capsys.readouterr().out
    assert printed.count("###") == 7
    assert "nan" not in printed
    assert len(list(tmp_path.iterdir())) == 4


def test_the_speed_table_compares_equal_work():
    ours, theirs = estimators.scn(305, 2, 1).quality.split()[-3::2]
    assert ours == theirs
