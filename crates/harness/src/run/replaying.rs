//! Skills within a run: one that the agent calls, or one that is being certified.

use std::sync::{Arc, Mutex, PoisonError};

use autobrowse_core::{
    command::{Command, Extraction},
    event::Event,
    inputs::Inputs,
    outcome::Outcome,
    policy::WriteMode,
    run::{Ending, Status, Verdict},
    skill::Skill,
};
use autobrowse_replay::{Bound, Host, ReplayStatus, Replayed, Values, replay};
use futures::future::BoxFuture;
use serde_json::json;

use super::{Conclusion, Run, command::blocked_by};
use crate::job::Claims;

struct Within<'a> {
    skills: &'a [Skill],
    claims: &'a dyn Claims,
    commands: Mutex<Vec<(String, Outcome)>>,
}

impl Host for Within<'_> {
    fn record(&self, command: &Command, outcome: &Outcome) {
        self.commands.lock().unwrap_or_else(PoisonError::into_inner).push((command.to_string(), outcome.clone()));
    }

    fn skill(&self, name: &str) -> Option<Arc<Skill>> {
        self.skills.iter().find(|skill| skill.name == name).cloned().map(Arc::new)
    }

    fn claim_write<'a>(&'a self, _: &'a str) -> BoxFuture<'a, Result<(), String>> {
        self.claims.claim("agent")
    }
}

impl Run {
    async fn play(&mut self, skill: &Skill, values: Values) -> (Replayed, Vec<(String, Outcome)>) {
        let host = Within { skills: &self.attempt.skills, claims: &*self.claims, commands: Mutex::default() };
        let replayed = replay(&mut self.session, skill, values, &host).await;
        (replayed, host.commands.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// Replays a skill as the run's driver. A skill that needs healing has drifted, and fails.
    pub(super) async fn replay(&mut self, skill: &Skill) -> Conclusion {
        let (replayed, commands) = self.play(skill, self.values.clone()).await;
        for (command, outcome) in commands {
            self.record(Event::Command { turn: 0, command, outcome: Box::new(outcome) });
        }
        let failed = |reason: String| {
            Conclusion::Stopped(Ending { verdict: Verdict::Fail, ..Ending::stopped(Status::Completed, reason) })
        };
        match (replayed.writes.iter().find(|write| write.held), replayed.reason) {
            (Some(held), _) if self.writes == WriteMode::Ask => blocked_by(held),
            (None, Some(_)) if !self.session.is_alive() => {
                Conclusion::stopped(Status::Error, "the browser closed or crashed during the replay")
            }
            (None, Some(reason)) => failed(reason),
            _ if !replayed.repairs.is_empty() => {
                failed(format!("the site has changed: {}", replayed.repairs.join("; ")))
            }
            (Some(_), _) => Conclusion::Held,
            (None, None) => Conclusion::Answered(replayed.output),
        }
    }

    pub(super) async fn call_skill(&mut self, name: &str, inputs: &Inputs) -> Outcome {
        let Some(skill) = self.offered_skills().find(|skill| skill.name == name).cloned() else {
            let names: Vec<_> = self.offered_skills().map(|skill| skill.name.as_str()).collect();
            return Outcome::failed(format!(
                "there is no skill `{name}`. The skills on offer: [{}].",
                names.join(", ")
            ));
        };
        let secrets = self.secrets();
        let held = skill.inputs.keys().filter_map(|name| Some((name, secrets.get(name)?.value.clone())));
        let given = inputs.overlaid(&held.collect());
        // The agent chooses the inputs, so they must not widen what `upload` may read.
        let without_files = Skill {
            inputs: skill
                .inputs
                .iter()
                .map(|(name, parameter)| {
                    (name.clone(), autobrowse_core::skill::Parameter { file: false, ..parameter.clone() })
                })
                .collect(),
            ..skill.clone()
        };
        let bound = match Bound::new(&without_files, &given, self.values.moment.clone(), |_, _| None) {
            Ok(bound) => bound,
            Err(error) => return Outcome::failed(error),
        };
        let (replayed, commands) =
            self.play(&skill, Values { inputs: bound.values.inputs, ..self.values.clone() }).await;
        let mut outcome = Outcome::default();
        commands.into_iter().for_each(|(_, step)| outcome.extend(Outcome { error: None, ..step }));
        if outcome.held().is_none() {
            outcome.extend(self.session.execute(&Command::Snapshot(Default::default())).await.into_changes());
        }
        outcome.output = match replayed.status {
            ReplayStatus::Ok => format!("The skill {name} ended ok: {}", replayed.output),
            _ => format!(
                "The skill {name} stopped at its first write. Its later steps did not run: go on from the page."
            ),
        };
        outcome.error = replayed.reason.filter(|_| outcome.held().is_none()).map(|reason| match replayed.status {
            ReplayStatus::InDoubt => format!(
                "the skill sent a write and cannot tell whether it took effect ({reason}). Do not send it again."
            ),
            _ => format!("the skill failed at {reason}"),
        });
        outcome
    }

    /// Notes what a skill will need to know about a list that was extracted.
    pub(super) async fn note_list(&mut self, extraction: &Extraction) {
        let headers = self.session.headers_of(&extraction.rows).await;
        let has_more = self.session.pager().await.is_some();
        self.record(Event::Located { places: json!({ "extracts": { extraction.rows.to_string(): { "headers": headers, "has_more": has_more } } }) });
    }

    /// Notes where the last page shows each value of the answer.
    pub(super) async fn note_places(&mut self, answer: &serde_json::Value) {
        let mut values = serde_json::Map::new();
        let mut pending = vec![(String::new(), answer)];
        while let Some((path, value)) = pending.pop() {
            let as_text = |value: &serde_json::Value| json!(autobrowse_core::answer::plain(value));
            let sought = match value {
                serde_json::Value::Object(fields) => {
                    pending.extend(
                        fields
                            .iter()
                            .map(|(name, field)| (format!("{path}.{name}").trim_start_matches('.').to_owned(), field)),
                    );
                    continue;
                }
                serde_json::Value::Array(rows)
                    if (1..=200).contains(&rows.len())
                        && self.recorder.with_trace(|trace| trace.extracts().is_empty()) =>
                {
                    let row = |row: &serde_json::Value| {
                        row.as_object().map_or_else(
                            || json!({ "text": as_text(row) }),
                            |fields| fields.iter().map(|(name, field)| (name.clone(), as_text(field))).collect(),
                        )
                    };
                    rows.iter().map(row).collect()
                }
                serde_json::Value::String(_) | serde_json::Value::Number(_) if *value != "" => as_text(value),
                _ => continue,
            };
            if let Some(mut place) = self.session.place_of(&sought).await {
                if let Some(rows) = place["rows"].as_str().and_then(|rows| rows.parse().ok()) {
                    place["headers"] = json!(self.session.headers_of(&rows).await);
                    place["has_more"] = self.session.pager().await.is_some().into();
                }
                values.insert(path, place);
            }
        }
        self.record(Event::Located { places: json!({ "values": values }) });
    }
}
