"""Where ps-lite listens. It has no authentication, so few should reach it."""

import socket
from collections.abc import Mapping

from ocrzoo.errors import SettingsError

LOOPBACK = "127.0.0.1"
SCHEDULER, NODE = "DMLC_PS_ROOT_URI", "DMLC_NODE_HOST"
_KUBERNETES = "DMLC_USE_KUBERNETES"
# The first makes the scheduler listen on every address. Hosting platforms set the second to the
# port that they publish, and ps-lite would take it.
EXPOSING = (_KUBERNETES, "PORT")


def is_loopback(address: str) -> bool:
    return address.startswith("127.")


def node_environment(inherited: Mapping[str, str]) -> dict[str, str]:
    """The variables for ps-lite: addresses for names, and loopback if the scheduler is on it."""
    variables = dict(inherited)
    for name in (SCHEDULER, NODE):
        try:
            if variables.get(name):
                variables[name] = socket.gethostbyname(variables[name])  # it cannot bind to a name
        except (OSError, UnicodeError) as error:
            if _KUBERNETES not in variables:  # there a name appears only when its pod is up
                raise SettingsError(f"{name} is {variables[name]!r}, an unknown host") from error
    if not is_loopback(variables[SCHEDULER]):
        return variables
    variables[NODE] = variables.get(NODE) or LOOPBACK
    return {name: value for name, value in variables.items() if name not in EXPOSING}


def listening_warning(address: str | None) -> str:
    """`address` is None where ps-lite chooses one, which is never loopback."""
    advice = "use it on a trusted network only"
    if is_loopback(address or ""):
        advice = "any user of this machine can reach it"
    return (
        f"ps-lite listens on {address or 'a network address of this machine'} with no "
        f"authentication, so others can disturb the job or read its weights: {advice}"
    )
