//! Users' credentials for remote servers.
