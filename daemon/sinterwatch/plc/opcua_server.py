"""The OPC UA server: every tag as a variable that can only be read."""

import asyncio
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asyncua import Node, Server, ua
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import SimpleRoleRuleset, User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.user_managers import UserManager

from sinterwatch import __version__
from sinterwatch.messages.envelope import utc_now
from sinterwatch.passwords import password_matches
from sinterwatch.plc.opcua_identity import application_uri, load_identity
from sinterwatch.plc.settings import OpcUaSettings
from sinterwatch.plc.tags import NAMESPACE, Tag, TagGroup, opcua_type
from sinterwatch.plc.values import ReadTags, Value
from sinterwatch.settings import Address, is_loopback

log = logging.getLogger(__name__)

RENEW_SECONDS = 0.125
MAX_CLIENTS = 64
MAX_MESSAGE_CHUNKS = 16  # of 64 kB
MAX_UNREAD_BYTES = 4_000_000

_ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
_PYTHON_TYPES = {"Double": float, "UInt16": int, "UInt32": int, "Boolean": bool, "String": str}


class OpcUaServer:
    def __init__(self, settings: OpcUaSettings, read: ReadTags, state_dir: Path) -> None:
        self._settings, self._read = settings, read
        self._identity = load_identity(settings, state_dir) if settings.logins else None

    async def start(self, address: Address) -> None:
        self._sources: Sequence[TagGroup] = ()
        self._folders: dict[str, Node] = {}
        self._variables: dict[str, tuple[ua.NodeId, str]] = {}
        self._shown: dict[str, Value] = {}
        anonymous, policies = is_loopback(self._settings.listen.host), []
        self._server = server = Server(_Services(_Logins(self._settings, anonymous)))
        server.iserver.max_connections = MAX_CLIENTS
        server.limits.max_chunk_count = MAX_MESSAGE_CHUNKS
        server.limits.max_message_size = MAX_MESSAGE_CHUNKS * server.limits.max_recv_buffer
        server.name, server.product_uri = "sinterwatch", NAMESPACE
        server.application_type = ua.ApplicationType.Server
        await server.init()
        await server.set_build_info(NAMESPACE, "", server.name, __version__, "", utc_now())
        await server.set_application_uri(
            self._identity.uri if self._identity else application_uri()
        )
        server.set_endpoint(f"opc.tcp://{address}")
        tokens: list[type] = []
        if anonymous:
            policies, tokens = [ua.SecurityPolicyType.NoSecurity], [ua.AnonymousIdentityToken]
        if self._identity:
            policies, tokens = policies + _ENCRYPTED, [*tokens, ua.UserNameIdentityToken]
            await server.load_certificate(self._identity.certificate)
            await server.load_private_key(self._identity.key)
        server.set_security_policy(policies, _ReadOnly())
        server.set_identity_tokens(tokens)
        self._namespace = await server.register_namespace(NAMESPACE)
        await self._renew()
        await server.start()

    async def serve(self) -> None:
        try:
            while True:
                await self._renew()
                for transport in self._server.iserver.asyncio_transports:
                    if transport.get_write_buffer_size() > MAX_UNREAD_BYTES:
                        transport.abort()
                await asyncio.sleep(RENEW_SECONDS)
        except asyncio.CancelledError:
            if self._server.bserver:
                await self._server.bserver.stop()
            raise

    async def _renew(self) -> None:
        tags = self._read()
        if tags.sources is not self._sources:  # a new converter, or more zones
            for source in tags.sources:
                for tag in source.tags:
                    if tag.name not in self._variables:
                        await self._add(source.name, tag)
            self._sources = tags.sources
        for name in self._variables:
            if (value := tags.values.get(name)) != self._shown[name]:
                await self._show(name, value)

    async def _add(self, source: str, tag: Tag) -> None:
        if source not in self._folders:
            self._folders[source] = await self._server.nodes.objects.add_folder_with_id(
                *self._names(f"{source}/", source)
            )
        kind = opcua_type(tag)
        names = self._names(tag.name, tag.name.removeprefix(f"{source}."))
        node = await self._folders[source].add_variable_with_id(
            *names, ua.Variant(_PYTHON_TYPES[kind](), ua.VariantType[kind])
        )
        text = ua.LocalizedText(f"{tag.meaning} ({tag.unit})" if tag.unit else tag.meaning)
        description = ua.DataValue(ua.Variant(text, ua.VariantType.LocalizedText))
        await node.write_attribute(ua.AttributeIds.Description, description)
        self._variables[tag.name] = node.nodeid, kind
        await self._show(tag.name, None)

    def _names(self, identifier: Any, shown: str) -> tuple[ua.NodeId, ua.QualifiedName]:
        namespace: Any = self._namespace
        return ua.NodeId(identifier, namespace), ua.QualifiedName(shown, namespace)

    async def _show(self, name: str, value: Value) -> None:
        node, kind = self._variables[name]
        fields: dict[str, Any] = dict.fromkeys(("SourceTimestamp", "ServerTimestamp"), utc_now())
        if value is None:
            fields["StatusCode"] = ua.StatusCode(ua.UInt32(ua.StatusCodes.BadNoData))
        else:
            fields["Value"] = ua.Variant(_PYTHON_TYPES[kind](value), ua.VariantType[kind])
        await self._server.write_attribute_value(node, ua.DataValue(**fields))
        self._shown[name] = value


class _Services(InternalServer):
    def register_server(self, server: Any, conf: Any = None) -> None:
        raise ServiceError(ua.StatusCodes.BadServiceUnsupported)


class _Logins(UserManager):
    def __init__(self, settings: OpcUaSettings, anonymous: bool) -> None:
        self._logins, self._anonymous = settings.logins, anonymous
        self._one_at_a_time = asyncio.Lock()  # a hash takes 16 MB, and much of a core

    async def get_user(
        self,
        iserver: InternalServer,
        username: str | None = None,
        password: str | None = None,
        certificate: Any = None,
    ) -> User | None:
        if not (username and self._logins):
            return User(UserRole.User) if self._anonymous else None
        # An unknown name takes as long as a wrong password.
        stored = self._logins.get(username) or next(iter(self._logins.values()))
        async with self._one_at_a_time:
            matches = await asyncio.to_thread(password_matches, password or "", stored)
            if matches and username in self._logins:
                return User(UserRole.User, username)
            log.warning("OPC UA login refused", extra={"user": username[:64]})
            await asyncio.sleep(0.5)
        return None


class _ReadOnly(SimpleRoleRuleset):
    _REFUSED = (
        ua.ObjectIds.WriteRequest_Encoding_DefaultBinary,
        ua.ObjectIds.CallRequest_Encoding_DefaultBinary,
    )

    def check_validity(self, user: User, action_type_id: ua.NodeId, body: object) -> bool:
        allowed = super().check_validity(user, action_type_id, body)
        return bool(allowed) and action_type_id.Identifier not in self._REFUSED
