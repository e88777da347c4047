//! Replays a skill. Each step finds its element, acts through the executor, and waits for its condition.

mod conditions;
mod evidence;
mod find;
mod reading;
mod sign_in;
mod step;

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

use autobrowse_browser::{CommandError, Patience, Session, Writes};
use autobrowse_core::{
    command::Command,
    element::Element,
    outcome::{Notice, Outcome, Write},
    skill::{Action, Skill, Step},
};
pub use conditions::check_holds;
use futures::{FutureExt, future::BoxFuture};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use sign_in::SignIns;

use crate::Values;

/// What a replay needs from whoever runs it.
pub trait Host: Send + Sync {
    fn record(&self, command: &Command, outcome: &Outcome);

    /// Another skill, for a step that calls one.
    fn skill(&self, name: &str) -> Option<Arc<Skill>>;

    /// Called before each step that writes. An error stops the replay with that step unsent.
    fn claim_write<'a>(&'a self, _step: &'a str) -> BoxFuture<'a, Result<(), String>> {
        async { Ok(()) }.boxed()
    }

    /// Asks a model which candidate a step means, once healing by code has failed.
    fn choose<'a>(
        &'a self,
        _step: &'a Step,
        _candidates: &'a [Element],
        _page: &'a str,
    ) -> BoxFuture<'a, Option<usize>> {
        async { None }.boxed()
    }

    fn can_choose(&self) -> bool {
        false
    }

    fn sign_ins(&self) -> Option<&SignIns> {
        None
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplayStatus {
    Ok,
    #[default]
    Failed,
    /// A write was sent, and nothing shows whether it took effect.
    InDoubt,
}

#[derive(Clone, Debug, Default)]
pub struct Replayed {
    pub status: ReplayStatus,
    pub output: Value,
    pub reason: Option<String>,
    pub downloads: Vec<PathBuf>,
    pub writes: Vec<Write>,
    /// What was healed, in words.
    pub repairs: Vec<String>,
    /// The skill with its repairs. Only a replay that ended well has one.
    pub healed: Option<Skill>,
    pub sign_in_rejected: bool,
    /// For a rehearsed skill, whose training never saw this page.
    pub last_page: Option<String>,
}

/// Why a replay ends before its last step.
#[derive(Debug)]
enum Halt {
    Failed(String),
    Finished(Value),
    /// A rehearsal has reached its write.
    Held,
}

type Flow<T = ()> = Result<T, Halt>;

struct Player<'a> {
    session: &'a mut Session,
    host: &'a dyn Host,
    /// A copy that takes the repairs.
    skill: Skill,
    values: Values,
    read: HashMap<String, Value>,
    /// Whether writes are held rather than sent.
    rehearses: bool,
    /// A write was sent, and has been neither confirmed nor refused.
    is_in_doubt: bool,
    /// How often the sign of success showed before the last write, if it did.
    stale_signs: Option<usize>,
    /// What the running step has brought about.
    effects: Outcome,
    open_dialog: Option<String>,
    depth: u32,
    result: Replayed,
}

/// Replays the skill in the session, from whatever page that shows.
pub async fn replay(session: &mut Session, skill: &Skill, values: Values, host: &dyn Host) -> Replayed {
    replay_at_depth(session, skill, values, host, 0).await
}

fn replay_at_depth<'a>(
    session: &'a mut Session,
    skill: &'a Skill,
    values: Values,
    host: &'a dyn Host,
    depth: u32,
) -> BoxFuture<'a, Replayed> {
    Box::pin(async move {
        let writes = session.set_writes(Writes::Allow);
        let observed = session.set_observing(false);
        let mut player = Player {
            session,
            host,
            skill: skill.clone(),
            values,
            read: HashMap::new(),
            rehearses: writes == Writes::Hold,
            is_in_doubt: false,
            stale_signs: None,
            effects: Outcome::default(),
            open_dialog: None,
            depth,
            result: Replayed::default(),
        };
        let ended = player.play().await;
        player.session.set_writes(writes);
        player.session.set_observing(observed);
        player.conclude(ended).await
    })
}

impl Player<'_> {
    async fn play(&mut self) -> Flow<Value> {
        let mut index = 0;
        while index < self.skill.steps.len() {
            index = if self.skill.steps[index].sign_in {
                self.sign_in(index).await?
            } else {
                self.numbered_step(index).await.map(|()| index + 1)?
            };
        }
        self.await_done().await?;
        let output = self.output(&self.skill.output.clone())?;
        self.require_checks(&output).await?;
        self.require_new_sign().await?;
        Ok(output)
    }

    async fn numbered_step(&mut self, index: usize) -> Flow {
        self.step(index).await.map_err(|halt| match halt {
            Halt::Failed(why) => Halt::Failed(format!(
                "step {} ({}): {why}",
                index + 1,
                self.values.fill(&self.skill.steps[index].to_string())
            )),
            other => other,
        })
    }

    async fn conclude(mut self, ended: Flow<Value>) -> Replayed {
        self.take_late_effects();
        if self.skill.rehearsed && !self.rehearses && !self.result.writes.is_empty() {
            self.result.last_page =
                self.session.lines().await.ok().map(|lines| autobrowse_core::snapshot::plain_text(&lines));
        }
        match ended {
            Ok(output) | Err(Halt::Finished(output)) => {
                self.result.status = ReplayStatus::Ok;
                self.result.output = output;
                self.result.healed = (!self.result.repairs.is_empty()).then_some(self.skill);
            }
            Err(Halt::Held) => self.result.reason = Some("its write was held, and not sent".into()),
            Err(Halt::Failed(reason)) => {
                self.result.status = if self.is_in_doubt { ReplayStatus::InDoubt } else { ReplayStatus::Failed };
                self.result.reason = Some(self.session.secrets().redact(&reason));
            }
        }
        self.result
    }

    /// Runs a command, and notes what it brought about.
    async fn execute(&mut self, command: &Command) -> (Outcome, Option<CommandError>) {
        let (outcome, error) = self.session.try_execute(command).await;
        self.host.record(command, &outcome);
        self.note(&outcome);
        (outcome, error)
    }

    async fn require(&mut self, command: &Command) -> Flow<Outcome> {
        match self.execute(command).await.0 {
            Outcome { error: Some(error), .. } => Err(Halt::Failed(error)),
            outcome => Ok(outcome),
        }
    }

    fn take_late_effects(&mut self) {
        let late = self.session.late_effects();
        if !(late.notices.is_empty() && late.writes.iter().all(|write| write.held)) {
            self.host.record(&Command::Status, &late);
            self.note(&late);
        }
    }

    fn note(&mut self, outcome: &Outcome) {
        self.is_in_doubt |= outcome.writes.iter().any(|write| !write.held);
        self.result.writes.extend(outcome.writes.iter().cloned());
        self.result.downloads.extend(outcome.downloads().cloned());
        self.effects.writes.extend(outcome.writes.iter().cloned());
        self.effects.notices.extend(outcome.notices.iter().cloned());
        for notice in &outcome.notices {
            if let Notice::Dialog { text, .. } = notice {
                self.open_dialog = Some(text.clone());
            }
        }
    }

    fn is_last_write(&self, index: usize) -> bool {
        self.skill.steps[index + 1..].iter().all(|step| step.writes.is_empty())
    }

    fn is_last_action(&self, index: usize) -> bool {
        self.skill.steps[index + 1..]
            .iter()
            .all(|step| matches!(step.action, Action::Read { .. } | Action::Extract(_) | Action::Finish { .. }))
    }
}

/// How long a target or a condition is waited for on a quiet page, and on one that is waiting for its server.
fn patience() -> Patience {
    Patience::new(Duration::from_secs(4), Duration::from_secs(20))
}
