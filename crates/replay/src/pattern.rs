//! Templates: filling them with values, and matching them against pages.

use autobrowse_core::{
    inputs::{Inputs, Moment, Part, parts, placeholder, placeholders, substitute},
    policy::path_matches,
    snapshot::plain_text,
    text::{fold, one_line},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use url::Url;

const URL_PART: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// What placeholders stand for in one run.
#[derive(Clone, Debug)]
pub struct Values {
    pub inputs: Inputs,
    pub moment: Moment,
    pub playground: Option<String>,
}

impl Values {
    pub(crate) fn get(&self, name: &str) -> Option<String> {
        match name {
            "*" | "?" | "#" => None,
            "playground" => self.playground.clone(),
            _ => self
                .inputs
                .get(name)
                .map(String::from)
                .or_else(|| self.moment.expand(&placeholder(name)).ok().filter(|value| *value != placeholder(name))),
        }
    }

    pub fn fill(&self, template: &str) -> String {
        substitute(template, |name| self.get(name))
    }

    /// Fills an address, encoding each value, except one that the address begins with.
    pub fn fill_url(&self, template: &str) -> String {
        let mut is_base = template.starts_with("{{");
        substitute(template, |name| {
            let value = self.get(name)?;
            Some(if std::mem::take(&mut is_base) { value } else { utf8_percent_encode(&value, URL_PART).to_string() })
        })
    }

    fn regex(&self, pattern: &str, flags: &str) -> Option<Regex> {
        let part = |part| match part {
            Part::Literal(text) => regex::escape(text),
            Part::Placeholder("*") => "[^|\n]*?".into(),
            Part::Placeholder("#") => "[0-9][0-9.,:]*".into(),
            Part::Placeholder("?") => "([^|\n]+?)".into(),
            Part::Placeholder(name) => {
                regex::escape(&self.get(name).map_or_else(|| placeholder(name), |value| one_line(&value)))
            }
        };
        Regex::new(&format!("(?{flags})^{}$", parts(pattern).into_iter().map(part).collect::<String>())).ok()
    }

    /// Whether the whole text fits the pattern, in any case.
    pub(crate) fn fits(&self, pattern: &str, text: &str) -> bool {
        let bare = |text: &str| fold(text).trim_end_matches([':', '*', ' ']).to_owned();
        if placeholders(pattern).any(|name| self.get(name).is_none()) {
            return self.regex(pattern, "is").is_some_and(|regex| regex.is_match(text));
        }
        bare(&self.fill(pattern)) == bare(text)
    }

    /// Whether a line of the page fits the pattern.
    pub(crate) fn is_shown<S: AsRef<str>>(&self, pattern: &str, lines: &[S]) -> bool {
        self.regex(pattern, "im").is_some_and(|regex| regex.is_match(&plain_text(lines)))
    }

    /// The value that the pattern reads, provided that the text offers just one.
    pub(crate) fn read(&self, pattern: &str, text: &str) -> Option<String> {
        let regex = self.regex(pattern, "im")?;
        let mut found = regex.captures_iter(text).filter_map(|captures| Some(captures.get(1)?.as_str().trim()));
        let first = found.next()?;
        found.all(|other| other == first).then(|| first.into())
    }

    /// Whether the address has the pattern's path and each of its query values.
    pub(crate) fn is_at(&self, pattern: &str, address: &str) -> bool {
        let Ok(url) = Url::parse(address) else { return false };
        let (rest, route) = pattern.split_once('#').unwrap_or((pattern, ""));
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let has = |(name, wanted): (&str, &str)| {
            url.query_pairs().any(|(key, value)| key == name && self.fits(wanted, &value))
        };
        path_matches(path, url.path())
            && query.split('&').filter_map(|pair| pair.split_once('=')).all(has)
            && (route.is_empty() || path_matches(route, route_of(&url)))
    }
}

/// The path that an app keeps after the `#`.
pub(crate) fn route_of(url: &Url) -> &str {
    url.fragment().and_then(|fragment| fragment.split('?').next()).unwrap_or_default()
}

/// Whether the template holds an input or an earlier read.
pub(crate) fn has_parameter(template: &str) -> bool {
    placeholders(template).any(|name| !matches!(name, "*" | "#" | "?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values() -> Values {
        let moment = Moment { today: "2027-01-02".parse().unwrap(), unique: "u".into() };
        Values {
            inputs: Inputs::from_iter([("q", "a&b \"c\"/.*"), ("user", "ann")]),
            moment,
            playground: Some("http://x".into()),
        }
    }

    #[test]
    fn values_in_addresses_are_encoded() {
        assert_eq!(
            values().fill_url("{{playground}}/s/{{q}}?d={{today}}"),
            "http://x/s/a%26b%20%22c%22%2F.%2A?d=2027-01-02"
        );
        assert!(values().is_at("/s/*?q={{q}}", "http://x/s/1?page=2&q=a%26b+%22c%22%2F.*"));
        assert!(!values().is_at("/s?q={{user}}", "http://x/s?q=joanna"));
    }

    #[test]
    fn an_input_matches_exactly() {
        assert!(values().fits("{{user}}", "Ann") && values().fits("{{user}}, {{*}}", "ann, Oslo"));
        assert!(!values().fits("{{user}}", "ann.lee") && !values().fits("{{user}}, {{*}}", "joann, Oslo"));
    }

    #[test]
    fn a_pattern_reads_one_value_or_none() {
        assert_eq!(values().read("{{user}} | {{*}} | ${{?}}", "bo | 1 | $2\nann | 3 | $4").as_deref(), Some("4"));
        assert_eq!(values().read("Total: {{?}}", "Total: 1\nTotal: 2"), None);
    }
}
