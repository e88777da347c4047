//! The ways to name an element.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use crate::command::{ParseError, words};

/// Names one element, or for `extract` several. All that is set must fit.
///
/// It serializes as the object that programs write and the page script reads, and is read from that or from its text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields)]
pub struct Target {
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<u32>,
    /// Inside the table row or list item that has exactly this cell or link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<String>,
    /// The cell under this header.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Words>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The element's whole text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<Words>,
    /// Its whole text or, where no element has that, whole words of it. This is `text=…` in a command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub words: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub css: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub xpath: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Box<Target>>,
    /// Takes this match, from 0; -1 is the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nth: Option<i32>,
}

/// A text, or a JavaScript regular expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "a text or a RegExp")]
pub enum Words {
    Plain(String),
    Pattern { pattern: String, flags: String },
}

pub const ROLES: &[&str] = &[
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

impl Words {
    /// The text, or the pattern's source.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Plain(text) | Self::Pattern { pattern: text, .. } => text,
        }
    }
}

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(text) => write!(f, "\"{text}\""),
            Self::Pattern { pattern, flags } => write!(f, "/{pattern}/{flags}"),
        }
    }
}

impl Target {
    pub fn reference(number: u32) -> Self {
        Self { reference: Some(number), ..Self::default() }
    }

    pub fn role(role: &str, name: &str) -> Self {
        Self { role: Some(role.into()), name: Some(Words::Plain(name.into())), ..Self::default() }
    }

    pub fn css(selector: impl Into<String>) -> Self {
        Self { css: Some(selector.into()), ..Self::default() }
    }

    pub fn is_ref(&self) -> bool {
        self.reference.is_some()
    }

    /// What the element is called, if the target says so.
    pub fn called(&self) -> Option<&str> {
        let named = self.name.as_ref().or(self.text.as_ref()).map(Words::as_str);
        named.or(self.label.as_deref()).or(self.words.as_deref())
    }

    /// The target with `*` for each text that is not constant.
    pub fn outline(&self, is_constant: &dyn Fn(&str) -> bool) -> Self {
        let text = |text: &String| if is_constant(text) { text.clone() } else { VARIABLE.into() };
        let words = |words: &Words| {
            if is_constant(words.as_str()) { words.clone() } else { Words::Plain(VARIABLE.into()) }
        };
        Self {
            reference: None,
            row: self.row.as_ref().map(text),
            column: self.column.as_ref().map(text),
            role: self.role.clone(),
            name: self.name.as_ref().map(words),
            label: self.label.as_ref().map(text),
            text: self.text.as_ref().map(words),
            words: self.words.as_ref().map(text),
            css: self.css.as_ref().map(text),
            xpath: self.xpath.as_ref().map(text),
            within: self.within.as_ref().map(|scope| Box::new(scope.outline(is_constant))),
            nth: self.nth.map(|_| 0),
        }
    }

    /// The text of a target that has one part only.
    fn simple_text(&self) -> Option<String> {
        let named = |kind: &str, value: &str| format!("{kind}={}", words::quote(value));
        let selector = |kind: &str, source: &str| {
            let is_bare = words::is_one_word(source) && source.parse().as_ref() == Ok(self);
            if is_bare { source.into() } else { named(kind, source) }
        };
        let text = match self {
            Self { reference: Some(number), .. } => format!("@e{number}"),
            Self { role: Some(role), name: Some(Words::Plain(name)), .. } => named(role, name),
            Self { label: Some(label), .. } => named("label", label),
            Self { words: Some(words), .. } => named("text", words),
            Self { css: Some(source), .. } => selector("css", source),
            Self { xpath: Some(source), .. } => selector("xpath", source),
            _ => return None,
        };
        (parse_part(&text).as_ref() == Ok(self)).then_some(text)
    }
}

/// Stands for a text that differs from run to run.
pub const VARIABLE: &str = "*";

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let target = match Value::deserialize(deserializer)? {
            Value::String(text) => text.parse().map_err(de::Error::custom)?,
            object @ Value::Object(_) => Self::deserialize(object).map_err(de::Error::custom)?,
            other => return Err(de::Error::custom(format!("{other} is not a target"))),
        };
        let scope = Self { within: target.within.clone(), nth: target.nth, ..Self::default() };
        if target == scope {
            return Err(de::Error::custom("a target needs a role, name, label, text, css or row"));
        }
        Ok(target)
    }
}

impl FromStr for Target {
    type Err = ParseError;

    /// `SCOPE >> TARGET` is the target inside the scope, which may be `row=CELL`.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.trim();
        if text.starts_with('{') {
            return serde_json::from_str(text).map_err(|_| ParseError::Target(text.into()));
        }
        let mut parts = split_scopes(text);
        let mut target = parse_part(parts.pop().unwrap_or_default())?;
        if let Some(cell) = parts.last().and_then(|part| part.strip_prefix("row=")) {
            target.row = Some(words::unquote(cell));
            parts.pop();
        }
        if !parts.is_empty() {
            target.within = Some(Box::new(parts.join(" >> ").parse()?));
        }
        Ok(target)
    }
}

/// Splits at each `>>` that is outside quotes and has something after it.
fn split_scopes(mut text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    loop {
        let quoted = text.split_once('=').and_then(|(_, value)| words::quoted_prefix(value));
        let first_sign = text.find('=').unwrap_or(0);
        let is_own = !text[..first_sign].contains(">>");
        let from = quoted.filter(|_| is_own).map_or(0, |(_, after)| text.len() - after.len());
        let separator = if text.starts_with("row=") { ">>" } else { " >> " };
        match text[from..].split_once(separator) {
            Some((before, rest)) if !rest.trim().is_empty() => {
                parts.push(text[..from + before.len()].trim());
                text = rest.trim();
            }
            _ => {
                parts.push(text);
                return parts;
            }
        }
    }
}

fn parse_part(text: &str) -> Result<Target, ParseError> {
    let none = Target::default();
    let number = text.strip_prefix("@e").or_else(|| text.strip_prefix("ref=e")).or_else(|| text.strip_prefix('e'));
    if let Some(number) = number.and_then(|digits| digits.parse().ok()) {
        return Ok(Target::reference(number));
    }
    // `[0-5]` is how other tools write a ref.
    let is_foreign_ref = text.strip_prefix('[').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    if text.is_empty() || text.starts_with('@') || is_foreign_ref {
        return Err(ParseError::Target(text.into()));
    }
    if text.starts_with('/') || text.starts_with("(/") {
        return Ok(Target { xpath: Some(text.into()), ..none });
    }
    let Some((kind, value)) = text.split_once('=').filter(|(kind, _)| kind.chars().all(char::is_alphabetic)) else {
        return Ok(Target::css(text));
    };
    let value = words::unquote(value);
    match kind.to_lowercase().as_str() {
        "css" => Ok(Target::css(value)),
        "xpath" => Ok(Target { xpath: Some(value), ..none }),
        "label" => Ok(Target { label: Some(value), ..none }),
        "text" => Ok(Target { words: Some(value), ..none }),
        role if ROLES.contains(&role) => Ok(Target::role(role, &value)),
        _ => Err(ParseError::Target(text.into())),
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let own = Self { row: None, within: None, ..self.clone() }.simple_text();
        let scope = self.within.as_ref().map(ToString::to_string);
        let row = self.row.as_ref().map(|cell| format!("row={}", words::quote(cell)));
        match own {
            Some(own) if scope.as_ref().is_none_or(|scope| !scope.starts_with('{')) => {
                f.write_str(&[scope, row, Some(own)].into_iter().flatten().collect::<Vec<_>>().join(" >> "))
            }
            _ => f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_target_can_be_a_scope() {
        let target: Target = "#filters >> row=\"a >> b\" >> text=Milestone".parse().unwrap();
        assert_eq!(json!(target), json!({ "row": "a >> b", "words": "Milestone", "within": { "css": "#filters" } }));
    }

    #[test]
    fn arrows_in_a_name_are_part_of_it() {
        for text in ["link=Next >>", "link=\"a >> b\""] {
            assert_eq!(text.parse::<Target>().unwrap().within, None, "{text}");
        }
    }

    #[test]
    fn a_target_with_no_short_form_reads_back_from_its_text() {
        let object = json!({ "role": "link", "name": { "pattern": "^a b", "flags": "i" }, "nth": -1, "within": "nav" });
        let target: Target = serde_json::from_value(object).unwrap();
        assert_eq!(target.to_string().parse(), Ok(target));
    }
}
