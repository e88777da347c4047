//! Turns each slot into a step: its action, its target, and when it runs.

use autobrowse_core::{
    command::Command,
    element::Element,
    inputs::{placeholder, placeholders},
    policy::RequestPattern,
    skill::{Action, Aim, Listing, Step, When},
    snapshot::plain_line,
    target::Target,
    text::{fold, mentions, one_line},
};

use super::{
    Draft, NoReplay, Rank,
    align::members,
    is_dismissal,
    moves::{Move, Run},
    signs::path_pattern,
    sources::{affinity, blurred, hints, literal_words, without_numbers},
};
use crate::pattern::has_parameter;

type Members<'a> = [(&'a Run, &'a Move)];

/// Where a suggestion or a row goes on with detail after the part that names it.
const DETAIL_MARKS: [&str; 5] = [", ", " (", " - ", " – ", " — "];

/// Whether a line of the page has a control like this one.
pub(super) fn shows_control(page: &[String], element: &Element) -> bool {
    let mark = if element.name.is_empty() {
        format!("{element} @e")
    } else {
        format!("{} \"{}\" @e", element.role, element.name)
    };
    page.iter().any(|line| line.contains(&mark) || (element.role == "text" && line.contains(&element.name)))
}

fn closes_banner(step: &Move) -> bool {
    let is_about_cookies = || step.before.iter().any(|line| fold(line).contains("cookie"));
    let agrees = |name: &str| ["accept", "agree", "i agree", "ok"].contains(&fold(name).as_str());
    step.element().is_some_and(|button| {
        (is_dismissal(&button.name) || (agrees(&button.name) && is_about_cookies()))
            && !shows_control(&step.after, button)
    })
}

/// Whether the page has the checkbox in the state that the move gave it.
fn is_already_set(step: &Move, page: &[String]) -> bool {
    let (Command::Check { checked, .. }, Some(element)) = (&step.command, step.element()) else { return false };
    page.iter().any(|line| shows_control(std::slice::from_ref(line), element) && line.contains(" checked") == *checked)
}

/// The secret that a typed text stands for.
fn secret_in(text: &str) -> Option<&str> {
    text.strip_prefix("[secret:")?.strip_suffix(']')
}

impl Draft<'_> {
    pub(super) fn add_steps(&mut self) -> Result<(), NoReplay> {
        let mut last_sign_in = None;
        for (index, slot) in self.slots.iter().enumerate() {
            let members = members(self.runs, slot);
            let Some(when) = self.when(index, &members)? else { continue };
            let first = members[0].1;
            let action = self.action(index, &members)?;
            let has_target = !matches!(action, Action::Type { .. } | Action::Command { .. } | Action::Extract(_))
                && first.element().is_some();
            let target = has_target.then(|| self.aim(&members, 0)).transpose()?;
            if first.signs_in {
                last_sign_in = Some(self.steps.len());
            }
            let sign_in = first.signs_in || first.element().is_some_and(|element| element.trait_of("signin").is_some());
            self.steps.push((
                index,
                Rank::Move,
                Step { target, when, writes: write_patterns(&members), sign_in, ..action.into() },
            ));
        }
        // The sign-in runs from its first field to its last request.
        let first_sign_in = self.steps.iter().position(|(_, _, step)| step.sign_in);
        for (index, (_, _, step)) in self.steps.iter_mut().enumerate() {
            step.sign_in = first_sign_in.zip(last_sign_in).is_some_and(|(first, last)| (first..=last).contains(&index));
        }
        Ok(())
    }

    /// When the slot's step runs. `None` drops it, and `Some(None)` runs it always.
    fn when(&self, index: usize, members: &Members) -> Result<Option<Option<When>>, NoReplay> {
        let first = members[0].1;
        // A run that has ended by now is an early outcome, and says nothing about this step.
        let lacking: Vec<_> = (0..self.runs.len())
            .filter(|&run| self.slots[index][run].is_none())
            .filter_map(|run| {
                Some((&self.runs[run], &self.runs[run].moves[self.slots[index..].iter().find_map(|slot| slot[run])?]))
            })
            .collect();
        let element = first.element();
        if lacking.is_empty() {
            return Ok(Some((closes_banner(first) && index + 1 < self.slots.len()).then_some(When::TargetShown)));
        }
        let values = |group: &Members, name: &str| -> Vec<String> {
            let mut values: Vec<_> =
                group.iter().filter_map(|(run, _)| run.values.inputs.get(name)).map(String::from).collect();
            values.sort();
            values.dedup();
            values
        };
        let names = members[0].0.values.inputs.names();
        let is_about = |name: &str| {
            let entered = format!("{} {}", texts_of(first).join(" "), element.map_or("", |element| &element.name));
            affinity(name, &hints(element)) > 0
                || members[0].0.values.inputs.get(name).is_some_and(|value| mentions(&entered, value))
        };
        let is_given = |name: &&&str| {
            values(&lacking, name) == [""] && !values(members, name).contains(&String::new()) && is_about(name)
        };
        if let Some(name) = names.iter().find(is_given) {
            return Ok(Some(Some(When::Given((*name).into()))));
        }
        let is_absent_elsewhere =
            element.is_some_and(|element| lacking.iter().all(|(_, next)| !shows_control(&next.before, element)));
        let did_without = lacking.iter().any(|(run, _)| members.iter().any(|(member, _)| member.case == run.case));
        let decides = |name: &&&str| {
            let (is, is_not) = (values(members, name), values(&lacking, name));
            let is_flag = is
                .iter()
                .chain(&is_not)
                .all(|value| ["yes", "no", "true", "false", "on", "off", "y", "n"].contains(&fold(value).as_str()));
            is.iter().all(|value| !is_not.contains(value)) && (is_flag || affinity(name, &hints(element)) > 0)
        };
        let is_typed = matches!(first.command, Command::Fill { .. } | Command::Select { .. });
        let deciding: Vec<_> = names.iter().filter(decides).collect();
        match deciding.iter().find(|name| is_about(name)).or(deciding.first().filter(|_| deciding.len() == 1)).copied()
        {
            _ if is_absent_elsewhere => Ok(Some(Some(When::TargetShown))),
            // The field already held the value in the other runs.
            _ if is_typed || lacking.iter().all(|(_, next)| is_already_set(first, &next.before)) => Ok(Some(None)),
            Some(name) if !did_without => Ok(Some(Some(When::Input {
                name: (*name).into(),
                is: values(members, name),
                is_not: values(&lacking, name),
            }))),
            _ if first.writes.is_empty() && (did_without || !first.sets_field()) => Ok(None),
            _ => Err(NoReplay::Branch(describe(first))),
        }
    }

    fn action(&mut self, index: usize, members: &Members) -> Result<Action, NoReplay> {
        let first = members[0].1;
        let mut sourced = |position: usize| self.sourced(index, members, position);
        Ok(match &first.command {
            Command::Open(_) => Action::Open { url: self.address(index, members)? },
            Command::Click(_) => Action::Click,
            Command::DoubleClick(_) => Action::DoubleClick,
            Command::Hover(_) => Action::Hover,
            Command::Check { checked, .. } => Action::Check { checked: *checked },
            Command::Fill { text, enter, .. } => {
                let braced = || placeholders(text).next().filter(|name| *text == placeholder(name));
                match secret_in(text).or_else(braced).filter(|name| self.task.is_secret(name)) {
                    Some(name) => Action::FillSecret { name: name.into(), enter: *enter },
                    None => Action::Fill { text: self.sourced(index, members, 0)?, enter: *enter },
                }
            }
            Command::FillSecret { name, .. } => {
                Action::FillSecret { name: autobrowse_core::inputs::identifier(name), enter: false }
            }
            Command::Type(_) => Action::Type { text: sourced(0)? },
            Command::Select { .. } => {
                Action::Select { options: (0..texts_of(first).len()).map(sourced).collect::<Result<_, _>>()? }
            }
            Command::Upload { files, .. } => {
                Action::Upload { files: (0..files.len()).map(sourced).collect::<Result<_, _>>()? }
            }
            Command::Drag { .. } => Action::Drag { to: Box::new(self.aim(members, 1)?) },
            Command::Scroll { down, .. } => Action::Scroll { down: *down, times: 1 },
            Command::Dialog { accept, text } => {
                let (run, _) = members[0];
                let asked = run
                    .moves
                    .iter()
                    .take_while(|step| !std::ptr::eq(*step, first))
                    .filter_map(|step| step.dialog.as_ref())
                    .last();
                let asks = asked.map_or(placeholder("*"), |asked| without_numbers(&blurred(&one_line(asked), run)));
                Action::Dialog { accept: *accept, text: text.as_ref().map(|_| sourced(0)).transpose()?, asks }
            }
            Command::Skill { name, inputs } => {
                let templates = inputs
                    .names()
                    .into_iter()
                    .enumerate()
                    .map(|(position, name)| Ok((name.to_owned(), sourced(position)?)));
                Action::Skill { name: name.clone(), inputs: templates.collect::<Result<_, _>>()? }
            }
            Command::Extract(_) => Action::Extract(self.listing(index, members)?),
            Command::Mouse(_) => return Err(NoReplay::Coordinates(first.command.to_string())),
            Command::Tab(autobrowse_core::command::Tab::New(Some(url))) => {
                return Err(NoReplay::Unsourced { step: describe(first), value: url.clone() });
            }
            other => Action::Command { command: other.to_string() },
        })
    }

    /// A template for one of the texts that the slot's moves entered.
    fn sourced(&mut self, index: usize, members: &Members, position: usize) -> Result<String, NoReplay> {
        let texts: Vec<_> =
            members.iter().map(|(_, step)| texts_of(step).get(position).cloned().unwrap_or_default()).collect();
        let uses: Vec<_> = members.iter().zip(&texts).map(|((run, _), text)| (*run, text.as_str())).collect();
        let first = members[0].1;
        let hints = match &first.command {
            Command::Skill { inputs, .. } => inputs.names()[position].to_owned(),
            _ => hints(first.element()),
        };
        let unsourced = || NoReplay::Unsourced { step: describe(first), value: texts[0].clone() };
        match self.sources.template(&uses, &hints)? {
            Some(template) => Ok(template),
            // A file of the task's own, or one that the run downloaded.
            None if matches!(first.command, Command::Upload { .. }) && texts.iter().all(|text| *text == texts[0]) => {
                Ok(texts[0].clone())
            }
            None => self.earlier_read(index, &uses, &hints).ok_or_else(unsourced),
        }
    }

    fn address(&self, index: usize, members: &Members) -> Result<String, NoReplay> {
        if let Some(start) = self.task.url.clone().filter(|_| index == 0) {
            return Ok(start);
        }
        let texts: Vec<_> = members.iter().map(|(_, step)| texts_of(step).concat()).collect();
        let uses: Vec<_> = members.iter().zip(&texts).map(|((run, _), text)| (*run, text.as_str())).collect();
        self.sources.url(&uses)?.map_err(|value| NoReplay::Unsourced { step: describe(members[0].1), value })
    }

    fn listing(&self, index: usize, members: &Members) -> Result<Listing, NoReplay> {
        let paging = members
            .iter()
            .find(|(_, step)| matches!(&step.command, Command::Extract(extraction) if extraction.next.is_some()));
        let (run, step) = paging.unwrap_or(&members[0]);
        let Command::Extract(extraction) = &step.command else { return Err(NoReplay::NoRuns) };
        let next = extraction
            .next
            .as_ref()
            .map(|next| step.element().filter(|_| next.is_ref()).map_or_else(|| next.clone(), Element::durable));
        let rows = extraction.rows.to_string();
        if extraction.rows.is_ref() || (blurred(&rows, run) != rows && rows.contains(['\'', '"'])) {
            return Err(NoReplay::Judged(describe(step)));
        }
        let fields = extraction.fields.iter().map(|(name, rule)| (name.clone(), rule.to_string())).collect();
        let found = step.data.iter().filter_map(|rows| rows.as_array()).flatten();
        let place = &run.places["extracts"][&rows];
        Ok(Listing {
            into: format!("list_{index}"),
            // A first page that was read alone, with more on offer, was meant to be.
            all_pages: next.is_some() || place["has_more"] != true,
            next: next.as_ref().map(Target::to_string),
            total: self.total_pattern(members),
            headers: serde_json::from_value(place["headers"].clone()).unwrap_or_default(),
            required: extraction
                .fields
                .keys()
                .filter(|name| found.clone().all(|row| !row[name].is_null()))
                .cloned()
                .collect(),
            rows,
            fields,
        })
    }

    /// How a replay finds the element at this position of the slot's moves.
    fn aim(&self, members: &Members, position: usize) -> Result<Aim, NoReplay> {
        let elements: Vec<_> =
            members.iter().filter_map(|(run, step)| Some((*run, step.elements.get(position)?))).collect();
        let (run, step) = members[0];
        let judged = || NoReplay::Judged(describe(step));
        let element = elements.first().ok_or_else(judged)?.1;
        let is_field = step.sets_field() && element.role != "radio" && !element.choice;
        let names: Vec<_> = elements.iter().map(|(run, element)| (*run, element.name.as_str())).collect();
        let named_by_input = if is_field {
            None
        } else {
            self.naming(&names, element.choice, element.trait_of("section").unwrap_or_default())?
        };
        let is_alone = |pattern: &str| {
            step.before
                .iter()
                .filter(|line| line.split(" | ").any(|cell| run.values.fits(pattern, &plain_line(cell))))
                .count()
                <= 1
        };
        let has_twins =
            step.before.iter().filter(|line| shows_control(std::slice::from_ref(line), element)).count() > 1;
        let (mut row, mut is_choice) = (None, element.choice);
        if element.choice && (named_by_input.is_none() || has_twins) {
            for cell in 0..element.row.len() {
                let cells: Vec<_> = elements
                    .iter()
                    .map(|(run, element)| (*run, element.row.get(cell).map_or("", String::as_str)))
                    .collect();
                row = row.or(self.naming(&cells, true, "")?.filter(|pattern| is_alone(pattern)));
            }
            let is_constant = elements.iter().all(|(_, other)| other.name == element.name);
            let words = literal_words(&element.name);
            // A radio button is a fixed choice if the task mentions it at all, unless the task asks to compare.
            let is_mentioned = element.role == "radio"
                && !self.sources.asks_to_compare()
                && words.iter().any(|word| word.len() > 2 && self.sources.has_words(std::slice::from_ref(word)));
            // An entry of a plain menu has no data beside it, and no number in its name or address.
            let is_menu_entry = !matches!(element.role.as_str(), "option" | "radio")
                && !self.sources.asks_to_compare()
                && element.row.len() <= 1
                && !format!("{}{}", element.name, element.trait_of("href").unwrap_or_default())
                    .contains(|c: char| c.is_ascii_digit())
                && blurred(&element.name, run) == element.name;
            if is_constant && !has_twins && is_menu_entry {
                is_choice = false;
            }
            let is_named_by_task =
                !is_choice || (is_constant && !has_twins && (self.sources.names_item(&element.name) || is_mentioned));
            if row.is_none() && !is_named_by_task {
                let is_shared = |cell: &&String| elements.iter().all(|(_, other)| other.row.contains(cell));
                row = Some(
                    element
                        .row
                        .iter()
                        .filter(is_shared)
                        .find(|cell| self.sources.names_item(cell) && is_alone(cell))
                        .ok_or_else(judged)?
                        .clone(),
                );
            }
        }
        let name = named_by_input.unwrap_or_else(|| {
            let is_constant = elements.iter().all(|(_, other)| other.name == element.name);
            match without_numbers(&element.name) {
                // A count in a name, as in "Basket (2)", is not part of it.
                blurred if !is_field && !element.choice && element.name.contains('(') => blurred,
                _ if !is_constant => placeholder("*"),
                _ => element.name.clone(),
            }
        });
        let is_particular = is_choice || has_parameter(&name);
        let is_stable = |text: &str| blurred(text, run) == text && without_numbers(text) == text;
        let is_in_all = |locator: &&String| elements.iter().all(|(_, other)| other.locators.contains(locator));
        let is_markup = |locator: &&String| matches!(locator.parse(), Ok(Target::Css(_)));
        let locators: Vec<_> =
            element.locators.iter().filter(is_in_all).filter(is_markup).filter(|_| !is_particular).cloned().collect();
        let mut traits = element.traits.clone();
        traits.retain(|name, value| match name.as_str() {
            "form" => true,
            "signin" => false,
            "id" => locators.iter().any(|locator| locator.starts_with('#') && !locator.contains(' ')),
            "tag" | "type" | "password" => true,
            _ => {
                !(is_particular && name != "section")
                    && is_stable(value)
                    && elements.iter().all(|(_, other)| other.traits.get(name) == Some(value))
            }
        });
        if let Some(form) = traits.get_mut("form") {
            *form = path_pattern(
                &elements
                    .iter()
                    .map(|(run, element)| (*run, element.trait_of("form").unwrap_or_default()))
                    .collect::<Vec<_>>(),
            )
            .unwrap_or_default();
        }
        traits.retain(|_, value| !value.is_empty());
        let others = element.others.iter().filter(|other| is_stable(other) && other.len() < 60).cloned().collect();
        Ok(Aim { role: element.role.clone(), name, row, locators, nth: None, choice: is_choice, traits, others })
    }

    /// A pattern for names or cells that an input determines.
    fn naming(&self, uses: &[(&Run, &str)], is_choice: bool, hints: &str) -> Result<Option<String>, NoReplay> {
        let (run, text) = uses[0];
        let varies = uses.iter().any(|(_, other)| *other != text);
        let fits_all =
            |pattern: &String| has_parameter(pattern) && uses.iter().all(|(run, text)| run.values.fits(pattern, text));
        // A fixed control that happens to be named like an input's value stays fixed if the input went elsewhere.
        if !is_choice && !varies && self.sources.is_entered(text) {
            return Ok(None);
        }
        if let Some(input) =
            self.sources.whole(uses, hints).or_else(|error| if is_choice { Err(error) } else { Ok(None) })?
        {
            return Ok(Some(input));
        }
        let template = blurred(text, run);
        let head = DETAIL_MARKS
            .iter()
            .filter_map(|mark| template.find(mark).map(|at| (at, mark)))
            .filter(|(at, _)| has_parameter(&template[..*at]))
            .min();
        let general = head.map_or(template.clone(), |(at, mark)| format!("{}{mark}{{{{*}}}}", &template[..at]));
        let is_sourced = |pattern: &String| varies || !is_choice || self.sources.has_words(&literal_words(pattern));
        self.sources.require_distinct(
            [general, without_numbers(&template)].into_iter().find(|pattern| fits_all(pattern) && is_sourced(pattern)),
            uses,
        )
    }
}

/// The texts that a move entered. Words that name one option are one text.
fn texts_of(step: &Move) -> Vec<String> {
    match &step.command {
        Command::Open(text)
        | Command::Fill { text, .. }
        | Command::Type(text)
        | Command::Dialog { text: Some(text), .. } => vec![text.clone()],
        Command::Select { options, .. } if step.element().is_some_and(|list| list.role != "listbox") => {
            vec![options.join(" ")]
        }
        Command::Select { options: texts, .. } | Command::Upload { files: texts, .. } => texts.clone(),
        Command::Skill { inputs, .. } => inputs.iter().map(|(_, value)| value.into()).collect(),
        _ => Vec::new(),
    }
}

fn describe(step: &Move) -> String {
    autobrowse_core::outcome::Outcome { elements: step.elements.clone(), ..Default::default() }
        .durable(&step.command)
        .to_string()
}

fn write_patterns(members: &Members) -> Vec<RequestPattern> {
    let mut patterns = Vec::new();
    for (run, step) in members {
        for write in &step.writes {
            let pattern = RequestPattern {
                method: write.method.clone(),
                path: path_pattern(&[(run, &write.path())]).unwrap_or_default(),
            };
            patterns.extend((!patterns.contains(&pattern)).then_some(pattern));
        }
    }
    patterns
}
