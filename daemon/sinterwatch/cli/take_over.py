"""`sinterwatch take-over`."""

from sinterwatch.cli.options import ConfigFile
from sinterwatch.cli.state import refuse_root
from sinterwatch.errors import InputError


def take_over(config: ConfigFile) -> None:
    """Move the MQTT prefix to this machine and state folder.

    Heats that wait at the broker move too. From then on, the old daemon is refused.
    """
    from sinterwatch.config.load import load_config
    from sinterwatch.journal.lock import is_locked
    from sinterwatch.mqtt.connection import BrokerError
    from sinterwatch.mqtt.presence import Presence
    from sinterwatch.service.setup import instance_name

    settings = load_config(config)
    mqtt, state_dir = settings.mqtt, settings.state_dir
    refuse_root(state_dir)
    if is_locked(state_dir):
        raise InputError(f"a daemon is using the state folder {state_dir}: stop it first")
    state_dir.mkdir(parents=True, exist_ok=True)
    presence = Presence(mqtt, instance_name(state_dir), settings.origin, state_dir)
    try:
        last = presence.take_over()
    except BrokerError as error:
        raise InputError(f"{mqtt.host}:{mqtt.port}: {error}") from None
    former = f" instead of {last.instance}" if last and last.instance != presence.instance else ""
    print(f"{presence.instance} now owns the prefix {mqtt.prefix!r}{former}. Start the daemon.")
