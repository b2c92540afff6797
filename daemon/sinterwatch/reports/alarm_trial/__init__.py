"""`alarms try`: the daemon's alarm rules, run again over the journal's history."""
