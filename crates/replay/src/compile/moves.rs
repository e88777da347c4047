//! One run, cut down to the moves that mattered.

use std::{path::PathBuf, sync::Arc};

use autobrowse_core::{
    answer::{plain, scalars},
    command::{Command, Tab},
    element::Element,
    event::{Event, Trace},
    inputs::Moment,
    outcome::{Notice, Outcome, Write},
    snapshot::plain_text,
    text::{mentions, without_refs},
};
use serde_json::Value;

use crate::Values;

/// A page's snapshot lines.
pub(super) type Page = Arc<Vec<String>>;

pub(super) struct Run {
    pub case: usize,
    pub values: Values,
    /// Inputs, then the built-in placeholders of the task's text.
    pub named: Vec<(String, String)>,
    pub moves: Vec<Move>,
    pub answer: Value,
    /// Where the last page shows the answer's values, by their paths.
    pub places: Value,
    pub hosts: Vec<String>,
}

/// A command that acted, with all that followed from it until the next.
#[derive(Clone)]
pub(super) struct Move {
    pub command: Command,
    pub elements: Vec<Element>,
    pub url_before: String,
    pub url: String,
    pub before: Page,
    pub after: Page,
    pub writes: Vec<Write>,
    pub downloads: Vec<PathBuf>,
    pub data: Option<Value>,
    pub signs_in: bool,
    /// The text of the dialog that it opened.
    pub dialog: Option<String>,
    pub is_refused: bool,
    has_other_effects: bool,
}

fn lines_of(view: &str) -> impl Iterator<Item = String> {
    let is_content = |line: &&str| {
        !["[… ", "[To see more", "None of its ", "(the page shows nothing)"].iter().any(|mark| line.starts_with(mark))
    };
    view.lines().skip(1).filter(is_content).map(String::from)
}

impl Move {
    pub fn element(&self) -> Option<&Element> {
        self.elements.first()
    }

    fn absorb(&mut self, command: &Command, outcome: &Outcome) {
        self.url.clone_from(&outcome.url);
        if let Some(page) = &outcome.page {
            self.after = Arc::new(lines_of(page).collect());
        }
        // On a capped page, the agent saw more than the recorded view.
        if let Command::Snapshot(view) = command {
            let unnumbered = |line: String| {
                line.split_once(": ").filter(|_| view.filter.is_some()).map_or(line.clone(), |(_, rest)| rest.into())
            };
            let more: Vec<_> =
                lines_of(&outcome.output).map(unnumbered).filter(|line| !self.after.contains(line)).collect();
            Arc::make_mut(&mut self.after).extend(more);
        }
        self.writes.extend(outcome.writes.iter().cloned());
        self.downloads.extend(outcome.downloads().cloned());
        for notice in &outcome.notices {
            match notice {
                Notice::SignIn => self.signs_in = true,
                Notice::Dialog { text, .. } => self.dialog = Some(text.clone()),
                Notice::HttpError { status: 400..500, method, .. } if method != "GET" => self.is_refused = true,
                Notice::TabOpened { .. } | Notice::TabClosed { .. } => self.has_other_effects = true,
                _ => {}
            }
        }
    }

    fn state_before(&self) -> (&str, String) {
        (&self.url_before, without_refs(&self.before.join("\n")).into())
    }

    fn state_after(&self) -> (&str, String) {
        (&self.url, without_refs(&self.after.join("\n")).into())
    }

    pub fn changes_page(&self) -> bool {
        self.state_before() != self.state_after()
    }

    /// Whether anything outlasts the page.
    fn leaves_traces(&self) -> bool {
        let is_accepted = !self.is_refused && (self.signs_in || !self.writes.is_empty());
        is_accepted
            || !self.downloads.is_empty()
            || self.data.is_some()
            || matches!(self.command, Command::Skill { .. })
    }

    pub fn sets_field(&self) -> bool {
        matches!(
            self.command,
            Command::Fill { enter: false, .. }
                | Command::FillSecret { .. }
                | Command::Select { .. }
                | Command::Check { .. }
        )
    }

    fn has_same_target(&self, other: &Move) -> bool {
        self.element().zip(other.element()).is_some_and(|(a, b)| {
            (&a.role, &a.name, a.row.first(), a.trait_of("field"))
                == (&b.role, &b.name, b.row.first(), b.trait_of("field"))
        })
    }

    /// Whether the site answered with an error, or with a complaint and no redirect.
    fn was_refused(&self) -> bool {
        let is_praise =
            |line: &str| ["saved", "added", "sent", "created", "successfully"].iter().any(|word| mentions(line, word));
        let complains = |line: &String| (line.starts_with("alert: ") && !is_praise(line)) || line.ends_with(" invalid");
        let stayed = self.writes.iter().all(|write| write.status == Some(200));
        self.is_refused || (stayed && self.new_lines().any(complains))
    }

    /// The lines that it brought onto the page.
    pub fn new_lines(&self) -> impl Iterator<Item = &String> {
        let before: std::collections::HashSet<_> = self.before.iter().map(|line| without_refs(line)).collect();
        self.after.iter().filter(move |line| !before.contains(&without_refs(line)))
    }
}

impl Run {
    pub fn of(trace: &Trace) -> Option<Self> {
        let info = trace.info()?;
        let mut moves: Vec<Move> = Vec::new();
        let (mut page, mut url) = (Page::default(), String::new());
        for step in trace.steps() {
            let command = step.command.parse::<Command>().unwrap_or(Command::Status);
            let outcome = step.outcome;
            let is_move = !command.only_looks() || matches!(command, Command::Extract(_));
            if is_move && (outcome.is_ok() || outcome.held().is_some()) {
                moves.push(Move {
                    command: command.clone(),
                    elements: outcome.elements.clone(),
                    url_before: url.clone(),
                    url: String::new(),
                    before: page.clone(),
                    after: page.clone(),
                    writes: Vec::new(),
                    downloads: Vec::new(),
                    data: outcome.data.clone(),
                    signs_in: false,
                    dialog: None,
                    is_refused: false,
                    has_other_effects: false,
                });
            }
            // What a failed action did to the page is not the doing of the move before it.
            if let Some(last) = moves.last_mut().filter(|_| outcome.is_ok() || !is_move || outcome.held().is_some()) {
                last.absorb(&command, outcome);
                page = last.after.clone();
            } else if let Some(view) = &outcome.page {
                page = Arc::new(lines_of(view).collect());
            }
            url.clone_from(&outcome.url);
        }
        let named: Vec<_> = info
            .inputs
            .iter()
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .chain(info.worked_out.clone())
            .collect();
        let playground = info.worked_out.get("playground").cloned();
        let moment = Moment { today: info.today, unique: info.worked_out.get("unique").cloned().unwrap_or_default() };
        let mut places = Value::Null;
        for found in trace
            .events()
            .filter_map(|event| if let Event::Located { places } = event { places.as_object() } else { None })
        {
            for (kind, entries) in found {
                entries.as_object().into_iter().flatten().for_each(|(key, place)| places[kind][key] = place.clone());
            }
        }
        let mut run = Self {
            case: info.case,
            values: Values { inputs: info.inputs.clone(), moment, playground },
            named,
            moves,
            answer: trace.ending()?.answer.clone(),
            places,
            hosts: trace.steps().flat_map(|step| step.outcome.hosts.clone()).collect(),
        };
        run.join_pages();
        run.drop_unused_extracts();
        while let Some(waste) = run.repeat().or_else(|| run.correction()).or_else(|| run.detour()) {
            run.moves.drain(waste);
        }
        run.sort_fields();
        (!run.moves.is_empty()).then_some(run)
    }

    /// `extract`, Next, `extract`, … is one extraction.
    fn join_pages(&mut self) {
        let mut index = 0;
        while let Some([first, click, second]) = self.moves.get(index..index + 3) {
            match (&first.command, &click.command, &second.command, click.element()) {
                (Command::Extract(a), Command::Click(_), Command::Extract(b), Some(next))
                    if (&a.rows, &a.fields) == (&b.rows, &b.fields) && !next.choice =>
                {
                    let rows = [&first.data, &second.data]
                        .into_iter()
                        .flatten()
                        .filter_map(Value::as_array)
                        .flatten()
                        .cloned()
                        .collect();
                    let command = Command::Extract(autobrowse_core::command::Extraction {
                        next: Some(next.durable()),
                        ..a.clone()
                    });
                    let joined = Move {
                        command,
                        elements: vec![next.clone()],
                        data: Some(rows),
                        url: second.url.clone(),
                        after: second.after.clone(),
                        ..first.clone()
                    };
                    self.moves.splice(index..index + 3, [joined]);
                }
                _ => index += 1,
            }
        }
    }

    fn drop_unused_extracts(&mut self) {
        let last_used = self.moves.iter().rposition(|step| super::answers::is_cited(step, &self.answer));
        let last_data = last_used.and_then(|index| self.moves[index].data.clone());
        let mut index = 0;
        self.moves.retain(|step| {
            index += 1;
            let is_earlier_copy = step.data == last_data && Some(index - 1) != last_used;
            !matches!(step.command, Command::Extract(_))
                || (super::answers::is_cited(step, &self.answer) && !is_earlier_copy)
        });
    }

    /// A move that did nothing: a second click, a click into a field that is filled next, a hover or scroll in vain.
    fn repeat(&self) -> Option<std::ops::Range<usize>> {
        let is_idle = |index: usize| {
            let step = &self.moves[index];
            let (previous, next) = (index.checked_sub(1).map(|index| &self.moves[index]), self.moves.get(index + 1));
            let is_quiet = !step.changes_page() && step.dialog.is_none() && !step.has_other_effects;
            let is_again = previous.is_some_and(|previous| {
                matches!(previous.command, Command::Click(_)) && previous.has_same_target(step)
            });
            let only_focuses =
                !step.leaves_traces() && next.is_some_and(|next| next.sets_field() && next.has_same_target(step));
            match step.command {
                Command::Click(_) => is_quiet && (is_again || only_focuses),
                Command::Hover(_) | Command::Scroll { .. } | Command::Reload | Command::Tab(Tab::List) => {
                    is_quiet && !step.leaves_traces()
                }
                _ => false,
            }
        };
        (1..self.moves.len()).find(|&index| is_idle(index)).map(|index| index..index + 1)
    }

    /// A field that was set again, or a submit that the site refused and that was made again.
    fn correction(&self) -> Option<std::ops::Range<usize>> {
        let is_redone = |index: usize| {
            let step = &self.moves[index];
            let within_form = self.moves[index + 1..].iter().position(|later| {
                !later.sets_field() && later.element().is_none_or(|element| element.role != "option")
            });
            let later = &self.moves[index + 1..within_form.map_or(self.moves.len(), |end| index + end + 2)];
            let is_repeated =
                later.iter().any(|later| later.has_same_target(step) && later.sets_field() == step.sets_field());
            is_repeated && ((step.sets_field() && !step.leaves_traces()) || step.was_refused())
        };
        (1..self.moves.len()).find(|&index| is_redone(index)).map(|index| index..index + 1)
    }

    /// Moves that come back to where they began, or that an `open` makes void, with nothing gained on the way.
    fn detour(&self) -> Option<std::ops::Range<usize>> {
        let is_waste = |range: &std::ops::Range<usize>| {
            let moves = &self.moves[range.clone()];
            let returns =
                moves.iter().any(Move::changes_page) && moves[0].state_before() == moves[moves.len() - 1].state_after();
            let only_travels = |step: &Move| {
                matches!(step.command, Command::Open(_) | Command::Back)
                    || step.element().is_some_and(|element| element.role == "link")
            };
            let is_voided = self.moves.get(range.end).is_some_and(|next| matches!(next.command, Command::Open(_)))
                && moves.iter().all(only_travels);
            (returns || is_voided) && !moves.iter().any(Move::leaves_traces) && !self.teaches(range.clone())
        };
        let ranges =
            (1..self.moves.len()).flat_map(|start| (start + 1..=self.moves.len()).rev().map(move |end| start..end));
        ranges.into_iter().find(is_waste)
    }

    /// Whether a value that is typed later or given in the answer was seen only during these moves.
    fn teaches(&self, range: std::ops::Range<usize>) -> bool {
        let text_of = |moves: &[Move]| moves.iter().map(|step| plain_text(&step.after)).collect::<Vec<_>>().join("\n");
        let (inside, earlier, later) = (
            text_of(&self.moves[range.clone()]),
            text_of(&self.moves[..range.start]),
            text_of(&self.moves[range.end..]),
        );
        let typed = self.moves[range.end..].iter().filter_map(|step| match &step.command {
            Command::Fill { text, .. } | Command::Type(text) => Some(text.clone()),
            _ => None,
        });
        let answered =
            scalars(&self.answer).into_iter().map(|(_, value)| plain(value)).filter(|value| !mentions(&later, value));
        let is_given = |value: &String| self.named.iter().any(|(_, given)| given == value);
        typed.chain(answered).any(|value| !is_given(&value) && mentions(&inside, &value) && !mentions(&earlier, &value))
    }

    /// Puts neighbouring fields in the page's order, so that runs which filled them in another order line up.
    fn sort_fields(&mut self) {
        let mut start = 0;
        while start < self.moves.len() {
            let first = self.moves[start].clone();
            let position = |step: &Move| {
                step.element()
                    .and_then(|element| first.before.iter().position(|line| line.contains(&format!("{element} @e"))))
            };
            let is_free = |step: &&Move| {
                step.sets_field() && !step.leaves_traces() && position(step).is_some() && step.new_lines().count() <= 1
            };
            let mut end = start + self.moves[start..].iter().take_while(is_free).count();
            // A key press or a suggestion belongs to the field before it.
            let follows_on = |next: &Move| {
                matches!(next.command, Command::Press(_) | Command::Type(_))
                    || next.element().is_some_and(|element| element.choice)
            };
            if end > start && self.moves.get(end).is_some_and(follows_on) {
                end -= 1;
            }
            self.moves[start..end].sort_by_key(position);
            start = end.max(start + 1);
        }
    }
}
