//! What shows that a step, and the whole skill, worked.

use std::ops::Range;

use autobrowse_core::inputs::{key, placeholders};

use super::{
    Translated, Translator,
    stored::{Action, Condition, Step, When},
};
use crate::code::{member, object};

/// The fields of a program's condition.
pub(super) type Sign = Vec<(&'static str, String)>;

pub(super) fn wait_for(sign: Sign) -> Option<String> {
    (!sign.is_empty()).then(|| format!("await page.wait({});", object(sign)))
}

impl Translator<'_> {
    pub(super) fn last_action(&self) -> Option<usize> {
        self.skill.steps.iter().rposition(Step::acts)
    }

    /// The step, and the dialogs that it opens.
    pub(super) fn with_dialogs(&self, index: usize) -> Range<usize> {
        let is_dialog = |step: &&Step| matches!(step.action, Action::Dialog { .. });
        index..index + 1 + self.skill.steps[index + 1..].iter().take_while(is_dialog).count()
    }

    /// The patterns that end the skill early between this step and the next action.
    pub(super) fn outcomes_after(&self, index: usize) -> Vec<&str> {
        let reads = self.skill.steps[index + 1..].iter().take_while(|step| !step.acts());
        reads
            .filter_map(|step| match (&step.action, &step.when) {
                (Action::Finish { .. }, Some(When::Text(pattern))) => Some(pattern.as_str()),
                _ => None,
            })
            .collect()
    }

    pub(super) fn page_sign(&self, condition: &Condition) -> Sign {
        let url = condition.url.iter().map(|url| ("url", self.scope.place(url)));
        url.chain(condition.text.iter().map(|text| ("text", self.scope.line(text)))).collect()
    }

    pub(super) fn own_sign(&self, index: usize) -> Translated<Sign> {
        let step = &self.skill.steps[index];
        let mut sign = self.page_sign(&step.then);
        if let Some(aim) = step.target.as_ref().filter(|_| step.then.gone) {
            sign.push(("gone", self.scope.aim(aim)?.code()));
        }
        // The next action awaits its own target, and can heal it, which a condition cannot.
        let is_needed = |next: &&Step| step.is_write() || next.when.is_some() || next.sign_in != step.sign_in;
        let next = self.skill.steps.get(index + 1).filter(|_| step.then.next_shown).filter(is_needed);
        if let Some(aim) = next.and_then(|next| next.target.as_ref()) {
            sign.push(("shown", self.scope.aim(aim)?.sign()));
        }
        Ok(sign)
    }

    /// The `then` of an action. No page can be read behind a dialog, so it stands for those that it opens too.
    pub(super) fn then(&mut self, index: usize) -> Translated<Sign> {
        let steps = self.with_dialogs(index);
        let own = steps.clone().map(|step| self.own_sign(step)).collect::<Translated<Vec<_>>>()?.concat();
        let is_last = self.last_action() == Some(steps.end - 1);
        let mut parts = if is_last { self.final_sign(steps, own.is_empty()) } else { Sign::new() };
        parts.extend(own);
        let mut then = Sign::new();
        for part in parts {
            match then.iter().find(|(field, _)| *field == part.0) {
                Some(taken) if *taken == part => {}
                Some(_) => self.waits.extend(wait_for(vec![part])),
                None => then.push(part),
            }
        }
        then.sort_by_key(|(field, _)| *field != "url");
        Ok(then)
    }

    /// As much of the final condition as holds after the last action, however the skill ends.
    fn final_sign(&mut self, steps: Range<usize>, has_no_other: bool) -> Sign {
        let done = &self.skill.done;
        if !self.lists_that_excuse().is_empty() || self.done_needs_later_read(steps.end) {
            return Sign::new();
        }
        let outcomes = self.outcomes_after(steps.end - 1);
        if outcomes.is_empty() {
            self.is_done_awaited = self.skill.steps[steps].iter().all(|step| step.when.is_none() && !step.sign_in);
            return self.page_sign(done);
        }
        match &done.text {
            Some(text) => {
                let lines: Vec<_> =
                    outcomes.into_iter().chain([text.as_str()]).map(|line| self.scope.line(line)).collect();
                vec![("text", format!("either({})", lines.join(", ")))]
            }
            // An address and a text cannot be alternatives, and a write needs some sign.
            None if has_no_other && self.skill.steps[steps].iter().any(Step::is_write) => self.page_sign(done),
            None => Sign::new(),
        }
    }

    fn done_needs_later_read(&self, from: usize) -> bool {
        let done = &self.skill.done;
        let is_needed = |into: &str| {
            done.url.iter().chain(&done.text).flat_map(|text| placeholders(text)).any(|name| key(name) == key(into))
        };
        self.skill.steps[from..].iter().any(|step| matches!(&step.action, Action::Read { into, .. } if is_needed(into)))
    }

    /// A page whose lists are all empty lacks what a full one shows. That excuses a skill which does nothing but list.
    fn lists_that_excuse(&self) -> Vec<&str> {
        let does_more =
            |step: &Step| step.is_write() || (step.when.is_none() && matches!(step.action, Action::Read { .. }));
        if self.skill.steps.iter().any(does_more) {
            return Vec::new();
        }
        let lists = self.skill.steps.iter().filter_map(|step| match &step.action {
            Action::Extract(listing) => Some(listing.into.as_str()),
            _ => None,
        });
        lists.collect()
    }

    /// The statements that see to what no action has made sure of.
    pub(super) fn await_done(&self) -> Vec<String> {
        let mut sign = if self.is_done_awaited { Sign::new() } else { self.page_sign(&self.skill.done) };
        let last = self
            .last_action()
            .map(|index| &self.skill.steps[index])
            .filter(|step| step.when.is_none() && !step.sign_in);
        let is_awaited =
            last.is_some_and(|step| step.then.url == self.skill.done.url && step.then.text == self.skill.done.text);
        if is_awaited {
            sign.clear();
        }
        let has_rows: Vec<_> = self
            .lists_that_excuse()
            .into_iter()
            .map(|list| format!("{}?.length !== 0", member("found", list)))
            .collect();
        let wait = wait_for(sign)
            .map(|wait| if has_rows.is_empty() { wait } else { format!("if ({}) {wait}", has_rows.join(" || ")) });
        let is_certain = |index: usize| self.skill.steps[index].when.is_none() && !self.may_end_without_file(index);
        let lacks_file = self.skill.done.download && self.has_file && !self.last_action().is_some_and(is_certain);
        wait.into_iter()
            .chain(lacks_file.then(|| r#"if (!file?.path) fail("nothing was downloaded");"#.into()))
            .collect()
    }

    /// Whether the step must bring a file. The final condition asks that of the last action, unless an earlier one has.
    pub(super) fn downloads(&self, index: usize) -> bool {
        let is_only_source =
            self.last_action() == Some(index) && !self.skill.steps.iter().any(|step| step.then.download);
        self.skill.steps[index].then.download || (self.skill.done.download && is_only_source)
    }

    pub(super) fn may_end_without_file(&self, index: usize) -> bool {
        !self.skill.steps[index].then.download && !self.outcomes_after(index).is_empty()
    }
}
