"""Filling the templates of reports and markup, and writing a report as one HTML file."""

import base64
import functools
import io
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from ocrzoo.errors import counted
from ocrzoo.io.results import PathLike, claim

EVALUATION = b": evaluation</title>\n<style>"  # the mark of a report of `evaluate`


def render(template: str, **values: Any) -> str:
    """`template` is a path within the package. The values are escaped."""
    return _environment().get_template(template).render(values)


@functools.cache
def _environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("ocrzoo", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"percent": "{:.2%}".format, "counted": counted}
    return templates


def data_url(image: Image.Image, kind: str, **options: Any) -> str:
    """The image in a format of Pillow's, as the `src` of an <img>."""
    image.save(file := io.BytesIO(), kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


@contextmanager
def report_file(
    report: PathLike | None,
    mark: bytes,
    inputs: Iterable[PathLike] = (),
    made_from: Collection[PathLike] = (),
    overwrite: bool = False,
) -> Iterator[Callable[[str], None]]:
    """Claim the file of `--report`, if there is one, and give a function that writes its page.

    The other arguments are those of `claim`.
    """
    targets = [Path(report)] if report else []

    def write(page: str) -> None:
        content = page.encode(errors="replace")  # file names need not be valid Unicode
        claimed.write(targets[0], lambda draft: draft.write_bytes(content))

    with claim(targets, inputs, overwrite, mark, "`report`", made_from) as claimed:
        yield write
