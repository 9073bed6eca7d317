"""The weights that the page models start from, which saves hours of training.

They come from earlier networks in git's history. What those lack is new.
"""

import json
import subprocess
from functools import partial
from pathlib import Path

import numpy as np

from ocrzoo.backend.mxnet.weights import draw_weights
from ocrzoo.registry import architecture
from ocrzoo.store.folder import DESCRIPTION, PARAMS, model_files, read_params, write_params

_EARLIER = "1460381:ocrzoo/store/pretrained"
FOR_PRINT = {"blocks": [0, 0, 1, 0], "mixer": "conv", "layers": 4, "hidden": 64}
FOR_HANDWRITING = {"blocks": [0, 0, 1, 1]}
_FIRST_SCALE = 0.2  # so that a new residual layer at first adds little to its input


def write_earlier(folder, model):
    folder.mkdir(parents=True)
    for name in DESCRIPTION, PARAMS:
        command = ["git", "-C", Path(__file__).parent, "show", f"{_EARLIER}/{model}/{name}"]
        (folder / name).write_bytes(subprocess.check_output(command))


def write_reader_start(folder, arguments):
    write_earlier(folder, "lstm_ctc_print")
    description = json.loads((folder / DESCRIPTION).read_bytes())
    description["arguments"] |= arguments
    net = architecture(description["architecture"]).build(**description["arguments"])
    weights = draw_weights(net, np.random.default_rng(0))
    for name in weights:
        weights[name] *= _FIRST_SCALE if name.endswith("norm.gamma") else 1
    for name, array in read_params(folder / PARAMS).items():
        # Another mixer replaces the LSTMs, and a residual layer now stands before the last stage.
        if not (name.startswith("sequence.") and "mixer" in arguments):
            new = weights[name.replace("features.stages.3.", "features.stages.4.")]
            shared = tuple(map(slice, np.minimum(new.shape, array.shape)))
            new[shared] = array[shared]
    files = model_files(description, {PARAMS: partial(write_params, weights=weights)})
    for name, write in files.items():
        write(folder / name)
