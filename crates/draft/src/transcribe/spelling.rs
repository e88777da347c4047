//! The expressions that give a text: an input or an earlier read, whole, converted, or inside other words.

use std::sync::LazyLock;

use autobrowse_core::{
    answer::{number_in, plain},
    inputs::{identifier, key, placeholder},
    locale::with_ascii_digits,
    text::{SHORTEST_TELLING_VALUE, fold, mentions, one_line, pattern, whole_matches},
};
use autobrowse_skill::{Source, compute};
use regex::Regex;
use serde_json::Value;

use super::{
    Scope, dates,
    loops::{item_name, items_of},
    slot::{Candidate, Origin},
};
use crate::code::{Piece, Text, in_pattern, member, string};

static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9]+(?:[.,][0-9]+)*"));

/// A text that the program has at hand.
#[derive(Clone)]
pub(super) struct Known {
    pub code: String,
    pub text: String,
    pub origin: Origin,
    /// What it is called.
    pub name: String,
}

pub(super) fn has_digit(text: &str) -> bool {
    with_ascii_digits(text).contains(|c: char| c.is_ascii_digit())
}

/// Whether the words of a name all stand in the label.
pub(super) fn names_alike(name: &str, label: &str) -> bool {
    let words = |text: &str| identifier(text).split('_').map(String::from).collect::<Vec<_>>();
    let of_label = words(label);
    !key(name).is_empty() && words(name).iter().all(|word| of_label.contains(word))
}

/// A regular expression's source for the text, in which each number may be another.
pub(super) fn with_any_numbers(text: &str) -> String {
    NUMBER.split(text).map(in_pattern).collect::<Vec<_>>().join(r"[\d.,]+")
}

impl Scope<'_> {
    /// Whether the expression comes to this value in the run.
    pub(super) fn gives(&self, code: &str, wanted: &Value) -> bool {
        self.evaluate(code).is_some_and(|value| match (&value, wanted) {
            (Value::String(text), Value::String(wanted)) => one_line(text) == one_line(wanted),
            _ => autobrowse_core::answer::difference(&value, wanted).is_none(),
        })
    }

    pub(super) fn evaluate(&self, code: &str) -> Option<Value> {
        let source = Source::read(code);
        compute(code, &self.run.setup, self.variables.iter().filter(|(name, _)| source.names(name)).cloned()).ok()
    }

    pub(super) fn uses_reading(&self, code: &str) -> bool {
        let source = Source::read(code);
        self.variables.iter().any(|(name, _)| source.names(name))
    }

    pub(super) fn known_inputs(&self) -> Vec<Known> {
        let known = |code: String, name: &str, text: &str| Known {
            code,
            text: text.into(),
            origin: Origin::Input,
            name: name.into(),
        };
        let inputs =
            self.run.inputs().iter().flat_map(|(name, value)| match self.lists.iter().any(|list| list == name) {
                true => items_of(value).map(|item| known(item_name(name), name, item)).collect(),
                false => vec![known(member("inputs", name), name, value)],
            });
        let built_in = self.run.info.worked_out.iter().map(|(name, value)| Known {
            origin: Origin::Given,
            ..known(format!("expand({})", string(&placeholder(name))), name, value)
        });
        inputs.chain(built_in).filter(|known| !known.text.trim().is_empty()).collect()
    }

    /// The single values among the variables, the latest first.
    pub(super) fn known_reads(&self) -> Vec<Known> {
        let known = |code: String, name: &str, value: &Value| {
            let origin = if self.readings.is_computed(&code) { Origin::Given } else { Origin::Read };
            let code = if value.is_string() { code } else { format!("String({code})") };
            (value.is_string() || value.is_number()).then(|| Known {
                code,
                text: plain(value),
                origin,
                name: name.into(),
            })
        };
        let of_variable = |(name, value): &(String, Value)| match value {
            // A file's folder is another in every run, so no part of its path is read.
            Value::Object(fields) => fields
                .iter()
                .filter(|(field, _)| *field != "path" || !name.starts_with("file"))
                .filter_map(|(field, value)| known(member(name, field), field, value))
                .collect(),
            // Of several rows, the first is the right one only by chance.
            Value::Array(rows) if rows.len() == 1 => {
                let cells = rows[0].as_object().into_iter().flatten();
                cells.filter_map(|(field, value)| known(member(&format!("{name}[0]"), field), field, value)).collect()
            }
            _ => known(name.clone(), &self.readings.subject_of(name), value).into_iter().collect::<Vec<_>>(),
        };
        self.variables.iter().rev().flat_map(of_variable).collect()
    }

    /// The expressions that give the whole text. `label` names the field that it is for.
    pub(super) fn whole(&self, text: &str, label: &str, minds_case: bool) -> Vec<Candidate> {
        let known = [self.known_inputs(), self.known_reads()].concat();
        let is_same = |known: &&Known| if minds_case { known.text == text } else { fold(&known.text) == fold(text) };
        let same = known
            .iter()
            .filter(is_same)
            .map(|known| Candidate::new(&known.code, known.origin).hinted(names_alike(&known.name, label)));
        let mut found: Vec<_> = same.collect();
        if found.is_empty() && !text.trim().is_empty() {
            found.extend(self.known_inputs().iter().flat_map(|known| self.converted(known, text, label)));
            found.extend(self.known_reads().iter().flat_map(|known| self.derived(known, &text.into(), label)));
        }
        found
    }

    /// An input in another date or number format, or another case.
    fn converted(&self, known: &Known, text: &str, label: &str) -> Vec<Candidate> {
        let Known { code, name, .. } = known;
        let dates = dates::of_input(code, &known.text, text, &self.run.setup.language).into_iter().map(|date| {
            let origin = if date.is_spare { Origin::Given } else { Origin::Converted };
            Candidate::new(date.code, origin).hinted(names_alike(name, label))
        });
        let (given, amount) = (&known.text, number_in(&known.text).and_then(|number| number.as_f64()));
        let with_cents = amount.map(|amount| format!("{amount:.2}"));
        let others = [
            (Some(given.to_uppercase()), format!("{code}.toUpperCase()")),
            (Some(given.to_lowercase()), format!("{code}.toLowerCase()")),
            (amount.map(|amount| amount.to_string()), format!("String(number({code}))")),
            (with_cents.clone(), format!("number({code}).toFixed(2)")),
            (
                with_cents.map(|fixed| fixed.replace('.', ",")),
                format!(r#"number({code}).toFixed(2).replace(".", ",")"#),
            ),
            (Some(given.replace(|c: char| !c.is_ascii_digit(), "")), format!(r#"{code}.replace(/\D/g, "")"#)),
            (Some(fold(given).replace(' ', "-")), format!(r#"{code}.toLowerCase().replace(/\s+/g, "-")"#)),
        ];
        let exact = others.into_iter().filter(|(value, _)| value.as_deref() == Some(text));
        dates.chain(exact.map(|(_, code)| Candidate::new(code, Origin::Given))).collect()
    }

    /// The ways from a text that was read to the value: as a number, a duration or a date, or as a part of it.
    pub(super) fn derived(&self, known: &Known, wanted: &Value, field: &str) -> Vec<Candidate> {
        let (Known { code, .. }, shown, value) = (known, one_line(&known.text), plain(wanted));
        let (mut ways, mut rivals) = (Vec::new(), 1);
        if wanted.is_number() {
            let (hours, minutes) =
                (format!(r"number(part({code}, /(\d+):\d\d/))"), format!(r"number(part({code}, /\d:(\d\d)/))"));
            ways.extend(has_digit(&shown).then(|| format!("number({code})")));
            ways.extend(
                [format!("{hours} + {minutes} / 60"), format!("{hours} * 60 + {minutes}")]
                    .into_iter()
                    .filter(|_| shown.contains(':')),
            );
            // "1 to 4 of 4" has the value in two places, which are rivals. Each has a second way, as a spare.
            let is_whole = ways.iter().any(|way| self.gives(way, wanted));
            let of_place = |patterns: [String; 2]| {
                let ways = patterns.map(|pattern| format!("number(part({code}, /{pattern}/))"));
                let mut fitting = ways.into_iter().filter(|way| self.gives(way, wanted));
                Some((fitting.next()?, fitting.next()))
            };
            let (places, spares): (Vec<_>, Vec<_>) = parts_with_a_number(&shown).take(12).filter_map(of_place).unzip();
            rivals = if is_whole { 1 } else { places.len().max(1) };
            ways.extend(places.into_iter().chain(spares.into_iter().flatten()));
        } else if shown == one_line(&value) {
            ways.push(code.clone());
        } else if !value.is_empty() {
            let dates = dates::of_text(code, &shown, &value, &self.run.setup.language);
            rivals = dates.iter().filter(|date| !date.is_spare).count().max(1);
            ways.extend(dates.into_iter().map(|date| date.code));
            ways.extend(
                self.parts_around(&shown, &value).into_iter().map(|pattern| format!("part({code}, /{pattern}/)")),
            );
            ways.extend((shown.to_lowercase() == value).then(|| format!("{code}.toLowerCase()")));
            ways.extend(value.parse::<f64>().is_ok().then(|| format!("String(number({code}))")));
        }
        ways.retain(|way| self.gives(way, wanted));
        // One read counts as one rival, however many ways lead from it, unless they differ in what they take it to mean.
        let is_hinted = names_alike(field, &known.name);
        let origin_of = |at: usize| match at < rivals {
            true if rivals > 1 => Origin::Converted,
            true => known.origin,
            false => Origin::Given,
        };
        ways.into_iter().enumerate().map(|(at, way)| Candidate::new(way, origin_of(at)).hinted(is_hinted)).collect()
    }

    /// Patterns that find the value by the words next to it.
    fn parts_around(&self, shown: &str, value: &str) -> Vec<String> {
        let Some(at) = whole_matches(shown, value).next() else { return Vec::new() };
        let (before, after) = (&shown[..at], &shown[at + value.len()..]);
        let word_before = &before[before.trim_end().rfind(' ').map_or(0, |space| space + 1)..];
        let gap = after.len() - after.trim_start().len();
        let word_after = &after[..after[gap..].find(' ').map_or(after.len(), |space| gap + space)];
        let is_own = |word: &str| self.run.general(word) == fold(word);
        if !is_own(word_before) || !is_own(word_after) {
            return Vec::new();
        }
        let start = if before.is_empty() { "^".into() } else { with_any_numbers(word_before).replace(' ', r"\s+") };
        let end = match word_after {
            "" => "$".into(),
            // A full stop may be a part of the value too.
            word if word == after => with_any_numbers(word).replace(' ', r"\s+") + "$",
            word => with_any_numbers(word).replace(' ', r"\s+"),
        };
        vec![format!("{start}(.+?){end}"), format!(r"{start}([\w-]+)")]
    }

    /// The text with the known values in it as expressions: all of them, and then each alone.
    pub(super) fn inside(&self, text: &str) -> Vec<Text> {
        let mut known = [self.known_inputs(), self.known_reads()].concat();
        // A short value that has its own use elsewhere stands in this text by chance.
        let is_telling = |known: &Known| {
            known.text.chars().count() >= SHORTEST_TELLING_VALUE
                || (known.origin == Origin::Input && !self.run.uses_whole(&known.text))
        };
        known.retain(|known| is_telling(known) && whole_matches(text, &known.text).next().is_some());
        known.sort_by_key(|known| std::cmp::Reverse(known.text.len()));
        let alone = known.iter().filter(|_| known.len() > 1).map(std::slice::from_ref);
        [&known[..]]
            .into_iter()
            .chain(alone)
            .map(|some| with_expressions(text, some))
            .filter(|text| !text.is_constant())
            .collect()
    }

    /// The text's expressions, and last the text itself.
    pub(super) fn spellings(&self, text: &str, label: &str, minds_case: bool) -> Vec<Candidate> {
        let inside = self.inside(text).into_iter().map(|text| Candidate::new(text, Origin::Given));
        self.whole(text, label, minds_case)
            .into_iter()
            .chain(inside)
            .chain([Candidate::new(string(text), Origin::Constant)])
            .collect()
    }

    pub(super) fn is_in_task(&self, text: &str) -> bool {
        mentions(&self.task.own_text, text)
    }
}

/// For each number of the text, a pattern that finds it by what stands before it, and one by what follows it.
fn parts_with_a_number(shown: &str) -> impl Iterator<Item = [String; 2]> {
    let any = r"(-?[$€£¥￥]?\d+(?:[.,]\d+)*)";
    NUMBER.find_iter(shown).map(move |number| {
        let before =
            shown[..number.start()].trim_end_matches(['$', '€', '£', '¥', '￥', '-']).split_whitespace().next_back();
        let after = shown[number.end()..].split_whitespace().next();
        let by_start = before.map_or(format!("^{any}"), |word| format!(r"{}\s*{any}", with_any_numbers(word)));
        [by_start, after.map_or(format!("{any}$"), |word| format!(r"{any}\s*{}", with_any_numbers(word)))]
    })
}

fn with_expressions(text: &str, known: &[Known]) -> Text {
    let Some((first, others)) = known.split_first() else { return Text::fixed(text) };
    let Some(at) = whole_matches(text, &first.text).next() else { return with_expressions(text, others) };
    let (before, after) =
        (with_expressions(&text[..at], others), with_expressions(&text[at + first.text.len()..], known));
    Text([before.0, vec![Piece::Code(first.code.clone())], after.0].concat())
}
