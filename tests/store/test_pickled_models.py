"""A pickled model reads as it did, and leaves nothing behind."""

import os
import pickle
import subprocess
import sys

import pytest

import ocrzoo
from ocrzoo.store.zoo import HOME
from tests.helpers import draw_text, user_environment

IN_A_POOL = """
import multiprocessing, sys
import ocrzoo
with multiprocessing.get_context("spawn").Pool(1) as pool:
    print(pool.apply(type, [ocrzoo.load(sys.argv[1])]).__name__)
"""


@pytest.mark.parametrize("model", ["lstm_ctc_print", HOME / "lstm_ctc_print"])
def test_a_pretrained_model_comes_back_in_the_form_that_was_loaded(model):
    reader, image = ocrzoo.load(model), draw_text("the same words")
    assert pickle.loads(pickle.dumps(reader)).read(image) == reader.read(image)


def test_a_worker_that_is_terminated_leaves_no_copy(trained, tmp_path):
    command = [sys.executable, "-c", IN_A_POOL, trained("lstm_ctc")]
    environment = user_environment(TMPDIR=str(tmp_path))
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert (done.stdout, os.listdir(tmp_path)) == ("Recognizer\n", [])


def test_a_model_that_was_unpickled_can_be_pickled_again(trained):
    reader, image = ocrzoo.load(trained("lstm_ctc")), draw_text("12")
    once = pickle.loads(pickle.dumps(reader))
    assert pickle.loads(pickle.dumps(once)).read(image) == reader.read(image)
