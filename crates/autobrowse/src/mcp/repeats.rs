//! A client that gives up on a call hears nothing of its write, and is likely to make the call again.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use autobrowse_core::{
    inputs::{Inputs, key},
    writes::RowStatus,
};
use autobrowse_harness::{HarnessError, RowResult};
use tokio_util::sync::CancellationToken;

/// After this long, the same call is a new request.
const REMEMBERED_FOR: Duration = Duration::from_secs(3600);

/// A tool and its arguments.
type Call = (String, BTreeMap<String, String>);
/// A result that the client may have missed. It is locked while its call runs.
type Unheard = Arc<tokio::sync::Mutex<Option<(Instant, RowResult)>>>;

#[derive(Default)]
pub struct Repeats(Mutex<HashMap<Call, Unheard>>);

impl Repeats {
    fn calls(&self) -> MutexGuard<'_, HashMap<Call, Unheard>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unheard(&self, tool: &str, inputs: &Inputs) -> Unheard {
        let mut calls = self.calls();
        calls.retain(|_, unheard| {
            Arc::strong_count(unheard) > 1
                || unheard
                    .try_lock()
                    .is_ok_and(|kept| kept.as_ref().is_some_and(|(at, _)| at.elapsed() < REMEMBERED_FOR))
        });
        let given = inputs.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| (key(name), value.into()));
        calls.entry((tool.into(), given.collect())).or_default().clone()
    }

    /// Plays, unless the same call is under way, or has written and was given up. Then its result is returned, with true.
    pub async fn once(
        &self,
        tool: &str,
        inputs: &Inputs,
        given_up: &CancellationToken,
        play: impl Future<Output = Result<RowResult, HarnessError>>,
    ) -> Result<(RowResult, bool), HarnessError> {
        let unheard = self.unheard(tool, inputs);
        let mut kept = unheard.lock().await;
        let (result, is_repeat) = match kept.take() {
            Some((_, result)) => (result, true),
            None => (play.await?, false),
        };
        // Beside the map and this call, only a repeat that is waiting holds it.
        let is_awaited = Arc::strong_count(&unheard) > 2;
        if result.status != RowStatus::Failed && (given_up.is_cancelled() || is_awaited) {
            *kept = Some((Instant::now(), result.clone()));
        }
        Ok((result, is_repeat))
    }

    /// Waits for the calls that are under way, so that no write is cut short.
    pub async fn finish(&self) {
        let all: Vec<_> = self.calls().drain().collect();
        for (_, unheard) in all {
            drop(unheard.lock().await);
        }
    }
}
