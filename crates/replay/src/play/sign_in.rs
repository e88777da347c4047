//! Sign-in steps, which run only when the session is not signed in already.

use std::{collections::HashMap, sync::Arc};

use autobrowse_browser::StorageState;
use autobrowse_core::{command::Command, skill::Aim, text::digest};
use tokio::sync::Mutex;

use super::{Flow, Halt, Player, patience};

/// Sign-ins kept at once; a batch may have another account in every row.
const MOST_ACCOUNTS: usize = 64;

/// The sign-ins that the replays of one batch share, by account.
#[derive(Default)]
pub struct SignIns {
    /// Whether sessions start from a profile, and so may be signed in.
    pub from_profile: bool,
    accounts: Mutex<HashMap<String, Arc<Mutex<Account>>>>,
}

#[derive(Default)]
struct Account {
    state: Option<StorageState>,
    /// Trying a rejected password again could lock the account.
    rejection: Option<String>,
}

impl SignIns {
    pub fn new(from_profile: bool) -> Self {
        Self { from_profile, ..Self::default() }
    }

    async fn account(&self, key: String) -> Arc<Mutex<Account>> {
        let mut accounts = self.accounts.lock().await;
        if accounts.len() >= MOST_ACCOUNTS {
            accounts.retain(|_, account| Arc::strong_count(account) > 1);
        }
        accounts.entry(key).or_default().clone()
    }
}

impl Player<'_> {
    /// Runs or skips the sign-in steps that begin at `start`, and returns the index after them.
    pub(super) async fn sign_in(&mut self, start: usize) -> Flow<usize> {
        let end = start + self.skill.steps[start..].iter().take_while(|step| step.sign_in).count();
        let alone = SignIns::default();
        let shared = self.host.sign_ins().unwrap_or(&alone);
        let typed = self.skill.steps[start..end].iter().map(|step| self.values.fill(&step.to_string()));
        let key = digest(typed.chain(self.session.secrets().iter().map(|secret| secret.value.clone())));
        let account = shared.account(key).await;

        if self.is_past_sign_in(start, end).await || (shared.from_profile && self.try_state(None, start, end).await?) {
            return Ok(end);
        }
        let mut tried = None;
        let mut account = loop {
            let held = account.lock().await;
            let Some(state) = held.state.clone().filter(|state| tried.as_ref() != Some(state)) else { break held };
            // Other rows go on while this one tries the state.
            drop(held);
            if self.try_state(Some(&state), start, end).await? {
                return Ok(end);
            }
            tried = Some(state);
        };
        let mut signed_in = account.rejection.clone().map_or(Ok(()), |rejection| Err(Halt::Failed(rejection)));
        for index in start..end {
            if signed_in.is_ok() {
                signed_in = self.numbered_step(index).await;
            }
        }
        match &signed_in {
            Ok(()) => account.state = self.session.storage().await.ok(),
            Err(Halt::Failed(why))
                if account.rejection.is_some()
                    || self.effects.notices.contains(&autobrowse_core::outcome::Notice::SignIn) =>
            {
                self.result.sign_in_rejected = true;
                account.rejection = Some(why.clone());
            }
            Err(_) => {}
        }
        signed_in.map(|()| end)
    }

    fn first_aim(&self, from: usize) -> Option<Aim> {
        self.skill.steps[from..].iter().filter(|step| step.when.is_none()).find_map(|step| step.target.clone())
    }

    /// Waits until the page shows either the sign-in form or what follows it.
    async fn is_past_sign_in(&mut self, start: usize, end: usize) -> bool {
        let Some(form) = self.first_aim(start) else { return false };
        let landing = self.skill.steps[end - 1].then.url.clone();
        let mut waiting = patience();
        while !self.is_recognisable(&form, &waiting).await {
            let has_landed = landing.as_ref().is_some_and(|url| self.values.is_at(url, &self.session.url()));
            let is_past = match self.first_aim(end) {
                Some(next) if self.is_present(&next).await => true,
                _ => has_landed && waiting.elapsed().as_millis() > 1000,
            };
            if is_past || !waiting.lasts(self.session).await {
                return is_past;
            }
        }
        false
    }

    /// Whether the session is signed in once it has this state. If not, it is left at the form.
    async fn try_state(&mut self, state: Option<&StorageState>, start: usize, end: usize) -> Flow<bool> {
        let form_url = self.session.url();
        if let Some(state) = state {
            self.session.adopt(state).await.map_err(|error| Halt::Failed(error.to_string()))?;
        }
        let landing =
            self.skill.signed_in_at.as_ref().map_or_else(|| form_url.clone(), |url| self.values.fill_url(url));
        let is_open = self.execute(&Command::Open(landing)).await.1.is_none();
        let is_signed_in = is_open && self.is_past_sign_in(start, end).await;
        if !is_signed_in && self.session.url() != form_url {
            self.require(&Command::Open(form_url)).await?;
        }
        Ok(is_signed_in)
    }
}
