"""Install this checkout into the environment of the Python that runs this. `make venv` calls it.

It does nothing if the environment already has what is asked for.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from ocrzoo.backend.nvidia import ask_nvidia, torch_requirement  # noqa: E402
from ocrzoo.system.installation import MXNET_ALONE, package_version  # noqa: E402

TESTED_TORCH = "torch==2.13.0"  # where no card decides, so that the tests are repeatable
RECORD = Path(sys.prefix, "ocrzoo-install.json")


def pip(*words, **variables):
    command = [sys.executable, "-m", "pip", *words, "--quiet"]
    if subprocess.run(command, cwd=ROOT, env=os.environ | variables).returncode:
        sys.exit(f"pip {' '.join(words)} failed")


def install_ocrzoo(mxnet):
    """`mxnet` names its distribution. Without one, the environment keeps the one that it has."""
    before = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    had = before.get("mxnet") or ("mxnet-cu117" if package_version("mxnet-cu117") else "mxnet")
    files = b"".join((ROOT / name).read_bytes() for name in ("setup.cfg", "setup.py"))
    wanted = {"mxnet": mxnet or had, "setup": hashlib.sha256(files).hexdigest()}
    if wanted == before:
        return
    print(f"Installing ocrzoo into {sys.prefix}", flush=True)
    if wanted["mxnet"] != had and package_version(had):
        pip("uninstall", "--yes", had)
    pip("install", "--editable", ".[backbones,onnx,dev]", OCRZOO_MXNET=wanted["mxnet"])
    if sys.version_info >= (3, 13):
        pip("install", *(word.replace("mxnet", wanted["mxnet"]) for word in MXNET_ALONE))
    RECORD.write_text(json.dumps(wanted))


def install_torch(choice):
    """With "1", or by default if there is a card. The release suits the card and its driver."""
    if choice == "0" or package_version("torch"):
        return
    nvidia = ask_nvidia()
    for_card = torch_requirement(nvidia.cards[0], nvidia.driver) if nvidia.cards else None
    if for_card or choice:
        print(f"Installing {for_card or TESTED_TORCH}, which takes several GB", flush=True)
        pip("install", for_card or TESTED_TORCH)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mxnet", default="", help="the distribution of MXNet")
    parser.add_argument("--torch", default="", choices=("", "0", "1"))
    args = parser.parse_args()
    install_ocrzoo(args.mxnet)
    install_torch(args.torch)
