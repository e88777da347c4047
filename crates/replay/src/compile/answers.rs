//! Binds each field of the answer to where it came from. Nothing read from a page becomes a constant.

use autobrowse_core::{
    answer::{convert, numbers_in, plain, satisfies},
    command::Command,
    inputs::{identifier, placeholder},
    skill::{Action, Binding, Listing, Place, Step, When},
    snapshot::{plain_line, plain_text},
    text::{mentions, one_line, whole_matches},
};
use serde_json::Value;

use super::{
    Draft, NoReplay, Rank,
    moves::{Move, Run},
    signs::line_pattern,
    sources::{affinity, blurred, literal_words},
};
use crate::pattern::has_parameter;

/// Fields that say only that the task was done.
const FLAGS: &[&str] = &["success", "succeeded", "successful", "ok", "done", "complete", "completed", "found"];
/// From this many words on, a text that no page holds is prose.
const PROSE_WORDS: usize = 4;

/// Whether the rows are the value, once converted to its types.
fn gives(rows: &Value, value: &Value) -> bool {
    let example = value.as_array().map(|items| {
        items.iter().find(|item| !item.to_string().contains("null")).or(items.first()).cloned().into_iter().collect()
    });
    example.is_some_and(|example: Value| satisfies(&convert(rows.clone(), &example), value))
}

/// Whether the answer holds what this move extracted.
pub(super) fn is_cited(step: &Move, answer: &Value) -> bool {
    let is_inside = || answer.as_object().is_some_and(|fields| fields.values().any(|field| is_cited(step, field)));
    step.data.as_ref().is_some_and(|rows| gives(rows, answer) || is_inside())
}

fn at_path<'a>(answer: &'a Value, path: &[String]) -> &'a Value {
    path.iter().fold(answer, |value, name| &value[name])
}

/// Where the value stands in the line: the same text, or the same number however it is written.
fn span_of(line: &str, value: &Value) -> Option<std::ops::Range<usize>> {
    static NUMBER: std::sync::LazyLock<regex::Regex> =
        std::sync::LazyLock::new(|| regex::Regex::new(r"(\B-)?[0-9]+([.,][0-9]+)*").expect("a valid pattern"));
    match value.as_f64() {
        Some(number) => NUMBER
            .find_iter(line)
            .filter(|found| numbers_in(found.as_str()) == [number])
            .last()
            .map(|found| found.range()),
        None => {
            let text = one_line(&plain(value));
            let forms = if value.is_boolean() {
                vec![text.clone(), if value == true { "yes" } else { "no" }.into()]
            } else {
                vec![text]
            };
            forms.iter().find_map(|form| {
                whole_matches(&line.to_ascii_lowercase(), &form.to_ascii_lowercase())
                    .last()
                    .map(|start| start..start + form.len())
            })
        }
    }
}

fn reads_as(run: &Run, pattern: &str, text: &str, value: &Value) -> bool {
    run.values.read(pattern, text).is_some_and(|read| satisfies(&convert(read.into(), value), value))
}

impl Draft<'_> {
    /// The places on a page from which the value could be read, by a label or by a row that an input names.
    fn places_on(&self, run: &Run, page: &[String], name: &str, value: &Value) -> Vec<Place> {
        let lines: Vec<_> = page.iter().map(|line| plain_line(line)).filter(|line| !line.is_empty()).collect();
        let is_label = |text: &str| {
            let words = literal_words(text);
            !words.is_empty()
                && (affinity(name, text) > 0 || text.trim_end().ends_with(':') || self.sources.has_words(&words))
        };
        let mut places = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            let Some(span) = span_of(line, value) else { continue };
            let (before, after) = (line_pattern(&line[..span.start], run), line_pattern(&line[span.end..], run));
            let pattern = format!("{before}{{{{?}}}}{after}");
            let cells: Vec<_> = pattern.split(" | ").collect();
            let is_key = |cell: &str| has_parameter(cell) && literal_words(cell).is_empty();
            let previous = index.checked_sub(1).map(|index| line_pattern(&lines[index], run));
            let place = match cells[..] {
                [_] if literal_words(&pattern).is_empty() && !has_parameter(&pattern) => previous
                    .filter(|label| is_label(label))
                    .map(|label| Place { pattern: Some(format!("{label}\n{pattern}")), ..Place::default() }),
                [_] => {
                    let is_sentence = literal_words(&pattern).len() >= 3 && !self.sources.asks_to_compare();
                    (is_label(&before) || is_label(&after) || is_key(&before) || is_sentence)
                        .then(|| Place { pattern: Some(pattern.clone()), ..Place::default() })
                }
                [label, _] if is_label(label) => Some(Place { pattern: Some(pattern.clone()), ..Place::default() }),
                _ if cells.iter().any(|cell| is_key(cell)) => {
                    let general: Vec<_> = cells
                        .iter()
                        .map(
                            |cell| {
                                if is_key(cell) || cell.contains("{{?}}") { (*cell).into() } else { placeholder("*") }
                            },
                        )
                        .collect();
                    let table =
                        lines[..index].iter().rev().take_while(|other| other.split(" | ").count() == cells.len());
                    let header = table.last().filter(|header| line_pattern(header, run) == **header).cloned();
                    Some(Place { pattern: Some(general.join(" | ")), header, ..Place::default() })
                }
                _ => None,
            };
            places.extend(place.map(|place| (affinity(name, place.pattern.as_deref().unwrap_or_default()), place)));
        }
        places.sort_by_key(|(affinity, _)| std::cmp::Reverse(*affinity));
        places.into_iter().map(|(_, place)| place).collect()
    }

    /// The last slot before `end` at which one place gives every run's value.
    fn find_place(&self, end: usize, uses: &[(&Run, Value)], name: &str) -> Option<(usize, Place)> {
        let page_at = |run: &Run, slot: usize| {
            let number = self.runs.iter().position(|other| std::ptr::eq(other, run))?;
            Some(self.runs[number].moves[self.slots[..=slot].iter().rev().find_map(|slot| slot[number])?].after.clone())
        };
        (0..end).rev().find_map(|slot| {
            let gives_all = |place: &Place| {
                let pattern = place.pattern.as_deref().unwrap_or_default();
                uses.iter().all(|(run, value)| {
                    page_at(run, slot).is_some_and(|page| reads_as(run, pattern, &plain_text(&page), value))
                })
            };
            let (run, value) = &uses[0];
            self.places_on(run, &page_at(run, slot)?, name, value)
                .into_iter()
                .find(gives_all)
                .map(|place| (slot, place))
        })
    }

    fn add_read(&mut self, slot: usize, name: &str, place: Place, outcome: Option<&str>) -> String {
        let is_taken = |candidate: &String| {
            let is_read = |(_, _, step): &(usize, Rank, Step)| matches!(&step.action, Action::Read { into, .. } if into == candidate);
            self.runs[0].values.inputs.get(candidate).is_some() || self.steps.iter().any(is_read)
        };
        let base = Some(identifier(name)).filter(|base| !base.is_empty()).unwrap_or_else(|| "value".into());
        let into = [base.clone()]
            .into_iter()
            .chain((2..).map(|number| format!("{base}_{number}")))
            .find(|candidate| !is_taken(candidate))
            .unwrap_or(base);
        let step = Step {
            when: outcome.map(|sign| When::Text(sign.into())),
            ..Action::Read { into: into.clone(), place }.into()
        };
        self.steps.push((slot, if outcome.is_some() { Rank::OutcomeRead } else { Rank::Read }, step));
        into
    }

    /// The placeholder of a value that an earlier page showed under a label.
    pub(super) fn earlier_read(&mut self, slot: usize, uses: &[(&Run, &str)], hints: &str) -> Option<String> {
        let values: Vec<_> = uses.iter().map(|(run, text)| (*run, Value::from(*text))).collect();
        let (at, place) = self.find_place(slot, &values, hints)?;
        Some(placeholder(&self.add_read(at, hints.split(' ').next_back().unwrap_or_default(), place, None)))
    }

    /// A pattern that reads the number of rows from the page, if the site states it.
    pub(super) fn total_pattern(&self, members: &[(&Run, &Move)]) -> Option<String> {
        let count = |step: &Move| Value::from(step.data.as_ref().and_then(Value::as_array).map_or(0, Vec::len));
        let (run, first) = members[0];
        let is_about_rows = |pattern: &String| {
            let counts = ["result", "results", "found", "total", "items", "records", "entries", "matches"]
                .iter()
                .any(|word| mentions(pattern, word));
            counts && !mentions(pattern, "page") && !pattern.contains(" | ")
        };
        let patterns = self
            .places_on(run, &first.before, "total results found", &count(first))
            .into_iter()
            .filter_map(|place| place.pattern);
        // What follows the count, such as a link to show all, comes and goes with it.
        let open_ended = |pattern: String| match pattern.split_once("{{?}} ") {
            Some((before, after)) => format!(
                "{before}{{{{?}}}} {}{{{{*}}}}",
                after.split(' ').next().unwrap_or_default().trim_end_matches('s')
            ),
            None => pattern,
        };
        patterns.filter(is_about_rows).map(open_ended).find(|pattern| {
            members.iter().all(|(run, step)| reads_as(run, pattern, &plain_text(&step.before), &count(step)))
        })
    }

    /// The flags, and the words that the answer takes from the task rather than from a page.
    pub(super) fn fixed_words(&self, run: &Run) -> Vec<(String, Value)> {
        let is_fixed = |value: &Value| match value {
            Value::Bool(_) => true,
            Value::String(text) => {
                text.split(' ').count() < PROSE_WORDS
                    && mentions(&self.task.brief, text)
                    && blurred(text, run) == *text
                    && !run.moves.iter().any(|step| mentions(&plain_text(&step.after), text))
            }
            _ => false,
        };
        run.answer
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| is_fixed(value))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    /// The binding of the answers of runs that end alike. `outcome` is the sign of an early one.
    pub(super) fn bind_answer(
        &mut self,
        group: &[usize],
        outcome: Option<&str>,
        has_outcomes: bool,
    ) -> Result<Binding, NoReplay> {
        self.bind(&Ending { group, outcome, has_outcomes }, &mut Vec::new())
    }

    fn bind(&mut self, ending: &Ending, path: &mut Vec<String>) -> Result<Binding, NoReplay> {
        let all_runs = self.runs;
        let uses: Vec<_> =
            ending.group.iter().map(|&run| (&all_runs[run], at_path(&all_runs[run].answer, path).clone())).collect();
        let (run, value) = &uses[0];
        let name = path.last().cloned().unwrap_or_else(|| "answer".into());
        let unbound = NoReplay::Unbound(if path.is_empty() { name.clone() } else { path.join(".") });
        let is_constant = uses.iter().all(|(_, other)| other == value);
        let is_unseen = |(run, value): &(&Run, Value)| {
            !run.moves.iter().any(|step| mentions(&plain_text(&step.after), &plain(value)))
        };
        let is_prose = |used: &(&Run, Value)| {
            used.1.is_null()
                || (used.1.as_str().is_some_and(|text| text.split(' ').count() >= PROSE_WORDS) && is_unseen(used))
        };
        // "submitted" is a flag of the task if the task writes; "in_stock" is a fact about the page.
        let acts = run.moves.iter().any(|step| !step.writes.is_empty() || !step.downloads.is_empty() || step.signs_in);
        let is_flag = FLAGS.contains(&identifier(&name).as_str())
            || (acts && name.split('_').any(|word| word.ends_with("ed") || word == "sent"));
        match value {
            Value::Object(fields) => {
                let mut bound = indexmap::IndexMap::new();
                for field in fields.keys() {
                    path.push(field.clone());
                    bound.insert(field.clone(), self.bind(ending, path)?);
                    path.pop();
                }
                Ok(Binding::Fields(bound))
            }
            Value::Array(items) if items.is_empty() && is_constant && ending.outcome.is_some() => {
                Ok(Binding::Outcome(value.clone()))
            }
            Value::Array(_) => self.bind_list(&uses, &path.join(".")).ok_or(unbound),
            Value::Bool(true) if is_constant && is_flag && (!ending.has_outcomes || name == "success") => {
                Ok(Binding::Done)
            }
            _ if uses.iter().all(is_prose) => Ok(self.bind_scalar(ending, &uses, path, &name).unwrap_or_default()),
            _ if ending.has_outcomes
                && is_constant
                && self.fixed_words(run).contains(&(name.clone(), value.clone())) =>
            {
                Ok(Binding::Outcome(value.clone()))
            }
            _ => self.bind_scalar(ending, &uses, path, &name).ok_or(unbound),
        }
    }

    fn bind_scalar(&mut self, ending: &Ending, uses: &[(&Run, Value)], path: &[String], name: &str) -> Option<Binding> {
        let (run, value) = &uses[0];
        let texts: Vec<_> = uses.iter().map(|(_, value)| plain(value)).collect();
        let all = |test: &dyn Fn(&Run, &str) -> bool| uses.iter().zip(&texts).all(|((run, _), text)| test(run, text));
        let download =
            |run: &Run| run.moves.iter().flat_map(|step| &step.downloads).next_back().cloned().unwrap_or_default();
        if value.is_null() {
            return None;
        } else if all(&|run, text| download(run).file_name().is_some_and(|name| name == text)) {
            return Some(Binding::DownloadName);
        } else if all(&|run, text| !text.is_empty() && download(run).ends_with(text)) {
            return Some(Binding::DownloadPath);
        } else if all(&|run, text| run.moves.last().is_some_and(|last| last.url == text)) {
            return Some(Binding::Url);
        }
        let as_uses: Vec<_> = uses.iter().zip(&texts).map(|((run, _), text)| (*run, text.as_str())).collect();
        let input = self.sources.whole(&as_uses, name).ok().flatten();
        if let Some(input) = input.clone().filter(|input| affinity(input, name) > 0) {
            return Some(Binding::Input(input));
        }
        if let Some(list) = self.counted_list(uses, name) {
            return Some(Binding::Count(list));
        }
        let last_slot = self.slots.iter().rposition(|slot| ending.group.iter().any(|&run| slot[run].is_some()))?;
        let located = &run.places["values"][path.join(".")];
        let element = located["selector"].as_str().filter(|selector| {
            uses.iter().all(|(run, _)| run.places["values"][path.join(".")]["selector"] == *selector)
        });
        let within = located["text"].as_str().and_then(|text| {
            let span = span_of(text, value)?;
            Some(format!("{}{{{{?}}}}{}", line_pattern(&text[..span.start], run), line_pattern(&text[span.end..], run)))
        });
        let by_element = element.filter(|_| within.is_some()).map(|selector| Place {
            element: Some(selector.into()),
            within: within.filter(|within| within != "{{?}}"),
            ..Place::default()
        });
        let (slot, place) = match (self.find_place(last_slot + 1, uses, name), by_element) {
            (Some((slot, place)), Some(by_element)) if slot == last_slot => {
                (slot, Place { pattern: place.pattern, header: place.header, ..by_element })
            }
            (Some(found), _) => found,
            (None, Some(by_element)) => (last_slot, by_element),
            (None, None) => return input.filter(|_| texts[0].len() > 2).map(Binding::Input),
        };
        Some(Binding::Read(self.add_read(slot, name, place, ending.outcome.filter(|_| slot == last_slot))))
    }

    /// The list whose length the number is.
    fn counted_list(&self, uses: &[(&Run, Value)], name: &str) -> Option<String> {
        let is_count = ["count", "total", "number", "num", "results"]
            .iter()
            .any(|word| identifier(name).split('_').any(|part| part == *word));
        let has_length = |rows: Option<&Value>, value: &Value| {
            rows.and_then(Value::as_array).is_some_and(|rows| *value == rows.len())
        };
        self.list_where(uses, has_length).filter(|_| is_count)
    }

    /// The name of the extraction whose rows pass the test in every run.
    fn list_where(&self, uses: &[(&Run, Value)], test: impl Fn(Option<&Value>, &Value) -> bool) -> Option<String> {
        self.steps.iter().rev().find_map(|(slot, _, step)| {
            let Action::Extract(listing) = &step.action else { return None };
            let rows_of = |run: &Run| {
                let number = self.runs.iter().position(|other| std::ptr::eq(other, run))?;
                let step = &self.runs[number].moves[self.slots[*slot][number]?];
                step.data.as_ref().filter(|_| matches!(step.command, Command::Extract(_)))
            };
            uses.iter().all(|(run, value)| test(rows_of(run), value)).then(|| listing.into.clone())
        })
    }

    fn bind_list(&mut self, uses: &[(&Run, Value)], path: &str) -> Option<Binding> {
        // A run that found nothing may have seen that without extracting.
        let is_source = |rows: Option<&Value>, value: &Value| {
            rows.map_or(value.as_array().is_some_and(Vec::is_empty), |rows| gives(rows, value))
        };
        if let Some(list) = self.list_where(uses, is_source) {
            return Some(Binding::Read(list));
        }
        // The agent retyped the rows, and the last page was searched for an extraction that gives them.
        let place = uses.iter().map(|(run, _)| &run.places["values"][path]).find(|place| place["rows"].is_string())?;
        let mut listing: Listing = serde_json::from_value(place.clone()).ok()?;
        (listing.into, listing.all_pages) = (identifier(&format!("list {path}")), place["has_more"] != true);
        listing.required = listing.fields.keys().cloned().collect();
        let into = listing.into.clone();
        self.steps.push((self.slots.len() - 1, Rank::Read, Action::Extract(listing).into()));
        Some(Binding::Read(into))
    }
}

/// The runs that end alike, and how.
struct Ending<'a> {
    group: &'a [usize],
    outcome: Option<&'a str>,
    has_outcomes: bool,
}
