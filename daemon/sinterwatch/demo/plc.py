"""The demo's PLC. It writes speed and burn-through point to the daemon's Modbus registers."""

import logging
import random
import time
from contextlib import suppress

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

SPEED_REGISTER = 1001  # and the burn-through point in the next
NORMAL_THICKNESS = 0.28

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # the daemon starts after the PLC


class SimulatedPlc:
    def __init__(self, port: int) -> None:
        self.thickness = NORMAL_THICKNESS  # its readings are made to fit the simulated cake
        self._client = ModbusTcpClient("127.0.0.1", port=port, timeout=1, retries=0)
        self._next_write = 0.0

    def step(self) -> None:
        if time.monotonic() < self._next_write:
            return
        self._next_write = time.monotonic() + 1
        excess = self.thickness - NORMAL_THICKNESS
        speed, wind_box = 2.1 + excess + random.gauss(0, 0.01), 21.5 + 8 * excess
        with suppress(ModbusException, OSError):
            self._client.write_registers(SPEED_REGISTER, [round(100 * speed), round(10 * wind_box)])
            return
        self._client.close()

    def close(self) -> None:
        self._client.close()
