//! The HTML report: one file that needs no server. Its script builds the page from data, as text only.

use std::path::Path;

use autobrowse_core::{
    event::{Event, Trace},
    outcome::Notice,
    text::clip,
    usage::Role,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::Report;

const LONGEST_OUTPUT: usize = 3000;

/// What the viewer shows of one run.
#[derive(Serialize)]
pub struct Timeline {
    task: String,
    run: u32,
    inputs: Value,
    answer: String,
    evidence: Value,
    entries: Vec<Value>,
}

impl Timeline {
    /// `image` gives the address of a screenshot of the run, if there is one to show.
    pub fn new(trace: &Trace, mut image: impl FnMut(&Path) -> Option<String>) -> Option<Self> {
        let info = trace.info()?;
        let entry = |timed: &autobrowse_core::event::Timed<Event>| {
            let mut entry = match &timed.event {
                Event::Reply { role: Role::Inner, text, .. } if !text.trim().is_empty() => {
                    json!({ "kind": "said", "text": clip(text, LONGEST_OUTPUT) })
                }
                Event::Command { turn, command, outcome } => {
                    let notice =
                        |notice: &Notice| json!({ "text": notice.to_string(), "trouble": notice.is_trouble() });
                    json!({
                        "kind": "command",
                        "text": clip(&autobrowse_core::event::Step { turn: *turn, command, outcome }.durable(), 300),
                        "error": outcome.error,
                        "output": clip(&outcome.output, LONGEST_OUTPUT),
                        "changes": clip(&outcome.changes, LONGEST_OUTPUT),
                        "notices": outcome.notices.iter().map(notice).collect::<Vec<_>>(),
                        "writes": outcome.writes.iter().map(|write| format!("{write}{}", if write.held { " (held)" } else { "" })).collect::<Vec<_>>(),
                        "ms": outcome.duration_ms,
                        "image": outcome.screenshot.as_deref().and_then(&mut image),
                    })
                }
                Event::Screenshot { path, .. } => {
                    json!({ "kind": "screenshot", "text": "Screenshot", "image": image(path)? })
                }
                Event::Steered { instruction } => json!({ "kind": "note", "text": format!("Steered: {instruction}") }),
                Event::Warning { text } => json!({ "kind": "note", "text": text }),
                _ => return None,
            };
            entry["at"] = ((timed.at - info.started_at).num_milliseconds() as f64 / 1000.0).into();
            Some(entry)
        };
        Some(Self {
            task: info.task.clone(),
            run: info.run,
            inputs: json!(info.inputs),
            answer: trace
                .ending()
                .map(|ending| clip(&format!("{:#}", ending.answer), LONGEST_OUTPUT).into())
                .unwrap_or_default(),
            evidence: json!(trace.ending().map(|ending| &ending.evidence)),
            entries: trace.0.iter().filter_map(entry).collect(),
        })
    }
}

pub fn to_html(report: &Report, timelines: &[Timeline]) -> String {
    // With no `<` in it, the data cannot end its element.
    let data = serde_json::to_string(&(report, timelines)).unwrap_or_default().replace('<', "\\u003c");
    let script = concat!(
        include_str!("../page/parts.js"),
        include_str!("../page/chart.js"),
        include_str!("../page/run.js"),
        include_str!("../page/report.js")
    );
    format!(
        include_str!("../page/report.html"),
        style = include_str!("../page/report.css"),
        data = data,
        script = script
    )
}
