//! Where each field of the answer comes from.

use autobrowse_core::{
    answer::{citation, convert, difference, is_account, plain},
    evidence::Place,
    extract::Rule,
    target::Target,
    text::{fold, one_line, whole_matches},
    verify::PROSE_FIELDS,
};
use indexmap::IndexMap;
use serde_json::Value;

use super::{
    Scope,
    slot::{Candidate, Origin, Slot},
    spelling::{Known, has_digit, names_alike},
    steps::{HOLE, Kind, Prelude, Step},
};
use crate::code::{member, object};

/// A field of the answer.
#[derive(Clone, Copy)]
struct Field<'a> {
    path: &'a str,
    value: &'a Value,
    /// As the teacher wrote it, with its citations.
    given: &'a Value,
    example: &'a Value,
}

/// Whether a cell is words with a number among them, rather than an amount with its unit.
fn is_prose(cell: &str) -> bool {
    cell.chars().take_while(|c| !c.is_ascii_digit()).filter(|c| c.is_alphabetic()).count() > 3
}

impl Scope<'_> {
    pub(super) fn answer(&mut self, preludes: Vec<Prelude>) -> Step {
        let (run, none) = (self.run, Value::Null);
        let given = run.trace.checked().map_or(run.answer, |checked| &checked.given);
        let root = Field { path: "", value: run.answer, given, example: self.task.output.as_ref().unwrap_or(&none) };
        let mut step = Step { preludes, position: run.moves.len(), ..Step::default() };
        let form = if run.answer.is_object() { self.form_of(root, &mut step) } else { "{}".into() };
        step.form = format!("return {form}");
        let reads = |slot: &Slot| {
            slot.candidates
                .first()
                .is_some_and(|best| matches!(best.origin, Origin::Read | Origin::Place) || best.code.contains("text"))
        };
        if !run.wrote() && step.slots.iter().any(reads) {
            step.preludes.splice(0..0, self.identity(step.position).into_iter().map(Prelude::Wait));
        }
        let is_found = step.slots.iter().any(|slot| slot.is_variable() && slot.candidates[0].origin != Origin::Input);
        Step { kind: Kind::Return { is_found }, ..step }
    }

    fn form_of(&mut self, field: Field, step: &mut Step) -> String {
        let Some(fields) = field.value.as_object().filter(|_| citation(field.given).is_none()) else {
            let slot = self.slot_of(field, step);
            step.slots.push(slot);
            return HOLE.into();
        };
        let mut names: Vec<_> =
            fields.keys().filter(|name| *name != "success" && !PROSE_FIELDS.contains(&name.as_str())).collect();
        names.sort_by_key(|name| {
            (
                field.example.as_object().and_then(|all| all.keys().position(|own| own == *name)).unwrap_or(usize::MAX),
                *name,
            )
        });
        let mut parts = Vec::new();
        for name in names {
            let path = format!("{}.{name}", field.path);
            let inner = Field {
                path: path.trim_start_matches('.'),
                value: &fields[name],
                given: &field.given[name],
                example: &field.example[name],
            };
            let form = self.form_of(inner, step);
            let is_extra = field.example.get(name).is_none() && self.run.wrote();
            if is_extra
                && is_account(inner.value, self.run.inputs())
                && !step.slots.last().is_some_and(Slot::is_variable)
            {
                step.slots.pop();
            } else {
                parts.push((name, form));
            }
        }
        object(parts)
    }

    fn slot_of(&mut self, field: Field, step: &mut Step) -> Slot {
        let subject = format!("the answer's `{}`", field.path);
        let cited =
            citation(field.given).and_then(|name| self.results.iter().find(|(number, _)| format!("x{number}") == name));
        if let Some((_, variable)) = cited {
            return Slot::new(subject, [Candidate::new(variable, Origin::Given)]);
        }
        let mut candidates = match field.value {
            Value::Array(_) => self.list(field, step),
            Value::String(_) | Value::Number(_) if *field.value != "" => self.scalar(field, step),
            _ => self.flag(field),
        };
        // Where the Output allows null, so does the page allow an empty place.
        for candidate in candidates.iter_mut().filter(|_| field.example.is_null() && self.task.output.is_some()) {
            if let Some(read) =
                self.variables.iter().map(|(name, _)| name).find(|name| candidate.code.contains(&format!("({name}")))
            {
                candidate.code = format!("{read} ? {} : null", candidate.code);
            }
        }
        Slot::new(subject, candidates).of_data()
    }

    fn scalar(&mut self, field: Field, step: &mut Step) -> Vec<Candidate> {
        let (name, wanted) = (field.path.rsplit('.').next().unwrap_or_default(), field.value);
        // A list's one row may be its first, its greatest or its sum.
        let reads: Vec<_> = self.known_reads().into_iter().filter(|known| !known.code.contains("[0]")).collect();
        // What the teacher read for itself outweighs a longer text that holds the value too, and a file's name.
        let is_it = |known: &Known| known.code.starts_with("text") && one_line(&known.text) == one_line(&plain(wanted));
        let has_own = reads.iter().any(is_it);
        let ways = |known: &Known| {
            let is_spare = has_own && !is_it(known);
            let ranked = move |way: Candidate| if is_spare { Candidate::new(way.code, Origin::Given) } else { way };
            self.derived(known, wanted, name).into_iter().map(ranked)
        };
        let (own, others): (Vec<_>, Vec<_>) = reads.iter().partition(|known| is_it(known));
        let (computed, read): (Vec<_>, Vec<_>) = own
            .into_iter()
            .chain(others)
            .flat_map(ways)
            .partition(|found| self.readings.is_computed(found.code.trim_start_matches("number(")));
        let inputs = self.known_inputs().into_iter().filter(|known| {
            fold(&known.text) == fold(&plain(wanted))
                || (wanted.is_number() && self.gives(&format!("number({})", known.code), wanted))
        });
        let inputs: Vec<_> = inputs
            .map(|known| Candidate::new(&known.code, Origin::Input).hinted(names_alike(&known.name, name)))
            .collect();
        let files = self.variables.iter().filter(|(name, file)| name.starts_with("file") && file["path"] == *wanted);
        let paths = files.map(|(name, _)| Candidate::new(member(name, "path"), Origin::Given)).collect();
        let mut found = [computed, read, paths, self.aggregates(wanted)].concat();
        let places = self.run.trace.answer_places().and_then(|places| places.values.get(field.path));
        let mut shown = Vec::new();
        // In a table of two columns, the words beside an amount are its label or else its record's name.
        let is_labelled = |place: &&Place| match &place.row[..] {
            [words, _] if has_digit(&place.shown) && place.column.as_ref().is_none_or(|header| has_digit(header)) => {
                words.ends_with(':')
                    || names_alike(name, words)
                    || self.is_in_task(words)
                    || !self.whole(words, "", false).is_empty()
            }
            _ => true,
        };
        let places: Vec<_> = places.into_iter().flatten().filter(|_| found.is_empty()).filter(is_labelled).collect();
        for place in places {
            let Some(variable) = self.bind_place(step.position, place, name) else { continue };
            // A long text that stands in two places is the same thing in both. A number may not be.
            let origin = if plain(wanted).len() < 6 || !plain(wanted).contains(char::is_alphabetic) {
                Origin::Place
            } else {
                Origin::Given
            };
            let text = self
                .variables
                .iter()
                .find(|(name, _)| *name == variable)
                .map(|(_, value)| plain(value))
                .unwrap_or_default();
            let known = Known { code: variable.clone(), text, origin, name: self.readings.subject_of(&variable) };
            shown.extend(self.derived(&known, wanted, name));
            step.preludes.push(Prelude::Reading { name: variable, turns_pages: false });
        }
        self.variables.retain(|(name, _)| {
            reads.iter().any(|known| known.code.contains(name.as_str())) || !name.starts_with("text")
        });
        // The page outweighs an input that equals the value, if it calls the value by the field's name.
        let (hinted, others): (Vec<_>, Vec<_>) = shown.into_iter().partition(|found| found.is_hinted);
        found.extend([hinted, inputs, others].concat());
        let example = self.task.output.as_ref().map(Value::to_string).unwrap_or_default();
        let text = wanted.as_str().filter(|text| !has_digit(text));
        let is_named_outcome =
            text.is_some_and(|text| self.is_in_task(text) || whole_matches(&example, text).next().is_some());
        // A word of the task says what the run did, unless it only repeats what a page said.
        if (is_named_outcome && self.run.wrote()) || ((is_named_outcome || *wanted == 0) && found.is_empty()) {
            found.push(Candidate::new(wanted, Origin::Constant));
        }
        found
    }

    /// True, false, null or an empty text.
    fn flag(&self, field: Field) -> Vec<Candidate> {
        let of_variable = |(name, value): &(String, Value)| match value {
            Value::Array(_) => vec![format!("{name}.length > 0")],
            Value::Object(fields) => fields.keys().map(|field| member(name, field)).collect(),
            Value::String(_) => vec![name.clone(), format!("{name} || null")],
            _ => vec![name.clone()],
        };
        let read = self
            .variables
            .iter()
            .rev()
            .flat_map(of_variable)
            .filter(|code| self.evaluate(code).as_ref() == Some(field.value));
        read.map(|code| Candidate::new(code, Origin::Given))
            .chain([Candidate::new(field.value, Origin::Constant)])
            .collect()
    }

    fn lists(&self) -> impl Iterator<Item = (&String, Vec<&String>)> {
        self.variables.iter().rev().filter_map(|(name, value)| {
            Some((
                name,
                value.as_array()?.first().and_then(Value::as_object).into_iter().flat_map(|row| row.keys()).collect(),
            ))
        })
    }

    /// The count of a list, or the sum, least, greatest or first of one of its fields.
    fn aggregates(&self, wanted: &Value) -> Vec<Candidate> {
        let of_list = |(rows, fields): (&String, Vec<&String>)| {
            let of_field = |field: &&String| {
                let (first, numbers) = (
                    member(&format!("{rows}[0]"), field),
                    format!("{rows}.map((row) => number({}))", member("row", field)),
                );
                match wanted {
                    Value::Number(_) if self.evaluate(&first).is_some_and(|cell| is_prose(&plain(&cell))) => Vec::new(),
                    Value::Number(_) => vec![
                        format!("sum({numbers})"),
                        format!("Math.max(...{numbers})"),
                        format!("Math.min(...{numbers})"),
                        format!("number({first})"),
                    ],
                    _ => vec![first],
                }
            };
            [format!("{rows}.length")].into_iter().chain(fields.iter().flat_map(of_field)).collect::<Vec<_>>()
        };
        self.lists()
            .flat_map(of_list)
            .filter(|code| self.gives(code, wanted))
            .map(|code| Candidate::new(code, Origin::Aggregate))
            .collect()
    }

    fn list(&mut self, field: Field, step: &mut Step) -> Vec<Candidate> {
        if let Some(found) = self.run.trace.answer_places().and_then(|places| places.lists.get(field.path)) {
            let rules: IndexMap<_, _> =
                found.fields.iter().map(|(name, rule)| (name.clone(), Rule::from(rule.as_str()))).collect();
            let options = Vec::from_iter(found.facts.has_more.then(|| ("onePage", "true".into())));
            let name = self.bind_list(
                step.position,
                (&Target::css(&found.rows), &rules),
                options,
                &found.facts,
                found.values.clone().into(),
            );
            step.preludes.push(Prelude::Reading { name, turns_pages: false });
        }
        let fits = |code: &String| {
            self.evaluate(code).is_some_and(|rows| {
                difference(&convert(rows, field.example, &self.run.setup.language), field.value).is_none()
            })
        };
        let of_list = |(rows, own): (&String, Vec<&String>)| {
            let column = |name: &&String| format!("{rows}.map((row) => {})", member("row", name));
            let renamed = field.value[0].as_object().and_then(|row| {
                let source_of = |name: &String| {
                    let values: Value = field.value.as_array()?.iter().map(|row| row[name].clone()).collect();
                    let example = Value::from(vec![field.example[0][name].clone()]);
                    let is_it = |own: &&&String| {
                        self.evaluate(&column(own)).is_some_and(|rows| {
                            difference(&convert(rows, &example, &self.run.setup.language), &values).is_none()
                        })
                    };
                    Some((name.clone(), member("row", own.iter().find(is_it)?)))
                };
                Some(format!(
                    "{rows}.map((row) => ({}))",
                    object(row.keys().map(source_of).collect::<Option<Vec<_>>>()?)
                ))
            });
            let has_same_fields = field.value[0].as_object().is_none_or(|row| row.len() == own.len());
            has_same_fields
                .then(|| rows.clone())
                .into_iter()
                .chain(own.iter().map(column))
                .chain(renamed)
                .collect::<Vec<_>>()
        };
        let mut found: Vec<_> =
            self.lists().flat_map(of_list).filter(fits).map(|code| Candidate::new(code, Origin::Given)).collect();
        found.extend(
            (field.value.as_array().is_some_and(Vec::is_empty)).then(|| Candidate::new("[]", Origin::Constant)),
        );
        found
    }
}
