"""Programs that were written against a release keep working. Lines are only ever added."""

from tests.helpers import ROOT
from tests.surface import surface

# These take the same arguments. Without one, a model now uses its ranking factors if it has any.
_NEW_DEFAULTS = {"popularity=0.4 at": "popularity=None at"}


def test_nothing_that_was_released_is_gone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "tests/released.txt").read_text(encoding="utf-8")
    for old, new in _NEW_DEFAULTS.items():
        text = text.replace(old, new)
    assert len(released := text.splitlines()) > 500
    assert sorted(set(released) - surface()) == []
