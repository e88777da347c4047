//! Runs from before version 0.4.0 kept their pages only as snapshots. This gives each the words that it showed.

use std::sync::LazyLock;

use autobrowse_core::{
    event::{Event, Trace},
    page::Words,
    target::ROLES,
    text::{one_line, pattern},
};
use regex::Regex;

/// A control with its name, ref and state. A list's options ran to the end of its line or cell.
static CONTROL: LazyLock<Regex> = LazyLock::new(|| {
    let states = "checked|mixed|pressed|expanded|collapsed|selected|disabled|readonly|required|invalid";
    let roles = ROLES.join("|");
    pattern(&format!(
        r#"(?-u:\b)(?:{roles})(?: "(?<name>.*?)")? @e[0-9]+(?: type=[^ ]+)?(?: = "(?<value>(?:[^"\\]|\\.)*)")?(?: range [^ ]+)?(?: (?:{states})(?-u:\b))*(?: scrolled [0-9]+%)?(?: options: (?<options>[^|]*))?"#
    ))
});
static PREFIX: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:(?:#+|alert:|(?:alert)?dialog:)(?: |$))+"));

pub(crate) fn upgrade(mut trace: Trace) -> Trace {
    for timed in &mut trace.0 {
        if let Event::Command { outcome, .. } = &mut timed.event
            && outcome.words.is_none()
        {
            outcome.words = outcome.page.as_deref().map(words_of);
        }
    }
    trace
}

fn words_of(snapshot: &str) -> Words {
    let (header, body) = snapshot.split_once('\n').unwrap_or((snapshot, ""));
    let title = header.trim_start_matches("Page: ").rsplit_once('(').map_or("", |(title, _)| title.trim());
    let lines = body.lines().filter(|line| !line.starts_with("[… ") && !line.starts_with("[To see more"));
    let text = lines.map(|line| one_line(&PREFIX.replace(&CONTROL.replace_all(line, "$name"), "")));
    let held = CONTROL.captures_iter(body).flat_map(|control| [control.name("value"), control.name("options")]);
    Words {
        title: title.into(),
        text: text.collect::<Vec<_>>().join("\n"),
        of_controls: held.flatten().flat_map(|part| [part.as_str(), "\n"]).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_snapshot_gives_its_words() {
        let stored =
            "Page: Terms (http://a.example/)\n## See link \"the terms\" @e3\ntextbox \"Note\" @e1 = \"Sent\" required";
        let Words { title, text, of_controls } = words_of(stored);
        assert_eq!([title, text, of_controls], ["Terms", "See the terms\nNote", "Sent\n"]);
    }
}
