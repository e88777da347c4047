//! How a language writes numbers and dates, from Unicode's CLDR by way of ICU4X.
//!
//! The export's `locale.js` asks `Intl` the same questions.

use std::{
    borrow::Cow,
    sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError},
};

use icu_datetime::{
    FixedCalendarDateTimeFormatter,
    fieldsets::{YMD, enums::DateFieldSet},
    input::Date,
    options::{Length, YearStyle},
    pattern::{DateTimePattern, FixedCalendarDateTimeNames, MonthNameLength, WeekdayNameLength},
};
use icu_decimal::{CompactDecimalFormatter, DecimalFormatter, input::Decimal};
use icu_locale_core::{LanguageIdentifier, Locale};
use regex::Regex;
use writeable::TryWriteable;

use crate::text::{one_line, pattern};

/// How many languages keep their data loaded. Pages choose the tags, so there must be a limit.
const MOST_LOADED: usize = 8;

/// A language, whose data is loaded as it is asked for.
#[derive(Default)]
pub struct Language {
    tag: String,
    /// `None` if the tag is empty or malformed, or CLDR does not have it.
    locale: Option<Locale>,
    marks: OnceLock<Option<[Marks; 2]>>,
    scale_words: OnceLock<Vec<ScaleWord>>,
    names: OnceLock<Option<[Names; 2]>>,
    date_formats: OnceLock<Vec<String>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Marks {
    pub decimal: char,
    pub group: char,
}

/// A word for thousands, millions and so on, without an abbreviation's point.
#[derive(PartialEq)]
pub(crate) struct ScaleWord {
    pub word: String,
    /// It stands before the number.
    pub leads: bool,
}

/// The months from January, or the weekdays from Monday. Many languages inflect a name that stands in a date.
pub(crate) struct Names {
    pub long: Vec<String>,
    pub short: Vec<String>,
    pub long_alone: Vec<String>,
    pub short_alone: Vec<String>,
}

impl Names {
    /// Every form of every name, with its number from 0.
    pub fn all(&self) -> impl Iterator<Item = (usize, &str)> {
        let forms = [&self.long, &self.short, &self.long_alone, &self.short_alone];
        forms.into_iter().flat_map(|names| names.iter().map(String::as_str).enumerate())
    }
}

impl Language {
    /// `tag` is a page's `lang`, and may be empty.
    pub fn of(tag: &str) -> Arc<Self> {
        static LOADED: Mutex<Vec<Arc<Language>>> = Mutex::new(Vec::new());
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = loaded.iter().find(|known| known.tag == tag) {
            return known.clone();
        }
        let named = tag.trim().replace('_', "-").parse::<Locale>().ok();
        let locale = named.and_then(|named| with_latin_digits(&named.id)).filter(has_data);
        let language = Arc::new(Self { tag: tag.into(), locale, ..Self::default() });
        loaded.insert(0, language.clone());
        loaded.truncate(MOST_LOADED);
        language
    }

    /// Whether it is that language, or unknown.
    pub fn may_be(&self, primary: &str) -> bool {
        self.locale.as_ref().is_none_or(|locale| locale.id.language.as_str() == primary)
    }

    /// Its own marks, and those of its language apart from any region.
    pub(crate) fn marks(&self) -> Option<[Marks; 2]> {
        *self.marks.get_or_init(|| {
            let own = self.locale.as_ref()?;
            Some([marks_of(own)?, marks_of(&with_latin_digits(&own.id.language.into())?)?])
        })
    }

    pub(crate) fn scale_words(&self) -> &[ScaleWord] {
        self.scale_words.get_or_init(|| self.locale.as_ref().map(scale_words_of).unwrap_or_default())
    }

    /// The names of the months, and those of the weekdays.
    pub(crate) fn names(&self) -> Option<&[Names; 2]> {
        self.names.get_or_init(|| names_of(self.locale.as_ref()?)).as_ref()
    }

    /// Whether the word names a month or a weekday in full.
    pub fn is_calendar_name(&self, word: &str) -> bool {
        let mut names = self.names().into_iter().flatten().flat_map(|names| names.long.iter().chain(&names.long_alone));
        let word = word.to_lowercase();
        names.any(|name| name.to_lowercase() == word)
    }

    /// The ways in which it writes a day, as strftime formats.
    pub(crate) fn date_formats(&self) -> &[String] {
        let format_of = |length| date_format_of(self.locale.as_ref()?, length, &self.names()?[0]);
        self.date_formats.get_or_init(|| [Length::Long, Length::Medium].into_iter().filter_map(format_of).collect())
    }
}

/// The text with 0 to 9 for the digits of every script.
pub fn with_ascii_digits(text: &str) -> Cow<'_, str> {
    static DIGIT: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\p{Nd}--0-9]"));
    if text.is_ascii() {
        return text.into();
    }
    // Unicode keeps each script's digits together, in order from zero.
    let is_digit = |code: &u32| char::from_u32(*code).is_some_and(|c| DIGIT.is_match(c.encode_utf8(&mut [0; 4])));
    let value = |digit: char| ((0..u32::from(digit)).rev().take_while(is_digit).count() % 10).to_string();
    DIGIT.replace_all(text, |found: &regex::Captures| found[0].chars().map(value).collect::<String>())
}

fn with_latin_digits(language: &LanguageIdentifier) -> Option<Locale> {
    format!("{language}-u-nu-latn").parse().ok()
}

/// A language that CLDR lacks gets the data of no language, in which January is `M01`.
fn has_data(locale: &Locale) -> bool {
    let january = |locale: &Locale| written(locale, "MMMM", Name::Month(MonthNameLength::Wide), [(1, 1)]);
    january(locale) != january(&Locale::UNKNOWN)
}

fn marks_of(locale: &Locale) -> Option<Marks> {
    let formatter = DecimalFormatter::try_new(locale.into(), Default::default()).ok()?;
    let sample = formatter.format(&"1234567.8".parse().ok()?).to_string();
    let marks: Vec<_> = sample.chars().filter(|c| !c.is_ascii_digit()).collect();
    Some(Marks { decimal: *marks.last()?, group: *marks.first()? })
}

fn scale_words_of(locale: &Locale) -> Vec<ScaleWord> {
    let formatters = [CompactDecimalFormatter::try_new_short, CompactDecimalFormatter::try_new_long]
        .map(|new| new(locale.into(), Default::default()));
    // 1, 1.5, 2 and 5 of each power bring out the plural forms.
    let samples = (2..14).flat_map(|power| [10, 15, 20, 50].map(|tenths| Decimal::from(tenths * 10_i64.pow(power))));
    let mut words = Vec::new();
    for formatter in formatters.iter().flatten() {
        for sample in samples.clone().map(|sample| formatter.format(&sample).to_string()) {
            let is_digit = |c: char| c.is_ascii_digit();
            let Some(((before, _), (_, after))) = sample.split_once(is_digit).zip(sample.rsplit_once(is_digit)) else {
                continue;
            };
            for (side, leads) in [(before, true), (after, false)] {
                let word = one_line(side.trim_matches(|c: char| c == '.' || c.is_whitespace() || is_direction_mark(c)));
                let found = ScaleWord { word, leads };
                words.extend((!found.word.is_empty() && !words.contains(&found)).then_some(found));
            }
        }
    }
    words
}

fn is_direction_mark(c: char) -> bool {
    matches!(c, '\u{200e}' | '\u{200f}' | '\u{61c}')
}

enum Name {
    Month(MonthNameLength),
    Weekday(WeekdayNameLength),
}

/// Each month and day of 2024, whose first day is a Monday, by a pattern that holds one name.
fn written(
    locale: &Locale,
    pattern: &str,
    name: Name,
    days: impl IntoIterator<Item = (u8, u8)>,
) -> Option<Vec<String>> {
    let mut names = FixedCalendarDateTimeNames::<_, DateFieldSet>::new_without_number_formatting(locale.into());
    match name {
        Name::Month(length) => names.include_month_names(length).ok()?,
        Name::Weekday(length) => names.include_weekday_names(length).ok()?,
    };
    let pattern: DateTimePattern = pattern.parse().ok()?;
    let formatter = names.with_pattern_unchecked(&pattern);
    let write = |(month, day)| {
        let date = Date::try_new_gregorian(2024, month, day).ok()?;
        Some(one_line(&formatter.format(&date).try_write_to_string().ok()?))
    };
    days.into_iter().map(write).collect()
}

fn names_of(locale: &Locale) -> Option<[Names; 2]> {
    let months = |pattern, length| written(locale, pattern, Name::Month(length), (1..=12).map(|month| (month, 1)));
    let weekdays = |pattern, length| written(locale, pattern, Name::Weekday(length), (1..=7).map(|day| (1, day)));
    Some([
        Names {
            long: months("MMMM", MonthNameLength::Wide)?,
            short: months("MMM", MonthNameLength::Abbreviated)?,
            long_alone: months("LLLL", MonthNameLength::StandaloneWide)?,
            short_alone: months("LLL", MonthNameLength::StandaloneAbbreviated)?,
        },
        Names {
            long: weekdays("EEEE", WeekdayNameLength::Wide)?,
            short: weekdays("EEE", WeekdayNameLength::Abbreviated)?,
            long_alone: weekdays("cccc", WeekdayNameLength::StandaloneWide)?,
            short_alone: weekdays("ccc", WeekdayNameLength::StandaloneAbbreviated)?,
        },
    ])
}

/// Writes 5 January 2033, in which no two parts are alike, and puts a code in the place of each.
fn date_format_of(locale: &Locale, length: Length, months: &Names) -> Option<String> {
    let fields = YMD::for_length(length).with_year_style(YearStyle::Full);
    let formatter = FixedCalendarDateTimeFormatter::try_new(locale.into(), fields).ok()?;
    let sample = formatter.format(&Date::try_new_gregorian(2033, 1, 5).ok()?).to_string();
    let names = [(months.long[0].as_str(), "%B"), (months.short[0].as_str(), "%b")];
    let names = names.into_iter().filter(|(name, _)| !name.contains(char::is_numeric));
    let codes = names.chain([("2033", "%Y"), ("01", "%m"), ("1", "%-m"), ("05", "%d"), ("5", "%-d")]);
    let format = codes.fold(one_line(&sample), |format, (part, code)| format.replacen(part, code, 1));
    (format.matches('%').count() == 3).then(|| format.replace(is_direction_mark, ""))
}
