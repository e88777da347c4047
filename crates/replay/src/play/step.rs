//! One step: whether it applies, the commands it comes to, and its writes.

use std::sync::LazyLock;

use autobrowse_browser::{CommandError, Obstacle, Writes};
use autobrowse_core::{
    command::Command,
    outcome::Notice,
    skill::{Action, Step},
    target::Target,
};
use indexmap::IndexMap;
use regex::Regex;

use super::{Flow, Halt, Player, ReplayStatus, replay_at_depth};
use crate::{Values, compile::is_dismissal};

const MAX_DEPTH: u32 = 4;

impl Player<'_> {
    pub(super) async fn step(&mut self, index: usize) -> Flow {
        let step = self.skill.steps[index].clone();
        self.take_late_effects();
        self.require_no_stray_write()?;
        if !self.applies(index).await? {
            return Ok(());
        }
        match &step.action {
            Action::Read { into, place } => return self.read_value(index, into, place).await,
            Action::Finish { output } => return Err(Halt::Finished(self.output(output)?)),
            Action::Skill { name, inputs } => return self.call(name, inputs).await,
            _ => {}
        }
        let before = if step.then.text.is_some() { self.session.lines().await.unwrap_or_default() } else { Vec::new() };
        if !step.writes.is_empty() && !self.rehearses && self.is_last_action(index) {
            self.stale_signs = self.signs_before_write().await;
        }
        self.effects = Default::default();
        self.act(index, &step).await?;
        if self.effects.held().is_some() {
            return Err(Halt::Held);
        }
        self.confirm(index, &before).await
    }

    async fn act(&mut self, index: usize, step: &Step) -> Flow {
        // An imported skill does not say which of its steps write.
        let is_input = step.target.is_some()
            || matches!(&step.action, Action::Command { command } if command.starts_with("press"));
        let may_write = !step.writes.is_empty() || (self.skill.domains.is_none() && is_input);
        let mut is_claimed = !may_write || self.rehearses;
        // Each attempt but the last ended before any input was sent.
        for attempts_left in (0..3).rev() {
            let target = self.find(index).await?;
            if !std::mem::replace(&mut is_claimed, true) {
                self.host.claim_write(&format!("{}-{index}", self.skill.name)).await.map_err(Halt::Failed)?;
            }
            self.session.set_writes(match () {
                () if self.rehearses => Writes::Hold,
                // Nothing is known of what follows a rehearsed write, or of an imported skill's writes.
                () if self.skill.domains.is_none() || (self.skill.rehearsed && !step.writes.is_empty()) => {
                    Writes::Allow
                }
                () => Writes::Only(step.writes.clone()),
            });
            if let Action::Extract(listing) = &step.action {
                return self.extract(index, listing).await;
            }
            let Some(error) = self.send(step, target).await? else { return Ok(()) };
            match &error {
                CommandError::Obstacle { obstacle: Obstacle::Covered(cover), .. }
                    if attempts_left > 0 && self.dismiss(cover).await => {}
                CommandError::Obstacle { obstacle: Obstacle::Stale(_) | Obstacle::Recycled(_), .. }
                    if attempts_left > 0 && self.effects.writes.is_empty() => {}
                CommandError::Obstacle { obstacle: Obstacle::End(_), .. } => return Ok(()),
                _ => return Err(Halt::Failed(error.to_string())),
            }
        }
        Ok(())
    }

    /// Runs the step's commands, and returns the first one's error.
    async fn send(&mut self, step: &Step, target: Option<Target>) -> Flow<Option<CommandError>> {
        let destination = match &step.action {
            Action::Drag { to } => Some(self.await_aim(to, false).await?),
            _ => None,
        };
        if let Action::Dialog { asks, .. } = &step.action {
            match self.open_dialog.take() {
                Some(text) if !self.values.fits(asks, &autobrowse_core::text::one_line(&text)) => {
                    return Err(Halt::Failed(format!("the dialog asks something that training never saw: \"{text}\"")));
                }
                _ => {}
            }
        }
        for command in commands(&step.action, target, destination, &self.values)? {
            if let (_, Some(error)) = self.execute(&command).await {
                return Ok(Some(error));
            }
        }
        Ok(None)
    }

    /// Closes a banner that is in the way, if one of its buttons plainly does only that.
    async fn dismiss(&mut self, cover: &str) -> bool {
        static BUTTON: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?:button|clickable|link) "([^"]*)" @e(\d+)"#).expect("a valid pattern"));
        let buttons = BUTTON.captures_iter(cover).filter(|button| is_dismissal(&button[1]));
        // Declining is the smaller thing to do in someone's name.
        let least = buttons.min_by_key(|button| {
            ["accept", "agree", "allow"].iter().any(|word| button[1].to_lowercase().contains(word))
        });
        let Some(reference) = least.and_then(|button| button[2].parse().ok()) else { return false };
        let writes = self.session.set_writes(Writes::Only(Vec::new()));
        let clicked = self.execute(&Command::Click(Target::Ref(reference))).await.1.is_none();
        self.session.set_writes(writes);
        self.effects.notices.retain(|notice| !matches!(notice, Notice::WriteStopped { .. }));
        clicked
    }

    pub(super) fn require_no_stray_write(&self) -> Flow {
        let stray = self.effects.notices.iter().find(|notice| matches!(notice, Notice::WriteStopped { .. }));
        stray.map_or(Ok(()), |notice| Err(Halt::Failed(notice.to_string())))
    }

    async fn call(&mut self, name: &str, inputs: &IndexMap<String, String>) -> Flow {
        let skill = self.host.skill(name).filter(|_| self.depth < MAX_DEPTH);
        let skill =
            skill.ok_or_else(|| Halt::Failed("that skill is not in the workspace, or calls this one".into()))?;
        let given = inputs.iter().map(|(name, template)| (name.as_str(), self.values.fill(template)));
        let values = Values {
            inputs: skill.inputs.keys().map(|name| (name.as_str(), String::new())).chain(given).collect(),
            ..self.values.clone()
        };
        self.session.set_writes(if self.rehearses { Writes::Hold } else { Writes::Allow });
        let called = replay_at_depth(self.session, &skill, values, self.host, self.depth + 1).await;
        self.result.sign_in_rejected |= called.sign_in_rejected;
        self.result.downloads.extend(called.downloads);
        self.is_in_doubt |=
            called.status == ReplayStatus::InDoubt || (called.status == ReplayStatus::Ok && !called.writes.is_empty());
        self.result.writes.extend(called.writes);
        match called.reason {
            _ if self.result.writes.iter().any(|write| write.held) => Err(Halt::Held),
            Some(reason) => Err(Halt::Failed(reason)),
            None => Ok(()),
        }
    }
}

/// Values go into the fields of a parsed command, never into its text.
fn commands(
    action: &Action,
    target: Option<Target>,
    destination: Option<Target>,
    values: &Values,
) -> Flow<Vec<Command>> {
    let aimed =
        |target: &Option<Target>| target.clone().ok_or_else(|| Halt::Failed("skill.json gives it no target".into()));
    let fill_all = |templates: &[String]| templates.iter().map(|template| values.fill(template)).collect();
    Ok(vec![match action {
        Action::Open { url } => Command::Open(values.fill_url(url)),
        Action::Click => Command::Click(aimed(&target)?),
        Action::DoubleClick => Command::DoubleClick(aimed(&target)?),
        Action::Hover => Command::Hover(aimed(&target)?),
        Action::Check { checked } => Command::Check { target: aimed(&target)?, checked: *checked },
        Action::Fill { text, enter } => {
            Command::Fill { target: aimed(&target)?, text: values.fill(text), enter: *enter }
        }
        Action::FillSecret { name, enter } => {
            let fill = Command::FillSecret { target: aimed(&target)?, name: name.clone() };
            return Ok([fill].into_iter().chain(enter.then(|| Command::Press("Enter".into()))).collect());
        }
        Action::Type { text } => Command::Type(values.fill(text)),
        Action::Select { options } => Command::Select { target: aimed(&target)?, options: fill_all(options) },
        Action::Upload { files } => Command::Upload { target: aimed(&target)?, files: fill_all(files) },
        Action::Drag { .. } => Command::Drag { from: aimed(&target)?, to: aimed(&destination)? },
        Action::Scroll { down, times } => {
            return Ok(vec![Command::Scroll { target, down: *down }; (*times).min(1000) as usize]);
        }
        Action::Dialog { accept, text, .. } => {
            Command::Dialog { accept: *accept, text: text.as_ref().map(|text| values.fill(text)) }
        }
        Action::Command { command } => command.parse().map_err(|error| Halt::Failed(format!("{error}")))?,
        Action::Extract(_) | Action::Read { .. } | Action::Skill { .. } | Action::Finish { .. } => {
            return Ok(Vec::new());
        }
    }])
}
