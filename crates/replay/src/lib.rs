//! Plays a skill's program in a browser, and exports it.
//!
//! [`replay`] runs the program in its sandbox, and carries out each call through the session's one executor. On the
//! way it awaits what the call did in certification, heals targets that have changed, and shares sign-ins between
//! rows. Whether the session talks to the site or to the record of a run is the session's own affair.

mod bind;
mod export;
mod heal;
mod play;

pub use bind::{Bound, InputError, plain_inputs};
pub use export::{ExportError, to_playwright};
pub use play::{Host, Replayed, SignIns, check_holds, replay};
