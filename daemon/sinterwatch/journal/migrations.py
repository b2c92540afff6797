"""The journal's schema. `PRAGMA user_version` counts the steps that a database has taken.

A released step is never edited: add one. Times are Unix seconds, and `message` is the JSON that
was published.
"""

# In the order in which they give way when space is short: heats are the hardest to come by again.
HISTORY_TABLES = ("verdicts", "answered", "actions", "events", "samples", "outcomes", "heats")

STEPS = [
    """
    CREATE TABLE verdicts (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        camera TEXT NOT NULL,
        time REAL NOT NULL,
        state TEXT NOT NULL,
        quality TEXT NOT NULL,
        thickness REAL,
        peak_celsius REAL,
        message TEXT NOT NULL
    );
    -- Covers a trend, so that drawing one never touches the messages.
    CREATE INDEX verdicts_trend ON verdicts (camera, time, state, quality, thickness, peak_celsius);
    CREATE INDEX verdicts_state ON verdicts (camera, state, time);

    -- One row a revision. `converter` is empty where the record names none.
    CREATE TABLE heats (
        seq INTEGER PRIMARY KEY,
        converter TEXT NOT NULL,
        heat_id TEXT NOT NULL,
        revision INTEGER NOT NULL,
        time REAL NOT NULL,  -- the record's own, else when it arrived
        timed INTEGER NOT NULL,  -- whether that is the record's own
        inputs TEXT NOT NULL,
        target REAL,
        message TEXT NOT NULL,
        arrived REAL AS (strftime('%s', json_extract(message, '$.time'))) STORED
    );
    CREATE INDEX heats_identity ON heats (heat_id, converter);
    CREATE INDEX heats_time ON heats (time);

    CREATE TABLE outcomes (
        seq INTEGER PRIMARY KEY,
        converter TEXT NOT NULL,
        heat_id TEXT NOT NULL,
        time REAL NOT NULL,
        timed INTEGER NOT NULL,
        end_temp REAL NOT NULL,
        prediction INTEGER REFERENCES heats ON DELETE SET NULL  -- the last before the reading
    );
    CREATE INDEX outcomes_identity ON outcomes (heat_id, converter);
    CREATE INDEX outcomes_prediction ON outcomes (prediction);

    CREATE TABLE events (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        alarm TEXT NOT NULL,
        time REAL NOT NULL,
        event TEXT NOT NULL,
        message TEXT NOT NULL
    );
    CREATE INDEX events_time ON events (time);

    -- What people did, over MQTT or on the page.
    CREATE TABLE actions (
        seq INTEGER PRIMARY KEY,
        time REAL NOT NULL,
        user TEXT NOT NULL,
        action TEXT NOT NULL,
        detail TEXT NOT NULL
    );
    CREATE INDEX actions_time ON actions (time);

    -- Topics are below the prefix.
    CREATE TABLE outbox (
        seq INTEGER PRIMARY KEY,
        topic TEXT NOT NULL,
        payload TEXT NOT NULL,
        retain INTEGER NOT NULL
    );

    -- What the broker should be holding.
    CREATE TABLE retained (topic TEXT PRIMARY KEY, payload TEXT NOT NULL) WITHOUT ROWID;

    -- Answers already given, so that a message delivered again gets no second one.
    CREATE TABLE answered (
        seq INTEGER PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,
        time REAL NOT NULL,
        message TEXT NOT NULL
    );

    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    """,
    """
    -- Finds a record that is delivered again, however many revisions its heat has.
    CREATE INDEX heats_inputs ON heats (heat_id, converter, inputs);
    """,
    """
    -- The files of a followed folder that are done. `file` is a digest of name, size and date.
    CREATE TABLE followed_files (
        seq INTEGER PRIMARY KEY,
        camera TEXT NOT NULL,
        file INTEGER NOT NULL,
        UNIQUE (camera, file)
    );

    -- Faces seen through a clean window, which fouling is judged against.
    CREATE TABLE clean_faces (
        camera TEXT NOT NULL,
        seq INTEGER NOT NULL,
        area REAL NOT NULL,
        height REAL NOT NULL,
        brightness REAL NOT NULL,
        PRIMARY KEY (camera, seq)
    ) WITHOUT ROWID;
    """,
    """
    -- What History filters and sorts by. A heat that is dated in the future goes by its arrival.
    ALTER TABLE heats ADD COLUMN listed REAL AS (min(time, coalesce(arrived + 1, time)));
    CREATE INDEX heats_listed ON heats (listed);
    ALTER TABLE events ADD COLUMN source TEXT AS (substr(alarm, 1, instr(alarm, '/') - 1));
    ALTER TABLE events ADD COLUMN priority TEXT
        AS (iif(json_valid(message), json_extract(message, '$.priority'), NULL));
    CREATE INDEX events_alarm ON events (alarm);
    CREATE INDEX events_source ON events (source, time);
    CREATE INDEX events_priority ON events (priority, time);
    CREATE INDEX events_source_priority ON events (source, priority, time);
    """,
    """
    -- Laboratory results. `time` is the sample's own, and `value` is JSON.
    CREATE TABLE samples (
        seq INTEGER PRIMARY KEY,
        camera TEXT NOT NULL,
        name TEXT NOT NULL,
        time REAL NOT NULL,
        value TEXT NOT NULL,
        UNIQUE (camera, name, time)
    );
    """,
    """
    -- `inputs` holds what decides a revision, and `fields` all that was sent. Where a heat was
    -- only collected, its `message` names no model and was never published.
    ALTER TABLE heats ADD COLUMN fields TEXT;
    CREATE INDEX heats_converter ON heats (converter, time);

    -- Heats that come as several messages.
    CREATE TABLE open_heats (
        seq INTEGER PRIMARY KEY,
        converter TEXT NOT NULL,
        heat_id TEXT NOT NULL,
        time REAL,  -- the latest of its messages' own
        arrived REAL NOT NULL,  -- of its last message
        due REAL,  -- when it is reported as incomplete; null once it is answered or reported
        reason TEXT NOT NULL,
        merged TEXT NOT NULL
    );
    CREATE INDEX open_heats_identity ON open_heats (heat_id, converter);
    CREATE INDEX open_heats_arrived ON open_heats (arrived);
    CREATE INDEX open_heats_due ON open_heats (due) WHERE due IS NOT NULL;
    """,
]
