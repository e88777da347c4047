//! Certification: anyone may propose a program, and only this accepts one.

use std::path::PathBuf;

use autobrowse_core::{
    answer::scalars,
    inputs::Inputs,
    journal::LoopEvent,
    policy::{WriteMode, host_of, web_url},
    run::{RunResult, Source},
    skill::Skill,
    usage::{Role, Usage},
};
use futures::{StreamExt, TryStreamExt};
use serde::Serialize;

use super::{
    Trainer,
    passing::Passing,
    source,
    trials::{Kind, Trial},
};
use crate::{
    error::{HarnessError, Result},
    job::{Attempt, Judging},
    rig::Progress,
};

const TRIALS_AT_ONCE: usize = 2;

pub(super) struct Certification {
    /// With what the trials have shown.
    pub skill: Skill,
    /// What is wrong apart from the trials.
    pub problems: Vec<String>,
    pub trials: Vec<Trial>,
}

/// What `certify` prints.
#[derive(Debug, Serialize)]
pub struct Certified {
    pub skill: String,
    pub certified: bool,
    /// Everything that failed.
    pub reason: Option<String>,
    /// The file that holds the program now.
    pub program: PathBuf,
    pub trials: autobrowse_core::certificate::Trials,
    pub lines_never_run: Vec<u32>,
    /// Answers that nothing checked, for a person to read.
    pub unchecked: Vec<UncheckedAnswer>,
}

#[derive(Debug, Serialize)]
pub struct UncheckedAnswer {
    pub inputs: Inputs,
    pub answer: serde_json::Value,
}

impl Certification {
    pub fn failed_trials(&self) -> impl Iterator<Item = (&Trial, &str)> {
        self.trials.iter().filter_map(|trial| Some((trial, trial.failure.as_deref()?)))
    }

    /// `None` if it is certified.
    pub fn reason(&self) -> Option<String> {
        let of_trial = |(trial, failure): (&Trial, &str)| {
            format!("{}: {failure} (trace: {})", trial.subject, trial.result.trace_dir.display())
        };
        let all: Vec<_> = self.problems.iter().cloned().chain(self.failed_trials().map(of_trial)).collect();
        (!all.is_empty()).then(|| all.join("\n"))
    }

    pub fn count(&self) -> autobrowse_core::certificate::Trials {
        let of = |kind| self.trials.iter().filter(|trial| trial.kind == kind).count() as u32;
        autobrowse_core::certificate::Trials {
            recorded: of(Kind::Recorded),
            live: of(Kind::Live),
            challenges: of(Kind::Challenge),
        }
    }

    pub fn lines_never_run(&self) -> Vec<u32> {
        let has_run = |line: &u32| {
            self.trials.iter().filter_map(|trial| trial.trace.observed()).any(|observed| observed.lines.contains(line))
        };
        autobrowse_skill::Source::read(&self.skill.source)
            .page_lines()
            .into_iter()
            .filter(|line| !has_run(line))
            .collect()
    }

    pub fn unchecked(&self) -> Vec<UncheckedAnswer> {
        let is_unchecked = |trial: &&Trial| trial.kind != Kind::Recorded && trial.result.ending.is_unchecked();
        let answer = |trial: &Trial| UncheckedAnswer {
            inputs: trial.result.info.inputs.clone(),
            answer: trial.result.ending.answer.clone(),
        };
        self.trials.iter().filter(is_unchecked).map(answer).collect()
    }

    pub fn mean_duration_sec(&self) -> f64 {
        let live: Vec<_> = self.trials.iter().filter(|trial| trial.kind == Kind::Live).collect();
        let timed = if live.is_empty() { self.trials.iter().collect() } else { live };
        timed.iter().map(|trial| trial.result.duration_sec).sum::<f64>() / timed.len().max(1) as f64
    }
}

impl Trainer {
    /// Certifies draft.js, or else skill.js. With `is_live`, writes that no record can prove are sent again.
    pub async fn certify_proposed(&mut self, is_live: bool) -> Result<Certified> {
        let folder = self.skill_folder()?;
        let (source, path) = folder.proposed()?.ok_or_else(|| HarnessError::NoProgram(folder.draft_path()))?;
        let runs = self.passing_runs()?;
        let certification = self.certify(&source, &runs, &[], is_live).await?;
        let reason = certification.reason();
        if reason.is_none() {
            self.write_skill(&runs, Ok(&certification))?;
        }
        Ok(Certified {
            skill: folder.name.clone(),
            certified: reason.is_none(),
            program: if reason.is_none() { folder.program_path() } else { path },
            trials: certification.count(),
            lines_never_run: if reason.is_none() { certification.lines_never_run() } else { Vec::new() },
            unchecked: certification.unchecked(),
            reason,
        })
    }

    pub(super) async fn certify(
        &mut self,
        program: &str,
        runs: &[Passing],
        challenges: &[Inputs],
        is_live: bool,
    ) -> Result<Certification> {
        let answers: Vec<_> = runs.iter().map(|run| &run.result.ending.answer).collect();
        let problems = source::problems(program, &self.folder.task, &answers);
        let mut certification =
            Certification { skill: self.bare_skill(program, runs).await?, problems, trials: Vec::new() };
        if !certification.problems.is_empty() {
            return Ok(certification);
        }
        self.executor.prepare().await?;
        self.hold()?;
        self.progress(Progress::Certifying);
        let may_repeat_writes = is_live || self.folder.task.setup.is_some();
        let is_read_only = self.is_read_only(runs);
        let (this, skill) = (&*self, &certification.skill);
        let recorded: Vec<_> = runs.iter().map(|run| this.trial_against(skill, run, is_read_only)).collect();
        let recorded: Vec<_> = futures::stream::iter(recorded).buffered(TRIALS_AT_ONCE).try_collect().await?;
        let mut unproved = Vec::new();
        for (run, trial) in runs.iter().zip(recorded) {
            match trial {
                // An earlier program's trial is no truth to hold this one to, if it can be tried itself.
                Some(trial)
                    if may_repeat_writes && (trial.left_record() || (trial.failure.is_some() && !run.is_example())) =>
                {
                    unproved.push(run.case)
                }
                Some(trial) => certification.trials.push(trial),
                None => unproved.push(run.case),
            }
        }
        let mut spent = Usage::default();
        let has_failed = |certification: &Certification| certification.failed_trials().next().is_some();
        if is_read_only {
            spent = self.try_reading(&mut certification, runs, challenges).await?;
        } else if !has_failed(&certification) {
            self.try_writing(
                &mut certification,
                runs,
                if may_repeat_writes { &unproved } else { &[] },
                may_repeat_writes,
            )
            .await?;
        }
        if certification.trials.is_empty() {
            certification.problems.push(
                "every case has been attempted, and no record of a passing run is left to try it against. Add a case, or \
                 give --live to send the writes again".into(),
            );
        }
        self.conclude_trials(&mut certification, runs, spent)?;
        Ok(certification)
    }

    /// The skill before any trial.
    async fn bare_skill(&self, program: &str, runs: &[Passing]) -> Result<Skill> {
        let task = &self.folder.task;
        let playground = self.rig.playground_if(task.uses_playground()).await?;
        let values = autobrowse_core::values::Values {
            inputs: task.cases[0].inputs.clone(),
            moment: self.rig.moment(),
            playground,
        };
        let site = task.url.as_ref().and_then(|url| web_url(&values.fill_url(url)));
        let mut skill = Skill::of_task(task, program, site.as_ref());
        skill.harmless.extend(self.harmless.clone());
        skill.description = self.secrets().redact(&skill.description);
        skill.rehearsed =
            task.writes == Some(WriteMode::Rehearse) && runs.is_empty() || runs.iter().any(Passing::was_rehearsed);
        Ok(skill)
    }

    /// A run with no write, no answer and no download did its work by a request that looks like a read.
    fn is_read_only(&self, runs: &[Passing]) -> bool {
        let tells_something = |run: &Passing| {
            let answer = &run.result.ending.answer;
            let has_flag = answer
                .as_object()
                .is_some_and(|fields| fields.iter().any(|(name, field)| name != "success" && !field.is_null()));
            !scalars(answer).is_empty() || has_flag || !run.trace.downloads().is_empty()
        };
        match self.folder.task.writes {
            Some(WriteMode::None) => true,
            Some(WriteMode::Allow) => false,
            _ => !runs.is_empty() && !runs.iter().any(Passing::wrote) && runs.iter().all(tells_something),
        }
    }

    /// Every case and every challenge, on the site. Any write is stopped. Returns what the agent's runs have used.
    async fn try_reading(
        &self,
        certification: &mut Certification,
        runs: &[Passing],
        challenges: &[Inputs],
    ) -> Result<Usage> {
        let skill = &Skill { writes: Some(Vec::new()), ..certification.skill.clone() };
        let at_once = if self.folder.task.setup.is_some() { 1 } else { TRIALS_AT_ONCE };
        let has_failed = certification.failed_trials().next().is_some();
        let of_case = |case: usize| {
            let vouched =
                runs.iter().filter(|run| run.case == case).map(|run| run.result.ending.answer.clone()).collect();
            self.trial_of_case(
                Attempt {
                    writes: Some(WriteMode::Allow),
                    ..self.replay_attempt(skill, case, Judging::Unless(vouched))
                },
                false,
            )
        };
        // A case that has failed against its record would only fail again.
        let cases =
            (1..=self.folder.task.cases.len()).filter(|case| !has_failed || runs.iter().all(|run| run.case != *case));
        let live: Vec<_> =
            futures::stream::iter(cases.map(of_case).collect::<Vec<_>>()).buffered(at_once).try_collect().await?;
        certification.trials.extend(live);
        let is_worth_it = certification.failed_trials().next().is_none() && self.rig.models.is_live(Role::Inner);
        let mut spent = Usage::default();
        for inputs in challenges.iter().filter(|_| is_worth_it) {
            let (trial, agents) = self.trial_of_challenge(skill, inputs).await?;
            certification.trials.push(trial);
            spent += agents.inner;
        }
        Ok(spent)
    }

    /// Once each, the cases that nobody has attempted, and those in `again`.
    async fn try_writing(
        &self,
        certification: &mut Certification,
        runs: &[Passing],
        again: &[usize],
        may_repeat: bool,
    ) -> Result<()> {
        let stored = self.stored_runs();
        let may_have_written = |run: &RunResult| {
            let by_agent = run.info.source != Source::Replay && run.passed() && run.writes.is_empty();
            by_agent
                || run.writes.iter().any(|write| write.has_left())
                || self.trace_of(run).is_ok_and(|trace| trace.began_to_write())
        };
        for (number, case) in (1..).zip(&self.folder.task.cases) {
            let is_proved = runs.iter().any(|run| run.case == number) && !again.contains(&number);
            let was_attempted = stored.iter().any(|run| self.is_run_of(run, case) && may_have_written(run));
            if is_proved || (was_attempted && !may_repeat) {
                continue;
            }
            let vouched =
                runs.iter().filter(|run| run.case == number).map(|run| run.result.ending.answer.clone()).collect();
            let trial = self
                .trial_of_case(self.replay_attempt(&certification.skill, number, Judging::Unless(vouched)), true)
                .await?;
            let has_failed = trial.failure.is_some();
            certification.trials.push(trial);
            if has_failed {
                break;
            }
        }
        Ok(())
    }

    /// Puts what the trials showed into the skill, logs them, and removes the traces that nobody needs.
    fn conclude_trials(&mut self, certification: &mut Certification, runs: &[Passing], spent: Usage) -> Result<()> {
        let Certification { skill, trials, .. } = certification;
        let passed: Vec<_> = trials.iter().filter(|trial| trial.result.passed()).collect();
        skill.learn(&passed.iter().filter_map(|trial| trial.trace.observed()).collect::<Vec<_>>());
        skill.rehearsed = passed.iter().flat_map(|trial| &trial.result.writes).any(|write| write.held);
        let traces = passed.iter().map(|trial| &trial.trace).chain(runs.iter().map(|run| &run.trace));
        let hosts = traces.flat_map(|trace| trace.steps()).flat_map(|step| {
            step.outcome.hosts.iter().cloned().chain(web_url(&step.outcome.url).map(|url| host_of(&url).to_owned()))
        });
        let hosts: std::collections::BTreeSet<_> = hosts.collect();
        skill.domains =
            skill.domains.take().or_else(|| Some(hosts.iter().filter_map(|host| host.parse().ok()).collect()));
        for name in passed.iter().filter_map(|trial| trial.trace.observed()).flat_map(|observed| &observed.accounts) {
            skill.inputs[name].default = self.folder.task.standing_value(name).map(String::from);
        }
        // A skill that it calls brings its secrets along.
        for called in self.plan.skills.iter().filter(|called| skill.skills.contains(&called.name)) {
            for (name, parameter) in called.inputs.iter().filter(|(_, parameter)| parameter.secret.is_some()) {
                skill.inputs.entry(name.clone()).or_insert(parameter.clone());
            }
        }
        let is_spent = |trial: &&Trial| trial.failure.is_none() && !trial.trace.began_to_write();
        for trial in trials.iter().filter(is_spent) {
            self.rig.workspace.discard_trace(self.name(), &trial.result.trace_dir)?;
        }
        let used = |trial: &Trial| trial.result.judge;
        self.tally.cost_usd = self.tally.cost_usd + trials.iter().map(used).chain([spent]).sum::<Usage>().cost_usd;
        // A trial that stays as a run has its cost there.
        let judge =
            trials.iter().filter(|trial| trial.result.info.run == 0 || is_spent(trial)).map(used).chain([spent]).sum();
        let (replays, passed) =
            (trials.len() as u32, trials.iter().filter(|trial| trial.failure.is_none()).count() as u32);
        self.log(LoopEvent::Certified { replays, passed, duration_sec: certification.mean_duration_sec(), judge })
    }
}
