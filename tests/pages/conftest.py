import pytest

import ocrzoo
from tests.pages.drawing import FIRST, SECOND, letter


@pytest.fixture(scope="session")
def reader():
    return ocrzoo.PageReader()


@pytest.fixture
def scans(tmp_path):
    """A folder with an image, and with a TIFF and a PDF of two pages each."""
    (folder := tmp_path / "scans").mkdir()
    letter(FIRST).save(folder / "a.png", dpi=(150, 150))
    more = {"save_all": True, "append_images": [letter(SECOND)]}
    letter(FIRST).save(folder / "b.tif", **more)
    letter(FIRST).save(folder / "c.pdf", resolution=150, **more)
    return folder
