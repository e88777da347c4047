//! Pacing for checks that are repeated until the page is ready. Nothing that was sent is ever repeated.

use std::time::Duration;

use tokio::time::Instant;

use crate::session::Session;

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Spaces out the attempts of one wait.
pub struct Patience {
    started: Instant,
    /// On a quiet page, and on one that is waiting for its server.
    limits: (Duration, Duration),
    pause: Duration,
}

impl Patience {
    /// What a command has for a missing or unready target.
    pub(crate) fn brief() -> Self {
        Self::new(Duration::from_millis(1500), Duration::from_secs(10))
    }

    pub fn new(while_quiet: Duration, while_busy: Duration) -> Self {
        Self { started: Instant::now(), limits: (while_quiet, while_busy), pause: FIRST_PAUSE }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Pauses, and returns whether another attempt is worth making.
    pub async fn lasts(&mut self, session: &Session) -> bool {
        let limit = if session.is_busy() { self.limits.1 } else { self.limits.0 };
        let lasts = session.is_alive() && self.elapsed() < limit;
        if lasts {
            tokio::time::sleep(self.pause).await;
            self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        }
        lasts
    }
}
