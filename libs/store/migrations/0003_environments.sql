-- A row holds all that it takes to make its build again, so the builds themselves need no backup.
CREATE TABLE environments (
    -- Tells an environment from a later one with its name.
    id             TEXT   NOT NULL PRIMARY KEY,
    tenant_id      TEXT   NOT NULL REFERENCES tenants (id),
    name           TEXT   NOT NULL,
    description    TEXT   NOT NULL,
    -- The version that was asked for, which may be partial or empty, and the one that the build has.
    python_request TEXT   NOT NULL,
    python_version TEXT   NOT NULL,
    -- One a line.
    requirements   TEXT   NOT NULL,
    -- A name, a space and a version on each line.
    packages       TEXT   NOT NULL,
    build_digest   TEXT   NOT NULL,
    create_time    BIGINT NOT NULL,
    update_time    BIGINT NOT NULL,
    -- Counts changes, so that of two made at once neither is lost.
    revision       BIGINT NOT NULL,
    lock_text      TEXT   NOT NULL,
    UNIQUE (tenant_id, name)
);

-- Builds that an environment has lately stopped naming. A gateway may not have noticed yet, and still send runs to one.
CREATE TABLE retired_builds (
    build_digest TEXT   NOT NULL PRIMARY KEY,
    retire_time  BIGINT NOT NULL
);

CREATE TABLE package_settings (
    tenant_id TEXT   NOT NULL PRIMARY KEY REFERENCES tenants (id),
    -- Encoded by the gateway, which encrypts the password in them.
    settings  BYTEA  NOT NULL,
    revision  BIGINT NOT NULL
);
