"""`sinterwatch alarms`."""

from math import inf
from typing import Annotated

import typer

from sinterwatch.cli.options import ConfigFile
from sinterwatch.cli.report import TIME_HELP
from sinterwatch.errors import InputError

app = typer.Typer(help="Try alarm settings on the journal's history.", no_args_is_help=True)


@app.command("try")
def try_settings(
    config_file: ConfigFile,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help=f"{TIME_HELP} Default: all history.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="The end. Default: now.")
    ] = None,
    list_all: Annotated[
        bool, typer.Option("--all", help="List all alarms, not only the latest.")
    ] = False,
) -> None:
    """Show which alarms the config's settings would have raised.

    The command also suggests limits. It changes nothing, and the daemon can keep running.
    """
    from dateutil.tz import tzlocal

    from sinterwatch.alarms.conditions import BOF
    from sinterwatch.config.load import load_config
    from sinterwatch.journal.spans import read_span
    from sinterwatch.reports.alarm_trial.text import trial_lines
    from sinterwatch.reports.alarm_trial.trial import Trial
    from sinterwatch.tables.times import parse_bound

    config = load_config(config_file)
    if not config.streams:
        raise InputError(f"{config_file} has no camera and no [bof], so it has no alarms to try")
    zone = config.web.time_zone or tzlocal()
    start = parse_bound(since, zone).timestamp() if since else -inf
    end = parse_bound(until, zone).timestamp() if until else inf
    with read_span(config.state_dir, start, end) as span:
        trial = Trial(span, config.alarms)
        for name, camera in config.cameras.items():
            bundle = config.current_bundle(name)
            monitored = camera.monitored(camera.load_model(bundle) if bundle else None)
            trial.try_camera(name, monitored, follows_folder=camera.at_end == "follow")
        if config.bof:
            bundle = config.current_bundle(BOF)
            trial.try_heats(config.bof.load_model(bundle) if bundle else None)
    print(*trial_lines(trial, zone, list_all), sep="\n")
