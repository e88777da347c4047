//! Models behind one interface: three wire formats, retries, prices and recordings.
//!
//! A conversation only grows, and each assistant turn is echoed as the provider sent it. That is what keeps thinking
//! blocks valid and the prompt cache warm.

mod client;
mod error;
mod price;
mod provider;
mod recording;
mod wire;

use autobrowse_core::{
    event::{Message, ToolCall},
    usage::Usage,
};
pub use client::{Catalog, Model};
pub use error::ModelError;
pub use price::{Price, prices_date};
pub use provider::{ModelName, Provider, Tuning};
pub use recording::{Conversation, Cue, RecordedReply, Recording};
use serde_json::Value;

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: Value,
}

pub struct Request<'a> {
    pub system: &'a str,
    pub tool: &'a Tool,
    pub messages: &'a [Message],
    /// For a model without tool calling: the JSON schema of its next reply, in place of the tool's own. The reply
    /// comes back as a call of the tool.
    pub constraint: Option<&'a Value>,
    /// What a recording is looked up by.
    pub cue: &'a Cue,
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// The turn to append to the conversation; `None` if the provider would refuse to get it back.
    pub message: Option<Message>,
    pub text: String,
    /// Arguments that were not JSON are given as a string.
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    pub usage: Usage,
    pub request_id: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Stop {
    #[default]
    Done,
    /// The reply was cut off or malformed, so none of its calls may run.
    Cut,
    Refused(String),
    /// The model wants the conversation back unchanged, to go on.
    Paused,
}
