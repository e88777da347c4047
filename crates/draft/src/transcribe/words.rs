//! The site's own words in a text, apart from the data among them.

use std::sync::LazyLock;

use autobrowse_core::text::{pattern, whole_matches};
use regex::Regex;

use super::moves::Run;

/// The longest stretch of the text that holds no input, number, date or quotation.
pub(super) fn own_words(run: &Run, text: &str) -> Option<String> {
    static DATA: LazyLock<Regex> = LazyLock::new(|| {
        let calendar = r"(jan|febr)uary|march|april|may|june|july|august|(septem|octo|novem|decem)ber|\w+day|[ap]\.?m";
        pattern(&format!(r#"(?i)\S*[\d@]\S*|["“„«][^"”“»]*["”“»]|\B['‘].*['’]\B|\b({calendar})\b"#))
    });
    let mut values: Vec<_> =
        run.inputs().iter().map(|(_, value)| value.trim()).filter(|value| !value.is_empty()).collect();
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    let without_inputs = values.into_iter().fold(text.to_owned(), |mut text, value| {
        // Lower case of ASCII keeps every position.
        let (lower, value) = (text.to_ascii_lowercase(), value.to_ascii_lowercase());
        for at in whole_matches(&lower, &value).collect::<Vec<_>>().into_iter().rev() {
            text.replace_range(at..at + value.len(), " 0 ");
        }
        text
    });
    let stretches = DATA.split(&without_inputs).map(|words| words.trim_matches(|c: char| !c.is_alphanumeric()));
    stretches.max_by_key(|words| words.len()).filter(|words| words.len() > 4).map(String::from)
}

/// Only suggests which of a page's sentences to take first.
pub(super) fn speaks_of_lack(words: &str) -> bool {
    static LACK: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)\b(no|not|none|nothing|empty|sorry|keine?|aucune?|ning[uú]n)\b|n't"));
    LACK.is_match(words)
}
