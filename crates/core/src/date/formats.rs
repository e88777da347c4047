//! The formats in which a date is recognised when nobody has said how it is written.

use chrono::format::{Fixed, Item, StrftimeItems};

use super::{Spelling, convert_date, read};
use crate::locale::Language;

const ISO: &str = "%Y-%m-%d";
/// Pages of any language use these. Day and month stand in both orders, since a page's language does not settle that.
const COMMON: [&str; 16] = [
    ISO,
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%Y/%m/%d",
    "%B %-d, %Y",
    "%b %-d, %Y",
    "%-d %B %Y",
    "%-d %b %Y",
    "%-d. %B %Y",
    "%-d. %b %Y",
    "%Y年%-m月%-d日",
    "%-m/%-d/%Y",
    "%-d/%-m/%Y",
    "%-d.%-m.%Y",
];

/// The common formats, and then the language's own.
pub fn formats_in(language: &str) -> Vec<String> {
    let language = Language::of(language);
    let mut formats = Vec::from(COMMON.map(String::from));
    for own in language.date_formats() {
        formats.extend((!formats.contains(own)).then(|| own.clone()));
    }
    formats
}

/// The formats without those that differ from an earlier one only by leading zeros, which reading does not mind.
pub fn readable_formats_in(language: &str) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    for format in formats_in(language) {
        let is_new = kept.iter().all(|other| other.replace("%-", "%") != format.replace("%-", "%"));
        kept.extend(is_new.then_some(format));
    }
    kept
}

/// Whether the format has the name of a month or a weekday.
pub fn has_names(format: &str) -> bool {
    use Fixed::{LongMonthName, LongWeekdayName, ShortMonthName, ShortWeekdayName};
    StrftimeItems::new(format)
        .any(|item| matches!(item, Item::Fixed(LongMonthName | ShortMonthName | LongWeekdayName | ShortWeekdayName)))
}

/// The format in the language, if that makes a difference, and in English.
pub fn spellings_in<'a>(format: &'a str, language: &'a str) -> impl Iterator<Item = Spelling<'a>> + Clone {
    let is_foreign = has_names(format) && !Language::of(language).may_be("en");
    is_foreign.then_some(language).into_iter().chain([""]).map(move |language| Spelling::new(format, language))
}

/// The other ways in which a page in this language may show a date such as `2027-03-14`.
pub fn spellings_of(iso_date: &str, language: &str) -> Vec<String> {
    let mut spelled: Vec<String> = Vec::new();
    for to in formats_in(language).iter().flat_map(|format| spellings_in(format, language)) {
        let date = convert_date(iso_date, Spelling::new(ISO, ""), to).ok();
        spelled.extend(date.filter(|date| date != iso_date && !spelled.contains(date)));
    }
    spelled
}

/// Whether the whole text is a day, or a month of a year.
pub fn is_date(text: &str, language: &str) -> bool {
    let days = readable_formats_in(language);
    let mut formats = days.iter().map(String::as_str).chain(["%Y-%m", "%m/%Y", "%B %Y", "%Y年%m月"]);
    formats.any(|format| read(text, Spelling::new(format, language)).is_ok())
}
