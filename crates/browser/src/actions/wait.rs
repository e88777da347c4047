//! Waiting for a condition.

use std::time::Duration;

use autobrowse_core::{
    command::{State, Wait},
    target::Target,
};

use crate::{
    error::{CommandError, Obstacle, Result},
    patience::Patience,
    session::Session,
};

const DEFAULT_LIMIT_MS: u64 = 10_000;
const LONGEST_WAIT_MS: u64 = 120_000;

impl Session {
    pub(super) async fn wait(&mut self, until: &Wait, timeout_ms: Option<u64>) -> Result<()> {
        if let Wait::Time(ms) = *until {
            let ms = ms.min(LONGEST_WAIT_MS);
            tokio::time::sleep(Duration::from_millis(ms)).await;
            return self.say(format!("Waited {ms} ms."));
        }
        let (met, unmet) = match until {
            Wait::Selector(target, state) => {
                (format!("{target} is {}.", state.word()), format!("{target} did not become {}", state.word()))
            }
            Wait::Text(text) => (format!("The page shows \"{text}\"."), format!("the page does not show \"{text}\"")),
            Wait::Url(part) => {
                (format!("The address holds \"{part}\"."), format!("the address does not hold \"{part}\""))
            }
            Wait::Load | Wait::Time(_) => ("The page has loaded.".into(), "the page is still loading".into()),
        };
        let limit = Duration::from_millis(timeout_ms.unwrap_or(DEFAULT_LIMIT_MS).min(LONGEST_WAIT_MS));
        let mut patience = Patience::new(limit, limit);
        while !self.holds(until).await? {
            if !patience.lasts(self).await {
                return Err(CommandError::Timeout { ms: limit.as_millis(), what: unmet });
            }
        }
        // What arrives with the awaited thing belongs in the same answer.
        self.is_unsettled = true;
        self.say(met)
    }

    async fn holds(&mut self, until: &Wait) -> Result<bool> {
        if self.still_loading().is_some() {
            return Ok(false);
        }
        let held = match until {
            Wait::Load | Wait::Time(_) => Ok(!self.is_busy()),
            Wait::Url(part) => Ok(self.url().contains(part)),
            Wait::Text(text) => self.shows_text(text).await,
            Wait::Selector(target, state) => {
                if self.count(target).await?.1 == 0 {
                    self.discover().await;
                }
                self.count(target).await.map(|(all, shown)| match state {
                    State::Visible => shown > 0,
                    State::Hidden => shown == 0,
                    State::Attached => all > 0,
                    State::Detached => all == 0,
                })
            }
        };
        held.or_else(|error| if error.is_gone() { Ok(false) } else { Err(error) })
    }

    /// How many elements match, and how many of the first few are shown. A stale ref matches none.
    pub(super) async fn count(&mut self, target: &Target) -> Result<(usize, usize)> {
        match self.matches(target).await {
            Ok(found) => Ok((found.count, found.handles.iter().filter(|handle| handle.shown).count())),
            Err(CommandError::Obstacle { obstacle: Obstacle::Stale(_) | Obstacle::Recycled(_), .. }) => Ok((0, 0)),
            Err(error) => Err(error),
        }
    }
}
