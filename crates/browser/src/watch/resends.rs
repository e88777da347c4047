//! Notices that the browser sent a write twice, which it does by itself when a kept-alive connection drops.
//!
//! No event says so, and nothing turns it off. But a reply names the time and the connection of the last sending.

use std::{collections::HashMap, time::UNIX_EPOCH};

use serde_json::Value;
use url::{Origin, Url};

use crate::cdp::{header, text};

/// By how many seconds our reading of the browser's clock may be off.
const CLOCK_SLACK: f64 = 0.005;
/// No common server closes an idle connection within this many seconds, unless it says so.
const SURELY_KEPT: f64 = 1.8;
/// A first attempt takes at least this many milliseconds to fail.
const QUICKEST_FAILURE_MS: f64 = 0.25;
/// A page can make requests that never end, to any number of sites.
const MOST_TRACKED: usize = 1000;

#[derive(Default)]
pub(crate) struct Resends {
    /// What to add to a timestamp of the browser's to get the time here, or a little earlier.
    offset: Option<f64>,
    /// When each write that has no reply yet was first reported as sent, by our clock.
    first_sent: HashMap<String, f64>,
    requests: HashMap<String, Request>,
    pools: HashMap<Origin, Pool>,
}

struct Request {
    origin: Origin,
    /// Requests to another origin have connections of their own, by whether they carry cookies.
    is_same_origin: bool,
    is_redirected: bool,
    /// Whether its reply left the connection open; `None` if it used none.
    is_kept_alive: Option<bool>,
}

/// The connections to one origin.
#[derive(Default)]
struct Pool {
    replies: usize,
    was_reused: bool,
    /// When the last request ended, by the browser's clock, and whether it left its connection open.
    last_end: f64,
    is_open: bool,
}

fn now() -> f64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

impl Resends {
    /// Takes in an event of the network, after [`Self::was_resent`] has been asked about its reply.
    pub fn follow(&mut self, method: &str, params: &Value) {
        let (id, timestamp) = (text(params, "requestId"), params["timestamp"].as_f64());
        if let Some(timestamp) = timestamp {
            // An event may be slow to come, and a browser elsewhere may have another time of day. Whichever is
            // earlier cannot make a first sending look late.
            let readings =
                [self.offset, Some(now() - timestamp), params["wallTime"].as_f64().map(|wall| wall - timestamp)];
            self.offset = readings.into_iter().flatten().reduce(f64::min);
        }
        match method {
            "Network.requestWillBeSent" if self.requests.len().max(self.pools.len()) < MOST_TRACKED => {
                let origin_of = |url: &str| Url::parse(url).map(|url| url.origin()).ok().filter(Origin::is_tuple);
                let Some(origin) = origin_of(text(&params["request"], "url")) else { return };
                let is_same_origin = origin_of(text(params, "documentURL")).as_ref() == Some(&origin);
                let is_redirected = params["redirectResponse"].is_object();
                self.requests.insert(id.into(), Request { origin, is_same_origin, is_redirected, is_kept_alive: None });
            }
            "Network.responseReceived" => self.answered(id, &params["response"]),
            "Network.loadingFinished" | "Network.loadingFailed" => {
                self.first_sent.remove(id);
                let Some(request) = self.requests.remove(id) else { return };
                let is_kept_alive = if method == "Network.loadingFailed" { Some(false) } else { request.is_kept_alive };
                if let Some((pool, is_kept_alive)) = self.pools.get_mut(&request.origin).zip(is_kept_alive) {
                    // Ends are reported as the page reads the replies, which need not be their order.
                    pool.last_end = pool.last_end.max(timestamp.unwrap_or_default());
                    pool.is_open = is_kept_alive;
                }
            }
            _ => {}
        }
    }

    fn answered(&mut self, id: &str, response: &Value) {
        let is_from_network = response["connectionId"].as_f64() > Some(0.0) && response["fromDiskCache"] != true;
        let Some(request) = self.requests.get_mut(id).filter(|_| is_from_network) else { return };
        let said = |name| header(&response["headers"], name).to_lowercase();
        let is_brief = said("keep-alive").split([',', ' ']).any(|part| matches!(part, "timeout=0" | "timeout=1"));
        request.is_kept_alive =
            Some(text(response, "protocol") != "http/1.0" && !said("connection").contains("close") && !is_brief);
        let pool = self.pools.entry(request.origin.clone()).or_default();
        pool.replies += 1;
        pool.was_reused |= response["connectionReused"] == true;
    }

    pub fn write_went_out(&mut self, id: &str) {
        self.first_sent.entry(id.into()).or_insert(now());
    }

    /// Whether this reply to a write answers a second sending.
    pub fn was_resent(&self, id: &str, response: &Value) -> bool {
        let Some(request) = self.requests.get(id).filter(|request| !request.is_redirected) else { return false };
        let timing = &response["timing"];
        let Some((began, sent_ms)) = timing["requestTime"].as_f64().zip(timing["sendStart"].as_f64()) else {
            return false;
        };
        let last_sent = began + sent_ms / 1000.0 + self.offset.unwrap_or_default();
        let is_late = self.first_sent.get(id).is_some_and(|first| first + CLOCK_SLACK < last_sent);
        // A drop that is quicker than an event shows only in a new connection, where an idle one should have served.
        let connected_ms =
            ["dnsStart", "connectStart"].iter().find_map(|at| timing[at].as_f64().filter(|ms| *ms >= 0.0));
        let is_new = response["connectionReused"] == false && connected_ms > Some(QUICKEST_FAILURE_MS);
        is_late || (is_new && self.had_idle_connection(id, request, began))
    }

    fn had_idle_connection(&self, id: &str, request: &Request, at: f64) -> bool {
        let is_alone = self.requests.iter().all(|(other, open)| other == id || open.origin != request.origin);
        // Some servers close every connection without saying so.
        let pool = self.pools.get(&request.origin).filter(|pool| pool.was_reused || pool.replies == 1);
        let idle_since = pool.filter(|pool| pool.is_open).map(|pool| pool.last_end);
        request.is_same_origin && is_alone && idle_since.is_some_and(|since| (since..since + SURELY_KEPT).contains(&at))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Pages end at these seconds, each on a new connection. A write then gets its reply on a new one too.
    fn is_taken_as_resent(ends: &[f64], connection: &str, write_at: f64) -> bool {
        let mut resends = Resends::default();
        let (url, headers) = ("http://shop.test/", json!({ "Connection": connection }));
        let request = |id: &str| json!({ "requestId": id, "documentURL": url, "request": { "url": url } });
        for end in ends {
            let response = json!({ "connectionId": 1, "connectionReused": *end > 10.0, "headers": headers });
            resends.follow("Network.requestWillBeSent", &request("page"));
            resends.follow("Network.responseReceived", &json!({ "requestId": "page", "response": response }));
            resends.follow("Network.loadingFinished", &json!({ "requestId": "page", "timestamp": end }));
        }
        resends.follow("Network.requestWillBeSent", &request("write"));
        let timing = json!({ "requestTime": write_at, "dnsStart": 2.0, "sendStart": 2.5 });
        resends.was_resent("write", &json!({ "connectionReused": false, "timing": timing }))
    }

    #[test]
    fn a_new_connection_beside_an_idle_one_shows_a_second_sending() {
        assert!(is_taken_as_resent(&[10.0], "keep-alive", 10.3));
    }

    #[test]
    fn a_connection_that_another_request_was_using_shows_nothing() {
        assert!(!is_taken_as_resent(&[10.4, 10.0], "keep-alive", 10.3));
    }

    #[test]
    fn a_connection_that_the_server_may_have_closed_shows_nothing() {
        assert!(!is_taken_as_resent(&[10.0], "close", 10.3));
        assert!(!is_taken_as_resent(&[10.0], "keep-alive", 16.0));
        assert!(!is_taken_as_resent(&[10.0; 3], "", 10.3));
    }
}
