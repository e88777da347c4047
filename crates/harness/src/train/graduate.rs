//! Graduation: compiling the passing runs, certifying the result, and writing the skill.

use std::sync::Arc;

use autobrowse_core::{
    FORMAT_VERSION,
    certificate::Certificate,
    event::Trace,
    journal::{LoopEvent, Purpose, StrategyVersion},
    run::{RunResult, Source},
    secret::Secrets,
    skill::Skill,
    strategy::{Forbidden, Revision},
    usage::{Cost, Role},
};
use autobrowse_replay::{check_repair, compile};
use autobrowse_report::tally;
use serde::Deserialize;
use serde_json::Value;

use super::{Certification, Trained, Trainer, instructions::Instructions, outer::trouble_in};
use crate::{
    error::{HarnessError, Result},
    models::cue,
    prompts::{self, as_data},
    rig::Progress,
    run::TEACHER_ASSERTED,
};

/// A skill that replays, or why there is none.
enum Compiled {
    Certified(Box<(Skill, Certification)>),
    /// The task needs judgement on each run.
    Refused(String),
    DoesNotReplay(String),
}

impl Trainer {
    pub(super) async fn graduate(&mut self, streak: &[&RunResult], strategy: &StrategyVersion) -> Result<()> {
        let compiled = self.compile(streak).await?;
        self.write_skill(streak, strategy, compiled)
    }

    /// A taught pass graduates only if it replays. Earlier taught passes of other cases are compiled with it.
    pub(crate) async fn graduate_taught(&mut self, taught: &RunResult) -> Result<Trained> {
        let all = crate::records::results(&self.rig.workspace, self.name(), &mut Vec::new()).0;
        let mut runs = vec![taught];
        for run in all.iter().rev().filter(|run| {
            run.passed() && run.info.source == Source::Taught && run.info.fingerprint == taught.info.fingerprint
        }) {
            runs.extend(runs.iter().all(|chosen| chosen.info.case != run.info.case).then_some(run));
        }
        (self.tally.runs, self.tally.passes) = (1, 1);
        match self.compile(&runs).await? {
            Compiled::Refused(why) | Compiled::DoesNotReplay(why) => self.conclude(false, &why)?,
            certified => self.write_skill(&runs, &self.rig.workspace.strategies(self.name()).current()?, certified)?,
        }
        Ok(self.tally.clone())
    }

    async fn compile(&mut self, runs: &[&RunResult]) -> Result<Compiled> {
        let traces = runs.iter().map(|run| self.trace_of(run)).collect::<Result<Vec<_>>>()?;
        let callable = |name: &str| self.plan.skills.iter().find(|skill| skill.name == name).cloned().map(Arc::new);
        let mut draft = match compile(&self.folder.task, &traces, &callable) {
            Ok(draft) => draft,
            Err(why) => return Ok(Compiled::Refused(why.to_string())),
        };
        draft.harmless.extend(self.harmless.clone());
        draft.description = self.secrets().redact(&draft.description);
        self.progress(Progress::Certifying);
        let has_judge = self.rig.models.is_live(Role::Judge);
        let vouched = |case: usize| {
            has_judge
                .then(|| runs.iter().filter(|run| run.info.case == case).map(|run| run.ending.answer.clone()).collect())
        };
        let certification = self.certify(&draft, true, vouched).await?;
        let Some((failure, failed_trace)) = &certification.failure else {
            return Ok(Compiled::Certified(Box::new((draft, certification))));
        };
        let does_not_replay =
            Compiled::DoesNotReplay(format!("its replay failed case {}: {}", failure.info.case, failure.ending.reason));
        let Some(repaired) = self.repair(&draft, runs[0], &traces[0], (failure, failed_trace)).await? else {
            return Ok(does_not_replay);
        };
        let certification = self.certify(&repaired, true, vouched).await?;
        Ok(if certification.failure.is_none() {
            Compiled::Certified(Box::new((repaired, certification)))
        } else {
            does_not_replay
        })
    }

    /// Lets the outer model edit a draft that did not replay.
    async fn repair(
        &mut self,
        draft: &Skill,
        run: &RunResult,
        passing: &Trace,
        (failure, failed): (&RunResult, &Trace),
    ) -> Result<Option<Skill>> {
        if !self.rig.models.is_live(Role::Outer) {
            return Ok(None);
        }
        let (json, folder) = (serde_json::to_string_pretty(draft).unwrap_or_default(), self.folder.clone());
        let text = format!(
            "# skill.json\n\n{json}\n\n# A run that passed\n\n{}\n\n# The replay that failed\n\n{}\n{}\n{}\n\n# The page at the failure\n\n{}",
            prompts::record_of(passing),
            as_data(&failure.ending.reason),
            trouble_in(failed).unwrap_or_default(),
            prompts::record_of(failed),
            as_data(&autobrowse_core::text::without_refs(failed.last_page().unwrap_or_default())),
        );
        let forbidden = Forbidden { inputs: &run.info.inputs, secrets: &Secrets::default(), answers: &[] };
        let accept = |input: &Value| {
            let revision = Revision::deserialize(input).map_err(|error| error.to_string())?;
            let edited = revision.apply(&json, &forbidden).map_err(|rejection| rejection.to_string())?;
            let repaired: Skill =
                serde_json::from_str(&edited).map_err(|error| format!("the result is no skill.json ({error})"))?;
            check_repair(draft, &repaired, &folder.task).map_err(|error| error.to_string())?;
            Ok(repaired)
        };
        let repaired = self
            .consult(
                Purpose::Repair,
                run.info.run,
                (prompts::REPAIR, prompts::repair_tool(), text),
                cue(Role::Outer, "", run.info.case),
                accept,
            )
            .await?;
        Ok(repaired.filter(|repaired| repaired != draft))
    }

    fn write_skill(&mut self, runs: &[&RunResult], strategy: &StrategyVersion, compiled: Compiled) -> Result<()> {
        let folder = self.rig.workspace.skill(self.name())?;
        if let Some(other) = folder.certificate().ok().flatten().filter(|certificate| certificate.skill != self.name())
        {
            return Err(HarnessError::SkillTaken { folder: folder.name, owner: other.skill });
        }
        let (skill, certification, no_replay) = match compiled {
            Compiled::Certified(certified) => (Some(certified.0), certified.1, None),
            Compiled::Refused(why) | Compiled::DoesNotReplay(why) => (None, Certification::default(), Some(why)),
        };
        let certificate = self.certificate(runs, skill.as_ref(), &certification, no_replay.clone())?;
        let shortest = runs.iter().min_by_key(|run| run.turns).copied().unwrap_or(runs[0]);
        let history = self.rig.workspace.strategies(self.name()).history()?;
        let instructions = Instructions {
            task: &self.folder.task,
            strategy: &strategy.text,
            history: &history,
            skill: skill.as_ref(),
            certificate: Some(&certificate),
            passing: Some(&self.trace_of(shortest)?),
        };
        folder.write_compiled(skill.as_ref())?;
        folder.write_certificate(&certificate)?;
        folder.write_instructions(&self.secrets().redact(&instructions.render()))?;
        let last = runs.iter().max_by_key(|run| run.info.run).unwrap_or(&runs[0]);
        let note = no_replay.as_ref().map_or("replays with no model".into(), |why| format!("SKILL.md alone: {why}"));
        self.log(LoopEvent::Graduated {
            after_run: last.info.run,
            fingerprint: last.info.fingerprint.clone(),
            strategy_version: strategy.number,
            no_replay,
        })?;
        self.tally.replays = skill.is_some();
        self.conclude(true, &note)
    }

    fn certificate(
        &self,
        runs: &[&RunResult],
        skill: Option<&Skill>,
        certification: &Certification,
        no_replay: Option<String>,
    ) -> Result<Certificate> {
        let report = crate::records::report(&self.rig.workspace, &crate::records::Selection::tasks([self.name()]));
        let all = crate::records::results(&self.rig.workspace, self.name(), &mut Vec::new()).0;
        let (source, fingerprint) = (runs[0].info.source, &runs[0].info.fingerprint);
        let alike: Vec<_> = all
            .iter()
            .filter(|run| {
                run.info.fingerprint == *fingerprint
                    && run.info.source == source
                    && !run.steered
                    && (run.passed() || run.failed())
            })
            .collect();
        let first_run_cost = all
            .iter()
            .find(|run| run.info.source == source && run.turns > 0)
            .map_or(Cost::default(), |run| run.cost_usd);
        let cases = &self.folder.task.cases;
        let never_varies = |(name, value): &(&str, &str)| {
            !value.contains("{{unique}}") && cases.iter().all(|case| case.inputs.get(name) == Some(value))
        };
        let pays_back = report.cost_usd.0.zip(first_run_cost.0).filter(|(_, first)| *first > 0.0 && skill.is_some());
        Ok(Certificate {
            version: FORMAT_VERSION,
            skill: self.name().into(),
            skill_hash: skill.map(Skill::hash),
            no_replay,
            issued_at: chrono::Utc::now(),
            source,
            rehearsed: runs.iter().any(|run| run.writes.iter().any(|write| write.held)),
            teacher_asserted: runs
                .iter()
                .flat_map(|run| &run.ending.evidence)
                .any(|evidence| evidence.check.starts_with(TEACHER_ASSERTED)),
            agent_runs: tally(alike.iter().filter(|run| run.passed()).count() as u32, alike.len() as u32),
            replays: tally(certification.passed, certification.replays),
            replay_duration_sec: skill.map(|_| certification.mean_duration_sec),
            cases: cases.len(),
            inputs_never_varied: cases[0].inputs.iter().filter(never_varies).map(|(name, _)| name.into()).collect(),
            first_run_cost_usd: first_run_cost,
            training_cost_usd: report.cost_usd,
            pays_back_after_uses: pays_back.map(|(training, first)| (training / first).ceil() as u32),
        })
    }
}
