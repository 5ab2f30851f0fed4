CREATE TABLE tokens (
    digest TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    created BIGINT NOT NULL
);

CREATE TABLE pins (
    server TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    digest TEXT NOT NULL,
    pinned BIGINT NOT NULL,
    -- What the server offers now, if that differs.
    offered TEXT,
    PRIMARY KEY (server, kind, name)
);

-- What each server last said in its handshake, so that a client's need not wait for it.
CREATE TABLE greetings (
    server TEXT PRIMARY KEY,
    greeting TEXT NOT NULL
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
