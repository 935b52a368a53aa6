CREATE INDEX executions_by_end ON executions (end_time) WHERE end_time IS NOT NULL;
CREATE INDEX policy_decisions_alone ON policy_decisions (create_time) WHERE execution_id IS NULL;

-- Blobs that no row names any more. A row is written here in the transaction that removes their owner, and goes after
-- they do, so a crash between the two leaves work for the next sweep and nothing for ever.
CREATE TABLE removed_blobs (
    -- A blob's key, or a prefix that ends in "/".
    path     TEXT   NOT NULL PRIMARY KEY,
    -- Those that will not go wait behind the rest.
    failures BIGINT NOT NULL DEFAULT 0
);

CREATE INDEX removed_blobs_in_order ON removed_blobs (failures, path);
