-- Tokens for servers, and logins that are under way, by keyed digests of their names.
CREATE TABLE credentials (
    digest TEXT PRIMARY KEY,
    -- Encrypted together with the digest, so it is worth nothing in another row.
    sealed TEXT NOT NULL,
    expires BIGINT
);
CREATE INDEX credentials_by_expiry ON credentials (expires);
