//! The verifier. It looks at the page, the answer and the task's checks, and never takes the agent's word.

use autobrowse_core::{
    answer::{self, numbers_in, plain, scalars},
    command::Command,
    event::Trace,
    run::{Ending, Evidence, Status, Verdict},
    snapshot::{plain_text, shows},
    task::Check,
    text::{fold, whole_matches, without_refs},
};
use autobrowse_replay::check_holds;
use serde_json::{Value, json};

use super::{Conclusion, Run, agent::admits_failure, shell};
use crate::job::Driver;

/// The check that an assertion by the teacher is listed as.
pub(crate) const TEACHER_ASSERTED: &str = "teacher-asserted text: ";

/// What was looked at, and the first thing that was wrong.
#[derive(Default)]
pub(super) struct Findings {
    pub evidence: Vec<Evidence>,
    /// Without expected values: the outer model reads it.
    pub failure: Option<String>,
    /// A check that gave no verdict.
    pub crash: Option<(Status, String)>,
}

impl Findings {
    pub fn note(&mut self, check: impl Into<String>, detail: impl Into<String>, failure: Option<String>) {
        self.evidence.push(Evidence { check: check.into(), held: failure.is_none(), detail: detail.into() });
        self.failure = self.failure.take().or(failure);
    }

    fn is_clean(&self) -> bool {
        self.failure.is_none() && self.crash.is_none()
    }
}

impl Run {
    pub(super) async fn verify(&mut self, conclusion: Conclusion, proof: Option<&str>) -> Ending {
        let mut findings = Findings::default();
        let answer = match conclusion {
            Conclusion::Answered(answer) if self.folder.task.name == crate::ask::TASK => {
                let answer = self
                    .recorder
                    .with_trace(|trace| answer::resolve(&answer, &Value::Null, &trace.extracts()))
                    .unwrap_or(answer);
                let verdict = if admits_failure(&answer) { Verdict::Fail } else { Verdict::Unverified };
                return Ending {
                    status: Status::Completed,
                    verdict,
                    reason: "a one-off request has no checks".into(),
                    answer,
                    evidence: Vec::new(),
                };
            }
            Conclusion::Answered(answer) => self.verify_answer(answer, proof, &mut findings).await,
            _ => {
                self.run_checks(&Value::Null, false, &mut findings).await;
                if findings.is_clean() && !self.checks().any(|check| !check.is_on_page()) {
                    self.ask_judge(&Value::Null, &[], &mut findings).await;
                }
                Value::Null
            }
        };
        let (status, verdict, reason) = match (findings.failure, findings.crash) {
            (Some(failure), _) => (Status::Completed, Verdict::Fail, failure),
            (None, Some((status, crash))) => (status, Verdict::Error, crash),
            (None, None) if answer.is_null() => {
                (Status::Completed, Verdict::Pass, "the write was rehearsed, and is what the task asks for".into())
            }
            (None, None) => (Status::Completed, Verdict::Pass, "everything that was checked holds".into()),
        };
        Ending { status, verdict, reason, answer, evidence: findings.evidence }
    }

    async fn verify_answer(&mut self, given: Value, proof: Option<&str>, findings: &mut Findings) -> Value {
        let task = self.folder.clone();
        let (example, expect) =
            (task.task.output.clone().unwrap_or_default(), &task.task.cases[self.attempt.case - 1].expect);
        let is_replay = matches!(self.attempt.driver, Driver::Replay { .. });
        let resolved = self.recorder.with_trace(|trace| answer::resolve(&given, &example, &trace.extracts()));
        let answer = resolved.as_ref().map_or(given.clone(), Value::clone);
        // Rows that were read from the page may have empty cells, and a replay has no prose.
        let cites_rows = resolved.as_ref().is_ok_and(|resolved| *resolved != given);
        let shape = if is_replay || cites_rows {
            answer::type_problem(&answer, &example)
        } else {
            answer::shape_problem(&answer, &example)
        };
        let missing = || {
            example
                .as_object()?
                .iter()
                .find(|(name, field)| !is_replay && !field.is_null() && answer[name].is_null())
                .map(|(name, _)| format!("`{name}` is missing"))
        };
        let problem = match resolved {
            _ if admits_failure(&answer) => Some("the answer says \"success\": false".into()),
            Err(error) => Some(error.to_string()),
            Ok(_) => {
                shape.or_else(missing).map(|problem| format!("the answer does not have the Output's shape: {problem}"))
            }
        };
        findings.note("the answer has the Output's shape, and admits no failure", "", problem);
        self.run_checks(&answer, true, findings).await;
        for (field, expected) in expect {
            let expected = filled(expected, &self.values);
            let failure = (!answer::satisfies(&answer[field], &expected))
                .then(|| format!("the answer's `{field}` is not the expected value"));
            findings.note(
                format!("expect {field}: {expected}"),
                format!("the answer has {}", autobrowse_core::text::clip(&answer[field].to_string(), 200)),
                failure,
            );
        }
        if !findings.is_clean() {
            return answer;
        }
        let known = format!(
            "{} {}",
            json!(expect),
            self.values.inputs.iter().map(|(_, value)| value).collect::<Vec<_>>().join("\n")
        );
        let unseen =
            if is_replay { Vec::new() } else { self.recorder.with_trace(|trace| unseen(&given, trace, &known)) };
        match proof {
            Some(proof) if !self.has_judge() => self.take_proof(proof, &unseen, findings).await,
            _ if self.lacks_evidence() || !unseen.is_empty() => self.ask_judge(&answer, &unseen, findings).await,
            _ => {}
        }
        if findings.is_clean() && !is_replay {
            self.note_places(&answer).await;
        }
        answer
    }

    fn checks(&self) -> impl Iterator<Item = &Check> {
        self.folder.task.checks.iter().filter(|check| check.is_on_page() || !self.attempt.is_real_use)
    }

    /// Whether the task's checks, even if they all hold, leave doubt.
    pub(super) fn lacks_evidence(&self) -> bool {
        let has_checks = self.checks().next().is_some();
        let has_expect = !self.folder.task.cases[self.attempt.case - 1].expect.is_empty();
        let wrote = self.recorder.with_trace(|trace| trace.steps().any(|step| !step.outcome.writes.is_empty()));
        if has_checks { self.start.1 } else { wrote || !has_expect }
    }

    /// Whether there are page checks, and they all hold now.
    pub(super) async fn page_checks_hold(&mut self) -> bool {
        let checks: Vec<_> = self.checks().filter(|check| check.is_on_page()).cloned().collect();
        for check in &checks {
            if !matches!(check_holds(&mut self.session, check, &self.values, &Value::Null).await, Some(Ok(true))) {
                return false;
            }
        }
        !checks.is_empty()
    }

    async fn run_checks(&mut self, answer: &Value, on_page_too: bool, findings: &mut Findings) {
        let checks: Vec<_> =
            self.checks().cloned().enumerate().filter(|(_, check)| on_page_too || !check.is_on_page()).collect();
        for (index, check) in checks {
            let (subject, held) = match &check {
                Check::Command(line) => {
                    ("a command that inspects the result", self.run_command_check(line, answer).await)
                }
                on_page => {
                    let held = check_holds(&mut self.session, on_page, &self.values, answer).await.unwrap_or(Ok(false));
                    let subject = match on_page {
                        Check::Url(_) => "the final address",
                        Check::Text(_) => "the final page's text",
                        _ => "a script on the final page",
                    };
                    // A dialog that was left open is the run's own doing.
                    (
                        subject,
                        held.or_else(|error| {
                            if matches!(error, autobrowse_browser::CommandError::DialogOpen(_)) {
                                Ok(false)
                            } else {
                                Err(error.to_string())
                            }
                        })
                        .map(|held| (held, String::new())),
                    )
                }
            };
            match held {
                Ok((held, said)) => findings.note(
                    check.to_string(),
                    said,
                    (!held).then(|| format!("check {} ({subject}) does not hold", index + 1)),
                ),
                Err(why) => {
                    findings.evidence.push(Evidence { check: check.to_string(), held: false, detail: why.clone() });
                    findings
                        .crash
                        .get_or_insert((Status::Completed, format!("check {} could not be run: {why}", index + 1)));
                }
            }
        }
    }

    async fn run_command_check(&self, line: &str, answer: &Value) -> Result<(bool, String), String> {
        let (downloads, held) = (
            self.downloads(),
            self.recorder.with_trace(|trace| trace.steps().find_map(|step| step.outcome.held().cloned())),
        );
        let input = json!({ "inputs": self.values.inputs, "answer": answer, "url": self.session.url(), "downloads": downloads, "held": held });
        shell::run(&self.rig, &self.folder, line, &input).await.map(|exited| (exited.code == 0, exited.said))
    }

    async fn take_proof(&mut self, proof: &str, unseen: &[String], findings: &mut Findings) {
        let failure = match () {
            () if !unseen.is_empty() => Some(format!("the answer's {} is on no page that was seen", unseen.join(", "))),
            () if shows(&self.start.0, proof) => Some("the text given as proof was on the start page already".into()),
            () if !self.session.shows_text(proof).await.unwrap_or(false) => {
                Some("the page does not show the text given as proof".into())
            }
            () => None,
        };
        findings.note(format!("{TEACHER_ASSERTED}{proof}"), "", failure);
    }
}

fn filled(expected: &Value, values: &autobrowse_replay::Values) -> Value {
    match expected {
        Value::String(text) => values.fill(text).into(),
        Value::Array(items) => items.iter().map(|item| filled(item, values)).collect(),
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), filled(field, values))).collect(),
        other => other.clone(),
    }
}

/// The paths of the answer's texts and numbers that are in no page seen and nothing `known`.
fn unseen(answer: &Value, trace: &Trace, known: &str) -> Vec<String> {
    let (mut shown, mut in_fields, mut typed) = (vec![known.to_owned()], String::new(), Vec::new());
    for step in trace.steps() {
        let outcome = step.outcome;
        let page: Vec<_> = outcome
            .page
            .iter()
            .flat_map(|page| page.lines())
            .chain(outcome.changes.lines())
            .filter(|line| !line.starts_with("[… ") && !line.starts_with("Page: "))
            .collect();
        shown.push(plain_text(&page));
        in_fields += &without_refs(&page.join("\n"));
        shown.extend(outcome.downloads().map(|path| path.display().to_string()));
        shown.extend(
            outcome
                .notices
                .iter()
                .filter(|notice| matches!(notice, autobrowse_core::outcome::Notice::Dialog { .. }))
                .map(ToString::to_string),
        );
        shown.extend(outcome.data.iter().flat_map(scalars).map(|(_, value)| plain(value)));
        // What the agent itself wrote into a field, a filter or an address is no evidence.
        match step.command.parse() {
            Ok(Command::Fill { text, .. } | Command::Type(text)) => typed.push(fold(&text)),
            Ok(Command::Get { .. } | Command::Skill { .. }) => in_fields += &outcome.output,
            Ok(Command::Snapshot(_)) => shown.push(plain_text(
                &outcome.output.lines().skip(1).filter(|line| !line.starts_with("None of its")).collect::<Vec<_>>(),
            )),
            Ok(Command::Open(_)) if step.turn > 0 => {}
            _ => {
                in_fields +=
                    &format!("\n{}\n", outcome.page.iter().filter_map(|page| page.lines().next()).collect::<String>())
            }
        }
    }
    let (shown, in_fields) = (fold(&shown.join("\n")), fold(&in_fields));
    let (numbers, field_numbers) = (numbers_in(&shown), numbers_in(&in_fields));
    let is_seen = |value: &Value| {
        let text = fold(&plain(value));
        let was_typed = || typed.iter().any(|typed| whole_matches(typed, &text).next().is_some());
        match value.as_f64() {
            Some(number) => numbers.contains(&number) || (field_numbers.contains(&number) && !was_typed()),
            None => {
                text.is_empty()
                    || whole_matches(&shown, &text).next().is_some()
                    || (whole_matches(&in_fields, &text).next().is_some() && !was_typed())
            }
        }
    };
    scalars(answer)
        .into_iter()
        .filter(|(path, value)| !path.ends_with("$from") && !is_seen(value))
        .map(|(path, _)| format!("`{}`", if path.is_empty() { "answer" } else { &path }))
        .collect()
}
