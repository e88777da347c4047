//! The rules by which `extract` reads one field of a row.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What to read, and from which element inside the row. It serializes as the page script reads it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Written")]
pub struct Rule {
    /// CSS inside the row; empty for the row itself.
    pub selector: String,
    pub read: Read,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", content = "name", rename_all = "lowercase")]
pub enum Read {
    Text,
    Href,
    Html,
    Value,
    Attribute(String),
    /// The selector is a literal, in which `%name%` is the row's `data-name`.
    Template,
    /// The selector is the header of the cell's column.
    Column,
}

/// A rule as a program writes it.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a rule: CSS as text, or { column }")]
enum Written {
    Text(String),
    Column { column: String },
}

impl From<Written> for Rule {
    fn from(written: Written) -> Self {
        match written {
            Written::Text(text) => text.as_str().into(),
            Written::Column { column } => Self { selector: column, read: Read::Column },
        }
    }
}

impl From<&str> for Rule {
    fn from(text: &str) -> Self {
        let text = text.trim();
        if let Some(name) = text.strip_prefix('@') {
            return Self { selector: String::new(), read: Read::Attribute(name.into()) };
        }
        let suffixed = text.rsplit_once("::").and_then(|(selector, suffix)| {
            let read = match suffix {
                "text" => Read::Text,
                "href" => Read::Href,
                "html" => Read::Html,
                "value" => Read::Value,
                "self" => Read::Template,
                "column" => Read::Column,
                other => Read::Attribute(other.strip_prefix("attr(")?.strip_suffix(')')?.into()),
            };
            Some(Self { selector: selector.trim().into(), read })
        });
        suffixed.unwrap_or_else(|| Self { selector: text.into(), read: Read::Text })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let selector = &self.selector;
        match &self.read {
            Read::Attribute(name) if selector.is_empty() => write!(f, "@{name}"),
            Read::Attribute(name) => write!(f, "{selector}::attr({name})"),
            Read::Text => write!(f, "{selector}::text"),
            Read::Href => write!(f, "{selector}::href"),
            Read::Html => write!(f, "{selector}::html"),
            Read::Value => write!(f, "{selector}::value"),
            Read::Template => write!(f, "{selector}::self"),
            Read::Column => write!(f, "{selector}::column"),
        }
    }
}
