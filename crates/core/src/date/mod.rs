//! Reads and writes dates by strftime formats, with the names of months and weekdays in any language.
//!
//! The export's `dates.js` follows these rules, and both are tried on `tests/dates.json`.

mod formats;

use std::fmt::Write;

use chrono::{
    Datelike, NaiveDateTime, NaiveTime, Weekday,
    format::{Fixed, Item, Numeric, Parsed, StrftimeItems, parse_and_remainder},
};
pub use formats::{formats_in, has_names, is_date, readable_formats_in, spellings_in, spellings_of};

use crate::{
    locale::{Language, Names, with_ascii_digits},
    text::one_line,
};

/// A strftime format, and the language of its names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spelling<'a> {
    pub format: &'a str,
    /// Empty for English.
    pub language: &'a str,
}

impl<'a> Spelling<'a> {
    pub fn new(format: &'a str, language: &'a str) -> Self {
        Self { format, language }
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DateError {
    #[error("{text:?} is not a date like {format}. Correct the format, or name its language, as in {{ from: \"de\" }}")]
    Unfit { text: String, format: String },
    #[error("{0:?} is one date in English and another in its own language. Give it in numbers")]
    TwoReadings(String),
    #[error("a date cannot be written like {0}. Use the codes of strftime")]
    Unwritable(String),
    #[error("the months of the language {0:?} are not known. Give a tag such as \"de\" or \"pt-BR\"")]
    UnknownLanguage(String),
}

/// Rewrites a date. English names are always read. A date with no day is the first of its month, and one with no time
/// is midnight.
pub fn convert_date(text: &str, from: Spelling, to: Spelling) -> Result<String, DateError> {
    write(read(text, from)?, to)
}

fn read(text: &str, Spelling { format, language }: Spelling) -> Result<NaiveDateTime, DateError> {
    let plain = one_line(&with_ascii_digits(text).replace(['\u{200e}', '\u{200f}', '\u{61c}'], ""));
    let read_in = |tag| read_with(&plain, format, has_names(format).then(|| Language::of(tag)).as_deref());
    match (read_in("en"), read_in(language)) {
        (Some(english), Some(own)) if english != own => Err(DateError::TwoReadings(text.into())),
        (english, own) => english.or(own).ok_or_else(|| DateError::Unfit { text: text.into(), format: format.into() }),
    }
}

/// A format with no names needs no `language`.
fn read_with(mut text: &str, format: &str, language: Option<&Language>) -> Option<NaiveDateTime> {
    let names = language.and_then(Language::names);
    let mut parsed = Parsed::new();
    let mut items = StrftimeItems::new(format).peekable();
    while let Some(item) = items.next() {
        let rest = match (&item, names) {
            (Item::Fixed(Fixed::LongMonthName | Fixed::ShortMonthName), Some([months, _])) => {
                let (index, rest) = after_name(text, months)?;
                parsed.set_month(i64::from(index) + 1).ok().map(|()| rest)?
            }
            (Item::Fixed(Fixed::LongWeekdayName | Fixed::ShortWeekdayName), Some([_, weekdays])) => {
                let (index, rest) = after_name(text, weekdays)?;
                parsed.set_weekday(Weekday::try_from(index).ok()?).ok().map(|()| rest)?
            }
            _ => {
                text = parse_and_remainder(&mut parsed, text, [item].iter()).ok()?;
                continue;
            }
        };
        // An abbreviation has its point or not, unless the format has one there.
        let is_point_next = matches!(items.peek(), Some(Item::Literal(literal)) if literal.starts_with('.'));
        text = rest.strip_prefix('.').filter(|_| !is_point_next).unwrap_or(rest);
    }
    if parsed.day().is_none() && parsed.ordinal().is_none() {
        parsed.set_day(1).ok()?;
    }
    let time = if parsed.hour_mod_12().is_some() { parsed.to_naive_time().ok()? } else { NaiveTime::MIN };
    // `%Y` also takes "27", which would be the year 27.
    let date = parsed.to_naive_date().ok().filter(|date| text.is_empty() && date.year() >= 1000)?;
    Some(date.and_time(time))
}

/// The number of the longest name that the text starts with, and the text after it.
fn after_name<'t>(text: &'t str, names: &Names) -> Option<(u8, &'t str)> {
    let fitting = names.all().filter_map(|(index, name)| {
        let name = with_ascii_digits(name.trim_end_matches('.'));
        let (start, rest) = text.split_at(text.chars().take(name.chars().count()).map(char::len_utf8).sum());
        (start.to_lowercase() == name.to_lowercase()).then_some((u8::try_from(index).ok()?, rest))
    });
    fitting.min_by_key(|(_, rest)| rest.len())
}

fn write(moment: NaiveDateTime, Spelling { format, language }: Spelling) -> Result<String, DateError> {
    let items: Vec<_> = StrftimeItems::new(format).collect();
    let local = (!language.is_empty() && has_names(format)).then(|| Language::of(language));
    let names = local.as_ref().map(|local| local.names().ok_or_else(|| DateError::UnknownLanguage(language.into())));
    let names = names.transpose()?;
    let has_day = items.iter().any(|item| matches!(item, Item::Numeric(Numeric::Day, _)));
    let (month, weekday) = (moment.month0() as usize, moment.weekday().num_days_from_monday() as usize);
    let localized = items.iter().map(|item| {
        let (Item::Fixed(name), Some([months, weekdays])) = (item, names) else { return item.clone() };
        Item::Literal(match (name, has_day) {
            (Fixed::LongMonthName, true) => &months.long[month],
            (Fixed::LongMonthName, false) => &months.long_alone[month],
            (Fixed::ShortMonthName, true) => &months.short[month],
            (Fixed::ShortMonthName, false) => &months.short_alone[month],
            (Fixed::LongWeekdayName, true) => &weekdays.long[weekday],
            (Fixed::LongWeekdayName, false) => &weekdays.long_alone[weekday],
            (Fixed::ShortWeekdayName, true) => &weekdays.short[weekday],
            (Fixed::ShortWeekdayName, false) => &weekdays.short_alone[weekday],
            _ => return item.clone(),
        })
    });
    let mut written = String::new();
    write!(written, "{}", moment.format_with_items(localized)).map_err(|_| DateError::Unwritable(format.into()))?;
    Ok(written)
}
