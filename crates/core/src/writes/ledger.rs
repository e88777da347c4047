//! The one record of a run's writes, and the one function that turns it into a status.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Carried;

/// A request that can change something on the site.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Write {
    /// An HTTP method, or `WS` for a WebSocket message.
    pub method: String,
    pub url: String,
    /// The name of a GraphQL mutation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    /// Kept only for a held write, which is judged by it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// The entered values that it carries.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub carries: Vec<Carried>,
    /// The reply's status; none if no reply came.
    pub status: Option<u16>,
    /// The reply's body may yet report errors, whatever its status.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_body: bool,
    /// It was recorded and never sent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub held: bool,
    /// Why a guard kept it from leaving.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
    /// Why its status does not settle what became of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    /// The words with which the site sent the form back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It waits for a decision, or was only rehearsed.
    Held,
    Stopped,
    /// Its reply is still to come.
    Sent,
    Accepted,
    /// The site said that nothing was done.
    Refused,
    Unknown,
}

/// What is learned about a write after it has left.
#[derive(Clone, Debug, PartialEq)]
pub enum News {
    /// A reply, which may be a redirect or the page that one led to.
    Answered(u16),
    /// The connection failed.
    Dropped,
    /// The browser sent it again by itself, as it does when a kept-alive connection drops.
    Resent,
    /// The reply's body has come to its end.
    Complete,
    /// A reply with a good status whose body reports errors.
    Errors(String),
    /// The same form came back, with these new complaints.
    Returned(String),
}

/// How a use of a skill ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowStatus {
    Ok,
    /// Nothing was changed, so it is safe to run again.
    #[default]
    Failed,
    /// Something was changed, or may have been, and the task is not shown to be done.
    InDoubt,
}

impl Write {
    pub fn fate(&self) -> Fate {
        match self.status {
            _ if self.held => Fate::Held,
            _ if self.stopped.is_some() => Fate::Stopped,
            _ if self.doubt.is_some() => Fate::Unknown,
            _ if self.refusal.is_some() => Fate::Refused,
            // A message has no reply of its own.
            None if self.method == "WS" => Fate::Accepted,
            None => Fate::Sent,
            // After a timeout, something may have been done.
            Some(408 | 500..) => Fate::Unknown,
            Some(400..) => Fate::Refused,
            Some(200..300) if self.awaits_body => Fate::Sent,
            Some(_) => Fate::Accepted,
        }
    }

    pub fn has_left(&self) -> bool {
        !matches!(self.fate(), Fate::Held | Fate::Stopped)
    }

    pub fn learn(&mut self, news: News) {
        let doubt = match (news, self.status) {
            // These redirects ask for the same request elsewhere.
            (News::Answered(307 | 308), None) => None,
            (News::Answered(status), None) => return self.status = Some(status),
            (News::Answered(status @ 400..), Some(..400)) => Some(format!("it led to a page with HTTP {status}")),
            (News::Dropped, None) => Some("the connection ended before a reply came".into()),
            (News::Dropped, Some(200..300)) if self.awaits_body => Some("its reply was cut short".into()),
            (News::Complete, _) => return self.awaits_body = false,
            (News::Resent, _) => Some("the connection dropped, and the browser sent it a second time".into()),
            // A mutation may have done a part of its work.
            (News::Errors(said), _) => Some(format!("its reply reports errors: {said}")),
            (News::Returned(said), Some(200 | 400..500)) => return self.refusal = Some(said),
            (News::Answered(_) | News::Dropped | News::Returned(_), _) => None,
        };
        self.doubt = self.doubt.take().or(doubt);
    }

    /// Why it does not count as accepted.
    pub fn trouble(&self) -> Option<String> {
        let status = self.status.map(|status| format!("HTTP {status}")).unwrap_or_default();
        Some(match self.fate() {
            Fate::Accepted => return None,
            Fate::Held => format!("{self} was held, and not sent"),
            Fate::Stopped => {
                format!("{self}{} was not sent: {}", self.route(), self.stopped.as_deref().unwrap_or_default())
            }
            Fate::Sent => format!("{self} was sent, and no reply came"),
            Fate::Refused => match &self.refusal {
                Some(said) => format!("{self} was refused, and the site says: {said}"),
                None => format!("{self} was refused with {status}"),
            },
            Fate::Unknown => match &self.doubt {
                Some(doubt) => format!("{self} was sent, but {doubt}"),
                None => format!("{self} was answered with {status}"),
            },
        })
    }

    /// Where one address serves a whole site, the plain words of the query tell its requests apart.
    fn route(&self) -> String {
        let url = url::Url::parse(&self.url).ok().filter(|url| url.path() == "/" || url.path().contains('.'));
        let is_word =
            |value: &str| !value.is_empty() && value.chars().all(|c| c.is_ascii_lowercase() || "-_".contains(c));
        let words = url.iter().flat_map(url::Url::query_pairs).filter(|(_, value)| is_word(value));
        words
            .enumerate()
            .map(|(at, (name, value))| format!("{}{name}={value}", if at == 0 { '?' } else { '&' }))
            .collect()
    }

    pub fn path(&self) -> String {
        url::Url::parse(&self.url).map_or_else(|_| self.url.clone(), |url| url.path().into())
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path())?;
        self.operation.iter().try_for_each(|operation| write!(f, " ({operation})"))
    }
}

/// Every write of one run, in the order in which the page made them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Ledger(pub Vec<Write>);

impl Ledger {
    /// `is_shown_done`: the work ran to its end, and its evidence holds.
    pub fn status(&self, is_shown_done: bool) -> RowStatus {
        let may_have_changed = |write: &Write| write.has_left() && write.fate() != Fate::Refused;
        if is_shown_done && self.trouble().is_none() {
            RowStatus::Ok
        } else if self.0.iter().any(may_have_changed) {
            RowStatus::InDoubt
        } else {
            RowStatus::Failed
        }
    }

    /// What is wrong with the first write that does not count as accepted.
    pub fn trouble(&self) -> Option<String> {
        self.0.iter().find_map(Write::trouble)
    }

    /// The writes that left the browser.
    pub fn sent(&self) -> impl Iterator<Item = &Write> {
        self.0.iter().filter(|write| write.has_left())
    }

    pub fn with_fate(&self, fate: Fate) -> impl Iterator<Item = &Write> {
        self.0.iter().filter(move |write| write.fate() == fate)
    }

    /// The writes from this position on.
    pub fn since(&self, position: usize) -> Self {
        Self(self.0.iter().skip(position).cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fate_after(news: &[News]) -> Fate {
        let mut write = Write::default();
        news.iter().for_each(|news| write.learn(news.clone()));
        write.fate()
    }

    #[test]
    fn only_a_clear_refusal_says_that_nothing_was_done() {
        let fates = [422, 408, 500, 200].map(|status| fate_after(&[News::Answered(status)]));
        assert_eq!(fates, [Fate::Refused, Fate::Unknown, Fate::Unknown, Fate::Accepted]);
    }

    #[test]
    fn an_error_page_after_a_redirect_leaves_doubt() {
        assert_eq!(fate_after(&[News::Answered(303), News::Answered(404)]), Fate::Unknown);
    }

    #[test]
    fn a_redirect_that_keeps_the_method_is_no_answer() {
        assert_eq!(fate_after(&[News::Answered(307), News::Answered(422)]), Fate::Refused);
    }

    #[test]
    fn a_refusal_of_a_second_sending_says_nothing_of_the_first() {
        assert_eq!(fate_after(&[News::Resent, News::Answered(409)]), Fate::Unknown);
    }
}
