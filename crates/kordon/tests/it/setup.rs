//! From clients' own servers to guarded ones, and back.

mod clients;
mod doctor;
mod files;
mod generated;
mod laptop;
mod trial;
mod trust;
