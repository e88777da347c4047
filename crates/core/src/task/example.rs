//! The example answer under Output: JSON as people type it.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

/// Strings come first, so that nothing inside one is touched.
static LOOSE: LazyLock<Regex> = LazyLock::new(|| {
    let source = r#"(?x)
        (?<string>"(?:[^"\\\n]|\\.)*")
      | [“”](?<curly>[^“”\n]*)[“”] | '(?<single>[^'\n]*)'
      | (?<comment>//[^\n]* | \#[^\n]* | /\*(?s:.*?)\*/)
      | (?<colon>:\s*)?(?:\.\.\.|…)
      | <(?<placeholder>[^<>\n]*)>
      | (?<key>[\p{L}_]\w*)\s*:
      | (?<word>\p{L}\w*(?:\s*[/|]\s*\p{L}+)?)"#;
    Regex::new(source).expect("a valid pattern")
});
static STRAY_COMMA: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"("(?:[^"\\\n]|\\.)*")|,(\s*)(?:,\s*)*([}\]])"#).expect("a valid pattern"));

/// The example in the section's text, if it has one. An error carries the line, counted from 0.
pub(super) fn read(section: &str) -> Result<Option<Value>, (usize, String)> {
    let fence = ["```", "~~~"].into_iter().filter_map(|fence| section.find(fence)).min();
    let from = fence.unwrap_or(0);
    let opens = |&(at, c): &(usize, char)| {
        let rest = &section[from + at + c.len_utf8()..];
        let is_placeholder = rest.starts_with('{') || section[..from + at].ends_with('{');
        (c == '{' && !is_placeholder) || (c == '[' && (fence.is_some() || rest.trim_start().starts_with(['{', '"'])))
    };
    let Some((offset, _)) = section[from..].char_indices().find(opens) else { return Ok(None) };
    let start = from + offset;
    let tidied = LOOSE.replace_all(&section[start..], tidy);
    let json = STRAY_COMMA.replace_all(&tidied, "$1$2$3");
    let first = serde_json::Deserializer::from_str(&json).into_iter().next();
    first.transpose().map_err(|error: serde_json::Error| {
        let cause = error.to_string();
        let cause = cause.split(" at line").next().unwrap_or_default();
        let line = section[..start].matches('\n').count() + error.line().saturating_sub(1);
        (
            line,
            format!("the Output example is not JSON ({cause}). Correct it; its keys and types are the answer's shape"),
        )
    })
}

fn tidy(found: &Captures) -> String {
    let group = |name: &str| found.name(name).map(|text| text.as_str());
    let quoted = |text: &str| Value::from(text).to_string();
    if let Some(string) = group("string") {
        string.into()
    } else if let Some(text) = group("curly").or(group("single")) {
        quoted(text)
    } else if let Some(comment) = group("comment") {
        "\n".repeat(comment.matches('\n').count())
    } else if let Some(key) = group("key") {
        quoted(key) + ":"
    } else if let Some(kind) = group("placeholder").or(group("word")) {
        let kind = kind.to_lowercase();
        let has = |words: &[&str]| kind.split(|c: char| !c.is_alphabetic()).any(|word| words.contains(&word));
        match () {
            () if has(&["null", "none", "optional"]) => "null".into(),
            () if kind == "false" => kind,
            () if has(&["true", "bool", "boolean"]) => "true".into(),
            () if ["number", "int", "integer", "float"].contains(&kind.as_str()) => "0".into(),
            () if group("placeholder").is_some() || has(&["string", "str", "text"]) => quoted(&kind),
            () => found[0].into(),
        }
    } else {
        group("colon").map_or("", |_| ": null").into()
    }
}
