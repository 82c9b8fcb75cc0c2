-- Times are milliseconds since the Unix epoch.
CREATE TABLE swarm_conversations (
    key BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    revision BIGINT NOT NULL,
    writer TEXT NOT NULL,
    leased_until BIGINT,
    status TEXT NOT NULL,
    created BIGINT NOT NULL,
    updated BIGINT NOT NULL,
    head TEXT NOT NULL
);

CREATE INDEX swarm_conversations_awaiting_approval
    ON swarm_conversations (key) WHERE status = 'awaiting_approval';

CREATE TABLE swarm_records (
    conversation BIGINT NOT NULL REFERENCES swarm_conversations ON DELETE CASCADE,
    position BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);
