-- An INSTANT is ISO 8601 text in UTC, so it sorts as time does. The whole population's segment is ''.

CREATE TABLE monitors (
    monitor TEXT PRIMARY KEY,
    progress TEXT NOT NULL  -- JSON
);

CREATE TABLE windows (
    monitor TEXT NOT NULL,
    segment TEXT NOT NULL,
    start INSTANT NOT NULL,
    stop INSTANT NOT NULL,
    baseline TEXT NOT NULL,
    digest TEXT NOT NULL,  -- '' once a rebaseline has asked for a new check
    mature INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    looks INTEGER NOT NULL,
    row_count INTEGER NOT NULL,
    labelled INTEGER NOT NULL,
    has_covariate INTEGER NOT NULL,
    has_concept INTEGER NOT NULL,
    link TEXT,  -- to the MLflow run
    result TEXT NOT NULL,  -- JSON
    PRIMARY KEY (monitor, segment, start)
);
CREATE INDEX windows_by_time ON windows (monitor, start, segment);
CREATE INDEX windows_with_rows ON windows (monitor, segment, start) WHERE row_count > 0;
CREATE INDEX windows_with_covariate ON windows (monitor, segment, start) WHERE has_covariate;
CREATE INDEX windows_with_concept ON windows (monitor, segment, start) WHERE has_concept;

CREATE TABLE incidents (
    id TEXT PRIMARY KEY,
    monitor TEXT NOT NULL,
    segment TEXT NOT NULL,
    alert TEXT NOT NULL,
    opened INSTANT NOT NULL,
    closed INSTANT,
    summary TEXT NOT NULL,
    nats REAL,
    covered_by TEXT
);
CREATE INDEX incidents_by_close ON incidents (monitor, closed);
CREATE INDEX incidents_by_alert ON incidents (monitor, alert);

CREATE TABLE events (
    monitor TEXT NOT NULL,
    time INSTANT NOT NULL,
    kind TEXT NOT NULL,
    message TEXT NOT NULL
);
CREATE INDEX events_by_time ON events (monitor, time);

CREATE TABLE rebaselines (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    monitor TEXT NOT NULL,
    start INSTANT NOT NULL,
    change_began INSTANT NOT NULL
);

-- What MLflow still lacks. Queueing a window again gives it a new ticket, so an upload of the older
-- revision that is under way cannot tick off the newer.
CREATE TABLE uploads (
    ticket INTEGER PRIMARY KEY AUTOINCREMENT,
    monitor TEXT NOT NULL,
    start TEXT NOT NULL,  -- '' for the monitor's history page alone
    queued REAL NOT NULL,
    UNIQUE (monitor, start)
);

-- Incidents that a channel has yet to hear of, or to hear the end of.
CREATE TABLE notices (
    channel TEXT NOT NULL,
    incident TEXT NOT NULL REFERENCES incidents (id),
    fired INTEGER NOT NULL DEFAULT 0,
    queued REAL NOT NULL,
    PRIMARY KEY (incident, channel)
);
