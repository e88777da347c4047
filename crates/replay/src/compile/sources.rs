//! Where a value came from: an input, the task's text, or nowhere that a replay could get it again.

use std::sync::LazyLock;

use autobrowse_core::{
    command::Command,
    element::Element,
    inputs::{Part, identifier, key, parts, placeholder},
    task::Task,
    text::{SHORTEST_TELLING_VALUE, fold, mentions, whole_matches},
};
use percent_encoding::percent_decode_str;
use regex::Regex;
use url::{Position, Url};

use super::{
    NoReplay,
    align::{Slot, members},
    moves::{Move, Run},
};

/// Words of a control's name that say what it does rather than which item it is.
const VERBS: &[&str] = &[
    "add", "change", "choose", "delete", "details", "download", "edit", "for", "open", "remove", "row", "select",
    "show", "the", "to", "view",
];

/// Changes the literal parts of a template.
pub(super) fn map_literals(template: &str, mut change: impl FnMut(&str) -> String) -> String {
    let part = |part| match part {
        Part::Literal(text) => change(text),
        Part::Placeholder(name) => placeholder(name),
    };
    parts(template).into_iter().map(part).collect()
}

/// The template with each whole occurrence of `value`, in any case, replaced.
pub(super) fn replace_whole(template: &str, value: &str, with: &str) -> String {
    let needle = value.to_ascii_lowercase();
    map_literals(template, |text| {
        let starts: Vec<_> = whole_matches(&text.to_ascii_lowercase(), &needle).collect();
        starts
            .into_iter()
            .rev()
            .fold(text.to_owned(), |text, start| format!("{}{with}{}", &text[..start], &text[start + needle.len()..]))
    })
}

/// The text with the run's telling values replaced by their placeholders, longest first.
pub(super) fn blurred(text: &str, run: &Run) -> String {
    let mut named: Vec<_> =
        run.named.iter().filter(|(_, value)| value.chars().count() >= SHORTEST_TELLING_VALUE).collect();
    named.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    named.into_iter().fold(text.into(), |text, (name, value)| replace_whole(&text, value, &placeholder(name)))
}

/// The template with each number, and each code that holds one, as a wildcard.
pub(super) fn without_numbers(template: &str) -> String {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{L}\-]*[0-9](?:[\p{L}0-9\-/]|[.,:][0-9])*").expect("a valid pattern"));
    let wildcard = |found: &regex::Captures| {
        if found[0].chars().all(|c| c.is_ascii_digit() || ".,:".contains(c)) { "{{#}}" } else { "{{*}}" }
    };
    map_literals(template, |text| NUMBER.replace_all(text, wildcard).into())
}

pub(super) fn literal_words(template: &str) -> Vec<String> {
    let literals = parts(template)
        .into_iter()
        .filter_map(|part| if let Part::Literal(text) = part { Some(identifier(text)) } else { None });
    literals
        .flat_map(|text| text.split('_').map(String::from).collect::<Vec<_>>())
        .filter(|word| !word.is_empty())
        .collect()
}

/// How many words of a name the text has, in any form that begins alike.
pub(super) fn affinity(name: &str, text: &str) -> usize {
    let (squeezed, name) = (key(text), identifier(name));
    let is_there = |word: &&str| {
        if word.len() < 3 { mentions(text, word) } else { squeezed.contains(&word.chars().take(5).collect::<String>()) }
    };
    name.split('_').filter(is_there).count()
}

/// What a control says about the value that goes into it.
pub(super) fn hints(element: Option<&Element>) -> String {
    let traits = ["field", "id", "placeholder", "autocomplete"];
    element
        .iter()
        .flat_map(|element| {
            [element.name.as_str()].into_iter().chain(traits.iter().filter_map(|name| element.trait_of(name)))
        })
        .collect::<Vec<_>>()
        .join(" ")
}

pub(super) struct Sources<'a> {
    task_text: String,
    main: &'a Run,
    /// Every value that a move entered, with what its control says about it.
    entered: Vec<(String, String)>,
}

fn entered_by(step: &Move) -> Vec<(String, String)> {
    match &step.command {
        Command::Fill { text, .. } | Command::Type(text) => vec![(text.clone(), hints(step.element()))],
        Command::Select { options, .. } => vec![(options.join(" "), hints(step.element()))],
        Command::Open(url) => {
            Url::parse(url).iter().flat_map(Url::query_pairs).map(|(name, value)| (value.into(), name.into())).collect()
        }
        _ => Vec::new(),
    }
}

impl<'a> Sources<'a> {
    pub fn new(task: &Task, runs: &'a [Run], slots: &[Slot]) -> Self {
        let firsts = slots.iter().filter_map(|slot| members(runs, slot).into_iter().next());
        // A numbered list's own numbers are not values that the task gives.
        static NUMBERING: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^\s*\d+[.)] |\{\{[^{}]*\}\}").expect("a valid pattern"));
        Self {
            task_text: NUMBERING.replace_all(&task.own_text, " ").into(),
            main: &runs[0],
            entered: firsts.flat_map(|(_, step)| entered_by(step)).collect(),
        }
    }

    pub fn is_in_task(&self, text: &str) -> bool {
        text.trim().is_empty() || mentions(&self.task_text, text)
    }

    /// Whether some move typed or selected this text.
    pub fn is_entered(&self, text: &str) -> bool {
        self.entered.iter().any(|(value, _)| fold(value) == fold(text))
    }

    /// Whether the task's text has each of the words, singular or plural.
    pub fn has_words(&self, words: &[String]) -> bool {
        let is_there = |word: &String| {
            [word.clone(), word.trim_end_matches('s').into(), format!("{word}s")]
                .iter()
                .any(|form| mentions(&self.task_text, form))
        };
        words.iter().all(|word| is_there(word) || VERBS.contains(&word.as_str()))
    }

    /// Whether the task names this item: by its words, not only by what its button does.
    pub fn names_item(&self, name: &str) -> bool {
        let words = literal_words(name);
        self.has_words(&words) && words.iter().any(|word| !VERBS.contains(&word.as_str()))
    }

    /// Whether the task asks for a comparison, so that any item's name may be its result.
    pub fn asks_to_compare(&self) -> bool {
        static SUPERLATIVE: LazyLock<Regex> = LazyLock::new(|| {
            let source = r"(?i)\b((cheap|low|high|late|new|old|earli|larg|small|bigg|near|clos|fast|short|long|soon)e?st|best|most|least|top|(first|last) (?:one|result|item|row|available))\b";
            Regex::new(source).expect("a valid pattern")
        });
        SUPERLATIVE.is_match(&self.task_text)
    }

    /// The input that each run's text is, as a whole.
    pub fn whole(&self, uses: &[(&Run, &str)], hints: &str) -> Result<Option<String>, NoReplay> {
        let is_in_all = |name: &&String| {
            uses.iter()
                .all(|(run, text)| run.named.iter().any(|(other, value)| other == *name && fold(value) == fold(text)))
        };
        let (first_run, text) = uses[0];
        let mut fitting: Vec<_> = first_run.named.iter().map(|(name, _)| name).filter(is_in_all).collect();
        let best = fitting.iter().map(|name| affinity(name, hints)).max().unwrap_or(0);
        fitting.retain(|name| affinity(name, hints) == best);
        let varies = uses.iter().any(|(_, other)| fold(other) != fold(text));
        let is_trivial = text.chars().count() < SHORTEST_TELLING_VALUE && !varies;
        let same_text = || self.entered.iter().filter(|(value, _)| fold(value) == fold(text));
        if best == 0 && (is_trivial || fitting.len() > 1) {
            // An input that plainly belongs to another field is not this one's.
            fitting.retain(|name| same_text().all(|(_, other)| affinity(name, other) == 0));
        }
        match fitting[..] {
            [] => Ok(None),
            [name]
                if best > 0
                    || !is_trivial
                    || (!text.is_empty() && same_text().filter(|(_, other)| other != hints).count() == 0) =>
            {
                Ok(Some(placeholder(name)))
            }
            _ if text.is_empty() => Ok(None),
            _ => Err(NoReplay::SameValue(
                fitting.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" and "),
            )),
        }
    }

    /// A template that gives each run's text, with all its literal words from the task.
    pub fn template(&self, uses: &[(&Run, &str)], hints: &str) -> Result<Option<String>, NoReplay> {
        if let Some(input) = self.whole(uses, hints)? {
            return Ok(Some(input));
        }
        let (run, text) = uses[0];
        let with_short_values = run
            .named
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .fold(blurred(text, run), |text, (name, value)| replace_whole(&text, value, &placeholder(name)));
        let gives_all =
            |template: &String| uses.iter().all(|(run, text)| fold(&run.values.fill(template)) == fold(text));
        let is_sourced = |template: &String| match template.contains("{{") {
            true => self.has_words(&literal_words(template)),
            false => self.is_in_task(template),
        };
        let found = [blurred(text, run), with_short_values]
            .into_iter()
            .find(|template| gives_all(template) && is_sourced(template));
        self.require_distinct(found, uses)
    }

    /// Refuses a template that holds one of two inputs which no run tells apart.
    pub fn require_distinct(
        &self,
        template: Option<String>,
        uses: &[(&Run, &str)],
    ) -> Result<Option<String>, NoReplay> {
        for name in template.iter().flat_map(|template| autobrowse_core::inputs::placeholders(template)) {
            let is_twin = |other: &&str| {
                *other != name
                    && uses.iter().all(|(run, _)| {
                        run.values.inputs.get(other).is_some_and(|value| Some(value) == run.values.inputs.get(name))
                    })
            };
            if let Some(twin) = uses[0].0.values.inputs.names().into_iter().find(is_twin) {
                return Err(NoReplay::SameValue(format!("`{name}` and `{twin}`")));
            }
        }
        Ok(template)
    }

    /// The address with the practice site's own put back as its placeholder.
    fn base(run: &Run, url: &Url) -> String {
        let origin = &url[..Position::BeforePath];
        if run.values.playground.as_deref() == Some(origin) { placeholder("playground") } else { origin.into() }
    }

    /// An address that holds no value at all.
    pub fn plain_url(&self, address: &str) -> Option<String> {
        let url = Url::parse(address).ok()?;
        let path = &url[Position::BeforePath..];
        (!path.contains(|c: char| c.is_ascii_digit() || c == '?') && blurred(path, self.main) == path)
            .then(|| Self::base(self.main, &url) + path)
    }

    /// A template for the addresses that the runs opened. `Err` holds a part with no source.
    pub fn url(&self, uses: &[(&Run, &str)]) -> Result<Result<String, String>, NoReplay> {
        if let Some(input) = self.whole(uses, "url")? {
            return Ok(Ok(input));
        }
        let Ok(urls) = uses.iter().map(|(_, address)| Url::parse(address)).collect::<Result<Vec<_>, _>>() else {
            return Ok(Err(uses[0].1.into()));
        };
        let split: Vec<Vec<&str>> = urls
            .iter()
            .map(|url| url[Position::BeforePath..].split_inclusive(['/', '?', '&', '=', '#']).collect())
            .collect();
        let mut template = Self::base(uses[0].0, &urls[0]);
        for (index, piece) in split[0].iter().enumerate() {
            let is_query_value = index > 0 && split[0][index - 1].ends_with('=');
            let decode = |pieces: &Vec<&str>| {
                let raw = pieces.get(index).map_or("", |piece| piece.trim_end_matches(['/', '?', '&', '=', '#']));
                percent_decode_str(&if is_query_value { raw.replace('+', " ") } else { raw.into() })
                    .decode_utf8_lossy()
                    .into_owned()
            };
            let texts: Vec<_> = split.iter().map(decode).collect();
            let pieces: Vec<_> = uses.iter().zip(&texts).map(|((run, _), text)| (*run, text.as_str())).collect();
            let hint = split[0][index.saturating_sub(1)].trim_end_matches(['=', '/']);
            let found = if piece.ends_with('=') || texts[0].is_empty() { None } else { self.template(&pieces, hint)? };
            // A plain word is part of the site's layout; a number or a slug names a record.
            let is_layout = texts[0].chars().all(|c| c.is_alphabetic() || "._".contains(c)) && !self.asks_to_compare();
            let is_fixed = texts.iter().all(|text| *text == texts[0])
                && (piece.ends_with('=') || is_layout || found.is_some() || self.has_words(&literal_words(&texts[0])));
            match found.filter(|found| found.contains("{{")) {
                Some(found) => template += &(found + &piece[piece.trim_end_matches(['/', '?', '&', '=', '#']).len()..]),
                None if is_fixed => template += piece,
                None => return Ok(Err(texts[0].clone())),
            }
        }
        Ok(if split.iter().all(|pieces| pieces.len() == split[0].len()) { Ok(template) } else { Err(uses[0].1.into()) })
    }
}
