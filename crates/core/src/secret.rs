//! Secret values, and their removal from everything that leaves the executor.

use std::{fmt, sync::LazyLock};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use regex::{Match, Regex, RegexBuilder};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{inputs::key, policy::HostPattern};

/// The most digits that are taken to be in a longer number by chance.
const LONGEST_CHANCE_NUMBER: usize = 6;
/// Fewer characters of Base64 than this would be met by chance in any image or token.
const SHORTEST_BASE64: usize = 6;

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
    let words = ["pin", "pwd", "pw", "otp", "cvv", "cvc", "token", "secret", "senha", "heslo"];
    let parts = ["password", "passphrase", "passcode", "passwd", "apikey", "secretkey", "accesskey", "privatekey"];
    let in_other_languages = "passwort kennwort geheimzahl motdepasse contraseña contrasena palavrapasse wachtwoord \
        lösenord adgangskode passord salasana hasło jelszó şifre пароль パスワード 密码 密碼 비밀번호";
    let name_key = key(name);
    name_key == "pass"
        || crate::inputs::identifier(name).split('_').any(|word| words.contains(&word))
        || parts.into_iter().chain(in_other_languages.split(' ')).any(|part| name_key.contains(part))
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
        let groups: Vec<_> = all.iter().map(|secret| format!("({})", any_form(secret.value.trim()))).collect();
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
        let (mut redacted, mut copied, mut from) = (String::new(), 0, 0);
        while let Some(groups) = pattern.captures_at(text, from) {
            let found = groups.get(0).expect("the whole match");
            from = found.end();
            match groups.iter().skip(1).position(|group| group.is_some()) {
                Some(_) if is_part_of_a_number(text, found) => from = found.start() + 1,
                Some(index) => {
                    redacted.extend([&text[copied..found.start()], &mark(&self.all[index].name)]);
                    copied = found.end();
                }
                None => {}
            }
        }
        redacted + &text[copied..]
    }

    /// Redacts every string inside a JSON value.
    pub fn redact_json(&self, value: &mut Value) {
        if !self.all.is_empty() {
            each_text(value, &mut |text| *text = self.redact(text));
        }
    }

    /// Redacts every string inside a value. `None` if what is left no longer has the value's type.
    pub fn redact_all<T: Serialize + DeserializeOwned>(&self, value: T) -> Option<T> {
        if self.all.is_empty() { Some(value) } else { self.redact_into(&serde_json::to_value(value).ok()?) }
    }

    /// Reads JSON as a type, without secrets. `None` if what is left does not have that type.
    pub fn redact_into<T: DeserializeOwned>(&self, json: &Value) -> Option<T> {
        // The strings are known by their order.
        let read = |is_spared: &dyn Fn(usize) -> bool| {
            let (mut json, mut index) = (json.clone(), 0);
            each_text(&mut json, &mut |text| {
                if !is_spared(index) {
                    *text = self.redact(text);
                }
                index += 1;
            });
            serde_json::from_value::<T>(json).ok()
        };
        read(&|_| false).or_else(|| {
            // A secret may spell one of our own words, such as an event's name. Only the type can tell those from data.
            let mut suspects = Vec::new();
            each_text(&mut json.clone(), &mut |text| {
                suspects.push(text.chars().all(|c| c.is_ascii_alphabetic() || c == '_') && self.redact(text) != *text)
            });
            let is_ours = |index: usize| suspects[index] && read(&|other| other != index).is_none();
            let ours: Vec<_> = (0..suspects.len()).map(is_ours).collect();
            read(&|index| ours[index])
        })
    }
}

fn each_text(value: &mut Value, visit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_text(field, visit)),
        _ => {}
    }
}

/// A few digits turn up in other numbers by chance. A mark there would spoil the number, and give the secret away.
fn is_part_of_a_number(text: &str, found: Match) -> bool {
    static ESCAPE_AT_END: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(%(25)?|\\x|\\u[[:xdigit:]]{2})[[:xdigit:]]{2}[.-]?$").expect("a valid pattern"));
    let (before, after) = (&text[..found.start()], &text[found.end()..]);
    let (is_digit, joints) = (|c: char| c.is_ascii_digit(), ['.', '-']);
    let goes_on = after.strip_prefix(joints).unwrap_or(after).starts_with(is_digit);
    let began_earlier =
        || before.strip_suffix(joints).unwrap_or(before).ends_with(is_digit) && !ESCAPE_AT_END.is_match(before);
    found.len() <= LONGEST_CHANCE_NUMBER && found.as_str().chars().all(is_digit) && (goes_on || began_earlier())
}

/// What stands in for a secret's value.
pub fn mark(name: &str) -> String {
    format!("[secret:{name}]")
}

fn any_form(value: &str) -> String {
    [any_encoding(value)].into_iter().chain(in_base64(value)).collect::<Vec<_>>().join("|")
}

/// Patterns for the value in either Base64 alphabet: alone, or anywhere in a longer text, as in `user:password`.
fn in_base64(value: &str) -> impl Iterator<Item = String> {
    let pattern = |encoded: &str| -> String {
        let of_character = |c: char| match c {
            '+' => format!("(?:-|{})", any_encoding("+")),
            '/' => format!("(?:_|{})", any_encoding("/")),
            _ => c.into(),
        };
        encoded.chars().map(of_character).collect()
    };
    let alone = BASE64_STANDARD_NO_PAD.encode(value);
    let alone = match alone.len() {
        ..4 => None,
        4..SHORTEST_BASE64 => Some(format!(r"(?-u:\b){}(?-u:\b)", pattern(&alone))),
        _ => Some(pattern(&alone)),
    };
    // Three bytes make four characters, and those at either end share their bits with the text around.
    let inside = (0..3).filter_map(move |offset: usize| {
        let encoded = BASE64_STANDARD_NO_PAD.encode(" ".repeat(offset) + value);
        let own = &encoded[(offset * 4).div_ceil(3)..(offset + value.len()) * 4 / 3];
        (own.len() >= SHORTEST_BASE64).then(|| pattern(own))
    });
    alone.into_iter().chain(inside)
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
    value.chars().map(forms).collect()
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
    fn base64_is_removed_wherever_in_it_the_secret_begins() {
        use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
        let secrets = secrets(&[("pw", "tin?can>>>~77"), ("cvv", "123")]);
        for text in ["tin?can>>>~77", "a:tin?can>>>~77", "ann:tin?can>>>~77", "jo:tin?can>>>~77;", "123"] {
            for engine in [BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD] {
                assert!(secrets.redact(&engine.encode(text)).contains("[secret:"), "{text}");
            }
        }
        assert_eq!(secrets.redact("aMTIzb"), "aMTIzb");
    }

    #[test]
    fn a_few_digits_are_a_secret_only_outside_a_longer_number() {
        let secrets = secrets(&[("cvv", "123"), ("key", "23-skidoo")]);
        for text in ["A-41239", "1230", "123.50", "2027-123", "123123"] {
            assert_eq!(secrets.redact(text), text);
        }
        for text in ["123", "CVV123.", "n=4&cvv=123", "4111,123,12", "%22123%22", r"\u0022123"] {
            assert_eq!(secrets.redact(text), text.replace("123", "[secret:cvv]"));
        }
        assert_eq!(secrets.redact("4123-skidoo"), "41[secret:key]");
    }

    #[test]
    fn a_secret_that_spells_a_tag_is_removed_from_data_alone() {
        #[derive(Debug, PartialEq, Serialize, serde::Deserialize)]
        #[serde(tag = "kind", rename_all = "lowercase")]
        enum Note {
            Warning { data: Value },
        }
        let note = |text: &str| Note::Warning { data: serde_json::json!({ "kind": text, "event": text }) };
        assert_eq!(secrets(&[("pw", "warning")]).redact_all(note("warning")), Some(note("[secret:pw]")));
    }

    #[test]
    fn names_of_secrets() {
        for name in
            ["Password", "new password", "API key", "PIN", "Card CVV", "access_token", "Neues Passwort", "Mot de passe"]
        {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["Passenger", "Shipping", "Secretary", "Username", "Boarding pass", "Keyword"] {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
