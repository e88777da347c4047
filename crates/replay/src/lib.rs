//! Skills without a model: compiling them from passing runs, replaying and healing them, importing and exporting.

mod bind;
mod compile;
mod export;
mod import;
mod locate;
mod pattern;
mod play;

pub use bind::{Bound, InputError};
pub use compile::{NoReplay, check_repair, compile};
pub use export::{ExportError, to_playwright};
pub use import::{ImportError, Imported};
pub use pattern::Values;
pub use play::{Host, ReplayStatus, Replayed, SignIns, check_holds, replay};
