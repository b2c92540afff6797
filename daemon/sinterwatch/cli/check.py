"""`sinterwatch check`."""

from sinterwatch.cli.options import ConfigFile
from sinterwatch.cli.state import refuse_root
from sinterwatch.errors import InputError


def check(config: ConfigFile) -> None:
    """Test the config, bundles, broker, cameras and signals.

    This does not disturb a running daemon.
    """
    from sinterwatch.config.load import load_config
    from sinterwatch.service.checks import check_all

    settings = load_config(config)
    refuse_root(settings.state_dir)
    print(f"ok      config: {config}")
    failures = []
    for subject, passed, text in check_all(settings):
        print(f"{'ok' if passed else 'FAILED':<7} {subject}: {text}", flush=True)
        if not passed:
            failures.append(f"{subject}: {text}")
    if failures:
        raise InputError("; ".join(failures))
