//! The three wire formats.

mod chat;
mod messages;
mod responses;

use autobrowse_core::event::{Message, Part, ToolCall};
use reqwest::RequestBuilder;
use serde_json::Value;

use crate::{Provider, Reply, Request, Stop, Tuning};

/// Above this, providers want a streamed request.
const MAX_TOKENS: u64 = 16_000;
/// A reply that is held to a schema is one command or one answer.
const MAX_TOKENS_WITHOUT_TOOLS: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wire {
    Messages,
    Responses,
    Chat,
}

pub(crate) struct Settings {
    pub provider: Provider,
    pub id: String,
    pub has_tools: bool,
    pub tuning: Tuning,
}

impl Settings {
    fn max_tokens(&self) -> u64 {
        let usual = if self.has_tools { MAX_TOKENS } else { MAX_TOKENS_WITHOUT_TOOLS };
        // Local servers count the cap against a small context.
        let is_local = matches!(self.provider, Provider::Ollama | Provider::Compatible);
        self.tuning.max_tokens.unwrap_or(if is_local { usual.min(4000) } else { usual })
    }

    /// The schema that holds the reply, for a model without tools.
    fn schema<'a>(&self, request: &Request<'a>) -> Option<&'a Value> {
        (!self.has_tools).then(|| request.constraint.unwrap_or(&request.tool.schema))
    }
}

impl Wire {
    pub fn endpoint(self, base: &str) -> String {
        match self {
            Self::Messages => format!("{}/v1/messages", base.trim_end_matches("/v1")),
            Self::Responses => format!("{base}/responses"),
            Self::Chat => format!("{base}/chat/completions"),
        }
    }

    pub fn authorize(self, request: RequestBuilder, key: Option<&str>, settings: &Settings) -> RequestBuilder {
        match (self, key) {
            (Self::Messages, Some(key)) => {
                let version = settings.tuning.anthropic_version.as_deref().unwrap_or(messages::VERSION);
                request.header("x-api-key", key).header("anthropic-version", version)
            }
            (_, Some(key)) => request.bearer_auth(key),
            (_, None) => request,
        }
    }

    pub fn body(self, settings: &Settings, request: &Request) -> Value {
        let as_text: Vec<_> = request.messages.iter().filter(|_| !settings.has_tools).map(without_tools).collect();
        let request = &Request { messages: if settings.has_tools { request.messages } else { &as_text }, ..*request };
        match self {
            Self::Messages => messages::body(settings, request),
            Self::Responses => responses::body(settings, request),
            Self::Chat => chat::body(settings, request),
        }
    }

    pub fn is_reply(self, answer: &Value) -> bool {
        match self {
            Self::Messages => answer["content"].is_array(),
            Self::Responses => answer["output"].is_array(),
            Self::Chat => answer["choices"][0].is_object(),
        }
    }

    pub fn read(self, settings: &Settings, request: &Request, answer: &Value) -> Reply {
        let mut reply = match self {
            Self::Messages => messages::read(answer),
            Self::Responses => responses::read(answer),
            Self::Chat => chat::read(answer, request.messages.len()),
        };
        if !settings.has_tools
            && let Some(input) = autobrowse_core::answer::last_json(&reply.text)
        {
            reply.calls = vec![ToolCall {
                id: format!("reply_{}", request.messages.len()),
                name: request.tool.name.into(),
                input,
            }];
            reply.text.clear();
        }
        // Half a turn cannot be sent back: its calls would have no results.
        if matches!(reply.stop, Stop::Cut | Stop::Refused(_)) {
            (reply.message, reply.calls) = (None, Vec::new());
        }
        if reply.text.trim().is_empty() && reply.calls.is_empty() && reply.stop != Stop::Paused {
            reply.message = None;
        }
        reply
    }
}

fn without_tools(message: &Message) -> Message {
    let as_text = |part: &Part| match part {
        Part::ToolResult { content, .. } => Part::text(content),
        text => text.clone(),
    };
    match message {
        Message::User(parts) => Message::User(parts.iter().map(as_text).collect()),
        assistant => assistant.clone(),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

fn text_of<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_default()
}

/// Providers refuse empty text.
fn or_placeholder(content: &str) -> &str {
    if content.trim().is_empty() { "(no output)" } else { content }
}

fn data_url(png: &str) -> String {
    format!("data:image/png;base64,{png}")
}

/// Arguments come as JSON text, as an object, empty or not at all. Text that is not JSON stays text.
fn arguments(given: &Value) -> Value {
    match given {
        Value::String(text) if !text.trim().is_empty() => serde_json::from_str(text).unwrap_or_else(|_| given.clone()),
        Value::Object(_) => given.clone(),
        _ => Value::Object(Default::default()),
    }
}

/// OpenAI's formats count cached tokens inside the input total.
fn split_tokens(total: &Value, details: &Value, output: &Value) -> autobrowse_core::usage::Tokens {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let (cache_read, cache_write) = (count(&details["cached_tokens"]), count(&details["cache_write_tokens"]));
    let input = count(total).saturating_sub(cache_read + cache_write);
    autobrowse_core::usage::Tokens { input, cache_read, cache_write, cache_write_1h: 0, output: count(output) }
}
