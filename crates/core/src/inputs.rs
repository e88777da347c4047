//! Named inputs, and the `{{placeholders}}` that stand for them.

use std::{fmt::Write, sync::LazyLock};

use chrono::{Days, Months, NaiveDate};
use indexmap::IndexMap;
use regex::Regex;
use serde::{Deserialize, Serialize};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{\{([^{}]+)\}\}").expect("a valid pattern"));

/// The form in which names compare: no case, spaces or punctuation.
pub fn key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The form in which names are shown: `First name` is `first_name`.
pub fn identifier(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

/// Values by name, in the order in which they were given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Inputs(IndexMap<String, String>);

impl Inputs {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.position(name).map(|index| self.0[index].as_str())
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        match self.position(name) {
            Some(index) => self.0[index] = value.into(),
            None => drop(self.0.insert(identifier(name), value.into())),
        }
    }

    /// These inputs with `other` laid over them.
    pub fn overlaid(&self, other: &Inputs) -> Self {
        self.iter().chain(other.iter()).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The text with each `{{name}}` of these inputs replaced. Other placeholders stay.
    pub fn fill(&self, text: &str) -> String {
        substitute(text, |name| self.get(name).map(String::from))
    }

    fn position(&self, name: &str) -> Option<usize> {
        let wanted = key(name);
        self.0.keys().position(|known| key(known) == wanted)
    }
}

impl<N: AsRef<str>, V: Into<String>> FromIterator<(N, V)> for Inputs {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut inputs = Self::default();
        pairs.into_iter().for_each(|(name, value)| inputs.set(name.as_ref(), value));
        inputs
    }
}

/// Replaces each placeholder that `value_of` knows, in one pass: a value is never read as a template.
pub fn substitute(text: &str, mut value_of: impl FnMut(&str) -> Option<String>) -> String {
    let replace = |found: &regex::Captures| value_of(found[1].trim()).unwrap_or_else(|| found[0].to_owned());
    PLACEHOLDER.replace_all(text, replace).into_owned()
}

pub fn placeholder(name: &str) -> String {
    format!("{{{{{name}}}}}")
}

/// The names inside the text's placeholders.
pub fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str().trim()))
}

/// A template's literal parts and placeholders, in order.
pub fn parts(template: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    let mut end = 0;
    for found in PLACEHOLDER.find_iter(template) {
        parts.push(Part::Literal(&template[end..found.start()]));
        parts.push(Part::Placeholder(template[found.start() + 2..found.end() - 2].trim()));
        end = found.end();
    }
    parts.push(Part::Literal(&template[end..]));
    parts
}

pub enum Part<'a> {
    Literal(&'a str),
    Placeholder(&'a str),
}

/// The values that are worked out anew for each run.
#[derive(Clone, Debug)]
pub struct Moment {
    pub today: NaiveDate,
    pub unique: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{{{{{0}}}}}` is not a date that can be worked out. Write it like {{{{today -1 month | %Y-%m}}}}")]
pub struct BadDate(String);

impl Moment {
    /// The text with `{{unique}}` and `{{today …}}` worked out.
    pub fn expand(&self, text: &str) -> Result<String, BadDate> {
        let mut bad = None;
        let expanded = substitute(text, |name| match name.to_lowercase().as_str() {
            "unique" => Some(self.unique.clone()),
            lower if is_date(lower) => self.date(name).or_else(|| {
                bad = Some(BadDate(name.into()));
                None
            }),
            _ => None,
        });
        bad.map_or(Ok(expanded), Err)
    }

    pub fn expand_all(&self, inputs: &Inputs) -> Result<Inputs, BadDate> {
        inputs.iter().map(|(name, value)| Ok((name, self.expand(value)?))).collect()
    }

    fn date(&self, expression: &str) -> Option<String> {
        static SHIFT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)^\s*([+-])\s*(\d{1,5})\s*(day|week|month|year)s?").expect("a valid pattern")
        });
        let (mut shifts, format) = expression[5..].split_once('|').unwrap_or((&expression[5..], "%Y-%m-%d"));
        let mut date = self.today;
        while !shifts.trim().is_empty() {
            let (whole, [sign, amount, unit]) = SHIFT.captures(shifts)?.extract();
            let amount: u32 = amount.parse().ok()?;
            let (days, months) = match unit.to_lowercase().as_str() {
                "day" => (amount, 0),
                "week" => (amount * 7, 0),
                "month" => (0, amount),
                _ => (0, amount * 12),
            };
            let (days, months) = (Days::new(days.into()), Months::new(months));
            date = match sign {
                "+" => date.checked_add_months(months)?.checked_add_days(days)?,
                _ => date.checked_sub_months(months)?.checked_sub_days(days)?,
            };
            shifts = &shifts[whole.len()..];
        }
        let mut text = String::new();
        write!(text, "{}", date.format(format.trim())).ok().map(|()| text)
    }
}

fn is_date(name: &str) -> bool {
    name.strip_prefix("today").is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '+', '-', '|']))
}

/// Whether the placeholder is worked out by the tool rather than given as an input.
pub fn is_built_in(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "unique" || name == "playground" || is_date(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_compare_without_case_spaces_or_punctuation() {
        let inputs = Inputs::from_iter([("First name", "Ann"), ("FIRST-NAME", "Bo")]);
        assert_eq!(inputs.iter().collect::<Vec<_>>(), [("first_name", "Bo")]);
        assert_eq!(inputs.fill("{{ firstName }} {{other}}"), "Bo {{other}}");
    }

    #[test]
    fn a_value_is_not_read_as_a_template() {
        assert_eq!(Inputs::from_iter([("a", "{{b}} $1"), ("b", "x")]).fill("{{a}}"), "{{b}} $1");
    }

    #[test]
    fn dates_are_worked_out() {
        let moment = Moment { today: "2024-03-31".parse().unwrap(), unique: "k3".into() };
        assert_eq!(moment.expand("{{today}} {{unique}}").unwrap(), "2024-03-31 k3");
        assert_eq!(moment.expand("{{today -1 month | %Y-%m}}").unwrap(), "2024-02");
        assert_eq!(moment.expand("{{Today +1 week + 2 days|%d/%m}}").unwrap(), "09/04");
        assert!(moment.expand("{{today -1 moon}}").is_err());
        assert!(moment.expand("{{today | %H:%Q}}").is_err());
    }
}
