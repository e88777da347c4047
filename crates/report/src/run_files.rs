//! The files that derive from one run's events.

use autobrowse_core::{
    event::{Event, Trace},
    run::RunResult,
    text::clip,
    usage::Role,
};
use serde_json::{Value, json};

use crate::render::render;

/// `trace.json`, in the shape that Browserbase's autobrowse writes.
pub fn trace_entries(trace: &Trace) -> Vec<Value> {
    let mut entries = Vec::new();
    for timed in &trace.0 {
        let timestamp = timed.at;
        match &timed.event {
            Event::Reply { role: Role::Inner, turn, text, .. } if !text.trim().is_empty() => {
                entries.push(json!({ "turn": turn, "timestamp": timestamp, "role": "assistant", "reasoning": text }));
            }
            Event::Command { turn, command, outcome } => entries.extend([
                json!({ "turn": turn, "timestamp": timestamp, "role": "assistant", "tool_name": "execute", "tool_input": { "command": command } }),
                json!({
                    "turn": turn,
                    "timestamp": timestamp,
                    "role": "tool_result",
                    "command": command,
                    "output": outcome.text(),
                    "error": !outcome.is_ok(),
                    "duration_ms": outcome.duration_ms,
                    "locators": outcome.elements.iter().map(|element| &element.locators).collect::<Vec<_>>(),
                    "writes": outcome.writes,
                    "notices": outcome.notices,
                }),
            ]),
            _ => {}
        }
    }
    entries
}

/// `summary.md`.
pub fn summary(trace: &Trace, result: &RunResult) -> String {
    let steps: Vec<_> = trace
        .steps()
        .map(|step| {
            let notices: Vec<_> = step.outcome.notices.iter().map(ToString::to_string).collect();
            json!({ "command": clip(&step.durable(), 300), "error": step.outcome.error, "notices": notices })
        })
        .collect();
    let warnings: Vec<_> = trace
        .events()
        .filter_map(|event| if let Event::Warning { text } = event { Some(text) } else { None })
        .collect();
    let last_words = trace.events().rev().find_map(|event| match event {
        Event::Reply { role: Role::Inner, text, .. } if !text.trim().is_empty() => Some(clip(text, 2000)),
        _ => None,
    });
    let answer = clip(&format!("{:#}", result.ending.answer), 4000).into_owned();
    let mut values =
        json!({ "result": result, "steps": steps, "warnings": warnings, "answer": answer, "last_words": last_words });
    // Fields that are left out when empty are filled in, since the template refuses a missing one.
    for (list, field) in [("writes", "held"), ("evidence", "detail")] {
        for item in values["result"][list].as_array_mut().into_iter().flatten() {
            item[field] = item[field].take();
        }
    }
    render(include_str!("../templates/summary.md.tera"), &values)
}
