//! Chat Completions, as OpenRouter, Gemini, Ollama, llama.cpp and vLLM each speak it.

use autobrowse_core::{
    event::{Message, Part, ToolCall},
    usage::Usage,
};
use serde_json::{Value, json};

use super::{Settings, arguments, data_url, items, or_placeholder, split_tokens, text_of};
use crate::{Provider, Reply, Request, Stop};

pub(super) fn body(settings: &Settings, request: &Request) -> Value {
    let cap_field = if settings.tuning.max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
    let mut body = json!({ "model": settings.id, cap_field: settings.max_tokens() });
    let tool = request.tool;
    match settings.schema(request) {
        Some(schema) => {
            body["response_format"] =
                json!({ "type": "json_schema", "json_schema": { "name": tool.name, "schema": schema } })
        }
        None => {
            body["tools"] = json!([{ "type": "function", "function": { "name": tool.name, "description": tool.description, "parameters": tool.schema } }]);
        }
    }
    if let Some(effort) = &settings.tuning.effort {
        body["reasoning_effort"] = json!(effort);
    }
    if settings.provider == Provider::OpenRouter && settings.id.starts_with("anthropic/") {
        body["cache_control"] = json!({ "type": "ephemeral" });
    }
    let conversation = request.messages.iter().flat_map(|message| match message {
        Message::Assistant(turn) => vec![turn.clone()],
        Message::User(parts) => user_turn(parts),
    });
    body["messages"] =
        [json!({ "role": "system", "content": request.system })].into_iter().chain(conversation).collect();
    body
}

/// Tool results take only text, so their images follow in a user message.
fn user_turn(parts: &[Part]) -> Vec<Value> {
    let (mut messages, mut texts, mut images) = (Vec::new(), Vec::new(), Vec::new());
    for part in parts {
        match part {
            Part::Text { text } => texts.push(or_placeholder(text)),
            Part::ToolResult { tool_use_id, content, image, .. } => {
                messages
                    .push(json!({ "role": "tool", "tool_call_id": tool_use_id, "content": or_placeholder(content) }));
                images.extend(
                    image.iter().map(|png| json!({ "type": "image_url", "image_url": { "url": data_url(png) } })),
                );
            }
        }
    }
    messages.extend((!images.is_empty()).then(|| json!({ "role": "user", "content": images })));
    messages.extend((!texts.is_empty()).then(|| json!({ "role": "user", "content": texts.join("\n\n") })));
    messages
}

/// `position` makes invented call ids differ from turn to turn.
pub(super) fn read(answer: &Value, position: usize) -> Reply {
    let choice = &answer["choices"][0];
    let mut turn = if choice["message"].is_object() { choice["message"].clone() } else { json!({}) };
    turn["role"] = "assistant".into();
    let mut calls: Vec<ToolCall> = Vec::new();
    let listed = turn.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten();
    for (index, call) in listed.filter(|call| call["function"].is_object()).enumerate() {
        let given = text_of(call, "id");
        let is_usable = !given.is_empty() && calls.iter().all(|earlier| earlier.id != given);
        let id = if is_usable { given.into() } else { format!("call_{position}_{index}") };
        let input = arguments(&call["function"]["arguments"]);
        // Servers refuse to get back anything but the JSON text of an object.
        call["function"]["arguments"] = if input.is_object() { input.to_string() } else { "{}".into() }.into();
        (call["id"], call["type"]) = (json!(id), json!("function"));
        calls.push(ToolCall { id, name: text_of(&call["function"], "name").into(), input });
    }
    if let Some(fields) = turn.as_object_mut().filter(|_| calls.is_empty()) {
        fields.remove("tool_calls");
    }
    let parts = || items(&turn["content"]).map(|part| text_of(part, "text")).collect();
    let finish = text_of(choice, "finish_reason").to_lowercase();
    let usage = &answer["usage"];
    let mut tokens =
        split_tokens(&usage["prompt_tokens"], &usage["prompt_tokens_details"], &usage["completion_tokens"]);
    // A server that leaves thinking out of the completion count still has it in the total.
    tokens.output = tokens.output.max(usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(tokens.prompt()));
    Reply {
        text: turn["content"].as_str().map_or_else(parts, String::from),
        stop: match turn["refusal"].as_str().filter(|why| !why.is_empty()) {
            Some(why) => Stop::Refused(why.into()),
            None if finish.starts_with("content_filter") => {
                Stop::Refused("its content filter stopped the reply".into())
            }
            None if finish == "length" || finish.contains("malformed") => Stop::Cut,
            None => Stop::Done,
        },
        message: Some(Message::Assistant(turn)),
        calls,
        usage: Usage { tokens, ..Usage::default() },
        request_id: None,
    }
}
