//! The ways to name an element.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::command::{ParseError, words};

/// Names one element, or for `extract` several. It serializes as the query that the page script reads.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Ref(u32),
    Role {
        role: String,
        name: String,
    },
    Label(String),
    Text(String),
    Css(String),
    XPath(String),
    /// `row=CELL >> TARGET`: the target inside the row that has exactly this text in a cell.
    InRow {
        cell: String,
        target: Box<Target>,
    },
}

pub(crate) const ROLES: &[&str] = &[
    "alert",
    "article",
    "button",
    "canvas",
    "cell",
    "checkbox",
    "clickable",
    "columnheader",
    "combobox",
    "dialog",
    "draggable",
    "file",
    "form",
    "grid",
    "gridcell",
    "group",
    "heading",
    "img",
    "link",
    "list",
    "listbox",
    "listitem",
    "main",
    "menu",
    "menuitem",
    "menuitemcheckbox",
    "menuitemradio",
    "navigation",
    "option",
    "pane",
    "radio",
    "region",
    "row",
    "searchbox",
    "slider",
    "spinbutton",
    "status",
    "switch",
    "tab",
    "table",
    "tabpanel",
    "textbox",
    "treeitem",
];

impl Target {
    pub fn role(role: &str, name: &str) -> Self {
        Self::Role { role: role.into(), name: name.into() }
    }

    pub fn is_ref(&self) -> bool {
        matches!(self, Self::Ref(_))
    }
}

impl FromStr for Target {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.trim();
        if let Some(row) = text.strip_prefix("row=")
            && let Some((cell, inner)) = split_row(row)
        {
            return Ok(Self::InRow { cell, target: Box::new(inner.parse()?) });
        }
        let number = text.strip_prefix("@e").or_else(|| text.strip_prefix("ref=e")).or_else(|| text.strip_prefix('e'));
        if let Some(number) = number.and_then(|digits| digits.parse().ok()) {
            return Ok(Self::Ref(number));
        }
        // `[0-5]` is how other tools write a ref.
        let is_foreign_ref = text.strip_prefix('[').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        if text.is_empty() || text.starts_with('@') || is_foreign_ref {
            return Err(ParseError::Target(text.into()));
        }
        if text.starts_with('/') || text.starts_with("(/") {
            return Ok(Self::XPath(text.into()));
        }
        let Some((kind, value)) = text.split_once('=').filter(|(kind, _)| kind.chars().all(char::is_alphabetic)) else {
            return Ok(Self::Css(text.into()));
        };
        match kind.to_lowercase().as_str() {
            "css" => Ok(Self::Css(words::unquote(value))),
            "xpath" => Ok(Self::XPath(words::unquote(value))),
            "label" => Ok(Self::Label(words::unquote(value))),
            "text" => Ok(Self::Text(words::unquote(value))),
            role if ROLES.contains(&role) => Ok(Self::role(role, &words::unquote(value))),
            _ => Err(ParseError::Target(text.into())),
        }
    }
}

fn split_row(text: &str) -> Option<(String, &str)> {
    match words::quoted_prefix(text) {
        Some((cell, rest)) => Some((cell, rest.trim_start().strip_prefix(">>")?)),
        None => text.split_once(">>").map(|(cell, inner)| (cell.trim().into(), inner)),
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut named = |kind: &str, value: &str| write!(f, "{kind}={}", words::quote(value));
        match self {
            Self::Role { role, name } => named(role, name),
            Self::Label(label) => named("label", label),
            Self::Text(text) => named("text", text),
            Self::Css(source) | Self::XPath(source)
                if words::is_one_word(source) && source.parse().as_ref() == Ok(self) =>
            {
                f.write_str(source)
            }
            Self::Css(source) => named("css", source),
            Self::XPath(source) => named("xpath", source),
            Self::Ref(number) => write!(f, "@e{number}"),
            Self::InRow { cell, target } => write!(f, "row={} >> {target}", words::quote(cell)),
        }
    }
}
