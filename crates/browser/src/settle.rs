//! Waits until an action's effects have landed.

use autobrowse_core::outcome::{Notice, Write};
use serde::Deserialize;
use serde_json::json;

use crate::{
    error::{CommandError, Result},
    session::Session,
    watch::{State, frames::Phase},
    world::World,
};

/// One reply may start another request, or a timer that does. This bounds the chain.
const MAX_ROUNDS: usize = 12;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settled {
    refusals: Vec<Refusal>,
    expects_download: bool,
}

#[derive(Deserialize)]
struct Refusal {
    field: String,
    message: String,
}

/// Whether the current tab waits for its next page, during which calls into it do not return.
pub(crate) fn is_fetching(state: &State) -> bool {
    let frame = state.tabs.current().and_then(|tab| state.frames.get(&tab.target));
    frame.is_some_and(|frame| frame.phase == Phase::Fetching)
}

impl Session {
    /// Marks the moment at which input goes to the page.
    pub(crate) fn begin_effects(&mut self) {
        self.is_unsettled = true;
        let mut state = self.watch.state();
        state.gate.cause = self.cause;
        state.network.open_window();
    }

    pub(crate) async fn settle(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.is_unsettled) {
            return Ok(());
        }
        let mut given_up = Vec::new();
        for _ in 0..MAX_ROUNDS {
            given_up = self.watch.idle().await;
            let (activity, had_replies) = {
                let mut state = self.watch.state();
                if is_fetching(&state) || state.tabs.current.is_none() {
                    break;
                }
                (state.activity, std::mem::take(&mut state.network.had_replies))
            };
            let is_whole = self.settle_documents(had_replies).await?;
            if is_whole && self.watch.state().activity == activity {
                break;
            }
        }
        let mut state = self.watch.state();
        given_up.into_iter().for_each(|what| state.notice(Notice::Pending { what }));
        state.network.close_window();
        state.downloads.forget_expected();
        Ok(())
    }

    /// Returns false if a document went away meanwhile.
    async fn settle_documents(&mut self, had_replies: bool) -> Result<bool> {
        let top = match self.top().await {
            Err(CommandError::PageChanged | CommandError::NoPage) => return Ok(false),
            other => other?,
        };
        let is_alive =
            |world: &World| self.watch.state().frames.get(&world.frame).and_then(World::of).as_ref() == Some(world);
        let inner = self.acted_in.clone().filter(|world| *world != top && is_alive(world));
        for world in inner.into_iter().chain([top]) {
            let Some(settled) = self.unless_leaving::<Settled>(&world, "settled", json!([had_replies])).await? else {
                return Ok(false);
            };
            let mut state = self.watch.state();
            settled
                .refusals
                .into_iter()
                .for_each(|Refusal { field, message }| state.notice(Notice::Invalid { field, message }));
            if settled.expects_download {
                state.downloads.expect();
                state.activity += 1;
            }
        }
        Ok(true)
    }

    /// Calls into a document after input, which may have made the element or the page go away.
    pub(crate) async fn unless_leaving<T: serde::de::DeserializeOwned>(
        &mut self,
        world: &World,
        function: &str,
        arguments: serde_json::Value,
    ) -> Result<Option<T>> {
        let watch = self.watch.clone();
        tokio::select! {
            biased;
            () = watch.until(|state| is_fetching(state).then_some(())) => Ok(None),
            result = self.page(world, function, arguments) => match result {
                Err(error) if error.is_gone() => Ok(None),
                other => other.map(Some),
            },
        }
    }

    pub(crate) async fn await_next_document(&self) {
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        self.watch.idle().await;
    }

    /// Whether the write's reply is still to come.
    pub fn awaits_reply(&self, write: &Write) -> bool {
        write.status.is_none() && self.watch.state().network.is_unanswered(&write.method, &write.url)
    }

    /// Whether the page is loading, or waiting for a reply that a command caused.
    pub fn is_busy(&self) -> bool {
        let state = self.watch.state();
        let tab = state.tabs.current.unwrap_or(0);
        state.network.is_waiting(tab)
            || state.frames.of_tab(tab).take(1).any(|frame| matches!(frame.phase, Phase::Fetching | Phase::Parsing))
    }
}
