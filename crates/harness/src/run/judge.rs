//! The judge: a model that sees what happened, and nothing of what the agent said about it.

use autobrowse_core::{
    answer::plain,
    event::Trace,
    run::{Status, UNCHECKED},
    text::clip,
    usage::Role,
    verify::{Assessment, Checked, PROSE_FIELDS},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Conclusion, Run};
use crate::{
    error::Result,
    job::Judging,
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
        self.attempt.models.is_live(Role::Judge) && self.attempt.judging != Judging::None
    }

    /// Has the judge decide what the evidence leaves open. Returns how the run has ended.
    pub(super) async fn settle_doubts(&mut self, checked: &Checked, assessment: &mut Assessment) -> Status {
        let doubts = std::mem::take(&mut assessment.doubts);
        let Some(doubt) = doubts.reason().filter(|_| self.attempt.judging != Judging::None) else {
            return Status::Completed;
        };
        if !self.has_judge() {
            match () {
                // With no judge to weigh it, a value that no page showed cannot stand.
                () if !doubts.unseen.is_empty() => {
                    assessment.note("each value of the answer was seen", "", Some(doubt))
                }
                () if doubts.is_unproven => {
                    assessment.crash =
                        Some(format!("{doubt}, and there is no judge model. Add a check to the task, or set a model"))
                }
                () => assessment.note(UNCHECKED, doubts.unchecked.join(", "), None),
            }
            return Status::Completed;
        }
        match self.judgement(checked, &assessment.answer, &doubts.unseen).await.map_err(Conclusion::from) {
            Ok(Some(Judgement { pass, reason })) => assessment.note(
                format!("the judge, asked because {doubt}"),
                &reason,
                (!pass).then(|| format!("the judge says: {reason}")),
            ),
            Err(Conclusion::Stopped(ending)) => {
                assessment.crash = Some(ending.reason);
                return ending.status;
            }
            _ => assessment.crash = Some("the judge gave no verdict".into()),
        }
        Status::Completed
    }

    async fn judgement(&mut self, checked: &Checked, answer: &Value, unseen: &[String]) -> Result<Option<Judgement>> {
        let (rig, folder) = (self.rig.clone(), self.folder.clone());
        let model = rig.model(&self.attempt.models, Role::Judge, Some(&folder))?;
        // Prose fields are the agent's own account.
        let mut values = answer.clone();
        if let Some(fields) = values.as_object_mut() {
            fields.retain(|name, _| !PROSE_FIELDS.contains(&name.as_str()));
        }
        let case = self.recorder.with_trace(|trace| {
            let held = trace.steps().find_map(|step| step.outcome.held());
            let steps = prompts::record_of(trace);
            json!({
                "task": format!("{}\n\nInputs: {}\n\nToday is {}.", self.values.fill(&folder.task.brief), json!(self.values.inputs), self.attempt.today),
                "steps": steps,
                "rows": long_lists(trace),
                "held": held.map(|write| as_data(&format!("{} {}\n\n{}", write.method, write.url, clip(write.body.as_deref().unwrap_or_default(), 8000)))),
                "last_page": if steps.contains(checked.last_page.trim()) { "As shown above.".into() } else { as_data(&checked.last_page) },
                "answer": as_data(&clip(&values.to_string(), 12_000)),
                "other_answer": checked.vouched.first().map(|other| as_data(&clip(&other.to_string(), 4000))),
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

/// The lists of which a command's output showed only a part, with a row on each line.
fn long_lists(trace: &Trace) -> Option<String> {
    let line = |row: &Value| {
        row.as_object().map_or(row.to_string(), |cells| cells.values().map(plain).collect::<Vec<_>>().join(" | "))
    };
    let of_result = |(number, result): (usize, Value)| {
        let rows = result.as_array().filter(|rows| rows.len() > 10)?;
        Some(format!("x{number}:\n{}", rows.iter().map(line).collect::<Vec<_>>().join("\n")))
    };
    let lists: Vec<_> = (1..).zip(trace.results()).filter_map(of_result).collect();
    (!lists.is_empty()).then(|| as_data(&clip(&lists.join("\n\n"), 16_000)))
}
