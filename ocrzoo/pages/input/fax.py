"""Pages whose pixels are not square."""

from PIL import Image

from ocrzoo.limits import MAX_PIXELS


def with_square_pixels(page: Image.Image) -> Image.Image | None:
    """A fax has half as many rows as columns in an inch, and its file says so."""
    dpi = [float(value) for value in page.info.get("dpi", (0, 0))]
    if not all(value >= 50 for value in dpi) or not 1.3 < max(dpi) / min(dpi) < 4.5:
        return None
    width, height = round(page.width * max(dpi) / dpi[0]), round(page.height * max(dpi) / dpi[1])
    if width * height > MAX_PIXELS:
        return None
    return page.resize((width, height), Image.Resampling.BICUBIC)
