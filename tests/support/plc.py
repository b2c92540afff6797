"""A plant's side of Modbus and OPC UA. Run as a program, it is a PLC's OPC UA server."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

from asyncua import Client, Server, ua
from asyncua.crypto.permission_rules import User, UserRole

from sinterwatch.plc.opcua_identity import load_identity

USER, PASSWORD = "sinterwatch", "the PLC's password"


def mbpoll(port, register, *values, count=1, kind="4"):
    """Read or write holding registers with Debian's client. None if that fails."""
    command = [
        "mbpoll",
        "-1",
        "-0",
        "-o",
        "10",
        "-a",
        "7",
        "-p",
        port,
        "-r",
        register,
        "-t",
        kind,
        "-B",
    ]
    command += ["127.0.0.1", "--", *values] if values else ["-c", count, "127.0.0.1"]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        return None
    return list(values) or [
        int(each) for each in re.findall(r"^\[\d+\]:\s+(\d+)", done.stdout, re.M)
    ]


async def read_nodes(client, *names):
    """Each node's value, or the name of its bad status."""
    async with client:
        index = await client.get_namespace_index("urn:sinterwatch")
        found = await client.read_attributes(
            [client.get_node(ua.NodeId.from_string(f"ns={index};s={n}")) for n in names]
        )
    return [
        each.Value.Value if each.StatusCode.is_good() else each.StatusCode.name for each in found
    ]


def read_opcua(port, *names):
    return asyncio.run(read_nodes(Client(f"opc.tcp://127.0.0.1:{port}", timeout=30), *names))


def start_plc(folder, port, speed):
    """It takes only encrypted sessions with a login. Its certificate is under `folder`."""
    command = [sys.executable, __file__, folder, str(port), str(speed)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    with process.stdout:
        assert process.stdout.readline()
    return process


class _OneUser:
    def get_user(self, iserver, username=None, password=None, certificate=None):
        return User(UserRole.User) if (username, password) == (USER, PASSWORD) else None


async def add_float(server, index, name, value):
    return await server.nodes.objects.add_variable_with_id(
        ua.NodeId(name, index),
        ua.QualifiedName(name, index),
        ua.Variant(value, ua.VariantType.Float),
    )


async def _serve(folder, port, speed):
    identity, server = load_identity(None, Path(folder)), Server(user_manager=_OneUser())
    await server.init()
    await server.set_application_uri(identity.uri)
    await server.load_certificate(identity.certificate)
    await server.load_private_key(identity.key)
    server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
    server.set_endpoint(f"opc.tcp://127.0.0.1:{port}")
    index = await server.register_namespace("urn:plc")
    await add_float(server, index, "Strand.Speed", float(speed))
    broken = await add_float(server, index, "WindBox", 350.0)
    status = ua.StatusCode(ua.StatusCodes.UncertainLastUsableValue)
    await broken.write_data_value(
        ua.DataValue(ua.Variant(350.0, ua.VariantType.Float), StatusCode=status)
    )
    async with server:
        print("ready", flush=True)
        await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(_serve(*sys.argv[1:]))
