CREATE INDEX executions_by_end ON executions (end_time) WHERE end_time IS NOT NULL;
CREATE INDEX policy_decisions_alone ON policy_decisions (create_time) WHERE execution_id IS NULL;

-- Removed executions whose blobs may still be there. A row is written in the transaction that removes its execution,
-- and goes after the blobs, so a crash between the two leaves work for the next sweep and nothing for ever.
CREATE TABLE removed_executions (
    id        TEXT NOT NULL PRIMARY KEY,
    tenant_id TEXT NOT NULL
);
