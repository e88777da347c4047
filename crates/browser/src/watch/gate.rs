//! Decides each request before it leaves: is its page allowed, is it a write, and may that write be sent.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use autobrowse_core::{
    outcome::{Notice, Write},
    policy::{DomainPolicy, RequestPattern, host_of, site_of},
    secret::Secrets,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use chromiumoxide::cdp::{
    browser_protocol::{
        fetch::{self, ContinueRequestParams, FailRequestParams},
        network::{ErrorReason, ResourceType},
        page::NavigateParams,
        target::CloseTargetParams,
    },
    js_protocol::runtime::{EvaluateParams, ExecutionContextId},
};
use serde_json::Value;
use url::Url;

use super::State;
use crate::cdp::{ROOT, parse_json, text};

/// What becomes of a write.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Writes {
    #[default]
    Allow,
    /// It waits, unsent, for [`crate::Session::release`].
    Hold,
    /// It is sent only if it is one of these.
    Only(Vec<RequestPattern>),
}

/// What to do with the writes that are held.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Release {
    /// Send them, and all later ones.
    Allow,
    /// Send them, and from now on count their like as no writes.
    Harmless,
    Drop,
}

/// Called before a write is sent. If it fails, the write is not sent.
pub(crate) type Journal = Arc<dyn Fn(&Write) -> std::io::Result<()> + Send + Sync>;

/// What the latest input makes of the requests that follow it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Cause {
    /// No input since the last `open`, or a harmless one: the page acts by itself.
    #[default]
    None,
    Input,
    /// The next request that is no GET is the sign-in.
    SignIn,
}

#[derive(Default)]
pub(crate) struct Gate {
    pub policy: DomainPolicy,
    pub writes: Writes,
    pub harmless: Vec<RequestPattern>,
    pub secrets: Secrets,
    pub journal: Option<Journal>,
    pub holds_sockets: bool,
    pub cause: Cause,
    /// Writes not yet reported, each with its request's id.
    sent: Vec<(String, Write)>,
    held: Vec<(Paused, Write)>,
    sockets: HashMap<String, String>,
    hosts: HashSet<String>,
    pub new_hosts: Vec<String>,
}

enum Paused {
    Request { session: String, id: String, network_id: String },
    Socket { session: String, context: i64, id: u64 },
}

pub(super) fn patterns() -> Vec<fetch::RequestPattern> {
    let kinds = [ResourceType::Document, ResourceType::Xhr, ResourceType::Fetch, ResourceType::Ping];
    kinds.map(|kind| fetch::RequestPattern { resource_type: Some(kind), ..Default::default() }).into()
}

/// Keep-alive messages change nothing.
fn is_heartbeat(message: &str) -> bool {
    let lower = message.to_lowercase();
    matches!(message, "" | "2" | "3")
        || (message.len() < 80
            && ["ping", "pong", "heartbeat"].iter().any(|word| autobrowse_core::text::mentions(&lower, word)))
}

impl Gate {
    pub fn new(
        policy: DomainPolicy,
        writes: Writes,
        harmless: Vec<RequestPattern>,
        secrets: Secrets,
        journal: Option<Journal>,
    ) -> Self {
        Self { holds_sockets: writes == Writes::Hold, policy, writes, harmless, secrets, journal, ..Self::default() }
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// The writes since this was last asked, and those that are held.
    pub fn take_writes(&mut self) -> Vec<Write> {
        self.sent.drain(..).map(|(_, write)| write).chain(self.held.iter().map(|(_, write)| write.clone())).collect()
    }

    pub(super) fn answered(&mut self, id: &str, status: u16) {
        if let Some((_, write)) = self.sent.iter_mut().find(|(request, write)| request == id && write.status.is_none())
        {
            write.status = Some(status);
        }
    }

    pub(super) fn socket_opened(&mut self, id: &str, url: &str) {
        self.sockets.insert(id.into(), url.into());
    }
}

impl State {
    pub(super) fn request_paused(&mut self, session: &str, params: &Value) {
        let (request, frame, kind) = (&params["request"], text(params, "frameId"), text(params, "resourceType"));
        let paused = Paused::Request {
            session: session.into(),
            id: text(params, "requestId").into(),
            network_id: text(params, "networkId").into(),
        };
        let Ok(url) = Url::parse(text(request, "url")) else { return self.proceed(&paused) };
        if kind == "Document"
            && let Err(refusal) = self.gate.policy.check(&url)
        {
            self.refuse(&paused);
            self.close_if_blank_popup(frame);
            let page = self.tabs.by_target(frame).is_some();
            return self.notice(Notice::Blocked { url: url.into(), cause: refusal.to_string(), page });
        }
        if kind == "Document" && self.gate.hosts.insert(host_of(&url).into()) {
            self.gate.new_hosts.push(host_of(&url).into());
        }
        let method = text(request, "method");
        let is_read = matches!(method, "GET" | "HEAD" | "OPTIONS");
        if is_read
            || params["redirectedRequestId"].is_string()
            || !(kind == "Document" || self.is_own_site(session, &url))
        {
            return self.proceed(&paused);
        }
        let entries = request["postDataEntries"].as_array().into_iter().flatten();
        let body = || {
            let bytes: Vec<u8> =
                entries.flat_map(|entry| BASE64_STANDARD.decode(text(entry, "bytes")).unwrap_or_default()).collect();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        self.decide(paused, method, &url, kind == "Ping", body);
    }

    /// A message that `sockets.js` keeps waiting.
    pub(super) fn socket_message(&mut self, session: &str, params: &Value) {
        let message: Value = parse_json(text(params, "payload")).unwrap_or_default();
        let context = params["executionContextId"].as_i64().unwrap_or(0);
        let paused = Paused::Socket { session: session.into(), context, id: message["id"].as_u64().unwrap_or(0) };
        match Url::parse(text(&message, "url")) {
            Ok(url) if self.is_own_site(session, &url) && !is_heartbeat(text(&message, "body")) => {
                self.decide(paused, "WS", &url, false, || text(&message, "body").into());
            }
            _ => self.proceed(&paused),
        }
    }

    /// Where messages are not held, they are noted as they leave.
    pub(super) fn socket_frame_sent(&mut self, session: &str, id: &str, message: &str) {
        let url = self.gate.sockets.get(id).and_then(|url| Url::parse(url).ok());
        if let Some(url) = url.filter(|url| self.is_own_site(session, url))
            && !(self.gate.holds_sockets || is_heartbeat(message))
            && self.is_write("WS", &url)
        {
            self.gate.sent.push((id.into(), Write { method: "WS".into(), url: url.into(), ..Write::default() }));
        }
    }

    fn is_own_site(&self, session: &str, url: &Url) -> bool {
        let tab = self.frames.tab_of(session).unwrap_or(0);
        let own = self.frames.of_tab(tab).filter(|frame| frame.parent.is_none() || frame.session == session);
        let origins = own.flat_map(|frame| frame.main.iter().map(|main| &main.origin).chain([&frame.url]));
        origins.filter_map(|origin| Url::parse(origin).ok()).any(|origin| site_of(&origin) == site_of(url))
    }

    fn is_write(&self, method: &str, url: &Url) -> bool {
        self.gate.cause != Cause::None && !self.gate.harmless.iter().any(|pattern| pattern.matches(method, url))
    }

    fn decide(&mut self, paused: Paused, method: &str, url: &Url, is_beacon: bool, body: impl FnOnce() -> String) {
        if !self.is_write(method, url) {
            return self.proceed(&paused);
        }
        if self.gate.cause == Cause::SignIn && !is_beacon {
            // The redirects and tokens that finish a sign-in are part of it.
            self.gate.cause = Cause::None;
            self.notice(Notice::SignIn);
            return self.proceed(&paused);
        }
        let write = Write { method: method.into(), url: url.to_string(), ..Write::default() };
        match &self.gate.writes {
            Writes::Hold => self.gate.held.push((paused, Write { body: Some(body()), held: true, ..write })),
            Writes::Only(known) if !known.iter().any(|pattern| pattern.matches(method, url)) => {
                self.refuse(&paused);
                if !is_beacon {
                    self.notice(Notice::WriteStopped {
                        request: write.to_string(),
                        cause: "this step made no such write in training".into(),
                    });
                }
            }
            _ => self.send_write(&paused, write),
        }
    }

    fn send_write(&mut self, paused: &Paused, write: Write) {
        if let Some(Err(error)) = self.gate.journal.as_ref().map(|journal| journal(&write)) {
            self.refuse(paused);
            return self.notice(Notice::WriteStopped {
                request: write.to_string(),
                cause: format!("the write could not be journaled ({error})"),
            });
        }
        let id = match paused {
            Paused::Request { network_id, .. } => network_id.clone(),
            Paused::Socket { .. } => String::new(),
        };
        self.gate.sent.push((id, write));
        self.proceed(paused);
    }

    pub fn release(&mut self, release: Release) {
        for (paused, write) in std::mem::take(&mut self.gate.held) {
            match release {
                Release::Allow => self.send_write(&paused, Write { body: None, held: false, ..write }),
                Release::Harmless => {
                    self.gate.harmless.push(RequestPattern { path: write.path(), method: write.method });
                    self.proceed(&paused);
                }
                Release::Drop => self.refuse(&paused),
            }
        }
        if release == Release::Allow {
            self.gate.writes = Writes::Allow;
        }
    }

    fn proceed(&self, paused: &Paused) {
        match paused {
            Paused::Request { session, id, .. } => self.cdp.send(session, ContinueRequestParams::new(id.clone())),
            Paused::Socket { session, context, id } => {
                let release = EvaluateParams::new(format!(
                    "dispatchEvent(new CustomEvent('autobrowse:send', {{ detail: {id} }}))"
                ));
                self.cdp
                    .send(session, EvaluateParams { context_id: Some(ExecutionContextId::new(*context)), ..release });
            }
        }
    }

    /// An aborted request leaves the present page in place.
    fn refuse(&self, paused: &Paused) {
        if let Paused::Request { session, id, .. } = paused {
            self.cdp.send(session, FailRequestParams::new(id.clone(), ErrorReason::Aborted));
        }
    }

    fn close_if_blank_popup(&self, frame: &str) {
        let is_popup = self.tabs.by_target(frame).is_some_and(|tab| tab.opener.is_some());
        if is_popup && self.frames.get(frame).is_some_and(|frame| frame.url == "about:blank") {
            self.cdp.send(ROOT, CloseTargetParams::new(frame.to_owned()));
        }
    }

    /// A page that came without a request, from a prefetch or a cache, is left at once.
    pub(super) fn leave_if_forbidden(&mut self, session: &str, frame: &str, url: &str) {
        let Some(url) = Url::parse(url).ok().filter(|url| url.scheme().starts_with("http")) else { return };
        if let Err(refusal) = self.gate.policy.check(&url) {
            self.cdp.send(
                session,
                NavigateParams { frame_id: Some(frame.to_owned().into()), ..NavigateParams::new("about:blank") },
            );
            let page = self.tabs.by_target(frame).is_some();
            self.notice(Notice::Blocked { url: url.into(), cause: refusal.to_string(), page });
        }
    }
}
