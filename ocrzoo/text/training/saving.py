"""A model folder from weights that no run of ocrzoo has trained."""

import logging
import tempfile
from functools import partial
from pathlib import Path

from ocrzoo.errors import ExportError, InstallError, SettingsError
from ocrzoo.export.verified import export
from ocrzoo.io.atomic import write_files
from ocrzoo.store.folder import PARAMS, ModelFolder, Weights, model_files, write_params
from ocrzoo.store.ownership import refuse_foreign_files
from ocrzoo.text.spec import TextSpec

log = logging.getLogger(__name__)


def write_model(folder: Path, spec: TextSpec, weights: Weights) -> None:
    """It replaces all that ocrzoo has written there."""
    files = model_files(spec.to_json(), {PARAMS: partial(write_params, weights=weights)})
    write_files(folder, files, remove=refuse_foreign_files(folder, files) - files.keys())


def warn_if_not_exportable(spec: TextSpec, weights: Weights) -> None:
    """Export a user's block once before it is trained, and not for the first time after hours."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            write_model(Path(scratch), spec, weights)
            export(ModelFolder.open(scratch), Path(scratch, "onnx"), "onnx", overwrite=False)
        except InstallError:
            log.info("ONNX is not installed, so the block's export to it is not tried")
        except (SettingsError, ExportError) as error:
            log.warning(f"{spec.architecture} will train, but will not export to ONNX: {error}")
