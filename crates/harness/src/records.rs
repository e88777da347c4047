//! Reads a workspace's stored runs for reports, and tidies them.

use std::path::{Path, PathBuf};

use autobrowse_core::{event::Event, run::RunResult};
use autobrowse_report::{Records, Report, Timeline, to_html};
use autobrowse_workspace::{At, RunFolder, Stored, Workspace, write_atomically};
use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{error::Result, run::write_derived};

/// How many runs' timelines, and how many bytes of screenshots, go into one HTML file.
const MOST_TIMELINES: usize = 300;
const MOST_IMAGE_BYTES: usize = 8 << 20;

/// Which records a report is about.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Empty for all.
    pub tasks: Vec<String>,
    /// A run whose timeline must be in the HTML report, however old it is.
    pub run: Option<RunFolder>,
}

impl Selection {
    pub fn tasks<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self { tasks: names.into_iter().map(String::from).collect(), run: None }
    }

    fn names(&self, workspace: &Workspace) -> Vec<String> {
        if self.tasks.is_empty() { workspace.traced_names() } else { self.tasks.clone() }
    }
}

/// The results of a task's runs that have ended, and the number of another tool's. Unreadable ones go to `damaged`.
pub(crate) fn results(workspace: &Workspace, task: &str, damaged: &mut Vec<String>) -> (Vec<RunResult>, usize) {
    let (mut results, mut unverified) = (Vec::new(), 0);
    for run in workspace.runs(task) {
        match run.stored() {
            Ok(Stored::Ended(result) | Stored::Interrupted(result)) => results.push(*result),
            Ok(Stored::Running(_) | Stored::Empty) => {}
            Ok(Stored::Unverified) => unverified += 1,
            Err(error) => damaged.push(error.to_string()),
        }
    }
    (results, unverified)
}

pub fn report(workspace: &Workspace, selection: &Selection) -> Report {
    let mut damaged = Vec::new();
    let mut records = Vec::new();
    for task in selection.names(workspace) {
        let (runs, unverified) = results(workspace, &task, &mut damaged);
        fn or_noted<T: Default>(read: autobrowse_workspace::Result<T>, damaged: &mut Vec<String>) -> T {
            read.map_err(|error| damaged.push(error.to_string())).unwrap_or_default()
        }
        let skill = workspace.skill(&task).ok();
        let record = Records {
            events: or_noted(workspace.loop_events(&task), &mut damaged),
            history: or_noted(workspace.strategies(&task).history(), &mut damaged),
            certificate: skill.as_ref().and_then(|skill| or_noted(skill.certificate(), &mut damaged)),
            skill_hash: skill.and_then(|skill| or_noted(skill.certified(), &mut damaged)).map(|skill| skill.hash()),
            task,
            runs,
            unverified,
        };
        records.extend((!record.runs.is_empty() || unverified > 0 || !selection.tasks.is_empty()).then_some(record));
    }
    Report::new(records, damaged)
}

/// The report with the timelines of the newest runs, shared fairly between tasks.
pub fn html_report(workspace: &Workspace, selection: &Selection, report: &Report) -> String {
    let each = MOST_TIMELINES.div_ceil(report.tasks.len().max(1));
    let newest = report.tasks.iter().flat_map(|task| workspace.runs(&task.task).into_iter().rev().take(each));
    let mut room = MOST_IMAGE_BYTES;
    let timeline = |run: RunFolder| {
        // Only the name is trusted: the trace may come from another machine.
        let image = |path: &Path| {
            let file = run.dir.join("screenshots").join(path.file_name()?);
            let size = std::fs::symlink_metadata(&file).ok().filter(std::fs::Metadata::is_file)?.len() as usize;
            let Some(left) = room.checked_sub(size) else {
                return url::Url::from_file_path(&file).ok().map(String::from);
            };
            room = left;
            Some(format!("data:image/png;base64,{}", BASE64_STANDARD.encode(std::fs::read(file).ok()?)))
        };
        Timeline::new(&run.trace().ok()?, image)
    };
    to_html(report, &selection.run.clone().into_iter().chain(newest).filter_map(timeline).collect::<Vec<_>>())
}

/// Rebuilds, from their events, the files of runs whose process died.
pub fn settle_interrupted(workspace: &Workspace, task: &str) {
    for run in workspace.runs(task).into_iter().filter(|run| !run.dir.join("result.json").exists()) {
        if let (Ok(Stored::Interrupted(_)), Ok(trace)) = (run.stored(), run.trace()) {
            // A workspace that cannot be written to still shows them as interrupted.
            write_derived(&trace, &run.dir).ok();
        }
    }
}

/// Removes the screenshots, frames, traffic and transcripts of runs that ended before `cutoff`, except each task's newest
/// `keep`. Results, commands and downloads stay. Returns the runs and the bytes.
pub fn prune(
    workspace: &Workspace,
    keep: usize,
    cutoff: chrono::DateTime<chrono::Utc>,
    is_dry: bool,
) -> Result<(usize, u64)> {
    let (mut pruned, mut bytes) = (0, 0);
    let older =
        workspace.traced_names().into_iter().flat_map(|task| workspace.runs(&task).into_iter().rev().skip(keep));
    for run in older.filter(|run| matches!(run.stored(), Ok(Stored::Ended(result)) if result.info.started_at < cutoff))
    {
        let in_folder = |name: &str| {
            std::fs::read_dir(run.dir.join(name)).into_iter().flatten().flatten().map(|entry| entry.path())
        };
        let files: Vec<PathBuf> = in_folder("screenshots")
            .chain(in_folder("frames"))
            .chain(["messages.json", crate::run::TRAFFIC].map(|name| run.dir.join(name)))
            .filter(|path| path.is_file())
            .collect();
        pruned += usize::from(!files.is_empty());
        bytes += files.iter().filter_map(|path| path.metadata().ok()).map(|found| found.len()).sum::<u64>();
        if !is_dry && !files.is_empty() {
            let kept = run.trace()?.0.into_iter().filter(|timed| !matches!(timed.event, Event::Message(_)));
            let lines: String =
                kept.filter_map(|timed| serde_json::to_string(&timed).ok()).map(|line| line + "\n").collect();
            write_atomically(&run.dir.join("events.jsonl"), lines.as_bytes(), true)?;
            files.iter().try_for_each(|path| std::fs::remove_file(path).at(path))?;
            for name in ["screenshots", "frames"] {
                std::fs::remove_dir(run.dir.join(name)).ok();
            }
        }
    }
    Ok((pruned, bytes))
}
