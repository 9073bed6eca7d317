"""Small copies of the wallpapers of Lomiri and UKUI.

Their packages' copyright files name the photographers, and give CC0, CC BY or CC BY-SA for each.
"""

from PIL import Image

_SIDE = 768
_WALLPAPERS = ("*_by_*.jpg", "2004default.jpg", "rhythm.jpg", "string.jpg", "the-mouse.jpg")


def write_textures(folder, root):
    folder.mkdir(parents=True)
    for pattern in _WALLPAPERS:
        paths = sorted((root / "usr/share/backgrounds").glob(pattern))
        if not paths:
            raise SystemExit(f"No wallpaper matches {pattern}: install its package.")
        for path in paths:
            with Image.open(path) as image:
                image.thumbnail((_SIDE, _SIDE))
                image.convert("RGB").save(folder / f"{path.stem}.png")
