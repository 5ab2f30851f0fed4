//! What a hijacked agent can do unasked, and how seldom an honest one is interrupted.

mod day;
mod desk;
mod flows;
mod hooks;
mod host;
mod masking;
mod scenarios;
mod stand_ins;
mod task_tokens;
