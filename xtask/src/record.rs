//! Turns a workspace's runs of the bundled tasks into the recordings that ship with them.

use std::path::Path;

use anyhow::{Context, Result};
use autobrowse_core::text::digest;
use serde_json::{Value, json};

use crate::root;

const CREDIT: &str =
    "Model-written: each reply was given by a model that saw only the prompts, and not the site's source.";

fn read_lines(path: &Path) -> Result<Vec<Value>> {
    std::fs::read_to_string(path)
        .with_context(|| path.display().to_string())?
        .lines()
        .map(|line| Ok(serde_json::from_str(line)?))
        .collect()
}

fn reply(event: &Value) -> Value {
    let calls: Vec<_> = event["calls"].as_array().into_iter().flatten().map(|call| &call["input"]).collect();
    json!({ "text": event["text"].as_str().unwrap_or_default(), "calls": calls })
}

pub fn run(workspace: &Path) -> Result<()> {
    for task in std::fs::read_dir(root().join("tasks"))? {
        let name = task?.file_name();
        let traces = workspace.join("traces").join(&name);
        if !traces.exists() {
            continue;
        }
        let strategy_of = |started: &Value| -> Result<String> {
            let Some(number) = started["strategy_version"].as_u64() else { return Ok(digest([""])) };
            let stored = std::fs::read_to_string(
                workspace.join("strategies").join(&name).join(format!("history/v{number:03}.json")),
            )?;
            Ok(digest([serde_json::from_str::<Value>(&stored)?["text"].as_str().unwrap_or_default()]))
        };
        let journal = read_lines(&traces.join("loop.jsonl"))?;
        let outer_calls = journal.iter().filter(|event| event["event"] == "outer_call");
        let programs: Value = outer_calls.clone().filter(|event| event["purpose"] == "write").map(reply).collect();
        let mut conversations = vec![
            json!({ "role": "outer", "purpose": "write", "strategy": digest([""]), "case": 0, "replies": programs }),
        ];
        for (run, events) in (1..)
            .map(|run| (run, traces.join(format!("run-{run:03}/events.jsonl"))))
            .take_while(|(_, path)| path.exists())
        {
            let events = read_lines(&events)?;
            if events[0]["source"] == "replay" {
                continue;
            }
            let (strategy, case) = (strategy_of(&events[0])?, &events[0]["case"]);
            let inner: Vec<_> = events
                .iter()
                .filter(|event| event["event"] == "reply" && event["role"] == "inner")
                .map(reply)
                .collect();
            let outer: Vec<_> =
                outer_calls.clone().filter(|event| event["after_run"] == run && event["purpose"] != "write").collect();
            let of_outer = outer.first().map(|first| json!({ "role": "outer", "purpose": first["purpose"], "strategy": strategy, "case": case, "replies": outer.iter().copied().map(reply).collect::<Value>() }));
            for new in [json!({ "role": "inner", "strategy": strategy, "case": case, "replies": inner })]
                .into_iter()
                .chain(of_outer)
            {
                // The first conversation under a cue is the one that the loop went on from.
                if !conversations
                    .iter()
                    .any(|old| ["role", "purpose", "strategy", "case"].iter().all(|field| old[field] == new[field]))
                {
                    conversations.push(new);
                }
            }
        }
        let recording =
            json!({ "version": autobrowse_core::FORMAT_VERSION, "credit": CREDIT, "conversations": conversations });
        std::fs::write(root().join("tasks").join(&name).join("recording.json"), format!("{recording:#}\n"))?;
    }
    Ok(())
}
