"""An MQTT broker inside the demo's own process, on loopback."""

import asyncio
import logging
import threading

from amqtt.broker import Broker
from amqtt.errors import BrokerError

from sinterwatch.errors import InputError


def start_broker(port: int) -> None:
    """It serves until the process ends."""
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)  # it warns of every parting client
    logging.getLogger("transitions").setLevel(logging.CRITICAL)
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def start() -> None:
        await Broker(config).start()

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    try:
        asyncio.run_coroutine_threadsafe(start(), loop).result()
    except BrokerError:
        raise InputError(f"the broker cannot listen on port {port}: choose another port") from None
