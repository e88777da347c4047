//! The signs that a step, and the whole task, worked: what was false before and true after, in every run.

use autobrowse_core::{
    answer::{plain, scalars},
    command::Command,
    inputs::{key, placeholder},
    skill::{Action, Binding, Condition, Step, When},
    snapshot::{has_control, plain_line},
    text::REF,
};
use percent_encoding::percent_decode_str;
use url::Url;

use super::{
    Draft, NoReplay, Rank,
    align::members,
    moves::{Move, Run},
    sources::{blurred, literal_words, replace_whole, without_numbers},
    steps::shows_control,
};
use crate::pattern::{has_parameter, route_of};

type Members<'a> = [(&'a Run, &'a Move)];

/// A path that all the given ones fit, with `*` for each segment that names a record.
pub(super) fn path_pattern(paths: &[(&Run, &str)]) -> Option<String> {
    let split: Vec<Vec<_>> = paths.iter().map(|(_, path)| path.split('/').collect()).collect();
    let (run, _) = paths.first()?;
    let general = |(index, segment): (usize, &&str)| {
        let squeezed = key(&percent_decode_str(segment).decode_utf8_lossy());
        let holds = |value: &String| {
            !key(value).is_empty() && (key(value) == squeezed || (value.len() > 3 && squeezed.contains(&key(value))))
        };
        let is_record =
            segment.contains(|c: char| c.is_ascii_digit()) || run.named.iter().any(|(_, value)| holds(value));
        if is_record || split.iter().any(|other| other[index] != *segment) {
            "*".to_owned()
        } else {
            (*segment).to_owned()
        }
    };
    split
        .iter()
        .all(|other| other.len() == split[0].len())
        .then(|| split[0].iter().enumerate().map(general).collect::<Vec<_>>().join("/"))
}

/// A pattern for the address after the moves, if the address before them does not fit it.
fn url_sign(members: &Members) -> Option<String> {
    let urls: Vec<_> =
        members.iter().map(|(run, step)| Some((*run, Url::parse(&step.url).ok()?))).collect::<Option<_>>()?;
    let mut pattern = path_pattern(&urls.iter().map(|(run, url)| (*run, url.path())).collect::<Vec<_>>())?;
    let (run, url) = &urls[0];
    let holds = |pattern: &String| members.iter().all(|(run, step)| run.values.is_at(pattern, &step.url));
    for (name, value) in url.query_pairs() {
        let template = blurred(&value, run);
        let longer = format!("{pattern}{}{name}={template}", if pattern.contains('?') { '&' } else { '?' });
        if has_parameter(&template) && literal_words(&template).is_empty() && holds(&longer) {
            pattern = longer;
        }
    }
    let route = path_pattern(&urls.iter().map(|(run, url)| (*run, route_of(url))).collect::<Vec<_>>());
    pattern.extend(route.filter(|route| route.contains('/')).map(|route| format!("#{route}")));
    members.iter().all(|(run, step)| !run.values.is_at(&pattern, &step.url_before)).then_some(pattern)
}

/// A line as a pattern: inputs as placeholders, and what was read or counted as wildcards.
pub(super) fn line_pattern(line: &str, run: &Run) -> String {
    let mut answered: Vec<_> = scalars(&run.answer)
        .into_iter()
        .map(|(_, value)| plain(value))
        .filter(|value| value.len() > 2)
        .take(200)
        .collect();
    answered.sort_by_key(|value| std::cmp::Reverse(value.len()));
    without_numbers(
        &answered.iter().fold(blurred(line, run), |line, value| replace_whole(&line, value, &placeholder("*"))),
    )
}

/// The patterns of the lines that the first move brought, the likeliest signs first.
fn new_texts((run, step): (&Run, &Move)) -> Vec<String> {
    let rank = |line: &&String| match line {
        _ if line.starts_with('#') || line.starts_with("alert: ") => 0,
        _ if line.contains(" | ") => 3,
        _ if has_control(line) => 2,
        _ => 1,
    };
    let mut lines: Vec<_> = step.new_lines().collect();
    lines.sort_by_key(rank);
    let patterns = lines.into_iter().take(40).map(|line| line_pattern(&plain_line(line), run));
    patterns
        .filter(|pattern| pattern.len() < 200 && (has_parameter(pattern) || literal_words(pattern).concat().len() > 1))
        .collect()
}

fn is_sign(pattern: &str, members: &Members) -> bool {
    members
        .iter()
        .all(|(run, step)| run.values.is_shown(pattern, &step.after) && !run.values.is_shown(pattern, &step.before))
}

fn text_sign(members: &Members) -> Option<String> {
    new_texts(members[0]).into_iter().find(|pattern| is_sign(pattern, members))
}

/// Whether the move loaded a new document, which the executor waits for by itself.
fn loads_page(step: &Move) -> bool {
    let before = step.before.join("\n");
    let old: std::collections::HashSet<_> = REF.find_iter(&before).map(|found| found.as_str().trim()).collect();
    !step.after.iter().flat_map(|line| REF.find_iter(line)).any(|found| old.contains(found.as_str().trim()))
}

/// A run's last move that acted; reading the result is no action.
pub(super) fn last_action(run: &Run) -> &Move {
    run.moves.iter().rfind(|step| !matches!(step.command, Command::Extract(_))).unwrap_or(&run.moves[0])
}

impl Draft<'_> {
    pub(super) fn add_conditions(&mut self) {
        let moves: Vec<_> = self
            .steps
            .iter()
            .enumerate()
            .filter(|(_, (_, rank, _))| *rank == Rank::Move)
            .map(|(at, (slot, _, _))| (at, *slot))
            .collect();
        for (position, &(at, slot)) in moves.iter().enumerate() {
            let members = members(self.runs, &self.slots[slot]);
            let first = members[0].1;
            let is_read_back = first.sets_field() && first.url == first.url_before;
            if is_read_back
                || first.dialog.is_some()
                || matches!(
                    first.command,
                    Command::Open(_) | Command::Extract(_) | Command::Scroll { .. } | Command::Skill { .. }
                )
            {
                continue;
            }
            let mut then = Condition {
                url: url_sign(&members),
                download: members.iter().all(|(_, step)| !step.downloads.is_empty()),
                ..Condition::default()
            };
            let next =
                moves.get(position + 1).map(|&(next_at, next_slot)| (&self.steps[next_at].2, &self.slots[next_slot]));
            let next_is_certain = next.is_some_and(|(step, next_slot)| {
                let goes_on =
                    self.slots[slot].iter().zip(next_slot).all(|(this, next)| this.is_none() || next.is_some());
                step.when.is_none()
                    && step.target.is_some()
                    && goes_on
                    && !self.steps.iter().any(|(other, rank, _)| *other == slot && *rank != Rank::Move)
            });
            let next_members = next.map(|(_, slot)| super::align::members(self.runs, slot)).unwrap_or_default();
            let next_was_there = members.iter().zip(&next_members).any(|((_, step), (_, next))| {
                next.element().is_none_or(|element| shows_control(&step.before, element))
            });
            let is_gone = members
                .iter()
                .all(|(_, step)| step.element().is_some_and(|element| !shows_control(&step.after, element)))
                && self.steps[at].2.target.is_some();
            let is_enough = then.download || (then.url.is_some() && (loads_page(first) || !next_was_there));
            match () {
                () if is_enough => {}
                () if next_is_certain && !next_was_there => then.next_shown = true,
                () if is_gone && !loads_page(first) => then.gone = true,
                // The last step's sign is the skill's final condition.
                () if next.is_some_and(|(step, _)| !matches!(step.action, Action::Extract(_))) => {
                    then.text = text_sign(&members)
                }
                () => {}
            }
            self.steps[at].2.then = then;
        }
    }

    /// A rehearsed skill ends at its write, and knows only the fields that are its inputs.
    pub(super) fn rehearsed_ending(&self) -> (Condition, Binding) {
        let field = |(name, example): (&String, &serde_json::Value)| {
            (name.clone(), if name == "success" && example.is_boolean() { Binding::Done } else { Binding::Null })
        };
        let fields = self.task.output.iter().filter_map(|output| output.as_object()).flatten();
        (Condition::default(), Binding::Fields(fields.map(field).collect()))
    }

    /// The final condition and answer of the main path. Runs that end otherwise become early outcomes.
    pub(super) fn endings(&mut self) -> Result<(Condition, Binding), NoReplay> {
        let ends: Vec<_> = self.runs.iter().map(|run| (run, last_action(run))).collect();
        let last_slot = |run: usize| self.slots.iter().rposition(|slot| slot[run].is_some()).unwrap_or(0);
        // Runs end alike if one sign fits them all and their answers say the same in words that no page has.
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for index in 0..ends.len() {
            let joins = |group: &&mut Vec<usize>| {
                let together: Vec<_> = group.iter().chain([&index]).map(|&member| ends[member]).collect();
                let has_sign = text_sign(&together).is_some()
                    || together.iter().all(|(_, step)| !step.downloads.is_empty())
                    || (url_sign(&together).is_some() && text_sign(&together[..1]).is_none());
                has_sign
                    && self.fixed_words(ends[group[0]].0) == self.fixed_words(ends[index].0)
                    && last_slot(group[0]) == last_slot(index)
            };
            match groups.iter_mut().find(joins) {
                Some(group) => group.push(index),
                None => groups.push(vec![index]),
            }
        }
        let has_outcomes = groups.len() > 1;
        let members_of = |group: &[usize]| group.iter().map(|&member| ends[member]).collect::<Vec<_>>();
        let outcomes: Vec<_> = groups[1..].iter().map(|group| (group, last_slot(group[0]))).collect();
        let main_slot = last_slot(0);
        for (group, slot) in outcomes {
            let own = members_of(group);
            let others = (0..self.runs.len()).filter(|run| !group.contains(run));
            let pages: Vec<_> = others
                .filter_map(|run| {
                    Some((
                        &self.runs[run],
                        &self.runs[run].moves[self.slots[..=slot].iter().rev().find_map(|slot| slot[run])?].after,
                    ))
                })
                .collect();
            let tells_apart = |pattern: &String| {
                is_sign(pattern, &own) && pages.iter().all(|(run, page)| !run.values.is_shown(pattern, page))
            };
            let sign = new_texts(own[0]).into_iter().find(tells_apart).ok_or(NoReplay::NoFinalCondition)?;
            let output = self.bind_answer(group, Some(&sign), has_outcomes)?;
            self.steps.push((
                slot,
                Rank::Outcome,
                Step { when: Some(When::Text(sign)), ..Action::Finish { output }.into() },
            ));
            // The step before an outcome has two possible results, and the outcome's own sign decides between them.
            self.steps
                .iter_mut()
                .filter(|(at, rank, _)| *at == slot && *rank == Rank::Move && slot != main_slot)
                .for_each(|(_, _, step)| step.then.text = None);
        }
        let main = members_of(&groups[0]);
        let download = main.iter().all(|(_, step)| !step.downloads.is_empty());
        let is_list = main[0].0.moves.last().is_some_and(|step| matches!(step.command, Command::Extract(_)));
        let url = url_sign(&main).filter(|_| !download && !matches!(main[0].1.command, Command::Open(_)));
        // What a list shows depends on what was found, so there the address is the better sign.
        let text = text_sign(&main).filter(|_| !(download || (is_list && url.as_deref().is_some_and(has_parameter))));
        let done = Condition { url, text, download, ..Condition::default() };
        if done == Condition::default() {
            return Err(NoReplay::NoFinalCondition);
        }
        Ok((done, self.bind_answer(&groups[0], None, has_outcomes)?))
    }
}
