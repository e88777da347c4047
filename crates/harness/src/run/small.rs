//! For a model without tool calling: a schema that allows only real commands on the page's real refs.

use std::sync::LazyLock;

use autobrowse_core::{
    command::{Command, quote},
    event::{ToolCall, Trace},
    secret::Secrets,
};
use regex::Regex;
use serde_json::{Value, json};

use crate::prompts::object;

static CONTROL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(\w+)(?: ".*?")? (@e\d+)"#).expect("a valid pattern"));

pub(super) fn schema(trace: &Trace, example: Option<&Value>, secrets: &Secrets) -> Value {
    let page = trace.last_page().unwrap_or_default();
    // Small models repeat themselves, so fields that have just been filled are not on offer.
    let just_filled =
        trace.steps().rev().take_while(|step| step.outcome.is_ok()).map_while(|step| match step.command.parse() {
            Ok(Command::Fill { target, .. }) => Some(target.to_string()),
            _ => None,
        });
    let just_filled: Vec<_> = just_filled.collect();
    let refs_of = |roles: &[&str]| {
        CONTROL
            .captures_iter(page)
            .filter(|found| roles.contains(&&found[1]) && !just_filled.iter().any(|filled| *filled == found[2]))
            .map(|found| found[2].to_owned())
            .collect::<Vec<_>>()
    };
    let typed = ["textbox", "searchbox", "spinbutton", "combobox"];
    let names: Vec<_> = secrets.iter().map(|secret| secret.name.as_str()).collect();
    let commands = [
        ("fill", refs_of(&typed), Some(json!({ "type": "string" }))),
        ("fill-secret", if names.is_empty() { Vec::new() } else { refs_of(&typed) }, Some(json!({ "enum": names }))),
        ("select", refs_of(&["combobox", "listbox"]), Some(json!({ "type": "string" }))),
        ("check", refs_of(&["checkbox", "radio", "switch"]), None),
        ("click", refs_of(&["button", "link", "clickable", "option", "tab", "menuitem"]), None),
    ];
    let form = |(command, refs, text): (&str, Vec<String>, Option<Value>)| {
        let mut fields = json!({ "command": { "const": command }, "ref": { "enum": refs } });
        text.into_iter().for_each(|text| fields["text"] = text);
        object(fields)
    };
    let done = object(
        json!({ "command": { "const": "done" }, "answer": shape_of(example.unwrap_or(&json!({ "success": true }))) }),
    );
    json!({ "anyOf": commands.into_iter().filter(|(_, refs, _)| !refs.is_empty()).map(form).chain([done]).collect::<Vec<_>>() })
}

fn shape_of(example: &Value) -> Value {
    match example {
        Value::Null => json!({ "type": ["string", "null"] }),
        Value::Bool(_) => json!({ "type": "boolean" }),
        Value::Number(_) => json!({ "type": "number" }),
        Value::String(_) => json!({ "type": "string" }),
        Value::Array(_) => json!({ "type": "array", "items": shape_of(&example[0]) }),
        Value::Object(fields) => object(fields.iter().map(|(name, field)| (name.clone(), shape_of(field))).collect()),
    }
}

pub(super) fn answer_in(call: &ToolCall) -> Option<Value> {
    (call.input["command"] == "done").then(|| call.input["answer"].clone())
}

pub(super) fn command_in(input: &Value) -> Option<String> {
    let text = input["text"].as_str().map(|text| format!(" {}", quote(text))).unwrap_or_default();
    Some(format!("{} {}{text}", input["command"].as_str()?, input["ref"].as_str()?))
}
