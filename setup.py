"""Everything is in setup.cfg. OCRZOO_MXNET swaps MXNet for one of its CUDA builds.

The builds are separate distributions of one module, so depending on `mxnet` would make pip
write the CPU build over a CUDA one.
"""

import configparser
import os

from setuptools import setup

config = configparser.ConfigParser()
config.read("setup.cfg")
build = os.environ.get("OCRZOO_MXNET") or "mxnet"
requirements = config["options"]["install_requires"].replace("mxnet>=", f"{build}>=")
setup(install_requires=requirements.strip().splitlines())
