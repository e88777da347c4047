//! What the real services refuse, and so the stand-in too.

use serde_json::Value;

use crate::{
    Provider, Received,
    provider::{conversation, signature},
};

type Verdict = Result<(), (u16, String)>;

fn require(holds: bool, why: &str) -> Verdict {
    if holds { Ok(()) } else { Err((400, why.into())) }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

pub(crate) fn check(received: &Received) -> Verdict {
    let body = received.json();
    let key = [received.header("x-api-key"), received.header("authorization").trim_start_matches("Bearer ")].concat();
    // Local servers, which speak Chat Completions, need no key.
    if key != Provider::KEY && !(key.is_empty() && received.path == "/v1/chat/completions") {
        return Err((401, format!("invalid key {key}")));
    }
    require(body["model"].is_string() && !conversation(&body).is_empty(), "model and messages are required")?;
    require(
        ["temperature", "top_p", "top_k"].iter().all(|name| body.get(name).is_none()),
        "sampling parameters are not supported",
    )?;
    match received.path.as_str() {
        "/v1/messages" => messages(received, &body),
        "/v1/responses" => responses(&body),
        "/v1/chat/completions" => chat(&body),
        _ => Err((404, "no such endpoint".into())),
    }
}

fn messages(received: &Received, body: &Value) -> Verdict {
    require(
        ["2026-10-21", "2023-06-01"].contains(&received.header("anthropic-version")),
        "anthropic-version is required",
    )?;
    require(body["max_tokens"].as_u64().is_some_and(|most| (1..=128_000).contains(&most)), "max_tokens is required")?;
    require(
        !matches!(body["tool_choice"]["type"].as_str(), Some("any" | "tool")),
        "a forced tool_choice is not supported",
    )?;
    require(
        body["thinking"].is_null() || body["thinking"]["type"] == "adaptive",
        "that thinking type is not supported",
    )?;
    require(received.body.matches("\"cache_control\":{").count() <= 4, "at most 4 cache markers")?;
    let all = conversation(body);
    require(all.last().is_some_and(|last| last["role"] == "user"), "prefill is not supported")?;
    let ids = |message: Option<&Value>, kind: &str, field: &str| -> Vec<Value> {
        message
            .into_iter()
            .flat_map(|message| items(&message["content"]))
            .filter(|block| block["type"] == kind)
            .map(|block| block[field].clone())
            .collect()
    };
    for (index, message) in all.iter().enumerate() {
        let blocks = items(&message["content"]);
        require(blocks.clone().next().is_some(), "a message must have content")?;
        require(
            blocks.clone().all(|block| {
                block["type"] != "text" || block["text"].as_str().is_some_and(|text| !text.trim().is_empty())
            }),
            "text blocks must not be empty",
        )?;
        let answered = ids(Some(message), "tool_result", "tool_use_id");
        require(
            answered == ids(index.checked_sub(1).map(|before| &all[before]), "tool_use", "id"),
            "tool_use and tool_result must pair up",
        )?;
        require(
            blocks.clone().take(answered.len()).all(|block| block["type"] == "tool_result"),
            "tool results must come first",
        )?;
        let is_bound =
            |block: &Value| block["type"] != "thinking" || block["signature"] == signature(body, &all[..index]);
        require(blocks.clone().all(is_bound), "a thinking block is bound to a different conversation")?;
    }
    Ok(())
}

fn responses(body: &Value) -> Verdict {
    require(body.get("max_tokens").is_none() && body.get("messages").is_none(), "unknown parameter")?;
    require(items(&body["tools"]).all(|tool| tool["name"].is_string()), "tools are flat in this API")?;
    let all = conversation(body);
    let ids = |kind: &str| {
        all.iter().filter(|item| item["type"] == kind).map(|item| item["call_id"].clone()).collect::<Vec<_>>()
    };
    require(ids("function_call") == ids("function_call_output"), "each function_call needs its output")?;
    let is_intact = |(index, item): (usize, &Value)| {
        item["type"] != "reasoning" || item["encrypted_content"] == signature(body, &all[..index])
    };
    require(all.iter().enumerate().all(is_intact), "the encrypted content could not be verified")?;
    let has_reasoning = |pair: &[Value]| {
        pair[1]["type"] != "function_call" || pair[0]["type"] != "function_call_output" && pair[0]["role"] != "user"
    };
    require(all.windows(2).all(has_reasoning), "a function_call came without its reasoning item")
}

fn chat(body: &Value) -> Verdict {
    require(body.get("store").is_none(), "unknown parameter: store")?;
    let all = conversation(body);
    for (index, message) in all.iter().enumerate() {
        require(message["tool_calls"] != Value::Array(Vec::new()), "tool_calls must not be empty")?;
        require(message["role"] != "tool" || message["content"].is_string(), "a tool message takes text only")?;
        for (offset, call) in items(&message["tool_calls"]).enumerate() {
            let arguments =
                call["function"]["arguments"].as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
            require(arguments.is_some_and(|arguments| arguments.is_object()), "invalid tool call arguments")?;
            require(
                call["id"].as_str().is_some_and(|id| !id.is_empty())
                    && all.get(index + 1 + offset).is_some_and(|result| result["tool_call_id"] == call["id"]),
                "each tool call needs its result",
            )?;
            require(
                !body["model"].as_str().is_some_and(|id| id.starts_with("gemini")) || call["extra_content"].is_object(),
                "a function call is missing its thought_signature",
            )?;
        }
    }
    Ok(())
}
