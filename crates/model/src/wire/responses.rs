//! OpenAI Responses, with nothing stored at the provider.

use autobrowse_core::{
    event::{Message, Part, ToolCall},
    text::digest,
    usage::Usage,
};
use serde_json::{Value, json};

use super::{Settings, arguments, data_url, items, or_placeholder, split_tokens, text_of};
use crate::{Reply, Request, Stop};

pub(super) fn body(settings: &Settings, request: &Request) -> Value {
    let mut body = json!({
        "model": settings.id,
        "store": false,
        "max_output_tokens": settings.max_tokens(),
        "prompt_cache_key": digest([request.system]),
        "instructions": request.system,
    });
    let tool = request.tool;
    match settings.schema(request) {
        Some(schema) => {
            body["text"] =
                json!({ "format": { "type": "json_schema", "name": tool.name, "schema": schema, "strict": false } })
        }
        None => {
            body["tools"] = json!([{ "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema, "strict": false }]);
        }
    }
    if let Some(effort) = &settings.tuning.effort {
        body["reasoning"] = json!({ "effort": effort });
    }
    let input = request.messages.iter().flat_map(|message| match message {
        Message::Assistant(output) => items(output).cloned().collect::<Vec<_>>(),
        Message::User(parts) => parts.iter().map(item).collect(),
    });
    body["input"] = input.collect();
    body
}

fn item(part: &Part) -> Value {
    match part {
        Part::Text { text } => json!({ "role": "user", "content": or_placeholder(text) }),
        Part::ToolResult { tool_use_id, content, image, .. } => {
            let text = or_placeholder(content);
            let with_image = |png: &String| json!([{ "type": "input_text", "text": text }, { "type": "input_image", "image_url": data_url(png) }]);
            json!({ "type": "function_call_output", "call_id": tool_use_id, "output": image.as_ref().map_or(json!(text), with_image) })
        }
    }
}

pub(super) fn read(answer: &Value) -> Reply {
    let of_type = |kind: &'static str| items(&answer["output"]).filter(move |item| item["type"] == kind);
    let contents = of_type("message").flat_map(|message| items(&message["content"]));
    let call = |item: &Value| ToolCall {
        id: text_of(item, "call_id").into(),
        name: text_of(item, "name").into(),
        input: arguments(&item["arguments"]),
    };
    let refusal = contents.clone().find_map(|content| content["refusal"].as_str());
    let usage = &answer["usage"];
    Reply {
        message: Some(Message::Assistant(answer["output"].clone())),
        text: contents.filter_map(|content| content["text"].as_str()).collect::<Vec<_>>().join("\n"),
        calls: of_type("function_call").map(call).collect(),
        stop: match (refusal, text_of(answer, "status")) {
            (Some(why), _) => Stop::Refused(why.into()),
            _ if answer["incomplete_details"]["reason"] == "content_filter" => {
                Stop::Refused("its content filter stopped the reply".into())
            }
            (_, "incomplete" | "failed" | "cancelled") => Stop::Cut,
            _ => Stop::Done,
        },
        usage: Usage {
            tokens: split_tokens(&usage["input_tokens"], &usage["input_tokens_details"], &usage["output_tokens"]),
            ..Usage::default()
        },
        request_id: None,
    }
}
