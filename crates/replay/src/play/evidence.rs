//! A sign of success proves nothing if it was there before the write.

use serde_json::Value;

use super::{Flow, Halt, Player, conditions::check_holds, patience};

impl Player<'_> {
    /// If the final condition and the checks hold already, how many lines show the condition's text.
    pub(super) async fn signs_before_write(&mut self) -> Option<usize> {
        if self.unmet(&self.skill.done.clone(), None, &patience()).await.is_some() {
            return None;
        }
        for check in &self.skill.checks {
            // A script that needs the answer throws, and so tells nothing yet.
            if let Some(Ok(false)) = check_holds(self.session, check, &self.values, &Value::Null).await {
                return None;
            }
        }
        Some(self.signs().await)
    }

    async fn signs(&mut self) -> usize {
        let Some(pattern) = &self.skill.done.text else { return 0 };
        let lines = self.session.lines().await.unwrap_or_default();
        lines.chunks(1).filter(|line| self.values.is_shown(pattern, line)).count()
    }

    pub(super) async fn require_new_sign(&mut self) -> Flow {
        let Some(before) = self.stale_signs else { return Ok(()) };
        let mut waiting = patience();
        while self.signs().await <= before {
            self.require_not_refused(None).await?;
            if !waiting.lasts(self.session).await {
                return Err(Halt::Failed("what shows success was on the page before the write too".into()));
            }
        }
        Ok(())
    }
}
