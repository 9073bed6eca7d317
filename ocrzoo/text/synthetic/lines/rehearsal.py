"""What a fine-tune of the print reader rehearses, so that it keeps its other languages.

This must work on any machine. So the fonts are Matplotlib's, and the words come with the package.
They are invented: scripts/print_data/invented.py draws them from each language's letter statistics.
"""

from pathlib import Path

import matplotlib

INVENTED_WORDS = Path(__file__).with_name("invented_words")
_FAMILIES = "DejaVuSans", "DejaVuSansMono", "DejaVuSerif", "STIXGeneral"


def rehearsal_sources() -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The font files and the lists of words."""
    fonts = sorted(Path(matplotlib.get_data_path(), "fonts", "ttf").glob("*.ttf"))
    fonts = [
        path for path in fonts if path.stem.startswith(_FAMILIES) and "Display" not in path.stem
    ]
    regular = [path for path in fonts if path.stem in _FAMILIES]
    lists = sorted(INVENTED_WORDS.glob("*.txt"))
    # The lists of the most widely printed languages count more than once.
    common = [
        INVENTED_WORDS / f"{name}.txt"
        for name in ["en", "en", "en", "de", "de", "fr", "ru", "ru", "el"]
    ]
    return tuple(map(str, fonts + 4 * regular)), tuple(map(str, lists + common))
