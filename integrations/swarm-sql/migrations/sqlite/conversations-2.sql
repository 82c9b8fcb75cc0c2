ALTER TABLE swarm_conversations ADD COLUMN owner TEXT;

CREATE INDEX swarm_conversations_by_owner
    ON swarm_conversations (owner, key) WHERE owner IS NOT NULL;

-- The random id of the writer that made the first commit. If that writer never heard that the commit
-- arrived, it would create the conversation again after a delete, so a delete keeps this id.
ALTER TABLE swarm_conversations ADD COLUMN creator TEXT;

CREATE TABLE swarm_deleted (creator TEXT PRIMARY KEY);

-- One row for each delete whose text may still be in the file.
CREATE TABLE swarm_unwiped (key INTEGER PRIMARY KEY AUTOINCREMENT);
