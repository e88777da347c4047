//! Requests: which of them a command must wait for, and which failed.

use std::collections::{HashMap, HashSet};

use autobrowse_core::{outcome::Notice, text::clip};
use serde_json::Value;
use tokio::time::Instant;

use super::{Busy, State, after, frames::Phase};
use crate::cdp::text;

/// For how long after an input or a new document the requests that start count as its effects.
const EFFECT_WINDOW_MS: u64 = 4000;
const WRITE_LIMIT_MS: u64 = 15_000;
const READ_AFTER_INPUT_LIMIT_MS: u64 = 5000;
const READ_AFTER_LOAD_LIMIT_MS: u64 = 2000;
/// A body that nobody reads never finishes, so silence after the headers ends the wait.
const BODY_SILENCE_MS: u64 = 400;

struct Request {
    tab: u32,
    frame: String,
    loader: String,
    method: String,
    url: String,
    is_document: bool,
    is_page: bool,
    answered: bool,
    /// Until when it is waited for, if at all.
    limit: Option<Instant>,
    silence: Option<Instant>,
}

#[derive(Default)]
pub(crate) struct Network {
    requests: HashMap<String, Request>,
    window_until: Option<Instant>,
    is_loading: bool,
    started_in_window: HashSet<String>,
    /// Addresses that the page asks for by itself, again and again.
    polled: HashSet<String>,
    /// Whether a request has ended since this was last taken.
    pub had_replies: bool,
}

/// The address without the timestamps that defeat caches.
fn poll_key(url: &str) -> String {
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let is_lasting = |part: &&str| part.chars().filter(char::is_ascii_digit).count() < 8;
    [path].into_iter().chain(query.split(['&', '=']).filter(is_lasting)).collect()
}

impl Network {
    pub fn open_window(&mut self) {
        self.window_until = Some(after(EFFECT_WINDOW_MS));
        self.is_loading = false;
        self.started_in_window.clear();
    }

    /// Ends a command's wait. What is still in flight is never waited for again.
    pub fn close_window(&mut self) {
        self.window_until = None;
        for request in
            self.requests.values_mut().filter(|request| request.limit.is_some_and(|limit| limit <= Instant::now()))
        {
            request.limit = None;
            self.polled.insert(poll_key(&request.url));
        }
    }

    pub(super) fn document_replaced(&mut self, frame: &str, loader: &str, is_page: bool) {
        self.requests.retain(|_, request| request.frame != frame || request.loader == loader);
        if is_page {
            self.polled.clear();
            self.open_window();
            self.is_loading = true;
        }
    }

    /// The request that a tab's next page is waiting for.
    pub fn awaited_page(&self, tab: u32) -> Option<String> {
        let request =
            self.requests.values().find(|request| request.tab == tab && request.is_page && !request.answered)?;
        Some(request.brief())
    }

    /// Whether a request that some command started is still unanswered.
    pub fn is_waiting(&self, tab: u32) -> bool {
        self.requests.values().any(|request| request.tab == tab && request.limit.is_some() && !request.answered)
    }

    pub fn is_unanswered(&self, method: &str, url: &str) -> bool {
        self.requests.values().any(|request| !request.answered && request.method == method && request.url == url)
    }

    pub(super) fn busy(&self, tab: u32) -> impl Iterator<Item = Busy> {
        self.requests.values().filter(move |request| request.tab == tab).filter_map(|request| {
            let until = request.silence.map_or(request.limit?, |silence| silence.min(request.limit.unwrap_or(silence)));
            let is_told = !request.answered && (request.is_page || !request.is_document || request.method != "GET");
            request.limit.map(|_| Busy { until, what: is_told.then(|| request.brief()) })
        })
    }

    fn limit_for(&mut self, method: &str, url: &str, is_page: bool) -> Option<Instant> {
        let in_window = self.window_until.is_some_and(|until| Instant::now() < until);
        if is_page || (in_window && method != "GET" && !self.is_loading && !self.polled.contains(&poll_key(url))) {
            return Some(after(WRITE_LIMIT_MS));
        }
        let key = poll_key(url);
        if !in_window || !self.started_in_window.insert(key.clone()) {
            self.polled.extend((self.polled.len() < 1000).then_some(key));
            return None;
        }
        let limit = if self.is_loading { READ_AFTER_LOAD_LIMIT_MS } else { READ_AFTER_INPUT_LIMIT_MS };
        (!self.polled.contains(&key)).then(|| after(limit))
    }
}

impl Request {
    fn brief(&self) -> String {
        format!("{} {}", self.method, clip(self.url.split('?').next().unwrap_or_default(), 200))
    }
}

impl State {
    pub(super) fn network_event(&mut self, session: &str, method: &str, params: &Value) {
        let id = text(params, "requestId");
        match method {
            "Network.requestWillBeSent" => self.request_started(session, id, params),
            "Network.responseReceived" => self.response_received(id, &params["response"]),
            "Network.dataReceived" => {
                if let Some(request) = self.network.requests.get_mut(id) {
                    request.silence = Some(after(BODY_SILENCE_MS));
                }
            }
            "Network.loadingFinished" | "Network.loadingFailed" => self.request_ended(id, params),
            "Network.webSocketCreated" => self.gate.socket_opened(id, text(params, "url")),
            "Network.webSocketFrameSent" => {
                self.socket_frame_sent(session, id, text(&params["response"], "payloadData"))
            }
            _ => {}
        }
    }

    fn request_started(&mut self, session: &str, id: &str, params: &Value) {
        if let Some(status) = params["redirectResponse"]["status"].as_u64() {
            self.gate.answered(id, status as u16);
        }
        let (kind, frame, request) = (text(params, "type"), text(params, "frameId"), &params["request"]);
        let (method, url) = (text(request, "method"), text(request, "url"));
        let Some(tab) = self.frames.tab_of(session) else { return };
        if !matches!(kind, "Document" | "XHR" | "Fetch" | "Script") || !url.starts_with("http") {
            return;
        }
        let is_page = kind == "Document" && self.tabs.by_target(frame).is_some();
        let limit = match self.network.requests.get(id) {
            Some(redirected) => redirected.limit,
            None => self.network.limit_for(method, url, is_page),
        };
        self.activity += u64::from(limit.is_some());
        let request = Request {
            tab,
            frame: frame.into(),
            loader: text(params, "loaderId").into(),
            method: method.into(),
            url: url.into(),
            is_document: kind == "Document",
            is_page,
            answered: false,
            limit,
            silence: None,
        };
        self.network.requests.insert(id.into(), request);
    }

    fn response_received(&mut self, id: &str, response: &Value) {
        let status = response["status"].as_u64().unwrap_or(0) as u16;
        self.gate.answered(id, status);
        let Some(request) = self.network.requests.get_mut(id) else { return };
        request.answered = true;
        request.silence = Some(after(BODY_SILENCE_MS));
        // A document's progress is its frame's.
        if request.is_document || text(response, "mimeType") == "text/event-stream" {
            request.limit = None;
        }
        let is_attachment = |(name, value): (&String, &Value)| {
            name.eq_ignore_ascii_case("content-disposition")
                && value.as_str().is_some_and(|value| value.starts_with("attachment"))
        };
        if request.is_document
            && response["headers"].as_object().is_some_and(|headers| headers.iter().any(is_attachment))
        {
            self.downloads.expect();
        }
        if status >= 400 {
            let notice = Notice::HttpError {
                method: request.method.clone(),
                url: request.url.clone(),
                status,
                page: request.is_page,
            };
            self.notice(notice);
        }
    }

    fn request_ended(&mut self, id: &str, params: &Value) {
        let Some(request) = self.network.requests.remove(id) else { return };
        self.network.had_replies |= request.limit.is_some();
        let cause = text(params, "errorText");
        let is_replaced = self.network.requests.values().any(|other| other.is_document && other.frame == request.frame);
        if request.is_document && cause == "net::ERR_ABORTED" && !is_replaced {
            self.frames.set_phase(&request.frame, Phase::Idle);
        }
        if !matches!(cause, "" | "net::ERR_ABORTED" | "net::ERR_HTTP_RESPONSE_CODE_FAILURE") {
            let Request { method, url, is_page, .. } = request;
            self.notice(Notice::RequestFailed { method, url, cause: explain(cause), page: is_page });
        }
    }
}

/// Chrome's error code, with what it means.
pub(crate) fn explain(code: &str) -> String {
    let meaning = match code.trim_start_matches("net::ERR_") {
        "CONNECTION_REFUSED" => "the connection was refused",
        "NAME_NOT_RESOLVED" => "no such host was found",
        "CONNECTION_RESET" | "CONNECTION_CLOSED" | "EMPTY_RESPONSE" => {
            "the server closed the connection without a reply"
        }
        "TIMED_OUT" | "CONNECTION_TIMED_OUT" => "the server did not answer in time",
        other if other.starts_with("CERT_") => "the site's certificate is not trusted",
        _ => return code.into(),
    };
    format!("{meaning} ({code})")
}
