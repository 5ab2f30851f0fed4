//! MCP messages and framing. Nothing here does I/O.
