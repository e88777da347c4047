//! `signIn`: its steps run once for each job and account, and later rows take that session over.
//!
//! Nothing says which inputs name the account. So a later row's steps are first answered from memory: if they make the
//! very calls that a sign-in made, it is the same account.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use autobrowse_browser::{Session, StorageState};
use autobrowse_core::{
    api::{Action, Call, Condition},
    command::Command,
    skill::SignIn,
    target::Target,
    text::{digest, mentions},
    writes::RowStatus,
};
use autobrowse_skill::CallError;
use serde_json::Value;
use tokio::sync::OwnedMutexGuard;

use super::{Flow, Player, call_error, patience};

/// Sessions and accounts kept at once; a batch may have another account in every row.
const MOST_KEPT: usize = 64;

type Steps = Vec<(Call, Value)>;
/// Why the site rejected an account. Trying the password again could lock it.
type Rejection = Arc<tokio::sync::Mutex<Option<String>>>;

/// The sign-ins of one batch. A session is used by one row at a time.
#[derive(Default)]
pub struct SignIns {
    idle: Mutex<Vec<(Visit, StorageState)>>,
    accounts: Mutex<HashMap<String, Rejection>>,
}

/// One sign-in that was made.
#[derive(Clone, Default)]
struct Visit {
    secrets: String,
    /// The page that was open before it, and the one that it led to.
    from: String,
    landing: String,
    steps: Steps,
}

#[derive(Default)]
pub(super) struct Progress {
    pub may_be_signed_in: bool,
    /// The program has sent input, which a session that is taken over would not know of.
    pub has_acted: bool,
    pub was_sent: bool,
    /// The sign-in that is under way.
    current: Option<Visit>,
    /// Earlier sign-ins that it has been like so far. While there are any, its calls are not made.
    alike: Vec<Visit>,
    turn: Option<OwnedMutexGuard<Option<String>>>,
    /// The sign-in that the session rests on.
    done: Option<Visit>,
}

impl SignIns {
    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<(Visit, StorageState)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn account(&self, key: String) -> Rejection {
        let mut accounts = self.accounts.lock().unwrap_or_else(PoisonError::into_inner);
        if accounts.len() >= MOST_KEPT {
            accounts.retain(|_, account| Arc::strong_count(account) > 1);
        }
        accounts.entry(key).or_default().clone()
    }
}

impl Progress {
    pub fn new(session: &Session) -> Self {
        Self { may_be_signed_in: session.has_profile() || session.url().starts_with("http"), ..Self::default() }
    }

    pub fn is_under_way(&self) -> bool {
        self.current.is_some()
    }
}

impl Visit {
    /// The fields that it filled; the one for the secret comes last.
    fn fields(&self) -> Vec<Target> {
        let field = |(call, _): &(Call, Value)| match call {
            Call::Act { action: Action::Fill { target, .. } | Action::FillSecret { target, .. }, .. } => {
                Some(target.clone())
            }
            _ => None,
        };
        let secret =
            self.steps.iter().rfind(|(call, _)| matches!(call, Call::Act { action: Action::FillSecret { .. }, .. }));
        self.steps.iter().find_map(field).into_iter().chain(secret.and_then(field)).collect()
    }
}

impl Player<'_> {
    /// Returns whether the program is to run its steps.
    pub(super) async fn begin_sign_in(&mut self) -> Flow<Value> {
        if self.signing_in.may_be_signed_in && self.is_signed_in_already().await? {
            self.result.observed.sign_in = self.skill.sign_in.clone();
            return Ok(false.into());
        }
        let secrets = digest(self.session.secrets().iter().map(|secret| secret.value.clone()));
        if let Some(shared) = self.host.sign_ins().filter(|_| !self.signing_in.has_acted) {
            self.signing_in.alike = shared
                .idle()
                .iter()
                .map(|(visit, _)| visit)
                .filter(|visit| visit.secrets == secrets)
                .cloned()
                .collect();
        }
        self.signing_in.current = Some(Visit { secrets, from: self.session.url(), ..Visit::default() });
        self.session.set_signing_in(true);
        Ok(true.into())
    }

    /// Whether the site lets this session in as it is. If not, the page is left as it was.
    async fn is_signed_in_already(&mut self) -> Flow<bool> {
        let Some(SignIn { fields, landing }) = self.skill.sign_in.clone() else { return Ok(false) };
        let fields: Vec<Target> = fields.iter().filter_map(|field| field.parse().ok()).collect();
        let before = Some(self.session.url()).filter(|url| url.starts_with("http"));
        // The program may have come to the sign-in by way of the page that it wants.
        if self.opened.is_some() && !self.asks_to_sign_in(&fields).await {
            return Ok(!fields.is_empty());
        }
        let base = self.setup.base.as_ref();
        let landing =
            base.and_then(|base| base.join(&self.setup.values.fill_url(landing.as_deref().unwrap_or_default())).ok());
        let is_in = match landing.filter(|_| !fields.is_empty() && !self.signing_in.has_acted) {
            Some(landing) => self.lets_in(landing.as_str(), &fields).await,
            None => return Ok(false),
        };
        if let Some(before) = before.filter(|before| !is_in && *before != self.session.url()) {
            self.execute(&Command::Open(before)).await.map_err(call_error)?;
        }
        Ok(is_in)
    }

    async fn lets_in(&mut self, address: &str, fields: &[Target]) -> bool {
        self.execute(&Command::Open(address.into())).await.is_ok() && !self.asks_to_sign_in(fields).await
    }

    async fn asks_to_sign_in(&mut self, fields: &[Target]) -> bool {
        self.await_rest().await;
        // A label may have been reworded, but a password field stays one.
        for field in fields.iter().chain([&Target::css("input[type=password]")]) {
            if self.session.count_usable(field).await.map_or(true, |count| count > 0) {
                return true;
            }
        }
        false
    }

    pub(super) async fn call_unless_remembered(&mut self, call: &Call) -> Flow<Value> {
        let Some(made) = self.signing_in.current.as_ref().map(|visit| visit.steps.len()) else {
            return self.perform(call).await;
        };
        let was_remembering = !self.signing_in.alike.is_empty();
        self.signing_in.alike.retain(|visit| visit.steps.get(made).is_some_and(|(same, _)| same == call));
        let reply = match self.signing_in.alike.first() {
            Some(visit) => visit.steps[made].1.clone(),
            None if was_remembering => {
                self.make_remembered_calls().await?;
                self.perform_in_sign_in(call).await?
            }
            None => self.perform_in_sign_in(call).await?,
        };
        self.signing_in.current.iter_mut().for_each(|visit| visit.steps.push((call.clone(), reply.clone())));
        Ok(reply)
    }

    async fn make_remembered_calls(&mut self) -> Flow {
        let steps = self.signing_in.current.as_mut().map(|visit| std::mem::take(&mut visit.steps)).unwrap_or_default();
        for (call, _) in steps {
            let reply = self.perform_in_sign_in(&call).await?;
            self.signing_in.current.iter_mut().for_each(|visit| visit.steps.push((call.clone(), reply.clone())));
        }
        Ok(())
    }

    async fn perform_in_sign_in(&mut self, call: &Call) -> Flow<Value> {
        let result = self.perform(call).await;
        result.map_err(|error| if self.signing_in.was_sent { self.rejected(error.reason()) } else { error })
    }

    fn rejected(&mut self, reason: &str) -> CallError {
        self.result.sign_in_rejected = true;
        if let Some(mut turn) = self.signing_in.turn.take() {
            *turn = Some(reason.into());
        }
        CallError::Fatal(reason.into())
    }

    /// Rows of one account enter its secret one after another, and none does once it has been rejected.
    pub(super) async fn take_turn_to_sign_in(&mut self) -> Flow {
        let (Some(shared), Some(visit), None) = (self.host.sign_ins(), &self.signing_in.current, &self.signing_in.turn)
        else {
            return Ok(());
        };
        let entered = visit
            .steps
            .iter()
            .filter(|(call, _)| matches!(call, Call::Act { .. }))
            .map(|(call, _)| format!("{call:?}"));
        let turn = shared.account(digest(entered.chain([visit.secrets.clone()]))).lock_owned().await;
        match self.signing_in.turn.insert(turn).clone() {
            Some(rejection) => Err(self.rejected(&rejection)),
            None => Ok(()),
        }
    }

    pub(super) async fn end_sign_in(&mut self) -> Flow<Value> {
        let was_remembering = !std::mem::take(&mut self.signing_in.alike).is_empty();
        if !(was_remembering && self.take_over_a_session().await?) {
            if was_remembering {
                self.make_remembered_calls().await?;
            }
            self.require_signed_in().await?;
        }
        self.signing_in.done =
            self.signing_in.current.take().map(|visit| Visit { landing: self.session.url(), ..visit });
        (self.signing_in.turn, self.signing_in.may_be_signed_in) = (None, true);
        self.session.set_signing_in(false);
        self.note_sign_in();
        Ok(Value::Null)
    }

    /// Returns whether the site accepts an idle session of this account.
    async fn take_over_a_session(&mut self) -> Flow<bool> {
        let (Some(shared), Some(own)) = (self.host.sign_ins(), self.signing_in.current.clone()) else {
            return Ok(false);
        };
        let taken = {
            let mut idle = shared.idle();
            let found = idle.iter().position(|(visit, _)| visit.secrets == own.secrets && visit.steps == own.steps);
            found.map(|at| idle.remove(at))
        };
        let Some((visit, storage)) = taken else { return Ok(false) };
        self.session.adopt(&storage).await.map_err(call_error)?;
        // Where a sign-in leads may depend on the page that asked for it.
        let address =
            if visit.from == own.from { &visit.landing } else { self.opened.as_ref().unwrap_or(&own.from) }.clone();
        let is_in = self.lets_in(&address, &own.fields()).await;
        if !is_in && own.from.starts_with("http") {
            self.execute(&Command::Open(own.from)).await.map_err(call_error)?;
        }
        Ok(is_in)
    }

    /// A sign-in has worked when its form is gone.
    async fn require_signed_in(&mut self) -> Flow {
        let field = self.signing_in.current.as_ref().and_then(|visit| visit.fields().pop());
        let Some(field) = field else { return Ok(()) };
        let is_gone = Condition { gone: Some(field), ..Condition::default() };
        let mut waiting = patience();
        while self.signs_of(&is_gone).await? == 0 {
            if !waiting.lasts(self.session).await {
                let reason = self.with_what_the_page_says("the site still asks for it".into()).await;
                return Err(self.rejected(&reason));
            }
        }
        Ok(())
    }

    fn note_sign_in(&mut self) {
        let Some(visit) = &self.signing_in.done else { return };
        let is_general = |text: &String| {
            self.setup.values.inputs.iter().all(|(_, value)| value.is_empty() || !mentions(text, value))
                && self.session.secrets().redact(text) == *text
        };
        let origin = self.setup.base.as_ref().map(|base| base.origin().ascii_serialization()).unwrap_or_default();
        let landing = visit.landing.strip_prefix(&origin).unwrap_or(&visit.landing).to_owned();
        let fields = visit.fields().iter().map(Target::to_string).filter(is_general).collect();
        self.result.observed.sign_in = Some(SignIn { fields, landing: Some(landing).filter(is_general) });
    }

    /// Hands the session on to the next row, unless something in it is in doubt.
    pub(super) async fn leave_sign_in(&mut self) {
        let is_sound = self.result.status != RowStatus::InDoubt && !self.session.is_busy();
        if let (Some(shared), Some(visit), true) = (self.host.sign_ins(), self.signing_in.done.take(), is_sound)
            && let Ok(storage) = self.session.storage().await
        {
            let mut idle = shared.idle();
            if idle.len() >= MOST_KEPT {
                idle.remove(0);
            }
            idle.push((visit, storage));
        }
    }
}
