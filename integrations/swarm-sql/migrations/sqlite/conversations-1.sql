-- Times are milliseconds since the Unix epoch.
CREATE TABLE swarm_conversations (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    revision INTEGER NOT NULL,
    writer TEXT NOT NULL,
    leased_until INTEGER,
    status TEXT NOT NULL,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    head TEXT NOT NULL
);

CREATE INDEX swarm_conversations_awaiting_approval
    ON swarm_conversations (key) WHERE status = 'awaiting_approval';

CREATE TABLE swarm_records (
    conversation INTEGER NOT NULL REFERENCES swarm_conversations ON DELETE CASCADE,
    position INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);
