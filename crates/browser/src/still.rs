//! Reads a value only once it has stopped moving, as a figure that counts up does.

use std::time::Duration;

use autobrowse_core::text::mentions;
use serde::Serialize;
use serde_json::json;
use tokio::time::Instant;

use crate::{
    error::{CommandError, Result},
    session::Session,
};

const LIMIT: Duration = Duration::from_secs(8);

/// Judges the readings of one value. What moves elsewhere on the page, such as a ticker, costs one more reading.
pub(crate) struct Stillness {
    started: Instant,
    moving: Vec<String>,
    earlier: Option<String>,
}

impl Stillness {
    pub fn new() -> Self {
        Self { started: Instant::now(), moving: Vec::new(), earlier: None }
    }

    /// Comes before each reading.
    pub async fn look(&mut self, session: &mut Session) -> Result<()> {
        let moving = session.in_frames::<Vec<String>>("movingTexts", json!([])).await?;
        self.moving = moving.into_iter().flat_map(|(_, texts)| texts).collect();
        Ok(())
    }

    pub fn accepts(&mut self, value: &impl Serialize) -> Result<bool> {
        if self.moving.is_empty() {
            return Ok(true);
        }
        let written = json!(value).to_string();
        let is_same = self.earlier.replace(written.clone()).is_some_and(|earlier| earlier == written);
        let is_still = is_same && !self.moving.iter().any(|text| mentions(&written, text));
        if is_still || self.started.elapsed() < LIMIT {
            Ok(is_still)
        } else {
            Err(CommandError::Moving(LIMIT.as_secs()))
        }
    }
}
