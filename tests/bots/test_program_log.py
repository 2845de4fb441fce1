import asyncio
import io
import logging

import pytest

from chinwag.program_log import DiscreetFormatter
from core.errors import ChinwagError

TOKEN = "42:token"
TEXT = "my diary"


@pytest.fixture
def written():
    stream = io.StringIO()
    handler = logging.StreamHandler(stream)
    handler.setFormatter(DiscreetFormatter([TOKEN]))
    logging.root.addHandler(handler)
    yield stream.getvalue
    logging.root.removeHandler(handler)


def test_a_traceback_keeps_its_stack_and_types_but_not_what_they_quote(written):
    try:
        try:
            int(TEXT)
        except ValueError as error:
            raise ChinwagError("Try again.") from error
    except ChinwagError:
        logging.getLogger("bots.dispatch").exception("Failed with %s", TOKEN)
    assert all(part in written() for part in ("int(TEXT)", "ValueError", "Try again."))
    assert TEXT not in written()
    assert TOKEN not in written()


def test_a_librarys_line_keeps_its_wording_and_numbers_only(written):
    logging.getLogger("discord.http").warning("%s got %r. Retry in %.2f", TOKEN, {"a": TEXT}, 1.5)
    assert written().endswith("discord.http: [hidden] got [hidden]. Retry in 1.5\n")


async def test_asyncio_does_not_quote_a_failed_callbacks_arguments(written):
    asyncio.get_running_loop().call_soon(int, TEXT)
    await asyncio.sleep(0)
    assert "Exception in callback" in written()
    assert TEXT not in written()
