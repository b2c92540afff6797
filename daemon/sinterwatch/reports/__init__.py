"""Reports for people: the survey of recordings, the shift report, and the trial of alarms."""
