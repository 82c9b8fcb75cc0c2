-- The id of the turn's last message, so that a rewind can take the turn's memories back.
ALTER TABLE swarm_memories ADD COLUMN message TEXT;

CREATE INDEX swarm_memories_by_message ON swarm_memories (message);
