//! The DevTools connection: pairs replies with calls, and hands each event to its session's listener.
//!
//! Listeners run on the reading task, so every event that preceded a reply has been applied when the call returns.

use std::{
    borrow::Cow,
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak},
};

use autobrowse_os::{PipeReader, PipeWriter};
use chromiumoxide::{
    Command,
    cdp::{browser_protocol::target::DetachFromTargetParams, js_protocol::runtime::RunIfWaitingForDebuggerParams},
};
use futures::{SinkExt, StreamExt};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    sync::{mpsc, oneshot},
};
use tokio_tungstenite::tungstenite::{self, Message, protocol::WebSocketConfig};

use crate::error::BrowserError;

/// The session id of the browser itself.
pub(crate) const ROOT: &str = "";

pub(crate) trait Listener: Send + Sync {
    /// Applies an event. Returns whether it concerned this listener.
    fn event(self: Arc<Self>, session: &str, method: &str, params: &Value) -> bool;
    fn closed(&self);
}

#[derive(Clone)]
pub(crate) struct Cdp {
    outgoing: mpsc::UnboundedSender<String>,
    routes: Arc<Mutex<Routes>>,
}

#[derive(Default)]
struct Routes {
    last_id: u64,
    waiting: HashMap<u64, (String, oneshot::Sender<Result<Value, String>>)>,
    sessions: HashMap<String, Weak<dyn Listener>>,
    roots: Vec<Weak<dyn Listener>>,
    closed: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Incoming {
    id: Option<u64>,
    session_id: String,
    method: String,
    params: Value,
    result: Value,
    error: Option<Value>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cdp {
    fn new() -> (Self, mpsc::UnboundedReceiver<String>) {
        let (outgoing, queue) = mpsc::unbounded_channel();
        (Self { outgoing, routes: Arc::default() }, queue)
    }

    pub fn over_pipes(mut writer: PipeWriter, reader: PipeReader) -> Self {
        let (cdp, mut queue) = Self::new();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while queue.recv_many(&mut batch, 256).await > 0 {
                let bytes = std::mem::take(&mut batch).join("\0") + "\0";
                if writer.write_all(bytes.as_bytes()).await.is_err() {
                    break;
                }
            }
        });
        let receiver = cdp.clone();
        tokio::spawn(async move {
            let mut messages = BufReader::with_capacity(1 << 16, reader).split(0);
            while let Ok(Some(bytes)) = messages.next_segment().await {
                receiver.receive(&String::from_utf8_lossy(&bytes));
            }
            receiver.close();
        });
        cdp
    }

    pub async fn over_websocket(url: &str) -> Result<(Self, tokio::task::AbortHandle), tungstenite::Error> {
        let unlimited = WebSocketConfig::default().max_message_size(None).max_frame_size(None);
        let (socket, _) = tokio_tungstenite::connect_async_with_config(url, Some(unlimited), true).await?;
        let (mut writer, mut reader) = socket.split();
        let (cdp, mut queue) = Self::new();
        let receiver = cdp.clone();
        let task = tokio::spawn(async move {
            let write = async {
                while let Some(text) = queue.recv().await
                    && writer.send(text.into()).await.is_ok()
                {}
            };
            let read = async {
                while let Some(Ok(message)) = reader.next().await {
                    if let Message::Text(text) = message {
                        receiver.receive(&text);
                    }
                }
            };
            tokio::select! { () = write => {}, () = read => {} }
            receiver.close();
        });
        Ok((cdp, task.abort_handle()))
    }

    /// Sends the command now. Await the result for its reply, or drop it.
    pub fn call<C: Command>(&self, session: &str, command: C) -> Reply {
        self.call_raw(session, &command.identifier(), json!(command))
    }

    /// Sends a command whose reply does not matter.
    pub fn send<C: Command>(&self, session: &str, command: C) {
        drop(self.call(session, command));
    }

    /// For parameters that are passed through as the browser gave them.
    pub fn call_raw(&self, session: &str, method: &str, params: Value) -> Reply {
        let (sender, receiver) = oneshot::channel();
        let mut routes = lock(&self.routes);
        routes.last_id += 1;
        let id = routes.last_id;
        let mut message = json!({ "id": id, "method": method, "params": params });
        if session != ROOT {
            message["sessionId"] = session.into();
        }
        if !routes.closed && self.outgoing.send(message.to_string()).is_ok() {
            routes.waiting.insert(id, (session.into(), sender));
        }
        Reply { method: method.into(), receiver }
    }

    pub fn listen(&self, session: &str, listener: Weak<dyn Listener>) {
        let mut routes = lock(&self.routes);
        if session == ROOT {
            routes.roots.retain(|root| root.strong_count() > 0);
            routes.roots.push(listener);
        } else {
            routes.sessions.insert(session.into(), listener);
        }
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.routes).closed
    }

    fn receive(&self, text: &str) {
        let Ok(message) = parse_json::<Incoming>(text) else { return };
        if let Some(id) = message.id {
            let error = message.error.map(|error| error["message"].as_str().unwrap_or("no reason given").to_owned());
            if let Some((_, sender)) = lock(&self.routes).waiting.remove(&id) {
                sender.send(error.map_or(Ok(message.result), Err)).ok();
            }
            return;
        }
        let Incoming { session_id, method, params, .. } = message;
        let listeners = match lock(&self.routes) {
            routes if session_id == ROOT => routes.roots.clone(),
            routes => routes.sessions.get(&session_id).cloned().into_iter().collect(),
        };
        let claimed =
            listeners.iter().filter_map(Weak::upgrade).any(|listener| listener.event(&session_id, &method, &params));
        let child = params["sessionId"].as_str().unwrap_or_default();
        match method.as_str() {
            // A tab that is none of ours, such as the user's own, is let go at once.
            "Target.attachedToTarget" if !claimed => {
                self.send(child, RunIfWaitingForDebuggerParams::default());
                self.send(&session_id, DetachFromTargetParams { session_id: Some(child.to_owned().into()) });
            }
            "Target.detachedFromTarget" => {
                let mut routes = lock(&self.routes);
                routes.sessions.remove(child);
                for (_, (_, sender)) in routes.waiting.extract_if(|_, (session, _)| session == child) {
                    sender.send(Err("the target has closed".into())).ok();
                }
            }
            _ => {}
        }
    }

    fn close(&self) {
        let routes = std::mem::replace(&mut *lock(&self.routes), Routes { closed: true, ..Routes::default() });
        routes.roots.iter().filter_map(Weak::upgrade).for_each(|listener| listener.closed());
    }
}

/// The reply to a command that was already sent.
#[must_use]
pub(crate) struct Reply {
    method: String,
    receiver: oneshot::Receiver<Result<Value, String>>,
}

impl Future for Reply {
    type Output = Result<Value, BrowserError>;

    fn poll(mut self: std::pin::Pin<&mut Self>, context: &mut std::task::Context) -> std::task::Poll<Self::Output> {
        std::pin::Pin::new(&mut self.receiver).poll(context).map(|reply| {
            let refused = |message| BrowserError::Protocol { method: self.method.clone(), message };
            reply.map_err(|_| BrowserError::Closed)?.map_err(refused)
        })
    }
}

/// Parses JSON from the browser, which may hold half of a surrogate pair. That half becomes U+FFFD.
pub(crate) fn parse_json<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_lone_surrogates(text)))
}

fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<regex::Regex> = LazyLock::new(|| {
        let pair = r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}";
        regex::Regex::new(&format!(r"(?i)(\\\\|{pair})|\\ud[89a-f][0-9a-f]{{2}}")).expect("a valid pattern")
    });
    ESCAPE.replace_all(json, |found: &regex::Captures| found.get(1).map_or("\u{fffd}", |kept| kept.as_str()).to_owned())
}

/// A text field of an event, or the empty text.
pub(crate) fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_default()
}

/// A header by its name in lower case, or the empty text.
pub(crate) fn header<'a>(headers: &'a Value, name: &str) -> &'a str {
    let found = headers.as_object().into_iter().flatten().find(|(other, _)| other.eq_ignore_ascii_case(name));
    found.and_then(|(_, value)| value.as_str()).unwrap_or_default()
}
