"""The settings of a run that trains a line detector."""

from collections.abc import Iterator
from dataclasses import dataclass

from ocrzoo.options import option
from ocrzoo.settings import Settings, changeable


@dataclass(frozen=True)
class DetectorSettings(Settings):
    font: tuple[str, ...] = changeable("a font or a folder of them", (), path=True, repeatable=True)
    text: tuple[str, ...] = changeable("text or a word list", (), path=True, repeatable=True)
    texture: tuple[str, ...] = changeable(
        "photographs to draw text on", (), path=True, repeatable=True
    )
    classes: tuple[str, ...] = option(
        "the classes of COCO or YOLO whose boxes are text, if there are several", ()
    )
    pretrained: bool = option("with --data, try no pretrained start", True)
    data_share: float = option(
        "the fraction of a batch that comes from --data; the rest is generated",
        1.0,
        above=0,
        most=1,
        flag=None,
    )
    test_size: int = option("generated pages to score on", 50, least=1, most=10**4, flag=None)
    skip_bad: bool = option("leave out faulty pages instead of stopping", False)
    widths: tuple[int, ...] = option(
        "number of channels at each of the four scales", least=1, most=2048, flag=None
    )

    @property
    def generates(self) -> bool:
        return self.data is None or self.data_share < 1

    def unused(self) -> Iterator[tuple[str, str]]:
        yield from super().unused()
        if self.data is None:
            yield "data_share skip_bad classes pretrained", "it applies only to `data`"
        else:
            yield "test_size epoch_size", "it applies only without `data`"
        if not self.generates:
            yield (
                "font text texture",
                "with `data`, pages are generated only if data_share is below 1",
            )
