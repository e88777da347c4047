//! Recorded replies, which let the bundled tasks run with no model.

use autobrowse_core::{
    event::{Message, ToolCall},
    journal::Purpose,
    usage::{Role, Usage},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{ModelError, Reply, Request};

/// Which conversation a request belongs to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cue {
    pub role: Role,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub purpose: Option<Purpose>,
    /// A digest of the strategy's text.
    pub strategy: String,
    pub case: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recording {
    pub version: u32,
    /// Who wrote the replies, and how.
    pub credit: String,
    pub conversations: Vec<Conversation>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conversation {
    #[serde(flatten)]
    pub cue: Cue,
    pub replies: Vec<RecordedReply>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedReply {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The input of each call of the role's one tool.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Value>,
}

impl Recording {
    /// The next reply of the conversation. Nothing checks that it still fits the page: the verifier does that.
    pub(crate) fn reply(&self, request: &Request) -> Result<Reply, ModelError> {
        let turn = request.messages.iter().filter(|message| matches!(message, Message::Assistant(_))).count();
        let conversation = self.conversations.iter().find(|conversation| conversation.cue == *request.cue);
        let nothing_to_add = RecordedReply {
            text: String::new(),
            calls: vec![json!({ "hypothesis": "No advice is recorded for this run.", "edits": [] })],
        };
        let recorded = match (conversation.and_then(|conversation| conversation.replies.get(turn)), request.cue.role) {
            (Some(reply), _) => reply,
            (None, Role::Outer) => &nothing_to_add,
            (None, Role::Judge) => {
                return Err(ModelError::NotRecorded("this run needs a judge, and none is recorded".into()));
            }
            (None, Role::Inner) => {
                return Err(ModelError::NotRecorded("no reply is recorded for this strategy and case".into()));
            }
        };
        let call = |(index, input): (usize, &Value)| ToolCall {
            id: format!("recorded_{turn}_{index}"),
            name: request.tool.name.into(),
            input: input.clone(),
        };
        Ok(Reply {
            message: Some(Message::Assistant(json!(recorded))),
            text: recorded.text.clone(),
            calls: recorded.calls.iter().enumerate().map(call).collect(),
            usage: Usage { calls: 1, ..Usage::default() },
            ..Reply::default()
        })
    }
}
