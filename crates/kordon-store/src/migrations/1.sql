CREATE TABLE tokens (
    digest TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    -- The token that a task token descends from. Revoking that revokes this.
    root TEXT NOT NULL,
    holder TEXT NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT
);

CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    identity TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    state TEXT NOT NULL,
    question TEXT NOT NULL,
    -- Encrypted, as they may hold a secret.
    arguments TEXT NOT NULL,
    asked BIGINT NOT NULL,
    lifetime BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    answered_by TEXT NOT NULL
);
CREATE INDEX approvals_by_call ON approvals (identity, fingerprint);
CREATE INDEX approvals_by_expiry ON approvals (expires);

CREATE TABLE standing_approvals (
    id TEXT NOT NULL UNIQUE,
    identity TEXT NOT NULL,
    name TEXT NOT NULL,
    created BIGINT NOT NULL,
    granted_by TEXT NOT NULL,
    PRIMARY KEY (identity, name)
);

-- When a person was last seen looking at the questions.
CREATE TABLE watchers (
    name TEXT PRIMARY KEY,
    seen BIGINT NOT NULL
);

-- What sessions remember.
CREATE TABLE marks (
    identity TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    client TEXT NOT NULL,
    conversation TEXT NOT NULL,
    note TEXT NOT NULL,
    expires BIGINT NOT NULL,
    -- The identity's version that wrote it; 0 for a mark that restricts nothing.
    version BIGINT NOT NULL,
    PRIMARY KEY (identity, kind, name, client, conversation)
);
CREATE INDEX marks_by_version ON marks (identity, version) WHERE version > 0;
CREATE INDEX marks_by_conversation ON marks (identity, conversation, version);
CREATE INDEX marks_by_expiry ON marks (expires);

-- Goes up whenever an identity's restricting marks change.
CREATE TABLE mark_versions (
    identity TEXT PRIMARY KEY,
    version BIGINT NOT NULL,
    -- The last version that took marks away.
    reset BIGINT NOT NULL
);

CREATE TABLE budgets (
    name TEXT PRIMARY KEY,
    calls BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    expires BIGINT NOT NULL
);

-- Every version that has been approved.
CREATE TABLE pins (
    server TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    definition TEXT NOT NULL,
    pinned BIGINT NOT NULL,
    PRIMARY KEY (server, kind, name, digest)
);

-- What each server last showed to each sort of client.
CREATE TABLE offers (
    server TEXT NOT NULL,
    kind TEXT NOT NULL,
    origin TEXT NOT NULL,
    audience TEXT NOT NULL,
    definitions TEXT NOT NULL,
    rest TEXT NOT NULL,
    seen BIGINT NOT NULL,
    PRIMARY KEY (server, kind, origin, audience)
);

-- How far each journal is indexed. A journal that ends before this point has been cut off.
CREATE TABLE audit_journals (
    journal TEXT PRIMARY KEY,
    last_seq BIGINT NOT NULL,
    last_hash TEXT NOT NULL,
    segment BIGINT NOT NULL,
    end_offset BIGINT NOT NULL,
    closed BIGINT NOT NULL
);

-- The index has a row for each run of lines, not each line, which keeps it cheap under load.
CREATE TABLE audit_blocks (
    journal TEXT NOT NULL,
    first_seq BIGINT NOT NULL,
    last_seq BIGINT NOT NULL,
    -- The earliest decision that any of its lines is about.
    oldest_call BIGINT NOT NULL,
    segment BIGINT NOT NULL,
    start_offset BIGINT NOT NULL,
    end_offset BIGINT NOT NULL,
    first_time BIGINT NOT NULL,
    last_time BIGINT NOT NULL,
    PRIMARY KEY (journal, first_seq)
);
CREATE INDEX audit_blocks_by_time ON audit_blocks (last_time);

-- Which decisions each block holds.
CREATE TABLE audit_tallies (
    journal TEXT NOT NULL,
    first_seq BIGINT NOT NULL,
    identity TEXT NOT NULL,
    session TEXT NOT NULL,
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    verdict TEXT NOT NULL,
    calls BIGINT NOT NULL
);
CREATE INDEX audit_tallies_by_block ON audit_tallies (journal, first_seq);

-- Where a journal's chain goes on after retention has deleted its start.
CREATE TABLE audit_anchors (
    journal TEXT PRIMARY KEY,
    seq BIGINT NOT NULL,
    hash TEXT NOT NULL,
    segment BIGINT NOT NULL,
    signature TEXT NOT NULL
);

-- One row, which names the key that all replicas must have.
CREATE TABLE installation (
    id BIGINT PRIMARY KEY,
    public_key TEXT NOT NULL
);

CREATE TABLE slots (
    name TEXT NOT NULL,
    number BIGINT NOT NULL,
    holder TEXT NOT NULL UNIQUE,
    expires BIGINT NOT NULL,
    PRIMARY KEY (name, number)
);

CREATE TABLE errands (
    id TEXT PRIMARY KEY,
    replica TEXT NOT NULL,
    beats BIGINT NOT NULL,
    -- Both encrypted.
    request TEXT NOT NULL,
    reply TEXT NOT NULL,
    expires BIGINT NOT NULL
);

CREATE TABLE alerts (
    call_id TEXT NOT NULL,
    signal TEXT NOT NULL,
    session TEXT NOT NULL,
    server TEXT NOT NULL,
    explanation TEXT NOT NULL,
    response TEXT NOT NULL,
    raised BIGINT NOT NULL,
    PRIMARY KEY (call_id, signal)
);
CREATE INDEX alerts_by_time ON alerts (raised);

CREATE TABLE holds (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    placed_by TEXT NOT NULL,
    reason TEXT NOT NULL,
    call_id TEXT NOT NULL,
    since BIGINT NOT NULL,
    PRIMARY KEY (kind, name)
);

CREATE TABLE histories (
    identity TEXT PRIMARY KEY,
    since BIGINT NOT NULL,
    calls BIGINT NOT NULL,
    peak_calls BIGINT NOT NULL,
    peak_bytes BIGINT NOT NULL
);

CREATE TABLE habits (
    identity TEXT NOT NULL,
    class TEXT NOT NULL,
    name TEXT NOT NULL,
    first_call BIGINT NOT NULL,
    PRIMARY KEY (identity, class, name)
);

-- Tokens for servers, and logins that are under way, by keyed digests of their names.
CREATE TABLE credentials (
    digest TEXT PRIMARY KEY,
    -- Encrypted together with the digest, so it is worth nothing in another row.
    sealed TEXT NOT NULL,
    expires BIGINT
);
CREATE INDEX credentials_by_expiry ON credentials (expires);

-- One-time links and sign-ins of the console, by keyed digests of their secrets.
CREATE TABLE console_tickets (
    digest TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    expires BIGINT NOT NULL
);

-- Decisions by the hour, for everyone and for each identity, session, server and tool.
CREATE TABLE audit_counts (
    facet TEXT NOT NULL,
    name TEXT NOT NULL,
    -- Its start, in milliseconds since 1970.
    hour BIGINT NOT NULL,
    verdict TEXT NOT NULL,
    calls BIGINT NOT NULL,
    last_time BIGINT NOT NULL,
    PRIMARY KEY (facet, name, hour, verdict)
);
CREATE INDEX audit_counts_by_hour ON audit_counts (facet, hour);
