CREATE TABLE knowledge_bases (
    id          TEXT   NOT NULL PRIMARY KEY,
    tenant_id   TEXT   NOT NULL REFERENCES tenants (id),
    name        TEXT   NOT NULL,
    description TEXT   NOT NULL,
    -- From 1, and one more each time that its files change.
    revision    BIGINT NOT NULL,
    create_time BIGINT NOT NULL,
    UNIQUE (tenant_id, name)
);

-- The files of knowledge bases, and attachments. A row never changes, and its id leads to its blobs.
CREATE TABLE documents (
    id              TEXT   NOT NULL PRIMARY KEY,
    tenant_id       TEXT   NOT NULL REFERENCES tenants (id),
    -- Empty for an attachment.
    base_id         TEXT   NOT NULL,
    name            TEXT   NOT NULL,
    size_bytes      BIGINT NOT NULL,
    sha256          TEXT   NOT NULL,
    -- Null if it has no companion.
    companion_bytes BIGINT,
    companion_note  TEXT   NOT NULL,
    create_time     BIGINT NOT NULL,
    fields_json     TEXT   NOT NULL
);

CREATE INDEX documents_in_order ON documents (tenant_id, base_id, name, id, size_bytes, companion_bytes);

-- What each session has been given. It outlives the document, so that is no foreign key.
CREATE TABLE session_imports (
    session_id  TEXT   NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    document_id TEXT   NOT NULL,
    -- Where it was put. A document and its companion have a row each.
    path        TEXT   NOT NULL,
    sha256      TEXT   NOT NULL,
    import_time BIGINT NOT NULL,
    PRIMARY KEY (session_id, document_id, path)
);

-- The revision of each base that a session's index shows, or 0 once it shows that the base is gone.
CREATE TABLE session_indexes (
    session_id TEXT   NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    -- The base's id or its name, as the session's creator gave it.
    folder     TEXT   NOT NULL,
    base_id    TEXT   NOT NULL,
    revision   BIGINT NOT NULL,
    PRIMARY KEY (session_id, folder)
);
