"""The environment that ps-lite is given. These tests open no port."""

import os
import socket

import pytest

from ocrzoo.errors import SettingsError
from ocrzoo.training.distributed import cluster
from ocrzoo.training.distributed.addresses import node_environment
from ocrzoo.training.distributed.launch import NodePlan

INHERITED = {"DMLC_USE_KUBERNETES": "1", "PORT": "8080", "LANG": "C"}


@pytest.fixture(autouse=True)
def names(monkeypatch):
    def resolve(name):
        if name == "nowhere":
            raise socket.gaierror
        return {"localhost": "127.0.0.1", "head": "192.0.2.1"}.get(name, name)

    monkeypatch.setattr(socket, "gethostbyname", resolve)


def test_with_a_scheduler_on_loopback_everything_stays_there():
    assert node_environment({**INHERITED, "DMLC_PS_ROOT_URI": "localhost"}) == {
        "LANG": "C",
        "DMLC_PS_ROOT_URI": "127.0.0.1",
        "DMLC_NODE_HOST": "127.0.0.1",
    }


def test_launch_passes_on_nothing_that_would_listen_more_widely():
    layout = NodePlan(1, 1, 2, 0, ("192.0.2.1", 9000), "192.0.2.1")
    assert layout.environment("scheduler", 0, INHERITED).keys() & INHERITED.keys() == {"LANG"}


def test_an_unknown_host_is_named():
    with pytest.raises(SettingsError, match="'nowhere', an unknown host"):
        node_environment({"DMLC_PS_ROOT_URI": "nowhere"})


@pytest.mark.parametrize("role", ["scheduler", "server", "worker"])
def test_on_a_network_every_role_resolves_the_name_and_warns(role, monkeypatch, caplog):
    variables = {"DMLC_ROLE": role, "DMLC_PS_ROOT_URI": "head", "DMLC_PS_ROOT_PORT": "9000"}
    monkeypatch.setattr(
        os, "environ", {**variables, "DMLC_NUM_WORKER": "1", "DMLC_NUM_SERVER": "1"}
    )
    cluster._take_place()
    assert os.environ["DMLC_PS_ROOT_URI"] == "192.0.2.1"
    assert "on a trusted network only" in caplog.text
