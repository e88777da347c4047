//! One turn's tool calls, and what the agent is told of them.

use autobrowse_core::{
    event::{Part, ToolCall},
    outcome::Outcome,
    text::clip_lines,
};
use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Run, small};
use crate::prompts::as_data;

/// The most that one result may add to the conversation, in characters.
const LONGEST_RESULT: usize = 60_000;
/// The most that is shown of a page that the same turn has left again.
const LONGEST_PASSED_PAGE: usize = 2000;
/// A model without tools is shown a page up to this size whole, after every command.
const LONGEST_REPEATED_PAGE: usize = 2000;

impl Run {
    /// Runs a turn's calls in order, up to the first that fails. Every call gets a result.
    pub(super) async fn run_calls(&mut self, calls: &[ToolCall], has_tools: bool) -> Vec<Part> {
        let mut outcomes = Vec::new();
        let mut skipped = None;
        for call in calls {
            self.checkpoint().await;
            if !self.controls.instructions.is_empty() {
                skipped = skipped.or(Some("Not run, because the person watching has stepped in."));
            }
            let line = if has_tools {
                call.input["command"].as_str().map(String::from)
            } else {
                small::command_in(&call.input)
            };
            let outcome = match (skipped, line.filter(|_| call.name == "execute")) {
                (Some(why), _) => Err(why),
                (None, Some(line)) => Ok(self.command(&line).await),
                (None, None) => Err("Not run. Call `execute` with valid JSON that has one string, `command`."),
            };
            if self.halt.is_some() || !outcome.as_ref().is_ok_and(Outcome::is_ok) {
                skipped = skipped.or(Some("Not run, because a command before it failed."));
            }
            outcomes.push(outcome);
        }
        // A small model cannot put a page together from its changes.
        for outcome in outcomes.iter_mut().flatten().filter(|_| !has_tools) {
            if let Some(page) = outcome.page.clone().filter(|page| page.len() < LONGEST_REPEATED_PAGE) {
                outcome.changes = page;
            }
        }
        let shows_page = |outcome: &&mut Outcome| outcome.page.as_ref() == Some(&outcome.changes);
        for passed in outcomes.iter_mut().flatten().filter(shows_page).rev().skip(1) {
            passed.changes = clip_lines(&passed.changes, LONGEST_PASSED_PAGE, "a later command left this page").into();
        }
        let result = |(call, outcome)| match outcome {
            Ok(outcome) => told(call, &outcome),
            Err(why) => Part::result(call, why, true),
        };
        calls.iter().zip(outcomes).map(result).collect()
    }
}

fn told(call: &ToolCall, outcome: &Outcome) -> Part {
    let sent = outcome.writes.iter().filter(|write| !write.held).map(|write| format!("Sent: {write}\n"));
    let text = sent.collect::<String>() + &outcome.text();
    let cut = clip_lines(&text, LONGEST_RESULT, "ask for a part, with a target, --filter or --from");
    let image =
        outcome.screenshot.as_ref().and_then(|path| std::fs::read(path).ok()).map(|png| BASE64_STANDARD.encode(png));
    Part::ToolResult { tool_use_id: call.id.clone(), content: as_data(&cut), is_error: !outcome.is_ok(), image }
}
