-- Whether the turn that holds the lease has been asked to stop.
ALTER TABLE swarm_conversations ADD COLUMN stopping BOOLEAN NOT NULL DEFAULT false;
