CREATE EXTENSION IF NOT EXISTS vector;

CREATE TABLE swarm_memories (
    key BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    scope TEXT NOT NULL,
    conversation BIGINT REFERENCES swarm_conversations ON DELETE CASCADE,
    created BIGINT NOT NULL,
    text TEXT NOT NULL
);

CREATE INDEX swarm_memories_by_scope ON swarm_memories (scope, key);
CREATE INDEX swarm_memories_by_conversation ON swarm_memories (conversation);

-- Vectors have length 1. An approximate index would span scopes and miss matches, so there is none.
CREATE TABLE swarm_embeddings (
    memory BIGINT NOT NULL REFERENCES swarm_memories ON DELETE CASCADE,
    space TEXT NOT NULL,
    embedding vector NOT NULL,
    PRIMARY KEY (memory, space)
);
