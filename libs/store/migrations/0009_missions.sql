-- Retention removes nothing from these tables.
CREATE TABLE missions (
    id           TEXT   NOT NULL PRIMARY KEY,
    tenant_id    TEXT   NOT NULL REFERENCES tenants (id),
    bot_id       TEXT   NOT NULL,
    thread_id    TEXT   NOT NULL,
    user_id      TEXT   NOT NULL,
    scan_id      TEXT   NOT NULL,
    build_digest TEXT   NOT NULL,
    state        TEXT   NOT NULL,
    -- The position of the active phase, how many entries into phases there have been, and when the last was.
    phase        BIGINT NOT NULL,
    entry        BIGINT NOT NULL,
    entry_time   BIGINT NOT NULL,
    -- How many rows it has in `provenance`.
    attempts     BIGINT NOT NULL,
    create_time  BIGINT NOT NULL,
    end_time     BIGINT,
    -- Encoded by the gateway: the blueprint with its hashes, the inputs and the repository.
    snapshot     BYTEA  NOT NULL,
    -- Makes the build again.
    lock_text    TEXT   NOT NULL
);

CREATE INDEX missions_by_tenant ON missions (tenant_id, id);
CREATE INDEX missions_by_thread ON missions (tenant_id, thread_id, id);
CREATE UNIQUE INDEX missions_active ON missions (tenant_id, bot_id, thread_id) WHERE end_time IS NULL;

-- The libraries that were fetched from git sources when a mission started.
CREATE TABLE mission_libraries (
    mission_id TEXT  NOT NULL REFERENCES missions (id),
    sha256     TEXT  NOT NULL,
    content    BYTEA NOT NULL,
    PRIMARY KEY (mission_id, sha256)
);

-- A row is made with its execution's record, and completed with that execution's last event.
CREATE TABLE provenance (
    -- The row outlives the execution, so this is no foreign key.
    execution_id TEXT   NOT NULL PRIMARY KEY,
    tenant_id    TEXT   NOT NULL REFERENCES tenants (id),
    mission_id   TEXT   NOT NULL REFERENCES missions (id),
    -- Orders a mission's attempts, whatever the gateways' clocks say.
    attempt      BIGINT NOT NULL,
    entry        BIGINT NOT NULL,
    check_name   TEXT   NOT NULL,
    result       TEXT   NOT NULL,
    -- Encoded by the gateway.
    evidence     BYTEA  NOT NULL,
    UNIQUE (mission_id, attempt)
);

CREATE INDEX provenance_by_check ON provenance (mission_id, entry, check_name, attempt);
