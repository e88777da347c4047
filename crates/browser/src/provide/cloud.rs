//! Rents browsers from Browserbase and Browser Use Cloud, and gives them back.

use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::{Browser, Place, connect};
use crate::{
    cdp::text,
    error::{BrowserError, with_causes},
};

const ATTEMPTS: u32 = 6;
/// The service ends a browser after this long, also if this process was killed.
const LIFETIME_MINUTES: u32 = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CloudKind {
    Browserbase,
    BrowserUse,
}

impl CloudKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Browserbase => "Browserbase",
            Self::BrowserUse => "Browser Use Cloud",
        }
    }

    /// What the names of its variables begin with: `…_API_KEY`, `…_BASE_URL`.
    pub fn variable_prefix(self) -> &'static str {
        match self {
            Self::Browserbase => "BROWSERBASE",
            Self::BrowserUse => "BROWSER_USE",
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Cloud {
    pub kind: CloudKind,
    pub key: String,
    pub base_url: Option<String>,
}

/// Sign-ins that a cloud service keeps.
#[derive(Clone, Debug)]
pub struct CloudProfile {
    pub id: String,
    /// Whether this session's changes are kept. Only one session at a time may do that.
    pub saves: bool,
}

/// A rented browser, which is charged for until it is released.
pub(crate) struct Lease {
    cloud: Cloud,
    id: String,
    pub live_url: Option<String>,
}

impl Cloud {
    /// Creates a place for saved sign-ins, and returns its id.
    pub async fn create_profile(&self) -> Result<String, BrowserError> {
        let path = match self.kind {
            CloudKind::Browserbase => "/v1/contexts",
            CloudKind::BrowserUse => "/profiles",
        };
        Ok(text(&self.request(Method::POST, path, Some(json!({}))).await?, "id").into())
    }

    pub(super) async fn rent(&self, profile: Option<&CloudProfile>) -> Result<Browser, BrowserError> {
        let (path, body, address_field) = match self.kind {
            CloudKind::Browserbase => {
                // Recordings and logs, which are on by default, would hold the secrets that are typed.
                let mut settings = json!({ "recordSession": false, "logSession": false });
                if let Some(CloudProfile { id, saves }) = profile {
                    settings["context"] = json!({ "id": id, "persist": saves });
                }
                ("/v1/sessions", json!({ "timeout": LIFETIME_MINUTES * 60, "browserSettings": settings }), "connectUrl")
            }
            // Only an explicit null turns the metered proxy off.
            CloudKind::BrowserUse => (
                "/browsers",
                json!({ "timeout": LIFETIME_MINUTES, "proxyCountryCode": null, "profileId": profile.map(|profile| &profile.id) }),
                "cdpUrl",
            ),
        };
        let created = self.request(Method::POST, path, Some(body)).await?;
        let live_url = created["liveUrl"].as_str().map(String::from);
        let lease = Lease { cloud: self.clone(), id: text(&created, "id").into(), live_url };
        match connect::to_endpoint(text(&created, address_field)).await {
            Ok((cdp, _connection)) => Ok(Browser { cdp, place: Place::Rented { lease, _connection } }),
            Err(error) => {
                lease.release().await;
                Err(error)
            }
        }
    }

    async fn request(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value, BrowserError> {
        let (default_base, key_header) = match self.kind {
            CloudKind::Browserbase => ("https://api.browserbase.com", "X-BB-API-Key"),
            CloudKind::BrowserUse => ("https://api.browser-use.com/api/v3", "X-Browser-Use-API-Key"),
        };
        let url = format!("{}{path}", self.base_url.as_deref().unwrap_or(default_base).trim_end_matches('/'));
        let unreachable = |error: reqwest::Error| BrowserError::Connect {
            host: self.kind.name().into(),
            cause: with_causes(&error.without_url()),
        };
        let client = reqwest::Client::builder().timeout(Duration::from_secs(60)).build().map_err(unreachable)?;
        let mut attempt = 0;
        loop {
            attempt += 1;
            let request = client.request(method.clone(), &url).header(key_header, &self.key);
            let response =
                body.iter().fold(request, |request, body| request.json(body)).send().await.map_err(unreachable)?;
            let status = response.status();
            if status == StatusCode::TOO_MANY_REQUESTS && attempt < ATTEMPTS {
                let asked = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
                tokio::time::sleep(Duration::from_secs(asked.unwrap_or(1 << attempt).min(60))).await;
                continue;
            }
            let reply: Value = response.json().await.unwrap_or_default();
            return if status.is_success() { Ok(reply) } else { Err(self.refusal(status, &reply)) };
        }
    }

    fn refusal(&self, status: StatusCode, reply: &Value) -> BrowserError {
        let message = ["message", "detail", "error"].iter().find_map(|field| reply[field].as_str());
        let remedy = match status.as_u16() {
            401 | 403 => "Check the API key",
            402 => "Add credit to the account",
            429 => "Lower --jobs to what the plan allows",
            _ => "Try again later",
        };
        let message = message.unwrap_or("no reason given").replace(&self.key, "[key]");
        BrowserError::Cloud { service: self.kind.name(), status: status.as_u16(), message, remedy }
    }
}

impl Lease {
    /// A failure is not reported: the run's result stands, and the browser's lifetime bounds the charge.
    pub async fn release(&self) {
        let (method, path, body) = match self.cloud.kind {
            CloudKind::Browserbase => (Method::POST, "/v1/sessions", json!({ "status": "REQUEST_RELEASE" })),
            CloudKind::BrowserUse => (Method::PATCH, "/browsers", json!({ "action": "stop" })),
        };
        self.cloud.request(method, &format!("{path}/{}", self.id), Some(body)).await.ok();
    }

    /// Where a person can watch the browser and act in it.
    pub async fn live_view(&self) -> Option<String> {
        if self.cloud.kind == CloudKind::BrowserUse {
            return self.live_url.clone();
        }
        let debug = self.cloud.request(Method::GET, &format!("/v1/sessions/{}/debug", self.id), None).await.ok()?;
        debug["debuggerFullscreenUrl"].as_str().map(String::from)
    }
}
