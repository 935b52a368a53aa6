-- Encoded by the gateway, and NULL until first set: what the operator grants, and what the tenant chooses within that.
ALTER TABLE tenants ADD COLUMN granted_policy BYTEA;
ALTER TABLE tenants ADD COLUMN own_policy BYTEA;
-- Counts changes to the policies, so that of two made at once neither is lost.
ALTER TABLE tenants ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;

CREATE INDEX tokens_by_tenant ON tokens (tenant_id, id);

-- An execution that waits in a gateway's queue has an empty boot_id. This is when that gateway last said that it still
-- holds it.
ALTER TABLE executions ADD COLUMN hold_time BIGINT;

-- A row is written in the transaction of the change that it describes.
CREATE TABLE admin_changes (
    id          TEXT   NOT NULL PRIMARY KEY,
    -- The tenant that was changed.
    tenant_id   TEXT   NOT NULL REFERENCES tenants (id),
    -- The token that made the change, or NULL for a gateway that registered the operator's token file.
    by_token_id TEXT,
    action      TEXT   NOT NULL,
    -- The id of the tenant or the token that was changed.
    subject_id  TEXT   NOT NULL,
    -- What it became, as JSON.
    detail      TEXT   NOT NULL,
    create_time BIGINT NOT NULL
);

CREATE INDEX admin_changes_by_tenant ON admin_changes (tenant_id, create_time, id);
