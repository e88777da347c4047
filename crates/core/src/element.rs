//! What is recorded about an element, so that it can be found again on another visit.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::target::Target;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Element {
    /// Its ref in the session that described it.
    #[serde(rename = "ref")]
    pub reference: u32,
    pub role: String,
    pub name: String,
    /// Targets that matched this element alone when it was described, most durable first.
    pub locators: Vec<String>,
    /// Tag, identifying attributes, form and section: the evidence when no locator fits any more.
    pub traits: IndexMap<String, String>,
    /// The texts of its row, if it stands in a list of like rows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub row: Vec<String>,
    /// Whether it is one of several like items, so that acting on it was a choice.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub choice: bool,
    /// Whether it stands in one of several like records, which have data beside it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_record: bool,
    /// The names of other controls of its role, which it must never be mistaken for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<String>,
}

impl Element {
    /// The best target that holds no ref.
    pub fn durable(&self) -> Target {
        let located = self.locators.iter().find_map(|locator| locator.parse().ok());
        located.unwrap_or_else(|| Target::role(&self.role, &self.name))
    }

    pub fn trait_of(&self, name: &str) -> Option<&str> {
        self.traits.get(name).map(String::as_str)
    }
}

impl std::fmt::Display for Element {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.name.as_str() {
            "" => f.write_str(&self.role),
            name => write!(f, "{} \"{}\"", self.role, crate::text::clip(name, 80)),
        }
    }
}
