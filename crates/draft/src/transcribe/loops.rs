//! Steps that repeat for each item of a comma-separated input.

use autobrowse_core::command::Command;
use autobrowse_skill::Source;

use super::{
    merge::{Path, joined},
    moves::Run,
    steps::{Kind, Step},
};
use crate::code::{is_name, member};

pub(super) fn items_of(value: &str) -> impl Iterator<Item = &str> {
    value.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// The expression for an input's items.
pub(super) fn split(input: &str) -> String {
    format!(r#"{}.split(",").map((item) => item.trim()).filter(Boolean)"#, member("inputs", input))
}

pub(super) fn item_name(input: &str) -> String {
    if is_name(input) { format!("item_of_{input}") } else { "item".into() }
}

/// The inputs whose items some run used one by one.
pub(super) fn list_inputs(runs: &[Run]) -> Vec<String> {
    let of_run = |run: &Run| {
        let chooses_several = run.moves.iter().flat_map(|given| match &given.command {
            Command::Select { options: texts, .. } | Command::Upload { files: texts, .. } if texts.len() > 1 => {
                &texts[..]
            }
            _ => &[],
        });
        let at_once: Vec<_> = chooses_several.collect();
        let is_alone = |item: &str| run.uses_whole(item) && !at_once.iter().any(|text| *text == item);
        let is_list = |(_, value): &(&str, &str)| {
            items_of(value).count() > 1 && !run.uses_whole(value) && items_of(value).all(is_alone)
        };
        run.inputs().iter().filter(is_list).map(|(name, _)| name.to_owned()).collect::<Vec<_>>()
    };
    let mut lists: Vec<_> = runs.iter().flat_map(of_run).collect();
    lists.sort();
    lists.dedup();
    lists
}

/// A loop's number of steps, and how many of them come before the first that uses the item.
type Shape = (usize, usize);

/// Turns the repeats into a loop in every run. A run with one item takes the loop's shape from one with more.
/// Returns whether it could.
pub(super) fn fold(input: &str, paths: &mut [Path]) -> bool {
    let count = |path: &Path| items_of(path.run.inputs().get(input).unwrap_or_default()).count();
    let shapes = (1..=12).flat_map(|length| (0..length).map(move |lead| (length, lead)));
    let mut fitting = shapes.filter(|shape| {
        paths.iter().all(|path| count(path) == 0 || folded(input, path, count(path), *shape).is_some())
    });
    let Some(shape) = fitting.next() else { return false };
    for path in paths {
        if let Some((start, body)) = folded(input, path, count(path), shape) {
            path.steps.drain(start..start + shape.0 * count(path));
            let (position, writes) = (body[0].position, body.iter().any(|step| step.writes));
            path.steps.insert(
                start,
                Step { form: split(input), kind: Kind::Each(input.into(), body), position, writes, ..Step::default() },
            );
        }
    }
    true
}

/// Where the loop begins, and its steps.
fn folded(input: &str, path: &Path, count: usize, (length, lead): Shape) -> Option<(usize, Vec<Step>)> {
    let uses_item = |step: &Step| step.slots.iter().any(|slot| Source::read(&slot.code()).names(&item_name(input)));
    let steps: Vec<_> = path.steps.iter().cloned().collect();
    let start = steps.iter().position(uses_item)?.checked_sub(lead)?;
    let (repeats, rest) = steps[start..].split_at_checked(length * count)?;
    let join = |body: Vec<Step>, again: &[Step]| {
        body.iter().zip(again).map(|(own, other)| joined(other, own)).collect::<Option<Vec<_>>>()
    };
    let body = repeats.chunks(length).skip(1).try_fold(repeats.get(..length)?.to_vec(), join)?;
    (!rest.is_empty() && !rest.iter().any(uses_item) && body.iter().any(uses_item)).then_some((start, body))
}
