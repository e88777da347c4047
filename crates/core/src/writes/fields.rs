//! The fields of a request, and how two requests differ in them.

use std::{fmt, sync::LazyLock};

use crate::text::pattern;
use regex::Regex;
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::{
    answer::{number_in, plain},
    text::clip,
};

/// The names and values of a request's query and body. JSON is flattened, also where it is a field's value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields(pub Vec<(String, String)>);

/// What a GraphQL request does.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Query,
    Mutation(String),
}

/// The form in which an entered value is looked for: letters and digits, in lower case.
pub fn normalized(text: &str) -> String {
    crate::inputs::key(text)
}

impl Fields {
    pub fn of(url: &Url, content_type: &str, body: &str) -> Self {
        let mut fields = Self::default();
        url.query_pairs().for_each(|(name, value)| fields.add(format!("?{name}"), &value));
        let is_json = body.trim_start().starts_with(['{', '[']);
        if let Some((_, boundary)) = content_type.split_once("boundary=") {
            fields.add_parts(boundary.trim_matches('"'), body);
        } else if !is_json && (content_type.contains("urlencoded") || body.contains('=')) {
            form_urlencoded::parse(body.as_bytes()).for_each(|(name, value)| fields.add(name.into(), &value));
        } else if !body.is_empty() {
            fields.add(String::new(), body);
        }
        fields
    }

    fn add(&mut self, name: String, value: &str) {
        match serde_json::from_str(value) {
            Ok(json @ (Value::Object(_) | Value::Array(_))) => self.add_json(name, &json),
            _ => self.0.push((if name.is_empty() { "the body".into() } else { name }, value.replace("\r\n", "\n"))),
        }
    }

    fn add_json(&mut self, path: String, value: &Value) {
        match value {
            Value::Object(fields) => {
                let dot = if path.is_empty() { "" } else { "." };
                fields.iter().for_each(|(name, field)| self.add_json(format!("{path}{dot}{name}"), field));
            }
            Value::Array(items) => items.iter().for_each(|item| self.add_json(format!("{path}[]"), item)),
            scalar => self.add(path, &plain(scalar)),
        }
    }

    /// A file counts by its name.
    fn add_parts(&mut self, boundary: &str, body: &str) {
        static NAMES: LazyLock<Regex> = LazyLock::new(|| pattern(r#"; name="([^"]*)"(?:; filename="([^"]*)")?"#));
        for part in body.split(&format!("--{boundary}")) {
            if let Some((head, content)) = part.split_once("\r\n\r\n")
                && let Some(names) = NAMES.captures(head)
            {
                let content = content.strip_suffix("\r\n").unwrap_or(content);
                self.add(names[1].into(), names.get(2).map_or(content, |file| file.as_str()));
            }
        }
    }

    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    /// `None` if the request is no GraphQL, or does not show what it does.
    pub fn operation(&self) -> Option<Operation> {
        static MUTATION: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?m)(?:^|\})\s*mutation\b\s*(\w+)?[^{]*\{\s*(?:\w+\s*:\s*)?(\w+)"));
        static QUERY: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^(?:\s|#.*\n)*(?:(?:query|subscription|fragment)\b[^{]*)?\{\s*[\w.]"));
        let documents: Vec<_> =
            ["query", "[].query", "payload.query"].iter().flat_map(|name| self.values(name)).collect();
        let mutation = documents.iter().find_map(|document| MUTATION.captures(document));
        match mutation {
            Some(found) => Some(Operation::Mutation(found.get(1).or(found.get(2))?.as_str().into())),
            None => (!documents.is_empty() && documents.iter().all(|document| QUERY.is_match(document)))
                .then_some(Operation::Query),
        }
    }
}

/// Whether a field's value is the entered one, in whatever spelling a form gives it.
pub(super) fn is_same_value(value: &str, entered: &str) -> bool {
    let is_numeric = |text: &str| !text.contains(char::is_alphabetic);
    match (number_in(value), number_in(entered)) {
        (Some(sent), Some(wanted)) if is_numeric(value) && is_numeric(entered) => sent == wanted,
        _ => normalized(value) == normalized(entered),
    }
}

/// A field in which a program's write is not the recorded one.
#[derive(Debug, PartialEq)]
pub struct Difference {
    field: String,
    recorded: Vec<String>,
    sent: Vec<String>,
}

/// The fields that differ, apart from tokens and ids that are made anew for each run.
///
/// `is_given` says whether a value was entered, or stands in a reply of the site.
pub fn differences(recorded: &Fields, sent: &Fields, is_given: &dyn Fn(&str) -> bool) -> Vec<Difference> {
    static TOKEN_NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)[cx]srf|token|nonce|viewstate|eventvalidation"));
    static MADE_UP: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:\d{10,}|\d*\.\d{8,}|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\S*|[\w+/=.:|-]*[A-Za-z][\w+/=.:|-]*)$")
    });
    let mut names: Vec<&str> = Vec::new();
    for (name, _) in recorded.0.iter().chain(&sent.0) {
        names.extend((!names.contains(&name.as_str())).then_some(name.as_str()));
    }
    let is_made_up = |value: &String| value.len() > 3 && MADE_UP.is_match(value) && !is_given(value);
    let difference = |name: &str| {
        // A field that is empty says the same as one that is left out.
        let [recorded, sent] = [recorded, sent].map(|fields| {
            let mut values: Vec<_> = fields.values(name).filter(|value| !value.is_empty()).map(String::from).collect();
            values.sort();
            values
        });
        let only_in = |own: &[String], other: &[String]| -> Vec<String> {
            own.iter().filter(|value| !other.contains(value)).cloned().collect()
        };
        let (lost, new) = (only_in(&recorded, &sent), only_in(&sent, &recorded));
        let is_token = TOKEN_NAME.is_match(name) && lost.iter().chain(&new).all(|value| value.len() >= 8);
        // The recorded value may stand in a later reply, which echoes it. So the new value tells where they come from.
        let is_renewed = lost.len() == new.len() && (is_token || new.iter().all(is_made_up));
        (recorded.len() != sent.len() || !is_renewed).then(|| Difference { field: name.into(), recorded, sent })
    };
    names.into_iter().filter_map(difference).collect()
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |values: &[String]| match values {
            [] => "nothing".to_owned(),
            _ => clip(&values.iter().map(|value| format!("{value:?}")).collect::<Vec<_>>().join(", "), 200).into(),
        };
        let field = self.field.trim_start_matches('?');
        write!(f, "`{field}` is {}, and was {} in the run", shown(&self.sent), shown(&self.recorded))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn form(body: &str) -> Fields {
        Fields::of(&"http://shop.test/".parse().unwrap(), "", body)
    }

    fn differing(recorded: &str, sent: &str, given: &[&str]) -> Vec<String> {
        let found = differences(&form(recorded), &form(sent), &|value| given.contains(&value));
        found.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn another_quantity_is_named_by_its_field() {
        assert_eq!(differing("item=7&n=2", "item=7&n=1", &[]), ["`n` is \"1\", and was \"2\" in the run"]);
    }

    #[test]
    fn tokens_and_made_up_ids_may_differ() {
        let [recorded, sent] = [
            r#"{"csrf": "aaaaaaaa", "at": 1767225600123, "blocks": [{"key": "x7k2p"}]}"#,
            r#"{"csrf": "bbbbbbbb", "at": 1767225609999, "blocks": [{"key": "m1q9z"}]}"#,
        ];
        assert_eq!(differing(recorded, sent, &["bbbbbbbb"]), [""; 0]);
    }

    #[test]
    fn another_record_of_the_site_is_a_difference_however_its_id_looks() {
        assert_eq!(differing("run=5f2c9a1e77", "run=0b3d8c4f12", &["0b3d8c4f12"]).len(), 1);
    }

    #[test]
    fn a_box_that_is_not_ticked_is_a_difference() {
        assert_eq!(differing("a=1&terms=on", "a=1", &[]), ["`terms` is nothing, and was \"on\" in the run"]);
    }

    #[test]
    fn a_multipart_body_has_its_fields_and_file_names() {
        let body = "--B\r\nContent-Disposition: form-data; name=\"title\"\r\n\r\nMay\r\n--B\r\nContent-Disposition: form-data; name=\"doc\"; filename=\"a.txt\"\r\n\r\n...\r\n--B--";
        let fields = Fields::of(&"http://shop.test/".parse().unwrap(), "multipart/form-data; boundary=B", body);
        assert_eq!(fields.0, [("title".into(), "May".into()), ("doc".into(), "a.txt".into())]);
    }

    #[test]
    fn graphql_is_known_by_its_operation() {
        let operation = |document: &str| form(&serde_json::json!({ "query": document }).to_string()).operation();
        assert_eq!(operation("query Orders { orders { id } }"), Some(Operation::Query));
        assert_eq!(operation("mutation { a: pay(id: 1) { ok } }"), Some(Operation::Mutation("pay".into())));
        assert_eq!(operation("DELETE FROM orders"), None);
    }
}
