//! Reading the lines of a snapshot.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{fold, mentions, one_line};

/// A control with its name, ref and state. A list's options run to the end of its line or cell.
static CONTROL: LazyLock<Regex> = LazyLock::new(|| {
    let states = "checked|mixed|pressed|expanded|collapsed|selected|disabled|readonly|required|invalid";
    let roles = crate::target::ROLES.join("|");
    // ASCII classes: a Unicode word boundary would put every line with an accent on the slowest engine.
    let source = format!(
        r#"(?-u:\b)(?:{roles})(?: "(?<name>.*?)")? @e[0-9]+(?: type=[^ ]+)?(?: = "(?:[^"\\]|\\.)*")?(?: range [^ ]+)?(?: (?:{states})(?-u:\b))*(?: scrolled [0-9]+%)?(?: options: [^|]*)?"#
    );
    Regex::new(&source).expect("a valid pattern")
});
static PREFIX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:(?:#+|alert:|(?:alert)?dialog:)(?: |$))+").expect("a valid pattern"));

/// The words that a person sees on a line. What fields hold is left out: typing a text does not make a page show it.
pub fn plain_line(line: &str) -> String {
    one_line(&PREFIX.replace(&CONTROL.replace_all(line, "$name"), ""))
}

pub fn plain_text<S: AsRef<str>>(lines: &[S]) -> String {
    lines.iter().map(|line| plain_line(line.as_ref())).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Whether the lines show the text as whole words, in any case and across line and cell breaks.
pub fn shows<S: AsRef<str>>(lines: &[S], text: &str) -> bool {
    let flat = |text: &str| fold(&text.replace(" | ", " "));
    mentions(&flat(&plain_text(lines)), &flat(text))
}

/// Whether the line holds a control.
pub fn has_control(line: &str) -> bool {
    crate::text::REF.is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_values_are_not_text() {
        assert_eq!(
            plain_line("## See link \"the terms\" @e3, then button \"Go\" @e4 disabled"),
            "See the terms, then Go"
        );
        assert!(shows(&["Request", "received | today"], "request received today"));
        assert!(!shows(&["textbox \"Note\" @e1 = \"Request received\" required"], "Request received"));
    }
}
