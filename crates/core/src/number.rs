//! Reads the one number in a page's text, as the page's language writes it. Doubt is an error.
//!
//! The export's `text.js` follows these rules, and both are tried on `tests/numbers.json`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// Languages with a decimal comma, in which a point groups thousands.
const POINT_GROUPS: &str = "az bs ca da de el es eu gl hr id is it mk nl pt ro sl sr tr vi";
/// Languages with a decimal comma, in which a space does.
const SPACE_GROUPS: &str = "af be bg cs et fi fr hu hy ka kk lt lv nb nn no pl ru sk sq sv uk uz";
/// Regions that write a decimal point, unlike the rest of their language.
const POINT_REGIONS: &str = "de-ch de-li it-ch es-419 es-do es-gt es-hn es-mx es-ni es-pa es-pe es-pr es-sv es-us";

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Unknown,
    DecimalPoint,
    PointGroups,
    SpaceGroups,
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
    fn of(language: &str) -> Self {
        let tag = language.trim().to_lowercase().replace('_', "-");
        let primary = tag.split('-').next().unwrap_or_default();
        let lists = |list: &str, wanted: &str| list.split(' ').any(|listed| listed == wanted);
        match primary {
            "" => Self::Unknown,
            _ if lists(POINT_REGIONS, &tag) => Self::DecimalPoint,
            _ if lists(POINT_GROUPS, primary) => Self::PointGroups,
            _ if lists(SPACE_GROUPS, primary) => Self::SpaceGroups,
            _ => Self::DecimalPoint,
        }
    }

    /// Whether the mark in `1.250` or `1,250` groups thousands. Many pages say that they are English and are not, so
    /// the currency has a say.
    fn groups_by(self, mark: char, before: &str, after: &str) -> Result<bool, Doubt> {
        match (self, mark) {
            (Self::PointGroups, _) => Ok(mark == '.'),
            (Self::SpaceGroups, ',') => Ok(false),
            (Self::SpaceGroups, _) => Err(Doubt::Marks),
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
    let style = Style::of(language);
    let text = pattern!(r"\p{Cf}").replace_all(text, "");
    let written = match style {
        Style::PointGroups | Style::SpaceGroups => pattern!(r"[0-9]+(?:[.,'’\s][0-9]+)*|\B[.,][0-9]+"),
        _ => pattern!(r"[0-9]+(?:[.,'’\u{a0}\u{202f}\u{2009}][0-9]+)*|\B\.[0-9]+"),
    };
    let found = written.find(&text).ok_or(Doubt::NotOne)?;
    let (before, after) = (&text[..found.start()], &text[found.end()..]);
    // A raised digit after a letter belongs to a unit, as in m².
    if [before, after].iter().any(|side| pattern!(r"\p{Nd}|(?:^|\P{L})\p{N}").is_match(side)) {
        return Err(Doubt::NotOne);
    }
    let digits = without_groups(found.as_str(), |mark| style.groups_by(mark, before, after))?;
    let sign = if is_negative(before, after, digits.contains('.'))? { "-" } else { "" };
    let number: f64 = format!("{sign}{digits}e{}", exponent(before, after)?).parse().map_err(|_| Doubt::NotOne)?;
    Ok(if number.fract() == 0.0 && number.abs() < 9e15 { (number as i64).into() } else { number.into() })
}

/// The digits, with a point before the decimals.
fn without_groups(written: &str, groups_by: impl Fn(char) -> Result<bool, Doubt>) -> Result<String, Doubt> {
    let marks: Vec<_> = written.chars().filter(|c| !c.is_ascii_digit()).collect();
    let decimal_mark = match marks[..] {
        [mark @ ('.' | ',')] if pattern!(r"^[1-9][0-9]{0,2}.[0-9]{3}$").is_match(written) => {
            (!groups_by(mark)?).then_some(mark)
        }
        [ref earlier @ .., mark @ ('.' | ',')] if !earlier.contains(&mark) => Some(mark),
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

fn is_negative(before: &str, after: &str, has_decimals: bool) -> Result<bool, Doubt> {
    let has_currency = pattern!(r"\p{Sc}").is_match(&format!("{before}{after}"));
    let [before, after] = [before, after]
        .map(|side| pattern!(r"\p{Lu}{0,2}\p{Sc}\s*|\b[A-Z]{3}\s+|%").replace_all(side, "").into_owned());
    // A dash that follows a letter joins, as in R-12.
    if pattern!(r"(?:^|[^\p{L}\p{Pd}])(?:\p{Pd}|−\s*)$").is_match(&before) {
        return Ok(true);
    }
    let has_loose_sign = pattern!(r"\p{Pd}\s+$|\p{Pd}{2}$|[−▼↓]\s*$").is_match(&before)
        || pattern!(r"^[\p{Pd}−](?:\s|$)|^\s*(?:[\p{Pd}−]|CR|DR|Cr|Dr)\s*$").is_match(&after);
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

/// Only `k` means the same everywhere: `m` may be metres, and a billion differs by language.
fn exponent(before: &str, after: &str) -> Result<u8, Doubt> {
    if pattern!(r"^[kK](?:$|[^\p{L}/])").is_match(after) {
        return Ok(3);
    }
    let is_money = pattern!(r"\p{Sc}").is_match(&format!("{before}{after}"));
    let is_scaled = pattern!(r"^(?:[mbBT]|\s*[kKM])(?:$|[^\p{L}/²³])|^\s*[千万萬億亿천만억]").is_match(after)
        || (is_money && pattern!(r"^\s*(?:[mbBT]|MM)(?:$|\P{L})").is_match(after))
        || pattern!(
            r"(?i)^\s*(?:(?:thousand|tausend|lakh|crore|[mb]illi[oóa][nr]|trillion|mil[hjl]?[oõó]|тыс|млн|млрд)|(?:bn|mn|mln|mld|mio|mrd|tsd|tys|mil)(?:$|\P{L}))"
        )
        .is_match(after);
    if is_scaled { Err(Doubt::Scale) } else { Ok(0) }
}
