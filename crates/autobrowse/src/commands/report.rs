//! `report`.

use autobrowse_harness::{Selection, html_report};
use autobrowse_report::{to_junit, to_markdown};
use autobrowse_workspace::write_atomically;
use clap::ValueEnum;
use serde_json::json;

use crate::{
    answer::Answer,
    cli::{Format, Report},
    error::{Error, Result},
    settings::Settings,
};

pub fn report(settings: &Settings, asked: &Report, is_json: bool) -> Result<Answer> {
    let workspace = &settings.workspace;
    if let Some(name) = asked.task.iter().find(|name| !workspace.traced_names().contains(name)) {
        return Err(Error::Usage(format!("`{name}` has no runs. `autobrowse runs list` shows those that there are")));
    }
    let selection = Selection {
        tasks: asked.task.clone(),
        run: asked.run.as_deref().map(|run| workspace.find_run(run)).transpose()?,
    };
    let report = autobrowse_harness::report(workspace, &selection);
    let implied = || Format::from_str(asked.out.as_ref()?.extension()?.to_str()?, true).ok();
    let text = match asked.format.or_else(implied).unwrap_or(Format::Md) {
        _ if is_json && asked.out.is_none() => String::new(),
        Format::Md => to_markdown(&report),
        Format::Html => html_report(workspace, &selection, &report),
        Format::Json => serde_json::to_string_pretty(&report).unwrap_or_default(),
        Format::Junit => to_junit(&report),
    };
    let text = match &asked.out {
        // An HTML report holds what the traces hold.
        Some(path) => write_atomically(path, text.as_bytes(), text.starts_with("<!doctype"))
            .map(|()| format!("Wrote {}", path.display()))?,
        None => text,
    };
    let aside = report.damaged.iter().map(|file| format!("warning: left out {file}")).collect::<Vec<_>>().join("\n");
    Ok(Answer { aside, ..Answer::new(text, is_json.then(|| json!(report))) })
}
