-- A row lasts until the session is deleted. Whether it has a sandbox at the moment is for its executor to say.
CREATE TABLE sessions (
    id             TEXT   NOT NULL PRIMARY KEY,
    tenant_id      TEXT   NOT NULL REFERENCES tenants (id),
    bot_id         TEXT   NOT NULL,
    thread_id      TEXT   NOT NULL,
    user_id        TEXT   NOT NULL,
    scan_id        TEXT   NOT NULL,
    request_id     TEXT,
    request_sha256 TEXT   NOT NULL,
    -- Encoded by the gateway: its environment, lifetimes and knowledge bases.
    terms          BYTEA  NOT NULL,
    create_time    BIGINT NOT NULL
);

CREATE UNIQUE INDEX sessions_by_request ON sessions (tenant_id, request_id) WHERE request_id IS NOT NULL;
CREATE INDEX sessions_by_tenant ON sessions (tenant_id, id);
CREATE INDEX sessions_by_thread ON sessions (tenant_id, thread_id, id);

-- Empty unless it is a cell. The record outlives the session, so this is no foreign key.
ALTER TABLE executions ADD COLUMN session_id TEXT NOT NULL DEFAULT '';
CREATE INDEX executions_by_session ON executions (tenant_id, session_id, create_time, id) WHERE session_id <> '';

-- The cells whose callers were answered before the end, and how many of their events those callers have had.
CREATE TABLE late_cells (
    execution_id  TEXT   NOT NULL PRIMARY KEY REFERENCES executions (id) ON DELETE CASCADE,
    session_id    TEXT   NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    told_sequence BIGINT NOT NULL
);

CREATE INDEX late_cells_by_session ON late_cells (session_id, execution_id);
