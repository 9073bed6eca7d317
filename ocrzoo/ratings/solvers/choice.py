"""The choices of --solver for each kind of feedback."""

from collections.abc import Sequence

from ocrzoo.backend.types import Context
from ocrzoo.errors import SettingsError
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.solver import Solver
from ocrzoo.registry import Lazy
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.hardware import Hardware

# `RatingSettings.solver` offers these names.
SOLVERS: dict[str, dict[str, Lazy[type[Solver]]]] = {
    "ratings": {
        "gluon": Lazy("ocrzoo.ratings.solvers.gluon:GluonSolver"),
        "sgd": Lazy("ocrzoo.ratings.solvers.sgd:SgdSolver"),
        "bayes": Lazy("ocrzoo.ratings.solvers.bayes:BayesSolver"),
    },
    "implicit": {
        "als": Lazy("ocrzoo.ratings.solvers.als:AlsSolver"),
        "gluon": Lazy("ocrzoo.ratings.solvers.negatives:NegativesSolver"),
    },
}


def default_solver(request: RatingSettings, contexts: Sequence[Context]) -> str:
    """`als` for implicit feedback on one CPU, unless a setting that only `gluon` has is given."""
    hardware = Hardware.of(contexts)
    given = request.use_dense, request.optimizer, request.lr, request.batch_size
    for_gluon = request.distributed or hardware.torch or not hardware.one_cpu or any(given)
    return "gluon" if for_gluon or request.feedback == "ratings" else "als"


def make_solver(
    request: RatingSettings, contexts: Sequence[Context], group: WorkerGroup | None = None
) -> Solver:
    """Raises SettingsError if the request's solver is not one for its kind of feedback."""
    solvers = SOLVERS[str(request.feedback)]
    if request.solver not in solvers:
        (other,) = SOLVERS.keys() - {request.feedback}
        raise SettingsError(
            f'`solver="{request.solver}"` is for `feedback="{other}"`; '
            f'with `feedback="{request.feedback}"`, choose {" or ".join(solvers)}'
        )
    return solvers[request.solver].get()(request, contexts, group)
