//! Gathers the evidence at the end of a run, has it assessed, and asks the judge about what that leaves in doubt.

use autobrowse_browser::CommandError;
use autobrowse_core::{
    answer,
    event::Event,
    page::shows,
    run::{Ending, Status, Verdict},
    task::Check,
    text::clip,
    values::Values,
    verify::{CheckResult, Checked, Proof, admits_failure, assess},
};
use autobrowse_replay::check_holds;
use serde_json::{Value, json};

use super::{Conclusion, Run, shell};
use crate::job::{Driver, Judging};

/// The characters of the last page that are kept for the judge.
const LAST_PAGE_CAP: usize = 12_000;

impl Run {
    pub(super) async fn verify(&mut self, conclusion: Conclusion, proof: Option<&str>) -> Ending {
        let given = if let Conclusion::Answered(answer) = conclusion { answer } else { Value::Null };
        if self.folder.task.name == crate::ask::TASK {
            let answer = self.resolved(&given);
            let verdict = if admits_failure(&answer) { Verdict::Fail } else { Verdict::Unverified };
            let reason = "a one-off request has no checks".into();
            return Ending { status: Status::Completed, verdict, reason, answer, evidence: Vec::new() };
        }
        let checked = self.gather(given, proof).await;
        self.record(Event::Checked(checked.clone()));
        let mut assessment = self.recorder.with_trace(|trace| assess(trace, trace.checked().unwrap_or(&checked)));
        let status = self.settle_doubts(&checked, &mut assessment).await;
        if assessment.is_clean() && !matches!(self.attempt.driver, Driver::Replay { .. }) && !self.attempt.is_real_use {
            self.note_places(&checked.given).await;
        }
        let (verdict, reason) = match (assessment.failure, assessment.crash) {
            (Some(failure), _) => (Verdict::Fail, failure),
            (None, Some(crash)) => (Verdict::Error, crash),
            (None, None) if checked.given.is_null() => {
                (Verdict::Pass, "the write was rehearsed, and is what the task asks for".into())
            }
            (None, None) => (Verdict::Pass, "everything that was checked holds".into()),
        };
        Ending { status, verdict, reason, answer: assessment.answer, evidence: assessment.evidence }
    }

    fn resolved(&self, given: &Value) -> Value {
        let example = self.folder.task.output.clone().unwrap_or_default();
        self.recorder
            .with_trace(|trace| answer::resolve(given, &example, &trace.results(), trace.language()))
            .unwrap_or_else(|_| given.clone())
    }

    /// A rehearsal, which has no answer, has no last page either: its request is still held.
    async fn gather(&mut self, given: Value, proof: Option<&str>) -> Checked {
        let (folder, answer) = (self.folder.clone(), self.resolved(&given));
        let mut checks = Vec::new();
        for (number, check) in (1..).zip(&folder.task.checks) {
            let held = match check {
                Check::Command(line) if !self.attempt.is_real_use => self.run_command_check(line, &answer).await,
                Check::Command(_) => continue,
                _ if given.is_null() => continue,
                on_page => match check_holds(&mut self.session, on_page, &self.values, &answer).await {
                    // A dialog that was left open is the run's own doing.
                    None | Some(Err(CommandError::DialogOpen(_))) => Ok((false, String::new())),
                    Some(held) => held.map(|held| (held, String::new())).map_err(|error| error.to_string()),
                },
            };
            let (held, said) = held.map_or_else(|why| (None, why), |(held, said)| (Some(held), said));
            checks.push(CheckResult { number, check: check.clone(), held, said });
        }
        let proof = match proof.filter(|text| !text.trim().is_empty()) {
            Some(text) => Some(Proof {
                text: text.into(),
                shown_at_start: shows(&self.start.0, text),
                shown_at_end: self.session.shows_text(text).await.unwrap_or(false),
            }),
            None => None,
        };
        let needs_page = !given.is_null() && self.has_judge();
        let page = if needs_page { self.session.page_without_refs().await.unwrap_or_default() } else { String::new() };
        let expect = &folder.task.cases[self.attempt.case - 1].expect;
        let expect = expect
            .iter()
            .filter(|_| self.attempt.inputs.is_none())
            .map(|(name, field)| (name.clone(), filled(field, &self.values)));
        Checked {
            given,
            example: folder.task.output.clone().unwrap_or_default(),
            expect: expect.collect(),
            checks,
            held_at_start: self.start.1,
            proof,
            vouched: if let Judging::Unless(vouched) = &self.attempt.judging { vouched.clone() } else { Vec::new() },
            last_page: clip(&page, LAST_PAGE_CAP).into(),
        }
    }

    /// Whether there are page checks, and they all hold now.
    pub(super) async fn page_checks_hold(&mut self) -> bool {
        let checks: Vec<_> = self.folder.task.checks.iter().filter(|check| check.is_on_page()).cloned().collect();
        for check in &checks {
            if !matches!(check_holds(&mut self.session, check, &self.values, &Value::Null).await, Some(Ok(true))) {
                return false;
            }
        }
        !checks.is_empty()
    }

    async fn run_command_check(&self, line: &str, answer: &Value) -> Result<(bool, String), String> {
        let (downloads, ledger) = self.recorder.with_trace(|trace| (trace.downloads(), trace.ledger()));
        let held = ledger.0.iter().find(|write| write.held);
        let input = json!({ "inputs": self.values.inputs, "answer": answer, "url": self.session.url(), "downloads": downloads, "held": held });
        shell::run(&self.rig, &self.folder, line, &input).await.map(|exited| (exited.code == 0, exited.said))
    }
}

fn filled(expected: &Value, values: &Values) -> Value {
    match expected {
        Value::String(text) => values.fill(text).into(),
        Value::Array(items) => items.iter().map(|item| filled(item, values)).collect(),
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), filled(field, values))).collect(),
        other => other.clone(),
    }
}
