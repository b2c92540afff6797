"""Debian's RabbitMQ with its MQTT plug-in, on loopback, with all its files in one folder."""

import json
import os
import subprocess
from pathlib import Path

from tests.support.broker import Broker, free_port, wait_until

SERVER = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")


class RabbitMq(Broker):
    """`users` gives the routing keys that each may write and read. A name is its password."""

    def __init__(self, folder, users):
        super().__init__(folder)
        self._name_server = None
        everything = {"vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}
        topics = {"vhost": "/", "exchange": "amq.topic"}
        users = users | {"guest": (".*", ".*")}  # stands for clients with no login
        definitions = {
            "vhosts": [{"name": "/"}],
            "users": [{"name": user, "password": user, "tags": ""} for user in users],
            "permissions": [everything | {"user": user} for user in users],
            "topic_permissions": [
                topics | {"user": user, "write": write, "read": read}
                for user, (write, read) in users.items()
            ],
        }
        (folder / "definitions.json").write_text(json.dumps(definitions))
        (folder / "enabled_plugins").write_text("[rabbitmq_mqtt].")
        (folder / "rabbitmq.conf").write_text(
            f"listeners.tcp = none\nmqtt.listeners.tcp.1 = 127.0.0.1:{self.port}\n"
            f"load_definitions = {folder}/definitions.json\n"
            "distribution.listener.interface = 127.0.0.1\n"
        )

    def start(self):
        folder, name_port = self._folder, free_port()
        settings = {
            "NODENAME": "bench@localhost",
            "CONF_ENV_FILE": folder / "none",
            "CONFIG_FILE": folder / "rabbitmq.conf",
            "ENABLED_PLUGINS_FILE": folder / "enabled_plugins",
            "MNESIA_BASE": folder / "data",
            "LOG_BASE": folder,
            "DIST_PORT": free_port(),
            "SERVER_ADDITIONAL_ERL_ARGS": "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none",
        }
        env = os.environ | {f"RABBITMQ_{name}": str(value) for name, value in settings.items()}
        env |= {"HOME": str(folder), "ERL_EPMD_ADDRESS": "127.0.0.1"}
        env |= {"ERL_EPMD_PORT": str(name_port)}
        # Erlang would otherwise start a name server that outlives it.
        self._name_server = subprocess.Popen(["epmd"], env=env)
        with self._log.open("a") as log:
            self.process = subprocess.Popen([SERVER], env=env, cwd=folder, stdout=log, stderr=log)
        wait_until(self._listening, 300)
        return self

    def stop(self):
        for process in filter(None, (self.process, self._name_server)):
            process.terminate()
            process.wait()
