//! The judge: a model that sees what happened, and nothing of what the agent said about it.

use autobrowse_core::{run::Status, text::clip, usage::Role};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Conclusion, Run, verify::Findings};
use crate::{
    error::Result,
    job::Driver,
    models::{Question, cue},
    prompts::{self, as_data},
};

#[derive(Deserialize)]
struct Judgement {
    pass: bool,
    #[serde(default)]
    reason: String,
}

impl Run {
    pub(super) fn has_judge(&self) -> bool {
        self.attempt.models.is_live(Role::Judge)
    }

    pub(super) async fn ask_judge(&mut self, answer: &Value, unseen: &[String], findings: &mut Findings) {
        if let Driver::Replay { vouched, .. } = &self.attempt.driver
            && vouched.as_ref().is_none_or(|answers| !answer.is_null() && answers.contains(answer))
        {
            return findings.note("the skill's final condition", "", None);
        }
        let doubt = if unseen.is_empty() {
            "the task's checks leave doubt".into()
        } else {
            format!("the answer's {} is on no page that was seen", unseen.join(", "))
        };
        if !self.has_judge() {
            // With no judge to weigh it, a value that no page showed cannot stand.
            if !unseen.is_empty() {
                return findings.note("each value of the answer was seen", "", Some(doubt));
            }
            findings.crash = Some((
                Status::Completed,
                format!("{doubt}, and there is no judge model. Add a check to the task, or set a model"),
            ));
            return;
        }
        match self.judgement(answer, unseen).await.map_err(Conclusion::from) {
            Ok(Some(Judgement { pass, reason })) => findings.note(
                format!("the judge, asked because {doubt}"),
                &reason,
                (!pass).then(|| format!("the judge says: {reason}")),
            ),
            Err(Conclusion::Stopped(ending)) => findings.crash = Some((ending.status, ending.reason)),
            _ => findings.crash = Some((Status::Completed, "the judge gave no verdict".into())),
        }
    }

    async fn judgement(&mut self, answer: &Value, unseen: &[String]) -> Result<Option<Judgement>> {
        let (rig, folder) = (self.rig.clone(), self.folder.clone());
        let model = rig.model(&self.attempt.models, Role::Judge, Some(&folder))?;
        let is_held = self.recorder.with_trace(|trace| trace.steps().any(|step| step.outcome.held().is_some()));
        let now = if is_held { Vec::new() } else { self.session.lines().await.unwrap_or_default() };
        // Prose fields are the agent's own account.
        let mut values = answer.clone();
        if let Some(fields) = values.as_object_mut() {
            fields.retain(|name, _| !["error_reasoning", "reasoning", "explanation"].contains(&name.as_str()));
        }
        let case = self.recorder.with_trace(|trace| {
            let held = trace.steps().find_map(|step| step.outcome.held());
            json!({
                "task": format!("{}\n\nInputs: {}", self.values.fill(&folder.task.brief), json!(self.values.inputs)),
                "steps": prompts::record_of(trace),
                "held": held.map(|write| as_data(&format!("{} {}\n\n{}", write.method, write.url, clip(write.body.as_deref().unwrap_or_default(), 8000)))),
                "last_page": as_data(&clip(&autobrowse_core::text::without_refs(&now.join("\n")), 12_000)),
                "answer": as_data(&clip(&values.to_string(), 12_000)),
                "unseen": unseen.iter().take(50).collect::<Vec<_>>(),
            })
        });
        let text = self.secrets().redact(&prompts::render(prompts::JUDGE_CASE, &case));
        let question = Question {
            task: &folder.task.name,
            system: prompts::JUDGE,
            tool: prompts::verdict_tool(),
            text,
            cue: cue(Role::Judge, "", self.attempt.case),
        };
        let record = |reply: &_| {
            self.record_reply(Role::Judge, reply);
            Ok(())
        };
        rig.ask(&model, question, record, |input| Judgement::deserialize(input).map_err(|error| error.to_string()))
            .await
    }
}
