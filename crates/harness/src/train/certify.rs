//! Replays a skill on the task's cases, under the verifier.

use autobrowse_core::{
    event::Trace,
    journal::LoopEvent,
    run::{RunResult, Status},
    skill::Skill,
    usage::Usage,
};
use autobrowse_workspace::At;
use futures::StreamExt;
use serde_json::Value;

use super::Trainer;
use crate::{
    error::{Fault, HarnessError, Result},
    job::Driver,
};

/// How often a skill that only reads is replayed at least.
const READING_REPLAYS: usize = 10;
const REPLAYS_AT_ONCE: usize = 2;

#[derive(Default)]
pub(crate) struct Certification {
    pub replays: u32,
    pub passed: u32,
    pub mean_duration_sec: f64,
    /// The first replay that did not pass.
    pub failure: Option<(RunResult, Trace)>,
}

impl Trainer {
    /// `vouched` gives, for a case, the answers that need no judge. The traces of replays that pass are not kept.
    pub(crate) async fn certify(
        &mut self,
        skill: &Skill,
        is_thorough: bool,
        vouched: impl Fn(usize) -> Option<Vec<Value>>,
    ) -> Result<Certification> {
        self.executor.prepare().await?;
        self.hold()?;
        let cases = self.folder.task.cases.len();
        let total = if is_thorough && !skill.writes() { cases.max(READING_REPLAYS) } else { cases };
        let this = &*self;
        let has_failed = std::sync::atomic::AtomicBool::new(false);
        let replay = |index: usize| {
            let case = index % cases + 1;
            let attempt =
                this.attempt(0, case, Driver::Replay { skill: Box::new(skill.clone()), vouched: vouched(case) });
            let has_failed = &has_failed;
            async move {
                if has_failed.load(std::sync::atomic::Ordering::Relaxed) {
                    return Ok(None);
                }
                let dir = this.rig.workspace.new_replay_trace(this.name())?;
                let result = this.execute(attempt, dir.clone()).await?.result;
                if result.passed() {
                    std::fs::remove_dir_all(&dir).at(&dir)?;
                }
                has_failed.fetch_or(!result.passed(), std::sync::atomic::Ordering::Relaxed);
                Ok::<_, HarnessError>(Some(result))
            }
        };
        let at_once = if skill.writes() || self.folder.task.setup.is_some() { 1 } else { REPLAYS_AT_ONCE };
        let ended: Vec<_> =
            futures::stream::iter((0..total).map(replay).collect::<Vec<_>>()).buffered(at_once).collect().await;
        let results: Vec<_> = ended.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        let judge: Usage = results.iter().map(|result| result.judge).sum();
        let failure = results.iter().find(|result| !result.passed());
        let certification = Certification {
            replays: results.len() as u32,
            passed: results.iter().filter(|result| result.passed()).count() as u32,
            mean_duration_sec: results.iter().map(|result| result.duration_sec).sum::<f64>() / results.len() as f64,
            failure: failure.map(|result| self.trace_of(result).map(|trace| (result.clone(), trace))).transpose()?,
        };
        self.tally.cost_usd = self.tally.cost_usd + judge.cost_usd;
        self.log(LoopEvent::Certified {
            replays: certification.replays,
            passed: certification.passed,
            duration_sec: certification.mean_duration_sec,
            judge,
        })?;
        // A replay that gave no verdict says nothing against the skill.
        match failure.filter(|result| !result.failed()).map(|result| &result.ending) {
            Some(ending) if ending.status == Status::Cancelled => Err(HarnessError::Cancelled),
            Some(ending) => Err(HarnessError::Stopped {
                message: ending.reason.clone(),
                fault: if ending.status == Status::Error { Fault::Service } else { Fault::Task },
            }),
            None => Ok(certification),
        }
    }
}
