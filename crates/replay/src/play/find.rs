//! Waiting for a step's element, and healing the step if the element has changed.

use std::time::Duration;

use autobrowse_browser::{Candidate, Patience};
use autobrowse_core::{
    element::Element,
    skill::{Action, Aim, When},
    snapshot::plain_text,
    target::Target,
    text::{clip, fold},
};

use super::{Flow, Halt, Player, patience};
use crate::{
    locate::{self, Found},
    pattern::has_parameter,
};

/// The recorded element may yet appear, so healing waits this long for it.
const GRACE: Duration = Duration::from_millis(800);

impl Player<'_> {
    async fn candidates(&mut self, aim: &Aim, is_wide: bool) -> Flow<Vec<Candidate>> {
        let search = locate::search(aim, &self.values, is_wide);
        self.session.survey(&search).await.map_err(|error| Halt::Failed(error.to_string()))
    }

    /// Whether the element is there now, as it was recorded.
    pub(super) async fn is_present(&mut self, aim: &Aim) -> bool {
        let candidates = self.candidates(aim, false).await.unwrap_or_default();
        locate::exact(aim, &self.values, &candidates, false) != Found::None
    }

    /// Like [`Self::is_present`], but after the grace period a reworded element counts too.
    pub(super) async fn is_recognisable(&mut self, aim: &Aim, waiting: &Patience) -> bool {
        self.is_present(aim).await
            || (waiting.elapsed() > GRACE && {
                let candidates = self.candidates(aim, true).await.unwrap_or_default();
                locate::healed(aim, &self.values, &candidates, false).is_some()
            })
    }

    /// The step's element. A step that is healed on the way is rewritten in the player's copy of the skill.
    pub(super) async fn find(&mut self, index: usize) -> Flow<Option<Target>> {
        let step = self.skill.steps[index].clone();
        let Some(aim) = &step.target else { return Ok(None) };
        let writes = !step.writes.is_empty();
        let element = match self.await_element(aim, writes).await {
            Err(Halt::Failed(why)) if self.host.can_choose() && !writes => {
                self.ask_model(index, aim).await.ok_or(Halt::Failed(why))?
            }
            found => found?,
        };
        let is_changed =
            !aim.name.is_empty() && (!self.values.fits(&aim.name, &element.name) || aim.role != element.role);
        if is_changed {
            self.result.repairs.push(format!("{aim} is now {element}"));
            let name = if has_parameter(&aim.name) { aim.name.clone() } else { element.name.clone() };
            let kept = |(name, _): &(String, String)| aim.traits.get(name) == element.traits.get(name);
            let traits = aim.traits.clone().into_iter().filter(kept).collect();
            self.skill.steps[index].target = Some(Aim { role: element.role.clone(), name, traits, ..aim.clone() });
        }
        Ok(Some(Target::Ref(element.reference)))
    }

    pub(super) async fn await_aim(&mut self, aim: &Aim, writes: bool) -> Flow<Target> {
        self.await_element(aim, writes).await.map(|element| Target::Ref(element.reference))
    }

    async fn await_element(&mut self, aim: &Aim, writes: bool) -> Flow<Element> {
        let mut waiting = patience();
        loop {
            let candidates = if aim.nth.is_none() { self.candidates(aim, false).await? } else { Vec::new() };
            let obstacle = match (aim.nth, aim.locators.first().and_then(|locator| locator.parse().ok())) {
                (Some(nth), Some(target)) => match self.session.nth(&target, nth).await {
                    Some(reference) => return Ok(Element { reference, ..Element::default() }),
                    None => format!("there is no match number {nth}, counting from 0"),
                },
                _ => match locate::exact(aim, &self.values, &candidates, writes) {
                    Found::One(element) => return Ok(element.clone()),
                    Found::Several(count) => format!("{count} elements fit, and nothing tells them apart"),
                    Found::None => {
                        // A walk brings closed shadow roots and listeners to light.
                        self.session.lines().await.ok();
                        if waiting.elapsed() > GRACE && !self.session.is_busy() {
                            let candidates = self.candidates(aim, true).await?;
                            if let Some(element) = locate::healed(aim, &self.values, &candidates, writes) {
                                return Ok(element.clone());
                            }
                        }
                        "it is not on the page".into()
                    }
                },
            };
            if !waiting.lasts(self.session).await {
                let said = self.session.complaints().await.map(|said| format!(". The site says: {said}"));
                return Err(Halt::Failed(obstacle + &said.unwrap_or_default()));
            }
        }
    }

    /// The model chooses only among the elements that no evidence rules out.
    async fn ask_model(&mut self, index: usize, aim: &Aim) -> Option<Element> {
        let candidates = self.candidates(aim, true).await.ok()?;
        let mut plausible: Vec<_> = locate::plausible(aim, &self.values, &candidates, false)
            .into_iter()
            .map(|candidate| candidate.element.clone())
            .collect();
        let page = plain_text(&self.session.lines().await.ok().filter(|_| !plausible.is_empty())?);
        let chosen = self.host.choose(&self.skill.steps[index], &plausible, &clip(&page, 6000)).await?;
        (chosen < plausible.len()).then(|| plausible.swap_remove(chosen))
    }

    /// Whether a step with `when` is to run. It waits until the page shows either this step's cue or a later one's.
    pub(super) async fn applies(&mut self, index: usize) -> Flow<bool> {
        let step = self.skill.steps[index].clone();
        let value_of = |name: &str| self.values.inputs.get(name).unwrap_or_default();
        match &step.when {
            None => return Ok(true),
            Some(When::Given(name)) => return Ok(!value_of(name).is_empty()),
            Some(When::Input { name, is, is_not }) => {
                let is_among = |values: &[String]| values.iter().any(|value| fold(value) == fold(value_of(name)));
                let unseen = || {
                    format!(
                        "training never saw {name} = \"{}\"; it saw: {}",
                        value_of(name),
                        [is.as_slice(), is_not].concat().join(", ")
                    )
                };
                return if is_among(is) || is_among(is_not) { Ok(is_among(is)) } else { Err(Halt::Failed(unseen())) };
            }
            Some(When::TargetShown | When::Text(_)) => {}
        }
        let mut waiting = patience();
        loop {
            if self.is_cued(index).await {
                return Ok(true);
            }
            if self.has_moved_on(index, &waiting).await || !waiting.lasts(self.session).await {
                return Ok(false);
            }
        }
    }

    async fn is_cued(&mut self, index: usize) -> bool {
        let step = self.skill.steps[index].clone();
        match (&step.when, &step.target) {
            (Some(When::Text(pattern)), _) => {
                self.session.lines().await.is_ok_and(|lines| self.values.is_shown(pattern, &lines))
            }
            (_, Some(aim)) => self.is_present(aim).await,
            _ => false,
        }
    }

    /// Whether the page is ready for something after this step.
    async fn has_moved_on(&mut self, index: usize, waiting: &Patience) -> bool {
        let is_outcome = matches!(self.skill.steps[index].action, Action::Finish { .. });
        for later in index + 1..self.skill.steps.len() {
            let step = self.skill.steps[later].clone();
            match (&step.when, &step.target) {
                (Some(_), _) if self.is_cued(later).await => return true,
                (Some(_), _) => {}
                (None, Some(aim)) => return self.is_recognisable(aim, waiting).await,
                (None, None) if is_outcome && self.is_last_action(index) => {}
                (None, None) => return !is_outcome || waiting.elapsed() > GRACE,
            }
        }
        let done = self.skill.done.clone();
        self.unmet(&done, None, waiting).await.is_none()
    }
}
