-- One text serves SQLite and PostgreSQL. SQLite does not know BYTEA, and keeps a blob unchanged in such a column.
-- A released migration is checksummed, comments included, so a change goes in a new file.
--
-- Times are microseconds since the Unix epoch. Digests are lower-case hex. Sets of names, such as statuses, have no
-- CHECK, because SQLite cannot change one without copying the table.

CREATE TABLE tenants (
    id          TEXT   NOT NULL PRIMARY KEY,
    name        TEXT   NOT NULL UNIQUE,
    create_time BIGINT NOT NULL
);

CREATE TABLE tokens (
    id            TEXT   NOT NULL PRIMARY KEY,
    tenant_id     TEXT   NOT NULL REFERENCES tenants (id),
    name          TEXT   NOT NULL,
    secret_sha256 TEXT   NOT NULL UNIQUE,
    -- Separated by spaces.
    scopes        TEXT   NOT NULL,
    create_time   BIGINT NOT NULL,
    expire_time   BIGINT,
    revoke_time   BIGINT
);

CREATE TABLE executions (
    id             TEXT   NOT NULL PRIMARY KEY,
    tenant_id      TEXT   NOT NULL REFERENCES tenants (id),
    -- The token that asked for it. The record outlives the token, so this is no foreign key.
    token_id       TEXT   NOT NULL,
    kind           TEXT   NOT NULL,
    bot_id         TEXT   NOT NULL,
    thread_id      TEXT   NOT NULL,
    user_id        TEXT   NOT NULL,
    request_id     TEXT,
    -- Tells a repeat of a request from another that uses its id.
    request_sha256 TEXT   NOT NULL,
    environment    TEXT   NOT NULL,
    build_digest   TEXT   NOT NULL,
    code_sha256    TEXT   NOT NULL,
    code_bytes     BIGINT NOT NULL,
    -- Both NULL for an execution that was never meant to start.
    executor       TEXT,
    boot_id        TEXT,
    create_time    BIGINT NOT NULL,
    -- When a caller first asked to stop it.
    cancel_time    BIGINT,

    -- These move forward together, in the transaction that stores each batch of events.
    status         TEXT   NOT NULL,
    last_sequence  BIGINT NOT NULL,
    stdout_bytes   BIGINT NOT NULL,
    stderr_bytes   BIGINT NOT NULL,
    start_time     BIGINT,
    end_time       BIGINT,
    isolation_tier TEXT   NOT NULL,
    -- Encoded by the gateway: what every read of the events needs, and what a listing shows of the end.
    started        BYTEA  NOT NULL,
    outcome        BYTEA  NOT NULL,

    -- The code itself, or the key of the blob that holds it.
    code           BYTEA,
    code_blob      TEXT
);

CREATE UNIQUE INDEX executions_by_request ON executions (tenant_id, request_id) WHERE request_id IS NOT NULL;
CREATE INDEX executions_by_tenant ON executions (tenant_id, create_time, id);
CREATE INDEX executions_by_bot ON executions (tenant_id, bot_id, create_time, id) WHERE bot_id <> '';
CREATE INDEX executions_by_thread ON executions (tenant_id, thread_id, create_time, id) WHERE thread_id <> '';
CREATE INDEX executions_by_user ON executions (tenant_id, user_id, create_time, id) WHERE user_id <> '';
CREATE INDEX executions_unfinished ON executions (executor) WHERE end_time IS NULL;

-- A row repeats who asked and for what code, so that it stands alone: a decision may have no execution, or outlive it.
CREATE TABLE policy_decisions (
    id           TEXT   NOT NULL PRIMARY KEY,
    tenant_id    TEXT   NOT NULL REFERENCES tenants (id),
    execution_id TEXT,
    bot_id       TEXT   NOT NULL,
    thread_id    TEXT   NOT NULL,
    user_id      TEXT   NOT NULL,
    code_sha256  TEXT   NOT NULL,
    -- Who decided.
    guard        TEXT   NOT NULL,
    verdict      TEXT   NOT NULL,
    -- The first rule broken, or NULL.
    rule         TEXT,
    -- The guard's reasons, encoded by the gateway.
    detail       BYTEA  NOT NULL,
    create_time  BIGINT NOT NULL
);

CREATE INDEX policy_decisions_by_execution ON policy_decisions (execution_id);

-- A row holds consecutive events, so that code which prints in a loop does not cost a row for each line.
CREATE TABLE event_batches (
    execution_id   TEXT   NOT NULL REFERENCES executions (id) ON DELETE CASCADE,
    first_sequence BIGINT NOT NULL,
    last_sequence  BIGINT NOT NULL,
    -- The half-open range of each stream's bytes that these events carry.
    stdout_start   BIGINT NOT NULL,
    stdout_end     BIGINT NOT NULL,
    stderr_start   BIGINT NOT NULL,
    stderr_end     BIGINT NOT NULL,
    -- The events as the gateway encoded them, or the key of the blob that holds that.
    events         BYTEA,
    events_blob    TEXT,
    PRIMARY KEY (execution_id, last_sequence)
);
