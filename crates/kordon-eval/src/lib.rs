//! Scenarios, threat models and trace checks.
