//! Makes one tree of the runs. Where their pages made them part ways, both paths are kept whole.

use std::collections::VecDeque;

use autobrowse_core::text::without_numbers;
use autobrowse_skill::Source;

use super::{
    moves::Run,
    signs,
    slot::{Origin, Slot},
    steps::{Kind, Prelude, Step, target_of},
};
use crate::code::object;

pub(super) struct Path<'a> {
    pub run: &'a Run<'a>,
    /// Never empty: the last is the answer.
    pub steps: VecDeque<Step>,
}

#[derive(Default)]
pub(super) struct Tree {
    pub steps: Vec<Step>,
    pub fork: Option<Fork>,
}

pub(super) enum Fork {
    /// Each branch with its condition. A condition that is `None` is the target of the branch's first reading.
    ByPage(Vec<(Option<String>, Tree)>),
    /// Each branch with the values of the input for which it was taken.
    ByInput(String, Vec<(Vec<String>, Tree)>),
}

/// The one step that both are, with what fits both.
pub(super) fn joined(own: &Step, other: &Step) -> Option<Step> {
    let is_null = |slot: &Slot| slot.candidates.iter().any(|found| found.code == "null" || found.code == "\"\"");
    let both_found =
        matches!((&own.kind, &other.kind), (Kind::Return { is_found: true }, Kind::Return { is_found: true }));
    let slot = |(own, other): (&Slot, &Slot)| match own.fits(other) {
        true => Some(own.shared_with(other)),
        false if both_found && is_null(other) => Some(own.clone()),
        false if both_found && is_null(own) => Some(other.clone()),
        false => None,
    };
    let slots = own.slots.iter().zip(&other.slots).map(slot).collect::<Option<Vec<_>>>();
    Some(Step { slots: slots?, ..with_same_form(own, other)? })
}

fn with_same_form(own: &Step, other: &Step) -> Option<Step> {
    let kind = match (&own.kind, &other.kind) {
        _ if own.form != other.form => return None,
        (Kind::Each(input, body), Kind::Each(_, others)) => Kind::Each(
            input.clone(),
            body.iter().zip(others).map(|(own, other)| joined(own, other)).collect::<Option<_>>()?,
        ),
        (kind, _) => kind.clone(),
    };
    let is_kept = |prelude: &&Prelude| !matches!(prelude, Prelude::Wait(_)) || other.preludes.contains(prelude);
    let readings_of_other =
        other.preludes.iter().filter(|prelude| !matches!(prelude, Prelude::Wait(_)) && !own.preludes.contains(prelude));
    let mut preludes: Vec<_> = own.preludes.iter().filter(is_kept).chain(readings_of_other).cloned().collect();
    // A reading may leave the list on its last page.
    preludes.sort_by_key(|prelude| !matches!(prelude, Prelude::Guard(_)));
    let then = match (&own.then, &other.then) {
        // Only a write must have its sign.
        (Some(then), Some(other)) => {
            Some(then.shared_with(other)).filter(|signs| own.writes || !signs.candidates.is_empty())
        }
        (own, other) => own.clone().or(other.clone()),
    };
    Some(Step {
        kind,
        then,
        preludes,
        options: own
            .options
            .iter()
            .filter(|option| option.0 != "asks" || other.options.contains(option))
            .cloned()
            .collect(),
        writes: own.writes || other.writes,
        ..own.clone()
    })
}

/// The inputs that a step needs.
pub(super) fn inputs_of<'a>(step: &Step, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let codes = step.slots.iter().map(Slot::code).chain(matches!(step.kind, Kind::Each(..)).then(|| step.form.clone()));
    let sources: Vec<_> = codes.filter(|code| code.contains("inputs")).map(|code| Source::read(&code)).collect();
    names.filter(|name| sources.iter().any(|source| source.names(name))).collect()
}

impl Path<'_> {
    fn head(&self) -> &Step {
        &self.steps[0]
    }

    fn has_ended(&self) -> bool {
        matches!(self.head().kind, Kind::Return { .. })
    }

    /// Whether this run had no need of the step: it had no such banner, or no value for it.
    fn may_lack(&self, step: &Step) -> bool {
        let blank = self.run.inputs().iter().filter(|(_, value)| value.trim().is_empty()).map(|(name, _)| name);
        matches!(step.kind, Kind::Banner)
            || (!matches!(step.kind, Kind::Return { .. }) && !inputs_of(step, blank).is_empty())
    }

    /// Whether the control that this run uses next was not on the other's page.
    fn has_control_unlike(&self, other: &Path) -> bool {
        let Some(element) = self.run.moves.get(self.head().position).and_then(|given| given.element()) else {
            return false;
        };
        let general = |path: &Path, name: &str| {
            without_numbers(
                &Some(path.run.general(name)).filter(|general| general.contains("{{")).unwrap_or(name.into()),
            )
        };
        let is_on_page = |path: &Path| {
            let controls = &path.run.page_at(path.head().position).marks.controls;
            controls
                .iter()
                .any(|(role, name)| *role == element.role && general(path, name) == general(self, &element.name))
        };
        is_on_page(self)
            && !is_on_page(other)
            && self.head().slots.first().is_some_and(|target| target.choose().is_ok())
    }

    /// Whether it ends here with nothing to tell, as after a search that found nothing.
    fn ends_empty_handed(&self) -> bool {
        let is_lack = |slot: &Slot| {
            slot.candidates.iter().any(|found| ["null", "false", "[]", "0"].contains(&found.code.as_str()))
        };
        matches!(self.head().kind, Kind::Return { is_found: false })
            && (self.head().slots.iter().any(is_lack) || !self.run.wrote())
    }
}

pub(super) fn merge(mut paths: Vec<Path>) -> Tree {
    let mut tree = Tree::default();
    while !paths.is_empty() {
        let mut groups = groups_of(&paths);
        let is_spared = |(group, step): &(Vec<usize>, Step)| {
            (0..paths.len()).all(|at| group.contains(&at) || paths[at].may_lack(step))
        };
        let (group, step) = match groups.iter().position(is_spared) {
            Some(at) => groups.swap_remove(at),
            None => match fork_of(&paths, &groups) {
                Some(parting) => return Tree { fork: Some(parting.grown(paths)), ..tree },
                None => follow_the_lead(&mut paths),
            },
        };
        let has_ended = matches!(step.kind, Kind::Return { .. });
        tree.steps.push(step);
        if has_ended {
            break;
        }
        group.into_iter().for_each(|at| drop(paths[at].steps.pop_front()));
    }
    tree
}

/// The paths whose next steps are one, each group with that step.
fn groups_of(paths: &[Path]) -> Vec<(Vec<usize>, Step)> {
    let mut groups: Vec<(Vec<usize>, Step)> = Vec::new();
    for (at, path) in paths.iter().enumerate() {
        match groups.iter_mut().find_map(|group| Some((joined(&group.1, path.head())?, group))) {
            Some((step, group)) => (group.1, _) = (step, group.0.push(at)),
            None => groups.push((vec![at], path.head().clone())),
        }
    }
    groups
}

/// The runs took different routes on like pages. The others catch up with the first, or wait for it.
fn follow_the_lead(paths: &mut [Path]) -> (Vec<usize>, Step) {
    let (mut step, mut group) = (paths[0].head().clone(), vec![0]);
    let later_steps: Vec<_> = paths[0].steps.iter().skip(1).cloned().collect();
    for (at, path) in paths.iter_mut().enumerate().skip(1) {
        let reachable = path.steps.iter().position(|own| own.writes).map_or(path.steps.len(), |write| write + 1);
        let found =
            path.steps.iter().take(reachable).enumerate().find_map(|(ahead, own)| Some((ahead, joined(&step, own)?)));
        let comes_later = later_steps.iter().any(|later| joined(later, path.head()).is_some());
        let found = found.or_else(|| Some((0, in_conflict(&step, path.head()).filter(|_| !comes_later)?)));
        if let Some((ahead, shared)) = found {
            path.steps.drain(..ahead);
            step = shared;
            group.push(at);
        }
    }
    (group, step)
}

/// The same action with values that no one expression gives. Each such value becomes a question.
fn in_conflict(own: &Step, other: &Step) -> Option<Step> {
    let is_answer = matches!(own.kind, Kind::Return { .. });
    let is_frozen = |slot: &Slot| !slot.is_variable() && (slot.is_data || slot.candidates.is_empty());
    let is_same_place = own
        .slots
        .first()
        .zip(other.slots.first())
        .is_some_and(|(own, other)| own.fits(other) || (is_frozen(own) && is_frozen(other)));
    // Two ways to the same value are no conflict.
    let slot = |(own, other): (&Slot, &Slot)| match own.is_variable() {
        true if !own.fits(other) && own.candidates[0].origin != Origin::Input => own.clone(),
        _ => own.shared_with(other),
    };
    let slots = own.slots.iter().zip(&other.slots).map(slot).collect();
    Some(Step { slots, ..with_same_form(own, other).filter(|_| is_answer || is_same_place)? })
}

enum Parting {
    ByPage(Vec<(Option<String>, Vec<usize>)>),
    ByInput(String, Vec<Vec<usize>>),
}

fn fork_of(paths: &[Path], groups: &[(Vec<usize>, Step)]) -> Option<Parting> {
    let others = |group: &[usize]| {
        paths.iter().enumerate().filter(|(at, _)| !group.contains(at)).map(|(_, path)| path).collect::<Vec<_>>()
    };
    let has_own_control = |group: &[usize]| others(group).iter().all(|other| paths[group[0]].has_control_unlike(other));
    let ends_alone = |group: &[usize]| {
        paths[group[0]].ends_empty_handed() && others(group).iter().all(|other| !other.ends_empty_handed())
    };
    // Two records' pages always differ in their words. Only a control or a lack shows that the site led elsewhere.
    if !groups.iter().any(|(group, _)| has_own_control(group) || ends_alone(group)) {
        return by_input(paths, groups);
    }
    let said = |path: &Path| signs::of_page(path.run, path.run.page_at(path.head().position));
    let mut branches: Vec<_> = groups
        .iter()
        .map(|(group, step)| {
            let shown = step.slots.first().filter(|_| {
                paths[group[0]].run.moves.get(step.position).is_some_and(|given| target_of(given).is_some())
            });
            // What the branch reads before its first step is not at hand yet.
            let is_at_hand = |code: &String| {
                step.preludes
                    .iter()
                    .all(|prelude| !matches!(prelude, Prelude::Reading { name, .. } if Source::read(code).names(name)))
            };
            let shown = shown.map(Slot::code).filter(is_at_hand).map(|target| object([("shown", target)]));
            let by_all = group
                .iter()
                .map(|at| said(&paths[*at]))
                .reduce(|own, other| own.shared_with(&other))
                .unwrap_or_default();
            let elsewhere: Vec<_> = others(group).into_iter().flat_map(|other| said(other).candidates).collect();
            let own_words =
                by_all.candidates.into_iter().find(|words| !elsewhere.contains(words)).map(|words| words.code);
            // The words of a page that has what the others lack may be a record's.
            let has_more = groups.iter().any(|(other, _)| ends_alone(other)) && !ends_alone(group);
            let (rank, condition) = match own_words.filter(|_| !has_more) {
                _ if has_own_control(group) => (0, shown),
                Some(words) => (1, Some(words)),
                None => (2, shown),
            };
            (rank, condition, group.clone())
        })
        .collect();
    branches.sort_by_key(|(rank, ..)| *rank);
    let is_told_apart = branches.iter().filter(|(rank, ..)| *rank == 2).count() < 2;
    is_told_apart
        .then(|| Parting::ByPage(branches.into_iter().map(|(_, condition, group)| (condition, group)).collect()))
}

/// An input that no step uses, and whose values go with the groups.
fn by_input(paths: &[Path], groups: &[(Vec<usize>, Step)]) -> Option<Parting> {
    let is_unused = |name: &&str| paths.iter().all(|path| !path.run.mentions_input(name));
    let tells_apart = |name: &&str| {
        let value = |at: &usize| paths[*at].run.inputs().get(name);
        groups.iter().all(|(group, _)| {
            (0..paths.len()).all(|at| group.contains(&at) || group.iter().all(|own| value(own) != value(&at)))
        })
    };
    let telling: Vec<_> = paths[0].run.inputs().names().into_iter().filter(is_unused).filter(tells_apart).collect();
    let [input] = telling[..] else { return None };
    (!paths.iter().all(Path::has_ended))
        .then(|| Parting::ByInput(input.into(), groups.iter().map(|(group, _)| group.clone()).collect()))
}

impl Parting {
    fn grown(self, paths: Vec<Path>) -> Fork {
        let mut left: Vec<_> = paths.into_iter().map(Some).collect();
        let mut take = |group: &[usize]| group.iter().filter_map(|at| left[*at].take()).collect::<Vec<_>>();
        match self {
            Self::ByPage(branches) => {
                Fork::ByPage(branches.into_iter().map(|(condition, group)| (condition, merge(take(&group)))).collect())
            }
            Self::ByInput(input, groups) => {
                let branch = |group: &Vec<usize>| {
                    let paths = take(group);
                    (
                        paths.iter().map(|path| path.run.inputs().get(&input).unwrap_or_default().to_owned()).collect(),
                        merge(paths),
                    )
                };
                Fork::ByInput(input.clone(), groups.iter().map(branch).collect())
            }
        }
    }
}
