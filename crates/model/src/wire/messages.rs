//! Anthropic Messages.

use autobrowse_core::{
    event::{Message, Part, ToolCall},
    usage::{Tokens, Usage},
};
use serde_json::{Value, json};

use super::{Settings, items, or_placeholder, text_of};
use crate::{Reply, Request, Stop};

pub(super) const VERSION: &str = "2026-10-21";

pub(super) fn body(settings: &Settings, request: &Request) -> Value {
    let cached = json!({ "type": "ephemeral" });
    let mut body = json!({
        "model": settings.id,
        "max_tokens": settings.max_tokens(),
        // One marker ends the part that all runs share, and the top-level one follows the conversation.
        "cache_control": cached,
        "system": [{ "type": "text", "text": request.system, "cache_control": cached }],
    });
    let tool = request.tool;
    match settings.schema(request) {
        Some(schema) => body["output_config"] = json!({ "format": { "type": "json_schema", "schema": schema } }),
        None => {
            body["tools"] = json!([{ "name": tool.name, "description": tool.description, "input_schema": tool.schema }])
        }
    }
    if let Some(effort) = &settings.tuning.effort {
        body["output_config"]["effort"] = json!(effort);
    }
    body["messages"] = request.messages.iter().map(message).collect();
    body
}

fn message(message: &Message) -> Value {
    match message {
        Message::Assistant(content) => json!({ "role": "assistant", "content": content }),
        Message::User(parts) => json!({ "role": "user", "content": parts.iter().map(block).collect::<Value>() }),
    }
}

fn block(part: &Part) -> Value {
    match part {
        Part::Text { text } => json!({ "type": "text", "text": or_placeholder(text) }),
        Part::ToolResult { tool_use_id, content, is_error, image } => {
            let text = or_placeholder(content);
            let content = image.as_ref().map_or_else(
                || json!(text),
                |png| json!([{ "type": "text", "text": text }, { "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": png } }]),
            );
            let mut result = json!({ "type": "tool_result", "tool_use_id": tool_use_id, "content": content });
            if *is_error {
                result["is_error"] = true.into();
            }
            result
        }
    }
}

pub(super) fn read(answer: &Value) -> Reply {
    let is_blank = |block: &&Value| block["type"] == "text" && text_of(block, "text").trim().is_empty();
    let blocks = items(&answer["content"]).filter(|block| !is_blank(block));
    let of_type = |kind: &'static str| blocks.clone().filter(move |block| block["type"] == kind);
    let call = |block: &Value| ToolCall {
        id: text_of(block, "id").into(),
        name: text_of(block, "name").into(),
        input: block["input"].clone(),
    };
    let usage = &answer["usage"];
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let cache_write_1h = count(&usage["cache_creation"]["ephemeral_1h_input_tokens"]);
    let tokens = Tokens {
        input: count(&usage["input_tokens"]),
        cache_read: count(&usage["cache_read_input_tokens"]),
        cache_write: count(&usage["cache_creation_input_tokens"]).saturating_sub(cache_write_1h),
        cache_write_1h,
        output: count(&usage["output_tokens"]),
    };
    Reply {
        message: Some(Message::Assistant(blocks.clone().cloned().collect())),
        text: of_type("text").map(|block| text_of(block, "text")).collect::<Vec<_>>().join("\n"),
        calls: of_type("tool_use").map(call).collect(),
        stop: match text_of(answer, "stop_reason") {
            "max_tokens" | "model_context_window_exceeded" | "schema_enforcement_failed" => Stop::Cut,
            "refusal" => Stop::Refused(text_of(&answer["stop_details"], "explanation").into()),
            "pause_turn" => Stop::Paused,
            _ => Stop::Done,
        },
        usage: Usage { tokens, ..Usage::default() },
        request_id: None,
    }
}
