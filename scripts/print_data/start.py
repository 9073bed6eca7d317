"""The weights that lstm_ctc_print starts from.

They are the convolutions and the classifier of the print reader with LSTMs, from git's history,
which saves hours of training. The residual layers are new, and at first add little to their input.
"""

import json
import subprocess
from functools import partial
from pathlib import Path

import numpy as np

from ocrzoo.backend.mxnet.weights import draw_weights
from ocrzoo.registry import architecture
from ocrzoo.store.folder import DESCRIPTION, PARAMS, model_files, read_params, write_params

_EARLIER = "1460381:ocrzoo/store/pretrained/lstm_ctc_print"
_NETWORK = {"blocks": [0, 0, 1, 0], "mixer": "conv", "layers": 4, "hidden": 64}
_STAGES = {"features.stages.3.": "features.stages.4."}  # a residual layer now stands before it
_FIRST_SCALE = 0.2


def write_start(folder):
    folder.mkdir(parents=True)
    for name in DESCRIPTION, PARAMS:
        command = ["git", "-C", Path(__file__).parent, "show", f"{_EARLIER}/{name}"]
        (folder / name).write_bytes(subprocess.check_output(command))
    description = json.loads((folder / DESCRIPTION).read_bytes())
    description["arguments"] |= _NETWORK
    net = architecture("lstm_ctc").build(**description["arguments"])
    weights = draw_weights(net, np.random.default_rng(0))
    for name in weights:
        weights[name] *= _FIRST_SCALE if name.endswith("norm.gamma") else 1
    for name, array in read_params(folder / PARAMS).items():
        for old, new in _STAGES.items():
            name = name.replace(old, new)
        if not name.startswith("sequence."):
            weights[name] = array[tuple(map(slice, weights[name].shape))]  # of the fewer features
    files = model_files(description, {PARAMS: partial(write_params, weights=weights)})
    for name, write in files.items():
        write(folder / name)
