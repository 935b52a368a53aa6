-- What a tenant has saved under a name: its secrets, and the tools and connections that may need one.
CREATE TABLE vault_entries (
    tenant_id   TEXT   NOT NULL REFERENCES tenants (id),
    kind        TEXT   NOT NULL,
    name        TEXT   NOT NULL,
    -- Both encoded by the gateway: what may be read back, and what is encrypted. The second is empty if there is none.
    definition  BYTEA  NOT NULL,
    encrypted   BYTEA  NOT NULL,
    create_time BIGINT NOT NULL,
    update_time BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, kind, name)
);

ALTER TABLE executions ADD COLUMN scan_id TEXT NOT NULL DEFAULT '';
CREATE INDEX executions_by_scan ON executions (tenant_id, scan_id, create_time, id) WHERE scan_id <> '';

-- A note is an event that an execution lists, such as a report of progress. The counts find them among the output.
ALTER TABLE executions ADD COLUMN notes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE event_batches ADD COLUMN notes BIGINT NOT NULL DEFAULT 0;
