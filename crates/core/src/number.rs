//! Reads the one number in a page's text, as the page's language writes it. Doubt is an error.
//!
//! The export's `text.js` follows these rules, and both are tried on `tests/numbers.json`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::{
    locale::{Language, Marks, ScaleWord, with_ascii_digits},
    text::{one_line, whole_matches},
};

/// Unlike a point or a comma, it never groups.
const ARABIC_DECIMAL_MARK: char = '٫';
const RAISED_DIGITS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹";

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Unknown,
    DecimalPoint,
    /// A decimal comma, and a point between thousands.
    PointGroups,
    /// A decimal comma, and a space between thousands.
    SpaceGroups,
    /// The region has a decimal comma and its language a point, as in `en-DE`. Pages follow either.
    Disputed,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Doubt {
    #[error("does not hold exactly one number")]
    NotOne,
    #[error("leaves doubt whether its point or comma marks decimals or thousands")]
    Marks,
    #[error("leaves doubt whether its number is negative")]
    Sign,
    #[error("leaves doubt whether its number counts thousands or millions")]
    Scale,
}

macro_rules! pattern {
    ($source:literal) => {{
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new($source).expect("a valid pattern"));
        &*PATTERN
    }};
}

impl Style {
    fn of(language: &Language) -> Self {
        match language.marks() {
            None => Self::Unknown,
            Some([own, _]) if own.decimal != ',' => Self::DecimalPoint,
            Some([_, usual]) if usual.decimal != ',' => Self::Disputed,
            Some(both) if both.iter().any(|Marks { group, .. }| *group == '.') => Self::PointGroups,
            Some(_) => Self::SpaceGroups,
        }
    }

    /// Whether the mark in `1.250` or `1,250` groups thousands. Many pages say that they are English and are not, so
    /// the currency has a say.
    fn groups_by(self, mark: char, before: &str, after: &str) -> Result<bool, Doubt> {
        match (self, mark) {
            (Self::PointGroups, _) => Ok(mark == '.'),
            (Self::SpaceGroups, ',') => Ok(false),
            (Self::SpaceGroups | Self::Disputed, _) => Err(Doubt::Marks),
            (Self::DecimalPoint, ',') => Ok(true),
            _ if after.trim_start().starts_with('€') => Err(Doubt::Marks),
            (_, ',') => Ok(true),
            _ if before.trim_end().ends_with('€') => Err(Doubt::Marks),
            (Self::Unknown, _) if !before.ends_with(['$', '£']) => Err(Doubt::Marks),
            _ => Ok(false),
        }
    }
}

/// `language` is the page's `lang`, and empty if it has none.
pub fn read_number(text: &str, language: &str) -> Result<Value, Doubt> {
    let language = Language::of(language);
    let style = Style::of(&language);
    let text = in_plain_characters(text);
    let written = match style {
        Style::Unknown | Style::DecimalPoint => {
            pattern!(r"[0-9]+(?:[.,٫'’\u{a0}\u{202f}\u{2009}][0-9]+)*|\B[.٫][0-9]+")
        }
        _ => pattern!(r"[0-9]+(?:[.,٫'’\s][0-9]+)*|\B[.,٫][0-9]+"),
    };
    let found = written.find(&text).ok_or(Doubt::NotOne)?;
    let (before, after) = (&text[..found.start()], &text[found.end()..]);
    let (cents, after) = raised_cents(before, after).map_or((None, after.into()), |(cents, rest)| (Some(cents), rest));
    // One raised digit after a letter belongs to a unit, as in m².
    if [before, &after].iter().any(|side| pattern!(r"\p{Nd}|(?:^|\P{L})\p{N}").is_match(side)) {
        return Err(Doubt::NotOne);
    }
    let digits = match (without_groups(found.as_str(), |mark| style.groups_by(mark, before, &after))?, cents) {
        (digits, None) => digits,
        (digits, Some(_)) if digits.contains('.') => return Err(Doubt::NotOne),
        (digits, Some(cents)) => format!("{digits}.{cents}"),
    };
    let sign = if is_negative(before, &after, digits.contains('.'), &language)? { "-" } else { "" };
    let exponent = exponent(before, &after, &language)?;
    let number: f64 = format!("{sign}{digits}e{exponent}").parse().map_err(|_| Doubt::NotOne)?;
    Ok(if number.fract() == 0.0 && number.abs() < 9e15 { (number as i64).into() } else { number.into() })
}

/// The text with ASCII for the digits, marks and brackets of other scripts, and without direction marks.
pub fn in_plain_characters(text: &str) -> String {
    if text.is_ascii() {
        return text.into();
    }
    let text = pattern!(r"\p{Cf}").replace_all(text, "");
    // Between narrow digits, a wide comma is a sentence's.
    let text = pattern!("([０-９])，").replace_all(&text, "$1,");
    let plain = |c| match c {
        '．' => '.',
        '（' => '(',
        '）' => ')',
        '％' | '٪' => '%',
        '٬' => '’',
        other => other,
    };
    with_ascii_digits(&text).chars().map(plain).collect()
}

/// The cents of a price such as `$68⁵⁰` or `68€⁵⁰`, and what follows the number without them. With no currency, raised
/// digits may be a power or a footnote.
fn raised_cents(before: &str, after: &str) -> Option<(String, String)> {
    let (_, [sign, raised, rest]) = pattern!(r"(?s)^[.,]?(\p{Sc}?)([⁰¹²³⁴-⁹]{2})(.*)").captures(after)?.extract();
    let after = format!("{sign}{rest}");
    let units = [
        pattern!(r"(?:\p{Sc}|(?:^|\P{L})([A-Z]{3}))[\s\p{Pd}−]*$").captures(before),
        pattern!(r"^\s*(?:\p{Sc}|([A-Z]{3})(?:$|\P{L}))").captures(&after),
    ];
    let is_code = |code: regex::Match| iso_currency::Currency::from_code(code.as_str()).is_some();
    let is_price = units.iter().flatten().any(|unit| unit.get(1).is_none_or(is_code));
    let value = |digit| RAISED_DIGITS.chars().position(|own| own == digit).map(|value| value.to_string());
    is_price.then(|| (raised.chars().filter_map(value).collect(), after.clone()))
}

/// The digits, with a point before the decimals.
fn without_groups(written: &str, groups_by: impl Fn(char) -> Result<bool, Doubt>) -> Result<String, Doubt> {
    let marks: Vec<_> = written.chars().filter(|c| !c.is_ascii_digit()).collect();
    let decimal_mark = match marks[..] {
        [mark @ ('.' | ',')] if pattern!(r"^[1-9][0-9]{0,2}.[0-9]{3}$").is_match(written) => {
            (!groups_by(mark)?).then_some(mark)
        }
        [ref earlier @ .., mark @ ('.' | ',' | ARABIC_DECIMAL_MARK)] if !earlier.contains(&mark) => Some(mark),
        _ => None,
    };
    let (whole, decimals) = decimal_mark.and_then(|mark| written.rsplit_once(mark)).unwrap_or((written, ""));
    let group_marks = &marks[..marks.len() - usize::from(decimal_mark.is_some())];
    // Pairs of digits are India's lakhs and crores.
    let is_grouped = pattern!(r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:[^0-9][0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})$");
    if !is_grouped.is_match(whole) || group_marks.windows(2).any(|pair| pair[0] != pair[1]) {
        return Err(Doubt::NotOne);
    }
    let whole: String = whole.chars().filter(char::is_ascii_digit).collect();
    Ok(if decimals.is_empty() { whole } else { format!("{whole}.{decimals}") })
}

fn is_negative(before: &str, after: &str, has_decimals: bool, language: &Language) -> Result<bool, Doubt> {
    let has_currency = pattern!(r"\p{Sc}").is_match(&format!("{before}{after}"));
    let [before, after] = [before, after]
        .map(|side| pattern!(r"\p{Lu}{0,2}\p{Sc}\s*|\b[A-Z]{3}\s+|%").replace_all(side, "").into_owned());
    // A dash that follows a letter joins, as in R-12.
    if pattern!(r"(?:^|[^\p{L}\p{Pd}])(?:\p{Pd}|−\s*)$").is_match(&before) {
        return Ok(true);
    }
    let has_loose_sign = pattern!(r"\p{Pd}\s+$|\p{Pd}{2}$|[−▼↓]\s*$").is_match(&before)
        || pattern!(r"^[\p{Pd}−](?:\s|$)|^\s*(?:[\p{Pd}−]|CR|DR|Cr|Dr)\s*$").is_match(&after);
    // Japanese accounts put a triangle before a loss, where others put it before a gain.
    let has_loose_sign = has_loose_sign || (language.may_be("ja") && before.trim_end().ends_with(['▲', '△']));
    let inside = before.trim_end().strip_suffix('(').zip(after.trim_start().strip_prefix(')'));
    match inside {
        _ if has_loose_sign => Err(Doubt::Sign),
        None => Ok(false),
        // Accounts put losses in brackets, and labels put counts there.
        Some((lead, _)) => match (lead.trim().is_empty(), has_currency || has_decimals) {
            (true, true) => Ok(true),
            (false, false) => Ok(false),
            _ => Err(Doubt::Sign),
        },
    }
}

/// Only `k` means the same everywhere: `m` may be metres, and a billion differs by language. The words that are listed
/// here count on every page, since many pages name no language or the wrong one.
fn exponent(before: &str, after: &str, language: &Language) -> Result<u8, Doubt> {
    if pattern!(r"^[kK](?:$|[^\p{L}/])").is_match(after) {
        return Ok(3);
    }
    let is_money = pattern!(r"\p{Sc}").is_match(&format!("{before}{after}"));
    let is_scaled = pattern!(r"^(?:[mbBT]|\s*[kKM])(?:$|[^\p{L}/²³])|^\s*[百千万萬億亿兆천만억]").is_match(after)
        || (is_money && pattern!(r"^\s*(?:[mbBT]|MM)(?:$|\P{L})").is_match(after))
        || pattern!(
            r"(?i)^\s*(?:(?:thousand|tausend|lakh|crore|[mb]illi[oóa][nr]|trillion|mil[hjl]?[oõó]|тыс|млн|млрд)|(?:bn|mn|mln|mld|mio|mrd|tsd|tys|mil)(?:$|\P{L}))"
        )
        .is_match(after);
    if is_scaled || has_own_scale_word(before, after, language) { Err(Doubt::Scale) } else { Ok(0) }
}

fn has_own_scale_word(before: &str, after: &str, language: &Language) -> bool {
    let [before, after] = [before, after].map(one_line);
    if !format!("{before}{after}").contains(char::is_alphabetic) {
        return false;
    }
    language.scale_words().iter().any(|ScaleWord { word, leads }| {
        let side = if *leads { &before } else { &after };
        // The case of one letter tells millions from metres.
        let [side, word] =
            [side, word].map(|text| if word.chars().count() > 1 { text.to_lowercase() } else { text.clone() });
        whole_matches(&side, &word).any(|at| if *leads { at + word.len() == side.len() } else { at == 0 })
    })
}
