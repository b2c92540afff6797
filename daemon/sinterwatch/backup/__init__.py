"""A copy of the state folder and the config, made while the daemon runs."""
