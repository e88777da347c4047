//! The calls of `date` that lead from an input, or from a text that was read, to a value.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

use autobrowse_core::{
    date::{Spelling, convert_date, formats_in, readable_formats_in, spellings_in},
    text::pattern,
};
use regex::Regex;

use crate::code::{in_pattern, object, string};

/// As separate fields and calendars ask for them.
const PARTS: [&str; 9] = ["%Y", "%B", "%b", "%m", "%-m", "%d", "%-d", "%B %Y", "%Y年%-m月"];

pub(super) struct Conversion {
    pub code: String,
    /// An earlier conversion means the same. This one is taken only if the other runs rule that out.
    pub is_spare: bool,
}

/// From an input that is a date, to the value. `language` is the site's.
pub(super) fn of_input(code: &str, input: &str, value: &str, language: &str) -> Vec<Conversion> {
    let targets = [formats_in(language), PARTS.map(String::from).into()].concat();
    let formats = readable_formats_in(language);
    // Nobody knows an input's language, so the call says in which one the cases were written.
    let sources =
        formats.iter().filter_map(|format| Some((code.to_owned(), input, spellings_in(format, language).next()?)));
    conversions(sources, &targets, value, language)
}

/// From a date somewhere in a page's text, to the value. The rivals come first.
pub(super) fn of_text(code: &str, shown: &str, value: &str, language: &str) -> Vec<Conversion> {
    let formats = if shown.contains(char::is_numeric) { readable_formats_in(language) } else { Vec::new() };
    let sources = formats.iter().filter_map(|format| {
        let finder = finder_of(format);
        let date = first_match(&finder, shown)?;
        let flags = if finder.contains(r"\p{") { "u" } else { "" };
        Some((format!("part({code}, /{finder}/{flags})"), date, spellings_in(format, language).next()?))
    });
    let mut found = conversions(sources, &formats_in(language), value, language);
    found.sort_by_key(|conversion| conversion.is_spare);
    found
}

/// Each source is an expression, the date that it gives, and a way to read that.
fn conversions<'a>(
    sources: impl Iterator<Item = (String, &'a str, Spelling<'a>)>,
    targets: &'a [String],
    value: &str,
    language: &'a str,
) -> Vec<Conversion> {
    let (mut found, mut meanings) = (Vec::new(), Vec::new());
    for (code, date, from) in sources.filter(|(_, date, from)| convert_date(date, *from, *from).is_ok()) {
        let spellings = targets.iter().flat_map(|format| spellings_in(format, language));
        for to in spellings.filter(|to| convert_date(date, from, *to).is_ok_and(|written| written == value)) {
            // Only the order of day and month can be in doubt, and the language of a name such as April.
            let meaning = (order_of(from.format), order_of(to.format), to.language);
            found.push(Conversion { code: call(&code, from, to), is_spare: meanings.contains(&meaning) });
            meanings.push(meaning);
        }
    }
    found
}

fn call(code: &str, from: Spelling, to: Spelling) -> String {
    let named = [("from", from.language), ("to", to.language)].into_iter().filter(|(_, tag)| !tag.is_empty());
    let languages: Vec<_> = named.map(|(side, tag)| (side, string(tag))).collect();
    let last = if languages.is_empty() { String::new() } else { format!(", {}", object(languages)) };
    format!("date({code}, {}, {}{last})", string(from.format), string(to.format))
}

/// Each code of a format, with the text that follows it.
fn codes_of(format: &str) -> impl Iterator<Item = (&str, &str)> {
    format.split('%').skip(1).filter_map(|piece| piece.trim_start_matches('-').split_at_checked(1))
}

fn order_of(format: &str) -> String {
    codes_of(format).map(|(code, _)| code.replace('b', "B")).collect()
}

/// The source of a regular expression that finds a date of this format.
fn finder_of(format: &str) -> String {
    let part = |code| match code {
        "Y" => r"\d{4}",
        "B" | "b" => r"[\p{L}\p{M}]+\.?",
        _ => r"\d\d?",
    };
    let start = in_pattern(format.split('%').next().unwrap_or_default());
    codes_of(format).fold(start, |finder, (code, literal)| finder + part(code) + &in_pattern(literal))
}

fn first_match<'t>(finder: &str, text: &'t str) -> Option<&'t str> {
    static COMPILED: Mutex<BTreeMap<String, Regex>> = Mutex::new(BTreeMap::new());
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    // In a program, `\d` is an ASCII digit.
    let regex = compiled.entry(finder.into()).or_insert_with(|| pattern(&finder.replace(r"\d", "[0-9]")));
    regex.find(text).map(|found| found.as_str())
}
