-- 1 once the row has an entry in the audit log. A mark on each row, unlike a place in time, cannot pass over one that
-- commits late.
ALTER TABLE executions ADD COLUMN sealed BIGINT NOT NULL DEFAULT 0;
ALTER TABLE policy_decisions ADD COLUMN sealed BIGINT NOT NULL DEFAULT 0;
ALTER TABLE admin_changes ADD COLUMN sealed BIGINT NOT NULL DEFAULT 0;

CREATE INDEX executions_unsealed ON executions (tenant_id, end_time) WHERE sealed = 0 AND end_time IS NOT NULL;
CREATE INDEX policy_decisions_unsealed ON policy_decisions (tenant_id, create_time) WHERE sealed = 0;
CREATE INDEX admin_changes_unsealed ON admin_changes (tenant_id, create_time) WHERE sealed = 0;

CREATE TABLE audit_entries (
    tenant_id   TEXT   NOT NULL REFERENCES tenants (id),
    sequence    BIGINT NOT NULL,
    -- These repeat parts of the entry, for filters.
    source_id   TEXT   NOT NULL,
    kind        TEXT   NOT NULL,
    status      TEXT   NOT NULL,
    bot_id      TEXT   NOT NULL,
    thread_id   TEXT   NOT NULL,
    user_id     TEXT   NOT NULL,
    create_time BIGINT NOT NULL,
    -- One line of JSON, whose digest is in a seal.
    entry       TEXT   NOT NULL,
    PRIMARY KEY (tenant_id, sequence)
);

CREATE INDEX audit_entries_by_time ON audit_entries (create_time, tenant_id, sequence);
CREATE INDEX audit_entries_by_tenant ON audit_entries (tenant_id, create_time, sequence);
CREATE INDEX audit_entries_by_bot ON audit_entries (tenant_id, bot_id, create_time) WHERE bot_id <> '';
CREATE INDEX audit_entries_by_thread ON audit_entries (tenant_id, thread_id, create_time) WHERE thread_id <> '';
CREATE INDEX audit_entries_by_user ON audit_entries (tenant_id, user_id, create_time) WHERE user_id <> '';

-- The key is what lets only one gateway add the next seal.
CREATE TABLE audit_seals (
    tenant_id     TEXT   NOT NULL REFERENCES tenants (id),
    number        BIGINT NOT NULL,
    -- Of the last entry that this seal or an earlier one covers.
    last_sequence BIGINT NOT NULL,
    -- A DSSE envelope, as JSON.
    envelope      TEXT   NOT NULL,
    PRIMARY KEY (tenant_id, number)
);
