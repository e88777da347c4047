//! `verify`: whether a certified skill still works on the site as it is now.

use autobrowse_core::{policy::WriteMode, skill::Skill};

use super::Trainer;
use crate::{
    error::Result,
    job::{Attempt, Judging},
};

impl Trainer {
    /// Plays the skill on every case. It stops before its first write, unless `setup` undoes that or writes are allowed.
    /// Returns why it has drifted, if it has.
    pub(crate) async fn drift_of(&mut self, skill: &Skill) -> Result<Option<String>> {
        self.executor.prepare().await?;
        self.hold()?;
        let task = &self.folder.task;
        let is_rehearsed = skill.rehearsed || task.writes == Some(WriteMode::Rehearse);
        let sends = !is_rehearsed && (task.setup.is_some() || self.plan.allows_writes);
        let mut durations = Vec::new();
        for case in 1..=task.cases.len() {
            let attempt = self.replay_attempt(skill, case, Judging::None);
            let attempt = match (skill.may_write(), sends) {
                (true, true) => attempt,
                // A `command` check would look for a write that was not sent.
                (true, false) => Attempt { writes: Some(WriteMode::Rehearse), is_real_use: !is_rehearsed, ..attempt },
                (false, _) => Attempt { writes: Some(WriteMode::Allow), ..attempt },
            };
            let trial = self.trial_of_case(attempt, false).await?;
            let dir = &trial.result.trace_dir;
            if let Some(failure) = trial.failure {
                return Ok(Some(format!("{}: {failure} (trace: {})", trial.subject, dir.display())));
            }
            std::fs::remove_dir_all(dir).ok();
            durations.push(trial.result.duration_sec);
        }
        // Healing has changed skill.json since. A program that was edited needs `certify`.
        let folder = self.skill_folder()?;
        let stale = folder
            .certificate()?
            .filter(|certificate| certificate.skill_hash != Some(skill.hash()) && !skill.is_edited());
        if let Some(mut certificate) = stale {
            certificate.skill_hash = Some(skill.hash());
            certificate.replays = autobrowse_report::tally(durations.len() as u32, durations.len() as u32);
            certificate.replay_duration_sec = Some(durations.iter().sum::<f64>() / durations.len() as f64);
            certificate.issued_at = chrono::Utc::now();
            folder.write_certificate(&certificate)?;
        }
        Ok(None)
    }
}
