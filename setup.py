"""Everything is in setup.cfg, apart from the choice of MXNet, which OCRZOO_MXNET can make.

- `mxnet-cu117` or another CUDA build. The builds are separate distributions of one module, so
  depending on `mxnet` would make pip write the CPU build over a CUDA one.
- `none`. MXNet's wheel asks for NumPy 1, so beside NumPy 2 it has to be installed with --no-deps.
  From Python 3.13 on, which has no NumPy 1, that is always so.
"""

import configparser
import os

from setuptools import setup

config = configparser.ConfigParser()
config.read("setup.cfg")
mxnet, *others = config["options"]["install_requires"].strip().splitlines()
build = os.environ.get("OCRZOO_MXNET") or "mxnet"
# With this NumPy, a user's own `import mxnet` works without ocrzoo's help.
old_numpy = 'numpy<1.24; python_version < "3.12"'
with_mxnet = [] if build == "none" else [mxnet.replace("mxnet", build), old_numpy]
setup(install_requires=[*with_mxnet, *others])
