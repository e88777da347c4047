//! How a step found its element, as a target and the evidence that heals it.

use autobrowse_core::{
    skill::KnownElement,
    target::{Target, VARIABLE, Words},
};
use serde_json::Value;

use super::{
    Gap, Translated,
    stored::Aim,
    templates::{Scope, has_wildcard},
};
use crate::code::{object, string};

/// Roles whose elements were found by their text.
const TEXT_ROLES: [&str; 6] = ["", "text", "cell", "listitem", "heading", "row"];

/// A target as the program writes it.
pub(super) struct Aimed {
    /// With `*` for each text that is made while the program runs.
    pub outline: Target,
    /// The expressions of those texts, and of patterns, by their field.
    expressions: Vec<(&'static str, String)>,
    /// The cell that names its row, where that is known only by a pattern.
    row_cell: Option<String>,
    pub element: Option<KnownElement>,
}

impl Aimed {
    pub fn parse(text: &str) -> Translated<Self> {
        let outline = text.parse().map_err(|error| Gap(format!("in skill.json, {error}")))?;
        Ok(Self::of(outline))
    }

    fn of(outline: Target) -> Self {
        Self { outline, expressions: Vec::new(), row_cell: None, element: None }
    }

    /// The target as commands write it, unless a value is part of it.
    pub fn constant_text(&self) -> Option<String> {
        let text = self.outline.to_string();
        let is_variable = |(field, _): &(&str, String)| self.fields().get(field).is_some_and(|text| text == VARIABLE);
        (!self.expressions.iter().any(is_variable)).then_some(text)
    }

    fn fields(&self) -> Value {
        serde_json::json!(self.outline)
    }

    /// The text form where that spells its parts as they are, since only then do they count as constants.
    pub fn code(&self) -> String {
        let short = match &self.outline {
            Target { role: Some(role), name: Some(Words::Plain(name)), .. } => format!("{role}={name}"),
            Target { words: Some(words), .. } => format!("text={words}"),
            Target { css: Some(selector), .. } => selector.clone(),
            _ => return self.object(),
        };
        if self.expressions.is_empty() && short.parse().as_ref() == Ok(&self.outline) {
            string(&short)
        } else {
            self.object()
        }
    }

    pub fn object(&self) -> String {
        let written = |(field, value): (&String, &Value)| {
            let expression = self.expressions.iter().find(|(name, _)| name == field).map(|(_, code)| code.clone());
            (field.clone(), expression.unwrap_or_else(|| value.as_str().map_or_else(|| value.to_string(), string)))
        };
        object(self.fields().as_object().into_iter().flatten().map(written))
    }

    /// A target that may be asked for while the element is not there.
    pub fn sign(&self) -> String {
        self.row_cell.clone().unwrap_or_else(|| self.code())
    }

    pub fn looks_up_row(&self) -> bool {
        self.row_cell.is_some()
    }
}

impl Scope<'_> {
    pub fn aim(&self, aim: &Aim) -> Translated<Aimed> {
        let mut aimed = match (aim.locators.first(), aim.nth) {
            (Some(locator), Some(nth)) => {
                let nth = Some(i32::try_from(nth).unwrap_or(i32::MAX));
                return Ok(Aimed::of(Target { nth, ..Aimed::parse(locator)?.outline }));
            }
            (Some(locator), None) if aim.name.is_empty() => Aimed::parse(locator)?,
            _ if aim.name.is_empty() && aim.role.is_empty() => {
                return Err(Gap("a step of skill.json has no target".into()));
            }
            _ => self.named(aim),
        };
        if let Some(row) = &aim.row {
            self.put_in_row(&mut aimed, row);
        }
        let has_value = self.has_value(&aim.name);
        aimed.element = Some(KnownElement {
            role: aim.role.clone(),
            name: if has_value || has_wildcard(&aim.name) { String::new() } else { aim.name.clone() },
            locators: aim.locators.clone(),
            choice: aim.choice || has_value,
            traits: aim.traits.clone(),
            others: aim.others.clone(),
        });
        Ok(aimed)
    }

    fn named(&self, aim: &Aim) -> Aimed {
        let variable = || Words::Plain(VARIABLE.into());
        let (words, expression) = if has_wildcard(&aim.name) {
            (self.constant_line(&aim.name).unwrap_or_else(variable), Some(self.line(&aim.name)))
        } else if self.has_value(&aim.name) {
            (variable(), Some(self.text(&aim.name).to_string()))
        } else {
            (Words::Plain(aim.name.clone()), None)
        };
        let role = Some(aim.role.clone());
        let (field, outline) = match aim.name.as_str() {
            "" | "{{*}}" if !aim.role.is_empty() => return Aimed::of(Target { role, ..Target::default() }),
            _ if TEXT_ROLES.contains(&aim.role.as_str()) => ("text", Target { text: Some(words), ..Target::default() }),
            _ => ("name", Target { role, name: Some(words), ..Target::default() }),
        };
        Aimed { expressions: expression.map(|code| (field, code)).into_iter().collect(), ..Aimed::of(outline) }
    }

    fn put_in_row(&self, aimed: &mut Aimed, row: &str) {
        let expression = if has_wildcard(row) {
            // A target names its row by a whole cell, so that cell is read first.
            let cell = object([("text", self.line(row))]);
            format!("await page.text({})", aimed.row_cell.insert(cell))
        } else if self.has_value(row) {
            self.text(row).to_string()
        } else {
            aimed.outline.row = Some(row.into());
            return;
        };
        aimed.outline.row = Some(VARIABLE.into());
        aimed.expressions.push(("row", expression));
    }
}
