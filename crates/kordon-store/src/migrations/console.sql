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
