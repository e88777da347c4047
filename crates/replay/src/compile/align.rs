//! Lays runs side by side, so that the same step of each stands in one slot.

use autobrowse_core::command::Command;
use similar::{Algorithm, DiffTag};

use super::{
    moves::{Move, Run},
    sources::blurred,
};

/// For each run, the position of its move, if it made this one.
pub(super) type Slot = Vec<Option<usize>>;

/// The runs that made the slot's move, each with that move.
pub(super) fn members<'a>(runs: &'a [Run], slot: &Slot) -> Vec<(&'a Run, &'a Move)> {
    runs.iter().zip(slot).filter_map(|(run, index)| Some((run, &run.moves[(*index)?]))).collect()
}

/// What two moves must share to be the same step: the verb and the control, but not the values.
fn identity(run: &Run, step: &Move) -> String {
    let text = step.command.to_string();
    let verb = text.split(' ').next().unwrap_or_default();
    let subject = match (&step.command, step.element()) {
        (Command::Press(_) | Command::Dialog { .. } | Command::Tab(_), _) => text.split(' ').take(2).collect(),
        (Command::Skill { name, .. }, _) => name.clone(),
        (Command::Extract(_), _) | (_, None) => String::new(),
        (_, Some(element)) => {
            let name = blurred(&element.name, run);
            format!("{} {}", element.role, if name.contains("{{") && element.choice { "" } else { &name })
        }
    };
    format!("{verb} {subject}")
}

pub(super) fn slots(runs: &[Run]) -> Vec<Slot> {
    let mut merged: Vec<(String, Slot)> = Vec::new();
    for (number, run) in runs.iter().enumerate() {
        let known: Vec<_> = merged.iter().map(|(key, _)| key.clone()).collect();
        let own: Vec<_> = run.moves.iter().map(|step| identity(run, step)).collect();
        let mut next = Vec::new();
        for operation in similar::capture_diff_slices(Algorithm::Lcs, &known, &own) {
            let (old, new) = (operation.old_range(), operation.new_range());
            let is_shared = operation.tag() == DiffTag::Equal;
            for (offset, (key, slot)) in merged[old].iter().enumerate() {
                next.push((
                    key.clone(),
                    slot.iter().copied().chain([is_shared.then_some(new.start + offset)]).collect(),
                ));
            }
            let alone =
                |index: usize| (own[index].clone(), vec![None; number].into_iter().chain([Some(index)]).collect());
            next.extend(new.filter(|_| !is_shared).map(alone));
        }
        merged = next;
    }
    merged.into_iter().map(|(_, slot)| slot).collect()
}
