-- The outputs that code has saved. A row's contents never change: a new version is a new row.
CREATE TABLE artifacts (
    id           TEXT   NOT NULL PRIMARY KEY,
    tenant_id    TEXT   NOT NULL REFERENCES tenants (id),
    bot_id       TEXT   NOT NULL,
    thread_id    TEXT   NOT NULL,
    path         TEXT   NOT NULL,
    -- The execution that alone may see it until the judge has ruled, or empty. The version before it stays till then.
    held_for     TEXT   NOT NULL,
    -- 1 once it has been put before the judge. A write that lands later is not covered by the verdict.
    judged       BIGINT NOT NULL,
    -- Its writer, or empty. The artifact may outlive that record, so this is no foreign key.
    execution_id TEXT   NOT NULL,
    content_type TEXT   NOT NULL,
    size_bytes   BIGINT NOT NULL,
    sha256       TEXT   NOT NULL,
    update_time  BIGINT NOT NULL,
    -- The key of the blob that holds the bytes, or the bytes themselves.
    data_blob    TEXT,
    data         BYTEA,
    UNIQUE (tenant_id, bot_id, thread_id, path, held_for)
);

CREATE INDEX artifacts_held ON artifacts (tenant_id, held_for, id) WHERE held_for <> '';
CREATE INDEX artifacts_by_size ON artifacts (tenant_id, size_bytes);
CREATE INDEX artifacts_by_age ON artifacts (update_time);
