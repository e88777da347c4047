//! Splits a command line into words. Quotes group words; nothing else of a shell applies.

/// One word of a command.
#[derive(Clone, Debug)]
pub(crate) struct Word {
    /// The word without the quotes around it.
    pub text: String,
    /// The word as it was typed, after the white space that came before it.
    pub source: String,
    pub quoted: bool,
}

impl Word {
    /// A word that a shell has already separated.
    pub fn whole(text: &str) -> Self {
        Self { text: text.into(), source: format!(" {text}"), quoted: false }
    }

    pub fn is(&self, flag: &str) -> bool {
        !self.quoted && self.text == flag
    }
}

pub(crate) fn split(line: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut rest = line.trim();
    while !rest.is_empty() {
        let start = rest.trim_start();
        let (text, after, quoted) = match quoted_prefix(start) {
            Some((text, after)) => (text, after, true),
            None => {
                let (text, after) = start.split_at(bare_length(start));
                (text.into(), after, false)
            }
        };
        words.push(Word { text, source: rest[..rest.len() - after.len()].into(), quoted });
        rest = after;
    }
    words
}

/// The length of a word that does not begin with a quote. `kind="a b"`, `a[title="a b"]` and a JSON object are one word each.
fn bare_length(text: &str) -> usize {
    let mut objects = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    if text.starts_with("{\"") && objects.next().is_some_and(|object| object.is_ok()) {
        return objects.byte_offset();
    }
    if let Some((name, value)) = text.split_once('=')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
        && let Some((_, after)) = quoted_prefix(value)
    {
        return text.len() - after.len();
    }
    let first_space = text.find(char::is_whitespace).unwrap_or(text.len());
    let mut depth = 0_usize;
    for (index, c) in text.char_indices() {
        match c {
            '[' | '(' => depth += 1,
            ']' | ')' => depth = depth.saturating_sub(1),
            _ if c.is_whitespace() && depth == 0 => return index,
            _ => {}
        }
    }
    if depth == 0 { text.len() } else { first_space }
}

/// The quoted text at the start, and what follows it. A quote closes only at the end of a word, and backslashes
/// are literal except before the quote character.
pub(crate) fn quoted_prefix(text: &str) -> Option<(String, &str)> {
    let mark = text.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let mut content = String::new();
    let mut backslashes = 0;
    for (index, c) in text.char_indices().skip(1) {
        if c == mark {
            content.truncate(content.len() - usize::div_ceil(backslashes, 2));
            let after = &text[index + 1..];
            if backslashes % 2 == 0 && after.chars().next().is_none_or(char::is_whitespace) {
                return Some((content, after));
            }
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
        content.push(c);
    }
    None
}

pub(crate) fn unquote(text: &str) -> String {
    match quoted_prefix(text.trim()) {
        Some((content, "")) => content,
        _ => text.trim().into(),
    }
}

/// Whether the text reads back as itself when written without quotes.
pub(crate) fn is_plain(text: &str) -> bool {
    let awkward = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '[' | '(' | '>');
    !(text.is_empty() || text.starts_with("--") || text.contains(awkward))
}

/// Whether a selector reads back as one word, with its brackets closed, and as nothing but a selector.
pub(crate) fn is_one_word(selector: &str) -> bool {
    let is_reserved = selector.starts_with(['-', '"', '\'', '{']) || selector.contains(">>");
    !is_reserved && split(&format!("{selector} ] )")).first().is_some_and(|word| word.text == selector)
}

/// The text as one word.
pub fn quote(text: &str) -> String {
    if is_plain(text) {
        return text.into();
    }
    let mut quoted = String::from('"');
    let mut backslashes = 0;
    for c in text.chars() {
        if c == '"' {
            quoted.push_str(&"\\".repeat(backslashes + 1));
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
        quoted.push(c);
    }
    quoted + &"\\".repeat(backslashes) + "\""
}
