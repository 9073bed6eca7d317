"""From a request to the task for its kind of feedback."""

from dataclasses import replace

from ocrzoo.backend.types import Context
from ocrzoo.ratings.data.split import table_reader
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.training.completion import with_parent
from ocrzoo.ratings.training.implicit.planning import make_implicit_task
from ocrzoo.ratings.training.rating_task import make_rating_task
from ocrzoo.ratings.training.table_task import TableTask
from ocrzoo.training.distributed.workers import WorkerGroup


def make_task(
    request: RatingSettings, contexts: list[Context], group: WorkerGroup | None = None
) -> TableTask:
    """Read the data and any earlier model, run any search for the settings, and give the task."""
    parent = None
    if request.update or (request.init and not request.resume):
        request, parent = with_parent(request)
    if not request.feedback:
        feedback = (
            "ratings" if request.data is None else table_reader(request, request.data).feedback()
        )
        request = replace(request, feedback=feedback)
    make = make_implicit_task if request.feedback == "implicit" else make_rating_task
    return make(request, contexts, group, parent)
