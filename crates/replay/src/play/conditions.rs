//! What shows that a step, and the whole skill, worked; and what it means when nothing does.

use autobrowse_browser::{CommandError, Patience, Session};
use autobrowse_core::{
    inputs::Inputs,
    outcome::{Notice, Write},
    skill::{Action, Condition},
    task::Check,
};
use serde_json::{Value, json};

use super::{Flow, Halt, Player, patience};
use crate::Values;

/// Whether one of a task's page checks holds now. `None` for a check that is not about the page.
pub async fn check_holds(
    session: &mut Session,
    check: &Check,
    values: &Values,
    answer: &Value,
) -> Option<Result<bool, CommandError>> {
    Some(match check {
        Check::Url(part) => {
            Ok([values.fill(part), values.fill_url(part)].iter().any(|part| session.url().contains(part)))
        }
        Check::Text(text) => session.shows_text(&values.fill(text)).await,
        Check::Js(source) => session.evaluate(&script(source, &values.inputs, answer)).await.map(|value| value == true),
        Check::Command(_) => return None,
    })
}

/// Inputs and answer go in as JSON, so that they stay data.
fn script(source: &str, inputs: &Inputs, answer: &Value) -> String {
    let expression = source.trim().trim_end_matches(';');
    format!("(async (inputs, answer) => (await (\n{expression}\n)) === true)({}, {answer})", json!(inputs))
}

impl Player<'_> {
    /// The part of the condition that does not hold, in words.
    pub(super) async fn unmet(
        &mut self,
        condition: &Condition,
        step: Option<usize>,
        waiting: &Patience,
    ) -> Option<String> {
        self.take_late_effects();
        if let Some(url) = condition.url.as_ref().filter(|url| !self.values.is_at(url, &self.session.url())) {
            return Some(format!("the address is {}, not {}", self.session.url(), self.values.fill(url)));
        }
        let downloaded = if step.is_some() { self.effects.downloads().count() } else { self.result.downloads.len() };
        if condition.download && downloaded == 0 {
            return Some("nothing was downloaded".into());
        }
        let target_of = |index: usize| self.skill.steps.get(index)?.target.clone();
        let (own, next) = (step.and_then(target_of), step.and_then(|index| target_of(index + 1)));
        if let Some(own) = own.filter(|_| condition.gone)
            && self.is_present(&own).await
        {
            return Some(format!("{own} is still there"));
        }
        if let Some(next) = next.filter(|_| condition.next_shown)
            && !self.is_recognisable(&next, waiting).await
        {
            return Some(format!("{} did not appear", self.values.fill(&next.to_string())));
        }
        let pattern = condition.text.as_ref()?;
        let is_shown = self.session.lines().await.is_ok_and(|lines| self.values.is_shown(pattern, &lines));
        (!is_shown).then(|| format!("the page does not show \"{}\"", self.values.fill(pattern)))
    }

    /// Waits for the step's condition. `before` is the page before it, if the condition is a text.
    pub(super) async fn confirm(&mut self, index: usize, before: &[String]) -> Flow {
        let step = self.skill.steps[index].clone();
        let answers_dialog =
            self.skill.steps.get(index + 1).is_some_and(|next| matches!(next.action, Action::Dialog { .. }));
        if let Some(text) = self.open_dialog.as_ref().filter(|_| !answers_dialog) {
            return Err(Halt::Failed(format!("a dialog that training never saw asks: \"{text}\"")));
        }
        let mut waiting = patience();
        loop {
            self.require_accepted().await?;
            let unmet = match self.unmet(&step.then, Some(index), &waiting).await {
                None if !step.writes.is_empty() && self.effects.writes.is_empty() => {
                    Some("the page sent nothing to the site".into())
                }
                unmet => unmet,
            };
            // A page may show a change before the site has accepted it.
            let unanswered = self.effects.writes.iter().find(|write| self.session.awaits_reply(write));
            let unanswered = unanswered.map(|write| format!("{write} was sent, and no reply came"));
            let is_answered = unanswered.is_none();
            let Some(unmet) = unanswered.or(unmet) else { break };
            let goes_on = waiting.lasts(self.session).await;
            if !goes_on && is_answered && !self.is_last_action(index) && self.is_reworded(index, before).await {
                break;
            }
            if !goes_on || waiting.elapsed().as_millis() > 1000 {
                self.require_not_refused(Some(index)).await?;
            }
            if !goes_on {
                return Err(Halt::Failed(unmet));
            }
        }
        self.take_late_effects();
        self.require_accepted().await?;
        // After the last write, only the final condition lifts the doubt.
        self.is_in_doubt &= self.is_last_write(index) && !self.result.writes.is_empty();
        Ok(())
    }

    /// Whether only the awaited words are missing, on a page that has changed and does not complain.
    async fn is_reworded(&mut self, index: usize, before: &[String]) -> bool {
        let step = &self.skill.steps[index];
        let (rest, is_unsent) =
            (Condition { text: None, ..step.then.clone() }, !step.writes.is_empty() && self.effects.writes.is_empty());
        let is_new = |line: &String| !before.contains(line);
        step.then.text.is_some()
            && !is_unsent
            && self.unmet(&rest, Some(index), &patience()).await.is_none()
            && self.session.lines().await.is_ok_and(|lines| lines.iter().any(is_new))
            && self.session.complaints().await.is_none()
    }

    /// Fails on what the network says: a write that was stopped, refused, or never answered, or a page in error.
    async fn require_accepted(&mut self) -> Flow {
        self.require_no_stray_write()?;
        let writes = self.effects.writes.clone();
        let is_fatal = |notice: &&Notice| match notice {
            Notice::HttpError { page, url, .. } | Notice::RequestFailed { page, url, .. } => {
                *page || writes.iter().any(|write| write.url == *url)
            }
            Notice::Pending { what } => {
                writes.iter().any(|write| write.status.is_none() && what.starts_with(&write.method))
            }
            _ => false,
        };
        let Some(notice) = self.effects.notices.iter().find(is_fatal).cloned() else { return Ok(()) };
        if !writes.is_empty() && writes.iter().all(Write::was_refused) {
            self.is_in_doubt = false;
        }
        Err(Halt::Failed(match notice {
            Notice::Pending { what } => format!("{what} was sent, and no reply came"),
            _ => self
                .session
                .complaints()
                .await
                .map_or(notice.to_string(), |said| format!("the site says: {said} ({notice})")),
        }))
    }

    /// A complaint beside the same form means that the site did not take it.
    pub(super) async fn require_not_refused(&mut self, step: Option<usize>) -> Flow {
        let Some(said) = self.session.complaints().await.filter(|_| !self.session.is_busy()) else { return Ok(()) };
        let submit = self.skill.steps[..step.map_or(self.skill.steps.len(), |index| index + 1)]
            .iter()
            .rev()
            .find_map(|step| step.target.clone());
        match submit {
            Some(submit) if self.is_present(&submit).await => {
                self.is_in_doubt &=
                    self.effects.writes.iter().any(|write| write.status.is_none_or(|status| status >= 500));
                Err(Halt::Failed(format!("the site says: {said}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn await_done(&mut self) -> Flow {
        if self.skill.rehearsed && self.skill.checks.is_empty() {
            return Err(Halt::Failed(
                "the write was sent, but training only rehearsed it, and the task has no page check to confirm it"
                    .into(),
            ));
        }
        let done = self.skill.done.clone();
        let mut waiting = patience();
        while let Some(unmet) = self.unmet(&done, None, &waiting).await {
            // A list that is shown to be empty lacks what a full one shows.
            if self.result.writes.is_empty()
                && !self.read.is_empty()
                && self.read.values().all(|rows| *rows == json!([]))
            {
                break;
            }
            let goes_on = waiting.lasts(self.session).await;
            if !goes_on || waiting.elapsed().as_millis() > 1000 {
                self.require_not_refused(None).await?;
            }
            if !goes_on {
                return Err(Halt::Failed(format!("the final condition does not hold: {unmet}")));
            }
        }
        self.require_no_stray_write()
    }

    pub(super) async fn require_checks(&mut self, answer: &Value) -> Flow {
        let mut waiting = patience();
        for check in self.skill.checks.clone() {
            while let Some(held) = check_holds(self.session, &check, &self.values, answer).await
                && !matches!(held, Ok(true))
            {
                if !waiting.lasts(self.session).await {
                    self.require_not_refused(None).await?;
                    let cause = held.err().map(|error| format!(": {error}")).unwrap_or_default();
                    return Err(Halt::Failed(format!("the task's check `{check}` does not hold{cause}")));
                }
            }
        }
        Ok(())
    }
}
