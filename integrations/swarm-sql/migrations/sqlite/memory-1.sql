-- A key is never used again, so a late vector cannot attach itself to another text.
CREATE TABLE swarm_memories (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    conversation INTEGER REFERENCES swarm_conversations ON DELETE CASCADE,
    created INTEGER NOT NULL,
    text TEXT NOT NULL
);

CREATE INDEX swarm_memories_by_scope ON swarm_memories (scope, key);
CREATE INDEX swarm_memories_by_conversation ON swarm_memories (conversation);

-- Vectors have length 1, and are little-endian 32-bit floats.
CREATE TABLE swarm_embeddings (
    memory INTEGER NOT NULL REFERENCES swarm_memories ON DELETE CASCADE,
    space TEXT NOT NULL,
    embedding BLOB NOT NULL,
    PRIMARY KEY (memory, space)
);
