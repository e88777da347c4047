//! Writes the files that derive from a run's events.

use std::path::Path;

use autobrowse_core::{event::Trace, run::RunResult};
use autobrowse_workspace::{WorkspaceError, write_atomically, write_json};

use crate::error::Result;

/// `result.json` comes last: once it is there, so is the rest.
pub(crate) fn write_derived(trace: &Trace, dir: &Path) -> Result<RunResult> {
    let result = trace.result(dir.into()).ok_or_else(|| WorkspaceError::NoRun(dir.display().to_string()))?;
    write_json(&dir.join("trace.json"), &autobrowse_report::trace_entries(trace), true)?;
    write_json(&dir.join("messages.json"), &trace.messages().collect::<Vec<_>>(), true)?;
    write_atomically(&dir.join("summary.md"), autobrowse_report::summary(trace, &result).as_bytes(), true)?;
    write_json(&dir.join("result.json"), &result, true)?;
    Ok(result)
}
