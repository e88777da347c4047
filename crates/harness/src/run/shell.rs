//! A task's own commands: `setup` and `command` checks. They run in the task's folder, with the user's rights.

use std::{process::Stdio, time::Duration};

use autobrowse_core::{run::Status, text::clip};
use autobrowse_workspace::TaskFolder;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::{Conclusion, Prepared};
use crate::rig::Rig;

const LIMIT: Duration = Duration::from_secs(120);

pub(super) struct Exited {
    pub code: i32,
    /// The end of what it printed.
    pub said: String,
}

/// Runs a command line with JSON on its input. `Err` says why it gave no verdict of its own.
pub(super) async fn run(rig: &Rig, folder: &TaskFolder, line: &str, input: &Value) -> Result<Exited, String> {
    // A file rather than a pipe, so that a server which the command leaves running does not keep this waiting.
    let mut printed = tempfile::tempfile().map_err(|error| error.to_string())?;
    let output = || printed.try_clone().map_err(|error| error.to_string());
    let mut command = autobrowse_os::shell(line);
    autobrowse_os::own_group(&mut command).current_dir(&folder.dir).envs(rig.variables.iter());
    command.stdin(Stdio::piped()).stdout(output()?).stderr(output()?);
    let mut child = tokio::process::Command::from(command).spawn().map_err(|error| error.to_string())?;
    let group = child.id().map(autobrowse_os::Group);
    let mut stdin = child.stdin.take();
    let finished = tokio::time::timeout(LIMIT, async {
        if let Some(mut stdin) = stdin.take() {
            stdin.write_all(input.to_string().as_bytes()).await.ok();
        }
        child.wait().await
    });
    let status = finished
        .await
        .map_err(|_| format!("it ran for more than {} s", LIMIT.as_secs()))?
        .map_err(|error| error.to_string())?;
    // It ended by itself, so what it started is meant to stay.
    std::mem::forget(group);
    let mut bytes = Vec::new();
    std::io::Seek::rewind(&mut printed)
        .and_then(|()| std::io::Read::read_to_end(&mut printed, &mut bytes))
        .map_err(|error| error.to_string())?;
    let text = String::from_utf8_lossy(&bytes);
    let last_lines: Vec<_> = text.lines().rev().take(3).collect();
    let said = clip(&last_lines.into_iter().rev().collect::<Vec<_>>().join(" "), 500).into_owned();
    match status.code() {
        // The shell's own codes for a command that it could not run, or that a signal ended.
        Some(code) if code < 126 => Ok(Exited { code, said }),
        _ => Err(format!("{status}: {said}")),
    }
}

pub(super) async fn set_up(rig: &Rig, folder: &TaskFolder, line: &str, prepared: &Prepared) -> Result<(), Conclusion> {
    let failure =
        match rig.unless_cancelled(run(rig, folder, line, &json!({ "inputs": prepared.values.inputs }))).await? {
            Ok(Exited { code: 0, .. }) => return Ok(()),
            Ok(Exited { code, said }) => format!("exit status {code}: {said}"),
            Err(why) => why,
        };
    Err(Conclusion::stopped(Status::Error, format!("the task's setup `{line}` failed ({failure})")))
}
