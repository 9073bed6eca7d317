"""Programs that were written against a release keep working. Lines are only ever added."""

from tests.helpers import ROOT
from tests.surface import surface


def test_nothing_that_was_released_is_gone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    released = (ROOT / "tests/released.txt").read_text(encoding="utf-8").splitlines()
    assert len(released) > 500
    assert sorted(set(released) - surface()) == []
