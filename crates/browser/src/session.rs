//! A session, and the path that every command takes through it.

use std::{path::PathBuf, sync::Arc, time::Duration};

use autobrowse_core::{
    command::{Command, Tab, Wait},
    outcome::{Notice, Outcome},
    policy::{DomainPolicy, Harmless},
    secret::Secrets,
};
use chromiumoxide::cdp::{
    browser_protocol::{
        browser::{SetDownloadBehaviorBehavior, SetDownloadBehaviorParams},
        target::{CloseTargetParams, CreateBrowserContextParams, DisposeBrowserContextParams},
    },
    js_protocol::runtime::TerminateExecutionParams,
};
use serde_json::json;
use tokio::time::Instant;

use crate::{
    cdp::{Cdp, ROOT, text},
    error::{BrowserError, CommandError, Result},
    inspect::StorageState,
    provide::{Browser, CloudProfile, Place},
    settle::is_fetching,
    view::Page,
    watch::{
        State, Watch,
        gate::{Cause, Gate, Journal, Release, Writes},
        tabs::Tabs,
    },
    world::{Documents, World},
};

const VIEWPORT: (u32, u32) = (1280, 800);
/// The deadline of one command, apart from the time that it is told to wait.
const DEADLINE: Duration = Duration::from_secs(30);
/// A page whose scripts have not yielded for this long is taken to be stuck.
const STUCK_AFTER: Duration = Duration::from_secs(8);

/// The folder that finished downloads go to.
#[derive(Clone, Debug, Default)]
pub struct Downloads(pub PathBuf);

#[derive(Clone, Default)]
pub struct Options {
    pub policy: DomainPolicy,
    pub secrets: Secrets,
    pub writes: Writes,
    pub harmless: Vec<Harmless>,
    /// Called before each write is sent.
    pub journal: Option<Journal>,
    pub downloads: Downloads,
    pub screenshots: PathBuf,
    /// The files and folders that `upload` may read; relative names are looked up in each.
    pub uploads: Vec<PathBuf>,
    /// Whether policy on writes and uploads applies. Only a person's own terminal session is not guarded.
    pub is_guarded: bool,
    /// Whether actions answer with what they changed.
    pub observes: bool,
    /// Whether outcomes carry locators and the page, for a trace.
    pub records: bool,
    /// The signed-in state to start from.
    pub storage: Option<StorageState>,
    pub cloud_profile: Option<CloudProfile>,
}

/// An isolated set of tabs. Close it with [`Session::close`].
pub struct Session {
    pub(crate) browser: Arc<Browser>,
    pub(crate) watch: Arc<Watch>,
    pub(crate) options: Options,
    pub(crate) documents: Documents,
    /// The page as it was last reported.
    pub(crate) seen: Option<Page>,
    pub(crate) shows_secret: bool,
    /// The running command's outcome. Its output is set just before the last input is sent.
    pub(crate) outcome: Outcome,
    pub(crate) acted_in: Option<World>,
    pub(crate) cause: Cause,
    pub(crate) is_unsettled: bool,
}

/// What stops a command from outside.
enum Interruption {
    Dialog(String),
    HeldWrite,
    Failure(CommandError),
}

fn interruption(state: &State, survives_crash: bool) -> Option<Interruption> {
    let tab = state.tabs.current();
    match tab.and_then(|tab| tab.dialog.as_ref()) {
        _ if state.closed => Some(Interruption::Failure(BrowserError::Closed.into())),
        _ if tab.is_some_and(|tab| tab.crashed) && !survives_crash => {
            Some(Interruption::Failure(CommandError::Crashed))
        }
        Some(dialog) => Some(Interruption::Dialog(dialog.text.clone())),
        None => state.gate.is_holding().then_some(Interruption::HeldWrite),
    }
}

/// Whether the command works on a page that has crashed or is waiting for its server.
fn needs_no_page(command: &Command) -> bool {
    matches!(
        command,
        Command::Open(_)
            | Command::Reload
            | Command::Back
            | Command::Forward
            | Command::Tab(_)
            | Command::Status
            | Command::Stop
    ) || matches!(command, Command::Wait { .. } | Command::Dialog { .. })
}

impl Session {
    pub(crate) async fn open(browser: Arc<Browser>, options: Options) -> Result<Self, BrowserError> {
        let cdp = &browser.cdp;
        let (mut context, mut viewport) = (None, None);
        let mut downloads = SetDownloadBehaviorParams {
            events_enabled: Some(true),
            ..SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Default)
        };
        // Saved sign-ins get a context of their own in any browser, so that they replace none of its user's.
        if matches!(browser.place, Place::Launched { .. }) || options.storage.is_some() {
            let created = cdp.call(ROOT, CreateBrowserContextParams::default()).await?;
            downloads.browser_context_id =
                Some(context.insert(text(&created, "browserContextId").to_owned()).clone().into());
        }
        if let Place::Launched { headed, process } = &browser.place {
            downloads.behavior = SetDownloadBehaviorBehavior::AllowAndName;
            downloads.download_path = Some(process.profile.path().join("incoming").display().to_string());
            viewport = (!headed).then_some(VIEWPORT);
        }
        cdp.send(ROOT, downloads);
        let restore =
            options.storage.iter().map(|storage| format!("restoreStorage({});", json!(storage.origins))).collect();
        let requests = options.harmless.iter().filter_map(|harmless| match harmless {
            Harmless::Request(request) => Some(request.clone()),
            Harmless::Target(_) => None,
        });
        let gate = Gate::new(
            options.policy.clone(),
            options.writes.clone(),
            requests.collect(),
            options.secrets.clone(),
            options.journal.clone(),
        );
        let watch = Watch::new(
            cdp.clone(),
            context.clone(),
            Tabs::new(viewport, restore),
            gate,
            crate::watch::Transfers::new(options.downloads.clone(), browser.disk()),
        );
        cdp.listen(ROOT, Arc::downgrade(&watch) as _);
        if let Some(storage) = &options.storage {
            storage.restore_cookies(cdp, context.as_deref()).await?;
        }
        let mut session = Self {
            browser,
            watch,
            options,
            documents: Documents::default(),
            seen: None,
            shows_secret: false,
            outcome: Outcome::default(),
            acted_in: None,
            cause: Cause::None,
            is_unsettled: false,
        };
        session.new_tab().await?;
        Ok(session)
    }

    /// Runs one command. Its failure is part of the outcome, from which all secrets are removed.
    pub async fn execute(&mut self, command: &Command) -> Outcome {
        self.try_execute(command).await.0
    }

    /// Like [`Self::execute`], with the error for callers that act on its kind.
    pub async fn try_execute(&mut self, command: &Command) -> (Outcome, Option<CommandError>) {
        let started = Instant::now();
        self.acted_in = None;
        self.cause = if command.sends_input() { Cause::Input } else { Cause::None };
        let result = self.supervise(Some(command)).await;
        self.conclude(result, started)
    }

    /// The notices and writes since the last command.
    pub fn late_effects(&mut self) -> Outcome {
        self.conclude(Ok(()), Instant::now()).0
    }

    /// Decides the writes that are held, and reports what follows.
    pub async fn release(&mut self, release: Release) -> Outcome {
        let started = Instant::now();
        self.begin_effects();
        self.watch.state().release(release);
        self.outcome.output = "The held request was released.".into();
        let result = self.supervise(None).await;
        self.conclude(result, started).0
    }

    /// Runs a command and awaits its effects, unless a dialog, a held write, a crash or the deadline comes first.
    async fn supervise(&mut self, command: Option<&Command>) -> Result<()> {
        if let Some(Command::Dialog { accept, text }) = command {
            self.answer_dialog(*accept, text.as_deref()).await?;
        }
        if let Some(Command::Tab(Tab::Close(number))) = command {
            self.close_tab(*number).await?;
        }
        let is_free = command.is_none_or(needs_no_page);
        let deadline = match command {
            Some(Command::Wait { until: Wait::Time(ms), .. } | Command::Wait { timeout_ms: Some(ms), .. }) => {
                DEADLINE + Duration::from_millis(*ms)
            }
            Some(Command::Extract(extraction)) if extraction.next.is_some() => DEADLINE * extraction.page_cap(),
            _ => DEADLINE,
        };
        let watch = self.watch.clone();
        let stop = tokio::select! {
            biased;
            stop = watch.until(|state| interruption(state, is_free)) => stop,
            result = self.run(command, is_free) => return result,
            () = stuck(&watch) => Interruption::Failure(CommandError::Unresponsive),
            () = tokio::time::sleep(deadline) => Interruption::Failure(self.still_loading().unwrap_or(CommandError::Unresponsive)),
        };
        let was_sent = !self.outcome.output.is_empty();
        match stop {
            Interruption::Dialog(_) | Interruption::HeldWrite if was_sent => Ok(()),
            Interruption::Dialog(text) => Err(CommandError::DialogOpen(text)),
            Interruption::HeldWrite => Err(CommandError::CutShort),
            Interruption::Failure(error) => Err(error),
        }
    }

    async fn run(&mut self, command: Option<&Command>, is_free: bool) -> Result<()> {
        if !is_free && self.still_loading().is_some() {
            self.watch.idle().await;
            self.still_loading().map_or(Ok(()), Err)?;
        }
        let result = match command {
            Some(command) => self.perform(command).await,
            None => Ok(()),
        };
        let acted = self.is_unsettled || command.is_none_or(|command| !command.only_looks());
        self.settle().await?;
        let is_readable = self.tab().is_ok_and(|tab| !tab.crashed) && !is_fetching(&self.watch.state());
        let reports_itself =
            matches!(command, Some(Command::Snapshot(_) | Command::Status | Command::Stop)) && result.is_ok();
        if self.options.observes && is_readable && !reports_itself && (acted || self.has_changed().await?) {
            self.outcome.changes = self.changes(matches!(command, Some(Command::Scroll { .. }))).await?;
        }
        result
    }

    pub(crate) fn still_loading(&self) -> Option<CommandError> {
        let state = self.watch.state();
        let awaited =
            || state.network.awaited_page(state.tabs.current.unwrap_or(0)).unwrap_or_else(|| "its server".into());
        is_fetching(&state).then(|| CommandError::Loading(awaited()))
    }

    fn conclude(&mut self, result: Result<()>, started: Instant) -> (Outcome, Option<CommandError>) {
        let mut outcome = std::mem::take(&mut self.outcome);
        outcome.url = self.url();
        let mut state = self.watch.state();
        outcome.notices = std::mem::take(&mut state.notices);
        outcome.writes = state.gate.take_writes();
        outcome.hosts = std::mem::take(&mut state.gate.new_hosts);
        let sent = std::mem::take(&mut outcome.output);
        let error = result.err().or_else(|| thwarted(&sent, &mut outcome.notices));
        match &error {
            Some(error) => outcome.error = Some(error.to_string()),
            None => outcome.output = sent,
        }
        outcome.duration_ms = started.elapsed().as_millis() as u64;
        let unredactable = || Outcome::failed("the result was withheld, because a secret could not be removed from it");
        (state.gate.secrets.redact_all(outcome).unwrap_or_else(unredactable), error)
    }

    pub(crate) fn cdp(&self) -> &Cdp {
        &self.browser.cdp
    }

    /// The current tab's address.
    pub fn url(&self) -> String {
        let state = self.watch.state();
        state
            .tabs
            .current()
            .and_then(|tab| state.frames.get(&tab.target))
            .map(|frame| frame.url.clone())
            .unwrap_or_default()
    }

    /// The run's secrets, with any password that was typed.
    pub fn secrets(&self) -> Secrets {
        self.watch.state().gate.secrets.clone()
    }

    pub fn add_secrets(&mut self, more: &Secrets) {
        let mut state = self.watch.state();
        state.gate.secrets = state.gate.secrets.with(more);
    }

    /// Changes what becomes of writes, and returns the setting that was in force.
    pub fn set_writes(&mut self, writes: Writes) -> Writes {
        std::mem::replace(&mut self.watch.state().gate.writes, writes)
    }

    /// Changes whether actions answer with what they changed, and returns the setting that was in force.
    pub fn set_observing(&mut self, observes: bool) -> bool {
        std::mem::replace(&mut self.options.observes, observes)
    }

    /// Goes on under other options, with the same tabs, cookies and policy.
    pub fn taken_over(mut self, options: Options) -> Self {
        self.add_secrets(&options.secrets);
        self.download_to(options.downloads.0.clone());
        let mut state = self.watch.state();
        (state.gate.writes, state.gate.journal) = (options.writes.clone(), options.journal.clone());
        drop(state);
        self.options = Options { policy: self.options.policy, ..options };
        self.seen = None;
        self
    }

    pub fn download_to(&mut self, folder: PathBuf) {
        self.options.downloads = Downloads(folder);
        self.watch.state().downloads.to = self.options.downloads.clone();
    }

    /// Whether the tab shows the browser's own page for an address that it could not load.
    pub fn shows_error_page(&self) -> bool {
        let state = self.watch.state();
        state.tabs.current().and_then(|tab| state.frames.get(&tab.target)).is_some_and(|frame| frame.is_unreachable)
    }

    /// Says where files go and come from, for a session that outlives the folder it was started in.
    pub fn work_in(&mut self, folder: PathBuf) {
        self.download_to(folder.clone());
        self.options.uploads = vec![folder.clone()];
        self.options.screenshots = folder;
    }

    pub fn is_alive(&self) -> bool {
        !self.cdp().is_closed()
    }

    /// Closes the session's tabs, and no others. A held write is never sent.
    pub async fn close(self) {
        let closing: Vec<_> = {
            let mut state = self.watch.state();
            state.release(Release::Drop);
            // What a page sends as it unloads is refused too.
            if state.gate.writes == Writes::Hold {
                state.gate.writes = Writes::Only(Vec::new());
            }
            match &state.context {
                Some(context) => vec![self.cdp().call(ROOT, DisposeBrowserContextParams::new(context.clone()))],
                None => state
                    .tabs
                    .open
                    .iter()
                    .map(|tab| self.cdp().call(ROOT, CloseTargetParams::new(tab.target.clone())))
                    .collect(),
            }
        };
        if !matches!(self.browser.place, Place::Launched { .. }) {
            tokio::time::timeout(Duration::from_secs(5), futures::future::join_all(closing)).await.ok();
        }
        self.browser.release().await;
    }
}

/// Input that was sent but visibly came to nothing is a failure.
fn thwarted(sent: &str, notices: &mut Vec<Notice>) -> Option<CommandError> {
    let is_fatal = |notice: &Notice| {
        matches!(
            notice,
            Notice::Invalid { .. }
                | Notice::RequestFailed { page: true, .. }
                | Notice::Blocked { page: true, .. }
                | Notice::DownloadFailed { .. }
        )
    };
    let fatal = notices.iter().position(is_fatal)?;
    let was_input = ["Clicked", "Double-clicked", "Pressed", "Filled"].iter().any(|verb| sent.starts_with(verb));
    was_input.then(|| CommandError::NotAsAsked(format!("{sent} {}", notices.remove(fatal))))
}

/// Resolves once the page has stopped answering, after ending the script that holds it.
async fn stuck(watch: &Watch) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let (cdp, tab) = {
            let state = watch.state();
            (state.cdp.clone(), state.tabs.current().map(|tab| tab.session.clone()))
        };
        let Some(session) = tab else { continue };
        let probe = cdp.call(&session, chromiumoxide::cdp::js_protocol::runtime::EvaluateParams::new("0"));
        let is_waiting = watch.until(|state| is_fetching(state).then_some(()));
        tokio::select! {
            _ = probe => {}
            () = is_waiting => {}
            () = tokio::time::sleep(STUCK_AFTER) => return drop(tokio::time::timeout(STUCK_AFTER, cdp.call(&session, TerminateExecutionParams::default())).await),
        }
    }
}
