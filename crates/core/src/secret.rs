//! Secret values, and their removal from everything that leaves the executor.

use std::fmt;

use regex::{Captures, Regex, RegexBuilder};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{inputs::key, policy::HostPattern};

#[derive(Clone)]
pub struct Secret {
    pub name: String,
    pub value: String,
    /// The hosts whose fields may receive it.
    pub domains: Vec<HostPattern>,
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secret({})", self.name)
    }
}

/// Whether an input of this name is a secret without being declared one.
pub fn is_secret_name(name: &str) -> bool {
    let words = ["pin", "pwd", "pw", "otp", "cvv", "cvc", "token", "secret"];
    let parts = ["password", "passphrase", "passcode", "passwd", "apikey", "secretkey", "accesskey", "privatekey"];
    let name_key = key(name);
    name_key == "pass"
        || crate::inputs::identifier(name).split('_').any(|word| words.contains(&word))
        || parts.iter().any(|part| name_key.contains(part))
}

/// The variable that holds a secret for which the task names none.
pub(crate) fn variable_for(name: &str) -> String {
    // PWD is the shell's own.
    if key(name) == "pwd" { "AUTOBROWSE_PWD".into() } else { name.to_uppercase() }
}

/// A run's secrets, with the one function that removes them from text.
#[derive(Clone, Debug, Default)]
pub struct Secrets {
    all: Vec<Secret>,
    pattern: Option<Pattern>,
}

#[derive(Clone)]
struct Pattern(Regex);

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Pattern")
    }
}

impl Secrets {
    pub fn new(mut all: Vec<Secret>) -> Self {
        all.retain(|secret| !secret.value.trim().is_empty());
        // Longest first, so that a secret which begins another leaves no tail of it.
        all.sort_by_key(|secret| std::cmp::Reverse(secret.value.len()));
        let groups: Vec<_> = all.iter().map(|secret| format!("({})", any_encoding(&secret.value))).collect();
        // A mark that is already there matches first and stays, so that redacting twice changes nothing.
        let names: Vec<_> = all.iter().map(|secret| regex::escape(&mark(&secret.name))).collect();
        let pattern = (!all.is_empty()).then(|| {
            let source = format!("{}|{}", names.join("|"), groups.join("|"));
            Pattern(RegexBuilder::new(&source).size_limit(usize::MAX).build().expect("escaped text is a valid pattern"))
        });
        Self { all, pattern }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Secret> {
        self.all.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Secret> {
        self.all.iter().find(|secret| key(&secret.name) == key(name))
    }

    /// These secrets and `more`; on equal names the existing one stays.
    pub fn with(&self, more: &Secrets) -> Self {
        Self::new(self.iter().chain(more.iter().filter(|new| self.get(&new.name).is_none())).cloned().collect())
    }

    pub fn redact(&self, text: &str) -> String {
        let Some(Pattern(pattern)) = &self.pattern else { return text.into() };
        let replaced = pattern.replace_all(text, |found: &Captures| {
            match found.iter().skip(1).position(|group| group.is_some()) {
                Some(index) => mark(&self.all[index].name),
                None => found[0].to_owned(),
            }
        });
        replaced.into_owned()
    }

    /// Redacts every string inside a JSON value.
    pub fn redact_json(&self, value: &mut Value) {
        match value {
            _ if self.all.is_empty() => {}
            Value::String(text) => *text = self.redact(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(fields) => fields
                .iter_mut()
                .filter(|(name, _)| !matches!(name.as_str(), "kind" | "event"))
                .for_each(|(_, field)| self.redact_json(field)),
            _ => {}
        }
    }

    /// Redacts every string inside a value. `None` if what is left no longer has the value's type.
    pub fn redact_all<T: Serialize + DeserializeOwned>(&self, value: T) -> Option<T> {
        if self.all.is_empty() {
            return Some(value);
        }
        let mut json = serde_json::to_value(value).ok()?;
        self.redact_json(&mut json);
        serde_json::from_value(json).ok()
    }
}

/// What stands in for a secret's value.
pub fn mark(name: &str) -> String {
    format!("[secret:{name}]")
}

/// Matches the value with each character plain, URL-encoded, HTML-escaped or JSON-escaped: encoders differ in
/// which characters they leave alone.
fn any_encoding(value: &str) -> String {
    let forms = |c: char| {
        let mut bytes = [0; 4];
        let plain = c.encode_utf8(&mut bytes);
        if c.is_ascii_alphanumeric() {
            return plain.to_owned();
        }
        let percent: String = plain.bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
        let json: String = c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\+u{unit:04x}")).collect();
        let named = match c {
            '&' => "&amp;|",
            '<' => "&lt;|",
            '>' => "&gt;|",
            '"' => r#"&quot;|\\+"|"#,
            '\'' => r"&apos;|\\+'|",
            '\\' => r"\\+|",
            '/' => r"\\+/|",
            ' ' => r"\+| *|",
            '\n' => r"\\+n|\s|",
            '\t' => r"\\+t|\s|",
            _ => "",
        };
        let code = u32::from(c);
        format!("(?:(?i:{percent}|{json}|&#0*{code};|&#x0*{code:x};)|{named}{})", regex::escape(plain))
    };
    value.trim().chars().map(forms).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(pairs: &[(&str, &str)]) -> Secrets {
        let secret =
            |(name, value): &(&str, &str)| Secret { name: name.to_string(), value: value.to_string(), domains: vec![] };
        Secrets::new(pairs.iter().map(secret).collect())
    }

    #[test]
    fn every_encoding_is_removed() {
        let secrets = secrets(&[("pw", "a&b \"c\"/é")]);
        for text in [
            "a&b \"c\"/é",
            "a%26b%20%22c%22%2F%C3%A9",
            "a%26b+%22c%22/%c3%a9",
            "a&amp;b &quot;c&quot;&#x2F;&#233;",
            r#"a\u0026b \"c\"\/\u00e9"#,
        ] {
            assert_eq!(secrets.redact(&format!("<{text}>")), "<[secret:pw]>", "{text}");
        }
    }

    #[test]
    fn a_prefix_leaves_no_tail_and_marks_stay() {
        let secrets = secrets(&[("short", "secret"), ("long", "secret-tail")]);
        let once = secrets.redact("secret-tail secret");
        assert_eq!(once, "[secret:long] [secret:short]");
        assert_eq!(secrets.redact(&once), once);
    }

    #[test]
    fn names_of_secrets() {
        for name in ["Password", "new password", "API key", "PIN", "Card CVV", "access_token"] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["Passenger", "Shipping", "Secretary", "Username", "Boarding pass", "Keyword"] {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
