//! The data requests of a call: those that it caused in certification are awaited, and a failed one is no empty page.

use std::time::Duration;

use autobrowse_browser::Patience;
use autobrowse_core::{
    evidence::Exchange,
    policy::{RequestPattern, is_analytics, site_of},
};
use autobrowse_skill::CallError;
use url::Url;

use super::{Flow, Player, call_error};

/// How long a request that certification saw is awaited, before it has begun and once it has.
const REQUEST_LIMITS: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(30));

impl Player<'_> {
    /// The data requests to the page's own site since the last action began.
    fn data_requests(&self) -> Vec<(Url, Exchange)> {
        let Ok(page) = Url::parse(&self.session.url()) else { return Vec::new() };
        let requests =
            self.session.requests_since(self.request_mark).into_iter().filter(|request| !request.is_document);
        let parsed = requests.filter_map(|request| Some((Url::parse(&request.url).ok()?, request)));
        parsed.filter(|(url, _)| site_of(url) == site_of(&page) && !is_analytics(url)).collect()
    }

    /// Waits for the requests that the call caused in certification, however slow or late they are now.
    pub(super) async fn await_requests(&mut self) -> Flow {
        let is_in_all = |pattern: &&RequestPattern| self.known().all(|known| known.requests.contains(pattern));
        let expected: Vec<_> =
            self.known().take(1).flat_map(|known| &known.requests).filter(is_in_all).cloned().collect();
        let mut waiting = Patience::new(REQUEST_LIMITS.1, REQUEST_LIMITS.1);
        for pattern in expected {
            let mut has_waited = false;
            loop {
                let like: Vec<_> = self
                    .data_requests()
                    .into_iter()
                    .filter(|(url, request)| pattern.matches(&request.method, url))
                    .collect();
                let has_ended = like.iter().all(|(_, request)| request.has_ended);
                let is_overdue = waiting.elapsed() > REQUEST_LIMITS.0;
                if has_ended && (!like.is_empty() || (is_overdue && !self.session.has_late_timers().await)) {
                    break;
                }
                if !waiting.lasts(self.session).await {
                    return Err(CallError::Failed(format!(
                        "{pattern} got no reply within {} s",
                        REQUEST_LIMITS.1.as_secs()
                    )));
                }
                has_waited = true;
            }
            if has_waited {
                self.session.rest().await.map_err(call_error)?;
            }
        }
        let inputs = &self.setup.values.inputs;
        let answered = self
            .data_requests()
            .into_iter()
            .filter(|(_, request)| request.has_ended && request.status.is_some_and(|status| status < 400));
        for (url, request) in answered {
            let pattern = RequestPattern::general(&request.method, url.path(), inputs);
            self.call.requests.extend((!self.call.requests.contains(&pattern)).then_some(pattern));
        }
        Ok(())
    }

    /// What the page shows after a failed request is not the site's data, and its lack of rows proves nothing.
    pub(super) fn require_no_failed_request(&self) -> Flow {
        let is_expected = |url: &Url, method: &str| {
            self.skill.calls.iter().flat_map(|known| &known.requests).any(|pattern| pattern.matches(method, url))
        };
        let requests = self.data_requests();
        let failure = |(at, (url, request)): (usize, &(Url, Exchange))| {
            let cause = match request.status {
                Some(status @ (429 | 500..)) => format!("HTTP {status}"),
                Some(status @ (401 | 403)) if is_expected(url, &request.method) => format!("HTTP {status}"),
                _ => request.failure.clone()?,
            };
            let was_repeated = requests[at + 1..].iter().any(|(_, later)| later.url == request.url);
            (!was_repeated).then(|| {
                format!("{} {} failed with {cause}, so the page may lack its data", request.method, url.path())
            })
        };
        requests.iter().enumerate().find_map(failure).map_or(Ok(()), |failure| Err(CallError::Failed(failure)))
    }

    /// The requests that no run of this program needs to wait for.
    pub(super) fn unending_requests(&self) -> Vec<RequestPattern> {
        let secrets = self.session.secrets();
        let general = |(method, url): (String, String)| {
            let url = Url::parse(&url).ok().filter(|url| secrets.redact(url.path()) == url.path())?;
            Some(RequestPattern::general(&method, url.path(), &self.setup.values.inputs))
        };
        self.session.unending_requests().into_iter().filter_map(general).collect()
    }
}
