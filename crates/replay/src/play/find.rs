//! Waiting for an action's element, and healing the call if the element has changed.

use autobrowse_browser::Candidate;
use autobrowse_core::{
    api::Action,
    element::Element,
    skill::{KnownElement, Writing},
    target::{Target, VARIABLE, Words},
    text::{clip, mentions},
};
use autobrowse_skill::CallError;

use super::{Flow, GRACE, Player, call_error, patience};
use crate::heal;

/// What certification knows of a call's target.
struct Memory {
    elements: Vec<KnownElement>,
    /// Targets that healing has found in its place.
    healed: Vec<Target>,
    writes: bool,
}

impl Player<'_> {
    /// Whether the target's own name or selector comes from an input or a page. No other element will do for it.
    fn is_named_by_data(&self, target: &Target) -> bool {
        let outline = target.outline(&|text| self.is_constant(text));
        outline.called().or(outline.css.as_deref()).or(outline.xpath.as_deref()) == Some(VARIABLE)
    }

    fn memory_of(&self, target: &Target) -> Memory {
        let known = self.known().filter(|_| !self.is_named_by_data(target));
        let in_its_scope =
            |found: Target| Target { row: target.row.clone(), within: target.within.clone(), nth: target.nth, ..found };
        Memory {
            elements: known.clone().filter_map(|known| known.element.clone()).collect(),
            healed: known
                .flat_map(|known| &known.healed)
                .filter_map(|text| text.parse().ok())
                .map(in_its_scope)
                .collect(),
            writes: self.known().any(|known| known.writing != Writing::Never),
        }
    }

    async fn survey(&mut self, queries: &[Target], known: Option<&KnownElement>) -> Flow<Vec<Candidate>> {
        let locators: Vec<Target> =
            known.iter().flat_map(|known| &known.locators).filter_map(|text| text.parse().ok()).collect();
        match self.session.survey(queries, &locators).await {
            Err(autobrowse_browser::CommandError::Loading(_)) => Ok(Vec::new()),
            found => found.map_err(|error| call_error(error.about(&queries[0]))),
        }
    }

    /// The action's element. `None` if the action is optional, and the page at rest does not have it.
    pub(super) async fn find(&mut self, target: &Target, action: &Action, is_optional: bool) -> Flow<Option<Target>> {
        // A file input is often hidden behind a button.
        if matches!(action, Action::Upload { .. }) && self.session.has_match(target).await {
            return Ok(Some(target.clone()));
        }
        let memory = self.memory_of(target);
        let mut waiting = patience();
        loop {
            let obstacle = match self.as_certified(target, &memory).await? {
                Ok(element) => return Ok(Some(Target::reference(element.reference))),
                Err(obstacle) => obstacle,
            };
            self.session.look_closer().await;
            let is_at_rest = !self.session.is_busy();
            if (is_optional || waiting.elapsed() > GRACE)
                && is_at_rest
                && let Some(element) = self.healed(target, &memory).await?
            {
                return Ok(Some(self.accept_repair(target, &element)));
            }
            if is_optional && is_at_rest {
                return Ok(None);
            }
            self.require_no_bad_write().await?;
            if !waiting.lasts(self.session).await {
                return match self.ask_model(target, &memory).await? {
                    Some(element) => Ok(Some(self.accept_repair(target, &element))),
                    None => Err(self.why_not_found(target, obstacle).await),
                };
            }
        }
    }

    /// The element that the target, or an earlier repair of it, means now. Otherwise why there is none, if anything matches.
    async fn as_certified(&mut self, target: &Target, memory: &Memory) -> Flow<Result<Element, Option<String>>> {
        let mut obstacle = None;
        for query in std::iter::once(target).chain(&memory.healed) {
            let matches = self.survey(std::slice::from_ref(query), None).await?;
            let is_chosen = target.row.is_some() || self.is_named_by_data(target);
            match heal::among_matches(&memory.elements, &matches, memory.writes, is_chosen) {
                Some(element) => return Ok(Ok(element.clone())),
                None => obstacle = obstacle.or(obstacle_of(&matches)),
            }
        }
        Ok(Err(obstacle))
    }

    /// Every element that the known one might have become.
    async fn successors(&mut self, target: &Target, known: &KnownElement) -> Flow<Vec<Candidate>> {
        let scope = Target { row: target.row.clone(), within: target.within.clone(), ..Target::default() };
        let by_role = heal::kin(&known.role).into_iter().map(|role| Target { role: Some(role), ..scope.clone() });
        let by_locator =
            known.locators.iter().filter_map(|text| text.parse::<Target>().ok()).filter(|_| target.row.is_none());
        self.survey(&by_role.chain(by_locator).collect::<Vec<_>>(), Some(known)).await
    }

    async fn healed(&mut self, target: &Target, memory: &Memory) -> Flow<Option<Element>> {
        let mut found: Vec<Element> = Vec::new();
        for known in memory.elements.iter().filter(|_| target.nth.is_none()) {
            let candidates = self.successors(target, known).await?;
            let winner = heal::healed(known, &candidates, memory.writes, target.row.is_some());
            found
                .extend(winner.filter(|winner| found.iter().all(|other| other.reference != winner.reference)).cloned());
        }
        Ok(found.pop().filter(|_| found.is_empty()))
    }

    /// The model chooses only among the elements that no evidence rules out, and never for a call that writes.
    async fn ask_model(&mut self, target: &Target, memory: &Memory) -> Flow<Option<Element>> {
        let Some(known) = memory.elements.first().filter(|_| self.host.can_choose() && !memory.writes) else {
            return Ok(None);
        };
        let candidates = self.successors(target, known).await?;
        // A link among links is fixed for code, which cannot tell a menu from data. A model can.
        let is_bare_link = known.role == "link" && !known.locators.is_empty();
        let known = &KnownElement { choice: known.choice && !is_bare_link, ..known.clone() };
        let plausible = heal::plausible(known, &candidates, false, target.row.is_some());
        let mut elements: Vec<_> = plausible.into_iter().map(|candidate| candidate.element.clone()).collect();
        if elements.is_empty() {
            return Ok(None);
        }
        let page = self.session.visible_text(None).await.unwrap_or_default();
        let chosen = self.host.choose(&self.call.call, &elements, &clip(&page, 6000)).await;
        Ok(chosen.filter(|chosen| *chosen < elements.len()).map(|chosen| elements.swap_remove(chosen)))
    }

    fn accept_repair(&mut self, target: &Target, element: &Element) -> Target {
        self.note_repair(Target::role(&element.role, &element.name).to_string(), format!("{target} is now {element}"));
        Target::reference(element.reference)
    }

    async fn why_not_found(&mut self, target: &Target, obstacle: Option<String>) -> CallError {
        let problem = match (obstacle, &target.role) {
            (Some(obstacle), _) => obstacle,
            // Whoever writes the program needs to see what is there. In use, that would be other records' data.
            (None, Some(role)) if self.host.is_certifying() => {
                let of_role = self.survey(&[Target { role: Some(role.clone()), ..Target::default() }], None).await;
                let names: Vec<_> = of_role
                    .unwrap_or_default()
                    .iter()
                    .take(40)
                    .map(|other| format!("{:?}", clip(&other.element.name, 60)))
                    .collect();
                format!("it is not on the page. Of that role there are: {}", names.join(", "))
            }
            (None, _) => "it is not on the page".into(),
        };
        let problem = self.with_what_the_page_says(problem).await;
        self.with_remedy(problem)
    }

    /// What is kept of the element that an action used: nothing that comes from the inputs.
    pub(super) fn known_element(&self, action: &Action, element: &Element) -> KnownElement {
        let is_general =
            |text: &String| self.setup.values.inputs.iter().all(|(_, value)| value.len() < 3 || !mentions(text, value));
        let Some(target) = action.target().filter(|target| !self.is_named_by_data(target)) else {
            return KnownElement { role: element.role.clone(), ..KnownElement::default() };
        };
        let is_pattern = matches!(target.name, Some(Words::Pattern { .. }));
        let has_own_name = is_general(&element.name) && (target.called().is_some() || !element.choice);
        let is_selector = |text: &&String| text.parse::<Target>().is_ok_and(|locator| locator.css.is_some());
        KnownElement {
            role: element.role.clone(),
            name: if has_own_name && !is_pattern { element.name.clone() } else { String::new() },
            locators: element
                .locators
                .iter()
                .filter(is_selector)
                .filter(|text| is_general(text) && !element.in_record)
                .cloned()
                .collect(),
            choice: element.choice,
            traits: element
                .traits
                .iter()
                .filter(|(_, value)| is_general(value))
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            others: element.others.iter().filter(|name| is_general(name)).cloned().collect(),
        }
    }
}

fn obstacle_of(matches: &[Candidate]) -> Option<String> {
    let described = |candidate: &Candidate| match candidate.element.row.first() {
        Some(cell) => format!("{} in the row of \"{}\"", candidate.element, clip(cell, 60)),
        None => candidate.element.to_string(),
    };
    match matches {
        [] => None,
        [other] => Some(format!("it now matches {}, which is not the control that was certified", other.element)),
        _ => {
            let listed: Vec<_> = matches.iter().take(5).map(described).collect();
            Some(format!("{} elements fit, and nothing tells them apart: {}", matches.len(), listed.join(", ")))
        }
    }
}
