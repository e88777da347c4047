//! Requests that change something on a site: what they carry, what became of each, and what that makes of a run.
//!
//! A session keeps one [`Ledger`]. [`Ledger::status`] is the only place that decides between `ok`, `failed` and
//! `in_doubt`, and [`KnownWrite`] is what a certified skill may send.

mod fields;
mod known;
mod ledger;

pub use fields::{Difference, Fields, Operation, differences, normalized};
pub use known::{Carried, KnownWrite};
pub use ledger::{Fate, Ledger, News, RowStatus, Write};
