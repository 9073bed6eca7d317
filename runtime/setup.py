"""Builds ocrzoo-runtime from the package in the folder above, of which there is no copy here."""

import re
import shutil
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.sdist import sdist

# A source distribution brings the package along.
PACKAGE = Path("ocrzoo" if Path("ocrzoo/__init__.py").is_file() else "../ocrzoo")


class SourceWithPackage(sdist):
    """Setuptools would write the files from above this folder outside of the archive."""

    def make_release_tree(self, base_dir, files):
        super().make_release_tree(base_dir, [name for name in files if "ocrzoo/" not in name])
        unused = shutil.ignore_patterns("__pycache__", "*.params")
        shutil.copytree(PACKAGE, Path(base_dir, "ocrzoo"), ignore=unused)


setup(
    version=re.search(r'__version__ = "(.+)"', (PACKAGE / "_version.py").read_text())[1],
    license="Apache-2.0",
    packages=["ocrzoo", *(f"ocrzoo.{name}" for name in find_packages(PACKAGE))],
    package_dir={"ocrzoo": PACKAGE.as_posix()},
    include_package_data=False,
    package_data={
        "ocrzoo": ["py.typed"],
        "ocrzoo.formats.transcriptions": ["*.xml"],
        "ocrzoo.pages.archive": ["*.html"],
        "ocrzoo.pages.evaluation": ["*.html"],
        "ocrzoo.pages.layout": ["*.onnx"],
        "ocrzoo.store": ["pretrained/*/card.json", "pretrained/onnx/*/*"],
        "ocrzoo.text.evaluation": ["*.html"],
    },
    cmdclass={"sdist": SourceWithPackage},
)
