//! Summaries and statistics. Everything here is computed from stored records, and nothing is read or written.

mod figures;
mod html;
mod render;
mod run_files;
mod statistics;

pub use figures::{Records, Report, TaskReport};
pub use html::{Timeline, to_html};
pub use render::{to_junit, to_markdown};
pub use run_files::{summary, trace_entries};
pub use statistics::tally;
