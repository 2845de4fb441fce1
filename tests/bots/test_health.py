import socket

import pytest

from chinwag import health
from core.errors import ChinwagError


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        yield squatter.getsockname()[1]


async def test_a_taken_default_port_does_not_stop_the_bot(taken_port, monkeypatch, caplog):
    monkeypatch.setattr(health, "USUAL_PORT", taken_port)
    async with health.serve_health("127.0.0.1", None, problems=None):
        assert "CHINWAG_HEALTH_PORT" in caplog.text


async def test_a_taken_port_that_the_operator_chose_is_an_error(taken_port):
    with pytest.raises(ChinwagError, match="in use"):
        async with health.serve_health("127.0.0.1", taken_port, problems=None):
            pass
