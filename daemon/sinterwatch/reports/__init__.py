"""Self-contained HTML reports: the page, its charts, and the survey of recordings."""
