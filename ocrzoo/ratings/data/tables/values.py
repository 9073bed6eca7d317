"""Values as spreadsheets format them. In 1.200 and 1,200, the mark may stand between thousands."""

import re

from ocrzoo.errors import DataError

AMBIGUOUS = re.compile(r"[-+]?[1-9]\d?\d?[.,]\d\d\d")
_GROUP_MARK = re.compile(r"(?<=\d)[ '\xa0\u2009\u202f\u2019](?=\d{3}\b)")
_NEGATIVE = re.compile(r"\u2212(\d.*)|\((\d.*)\)|(\d.*)-")


def plain_value(text: str) -> str:
    """1200 for 1 200 and 1'200, and -3 for the (3) and 3- of accounting."""
    if text.isdecimal():
        return text
    text = _GROUP_MARK.sub("", text.strip())
    negative = _NEGATIVE.fullmatch(text)
    return "-" + "".join(negative.groups("")) if negative else text


class ThousandsCheck:
    """Sees the values of a column, and refuses them if they do not show what a mark means."""

    def __init__(self, name: str, separator: str = ",") -> None:
        self._name, self._separator = name, separator
        self._ambiguous: dict[str, str] = {}  # for each mark, its first such value with its place
        self._decimal: set[str] = set()  # the marks that some value shows to be decimal ones
        self._has_bare = self._has_padded = False

    def see(self, text: str, line: int | None = None) -> None:
        mark = "." if "." in text else "," if "," in text else ""
        if not mark:
            self._has_bare |= bool(text)
        elif mark in self._decimal:
            return
        elif AMBIGUOUS.fullmatch(text):
            place = "" if line is None else f", line {line}"
            self._ambiguous.setdefault(mark, f"{place}: the value {text}")
            self._has_padded |= text.endswith("0")
        else:
            self._decimal.add(mark)

    def finish(self) -> None:
        for mark, example in self._ambiguous.items():
            if mark not in self._decimal and (mark == "," or self._point_is_ambiguous()):
                kind = "comma" if mark == "," else "point"
                raise DataError(
                    f"{self._name}{example} could hold a decimal {kind} or a thousands mark: "
                    "save the values without thousands marks, and not with exactly three decimals"
                )

    def _point_is_ambiguous(self) -> bool:
        """Countries that write 1.200 for 1200 have decimal commas, and semicolons between cells.

        And a program that pads 1.2 to 1.200 does not write a bare 3 beside it.
        """
        if self._separator == ";" or "," in self._decimal:
            return True
        return self._has_bare and (self._has_padded or self._separator != ",")
