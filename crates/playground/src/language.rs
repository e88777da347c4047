//! The languages of the site. Its text is written in English, and `site/languages` has each phrase in the others.

use std::{collections::BTreeMap, str::FromStr, sync::OnceLock};

use chrono::NaiveDate;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Language {
    #[default]
    English,
    German,
    Japanese,
}

#[derive(Debug, thiserror::Error)]
#[error("the practice site has no language `{0}`. Choose en, de or ja")]
pub struct UnknownLanguage(String);

impl FromStr for Language {
    type Err = UnknownLanguage;

    fn from_str(tag: &str) -> Result<Self, UnknownLanguage> {
        Self::ALL.into_iter().find(|language| language.tag() == tag).ok_or_else(|| UnknownLanguage(tag.into()))
    }
}

impl Language {
    pub const ALL: [Self; 3] = [Self::English, Self::German, Self::Japanese];

    pub fn tag(self) -> &'static str {
        match self {
            Self::English => "en",
            Self::German => "de",
            Self::Japanese => "ja",
        }
    }

    pub(crate) fn phrases(self) -> &'static BTreeMap<String, String> {
        static PHRASES: [OnceLock<BTreeMap<String, String>>; Language::ALL.len()] = [const { OnceLock::new() }; _];
        let source = match self {
            Self::English => "{}",
            Self::German => include_str!("../site/languages/de.json"),
            Self::Japanese => include_str!("../site/languages/ja.json"),
        };
        PHRASES[self as usize].get_or_init(|| serde_json::from_str(source).expect("the bundled phrases are valid"))
    }

    /// One of the site's phrases in this language.
    pub fn say(self, english: &str) -> &str {
        self.phrases().get(english).map_or(english, String::as_str)
    }

    /// With the value in the place of `{}`.
    pub(crate) fn say_with(self, english: &str, value: &str) -> String {
        self.say(english).replace("{}", value)
    }

    /// The text with each `[[phrase]]` in this language.
    pub fn translate(self, text: &str) -> String {
        let pieces = text.split("[[").map(|piece| piece.split_once("]]").unwrap_or(("", piece)));
        pieces.flat_map(|(phrase, rest)| [self.say(phrase), rest]).collect()
    }

    /// By this language's counterpart of an English strftime format.
    pub fn date(self, day: NaiveDate, english_format: &str) -> String {
        let with_name = |format: String, code| format.replace(code, self.say(&day.format(code).to_string()));
        day.format(&["%A", "%B"].into_iter().fold(self.say(english_format).into(), with_name)).to_string()
    }

    /// A price as a plain number. A yen stands for a cent.
    pub fn amount(self, cents: u32) -> String {
        if self == Self::Japanese { cents.to_string() } else { format!("{}.{:02}", cents / 100, cents % 100) }
    }

    pub fn money(self, cents: u32) -> String {
        match self {
            Self::English => format!("${}", self.amount(cents)),
            Self::German => format!("{},{:02}\u{a0}€", self.count(cents / 100), cents % 100),
            Self::Japanese => format!("{}円", self.count(cents)),
        }
    }

    pub(crate) fn count(self, number: u32) -> String {
        let mark = match self {
            Self::English => "",
            Self::German => ".",
            Self::Japanese => ",",
        };
        match number {
            ..1000 => number.to_string(),
            _ => format!("{}{mark}{:03}", self.count(number / 1000), number % 1000),
        }
    }
}
