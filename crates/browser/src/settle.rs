//! Waits until an action's effects have landed.

use autobrowse_core::{outcome::Notice, policy::RequestPattern};
use serde::Deserialize;
use serde_json::json;

use crate::{
    error::{CommandError, Result},
    resolve::Handle,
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
    vanished: Vec<String>,
    expects_download: bool,
    language: String,
    field: Option<Field>,
}

/// What a field holds.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Field {
    pub value: String,
    /// What a native list sends for its choice.
    pub sent: Option<String>,
    /// True, false, "mixed", or null if it cannot be checked.
    pub checked: serde_json::Value,
    pub is_radio: bool,
    /// Whether its list of options is open.
    pub offers_choices: bool,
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
        self.watch.state().gate.cause = self.cause;
        self.await_effects();
    }

    /// Like [`Self::begin_effects`], for scrolling and the like, which leave it to earlier input what counts as a write.
    pub(crate) fn await_effects(&mut self) {
        self.is_unsettled = true;
        self.watch.state().network.open_window();
    }

    pub(crate) async fn settle(&mut self) -> Result<()> {
        self.settle_reading(None).await.map(drop)
    }

    /// The field once the effects have landed; `None` if it has left the page.
    pub(crate) async fn read_back(&mut self, handle: &Handle) -> Result<Option<Field>> {
        match self.settle_reading(Some(handle)).await? {
            None => self.unless_leaving(&handle.world, "fieldState", json!([handle.reference])).await,
            field => Ok(field),
        }
    }

    /// Returns the field if the call that found the page quiet could read it too.
    async fn settle_reading(&mut self, handle: Option<&Handle>) -> Result<Option<Field>> {
        if !std::mem::take(&mut self.is_unsettled) {
            return Ok(None);
        }
        let (mut given_up, mut field) = (Vec::new(), None);
        for _ in 0..MAX_ROUNDS {
            given_up = self.watch.idle().await;
            let (activity, had_replies) = {
                let mut state = self.watch.state();
                if is_fetching(&state) || state.tabs.current.is_none() {
                    break;
                }
                (state.activity, std::mem::take(&mut state.network.had_replies))
            };
            if let Some(settled) = self.settle_documents(had_replies, handle).await?
                && self.watch.state().activity == activity
            {
                field = settled.field;
                break;
            }
        }
        let mut state = self.watch.state();
        given_up.into_iter().for_each(|what| state.notice(Notice::Pending { what }));
        state.network.close_window();
        state.downloads.forget_expected();
        Ok(field)
    }

    /// Settles the frame that was acted in, and then the tab's own document. `None` if either went away meanwhile.
    async fn settle_documents(&mut self, had_replies: bool, handle: Option<&Handle>) -> Result<Option<Settled>> {
        let top = match self.top().await {
            Err(CommandError::PageChanged | CommandError::NoPage) => return Ok(None),
            other => other?,
        };
        let is_alive =
            |world: &World| self.watch.state().frames.get(&world.frame).and_then(World::of).as_ref() == Some(world);
        if let Some(inner) = self.acted_in.clone().filter(|world| *world != top && is_alive(world))
            && self.settle_document(&inner, had_replies, None).await?.is_none()
        {
            return Ok(None);
        }
        let field = handle.filter(|handle| handle.world == top).map(|handle| handle.reference);
        self.settle_document(&top, had_replies, field).await
    }

    async fn settle_document(
        &mut self,
        world: &World,
        had_replies: bool,
        field: Option<u32>,
    ) -> Result<Option<Settled>> {
        let Some(mut settled) = self.unless_leaving::<Settled>(world, "settled", json!([had_replies, field])).await?
        else {
            return Ok(None);
        };
        self.language.clone_from(&settled.language);
        let mut state = self.watch.state();
        settled
            .refusals
            .drain(..)
            .for_each(|Refusal { field, message }| state.notice(Notice::Invalid { field, message }));
        settled.vanished.drain(..).for_each(|text| state.notice(Notice::Vanished { text }));
        if settled.expects_download {
            state.downloads.expect();
            state.activity += 1;
        }
        Ok(Some(settled))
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

    /// Waits until the page has dealt with replies that came after a command had ended.
    pub async fn rest(&mut self) -> Result<()> {
        self.watch.state().network.had_replies = true;
        self.await_effects();
        self.bounded(async |session| session.settle().await).await
    }

    /// Names the requests that never end, and returns those that were named before.
    pub fn set_unawaited(&mut self, patterns: Vec<RequestPattern>) -> Vec<RequestPattern> {
        std::mem::replace(&mut self.watch.state().network.unawaited, patterns)
    }

    /// The method and address of each request that was waited for in vain, and has had no reply since.
    pub fn unending_requests(&self) -> Vec<(String, String)> {
        self.watch.state().network.unending.values().cloned().collect()
    }

    /// Whether the tab has left one page, and has not read the next yet.
    pub fn is_between_pages(&self) -> bool {
        is_fetching(&self.watch.state())
    }

    /// Whether the page is loading, or waiting for a reply that a command caused.
    pub fn is_busy(&self) -> bool {
        let state = self.watch.state();
        let tab = state.tabs.current.unwrap_or(0);
        state.network.is_waiting(tab)
            || state.frames.of_tab(tab).take(1).any(|frame| matches!(frame.phase, Phase::Fetching | Phase::Parsing))
    }
}
