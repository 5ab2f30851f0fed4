//! Users' accounts at remote servers.
