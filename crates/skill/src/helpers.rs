//! The functions of the API that need no page.

use std::fmt::Write;

use autobrowse_core::{number::read_number, text::one_line};
use chrono::format::{Parsed, StrftimeItems, parse};
use serde::Deserialize;
use serde_json::Value;

use crate::Setup;

#[derive(Deserialize)]
#[serde(tag = "name", content = "args", rename_all = "lowercase")]
pub(crate) enum Helper {
    Url([String; 1]),
    Number([String; 1]),
    Date([String; 3]),
    Expand([String; 1]),
}

impl Helper {
    pub fn apply(self, setup: &Setup, language: &str) -> Result<Value, String> {
        match self {
            Self::Url([path]) => {
                let joined = url::Url::options().base_url(setup.base.as_ref()).parse(&path);
                joined.map(|url| url.as_str().into()).map_err(|error| format!("{path:?} is no address: {error}"))
            }
            Self::Number([text]) => {
                // An input is in its author's language, which nobody knows.
                let is_input = setup.values.inputs.iter().any(|(_, value)| value == text);
                read_number(&text, if is_input { "" } else { language }).map_err(|doubt| format!("{text:?} {doubt}"))
            }
            Self::Date([text, from, to]) => convert_date(&text, &from, &to)
                .map(Value::from)
                .ok_or_else(|| format!("{text:?} is not a date like {from}, or cannot be written like {to}")),
            Self::Expand([text]) => {
                let expanded = setup.values.moment.expand(&text).map_err(|error| error.to_string())?;
                Ok(setup.values.fill(&expanded).into())
            }
        }
    }
}

/// Rewrites a date by strftime formats. A date with no day is the first of its month, and one with no time is midnight.
pub fn convert_date(text: &str, from: &str, to: &str) -> Option<String> {
    let mut parsed = Parsed::new();
    parse(&mut parsed, &one_line(text), StrftimeItems::new(from)).ok()?;
    if parsed.day().is_none() && parsed.ordinal().is_none() {
        parsed.set_day(1).ok()?;
    }
    let time = if parsed.hour_mod_12().is_some() { parsed.to_naive_time().ok()? } else { chrono::NaiveTime::MIN };
    // `%Y` also takes "27", which would be the year 27.
    let date = parsed.to_naive_date().ok().filter(|date| chrono::Datelike::year(date) >= 1000)?;
    let mut written = String::new();
    write!(written, "{}", date.and_time(time).format(to)).ok().map(|()| written)
}
