//! Starts a browser that lives exactly as long as this process: it exits when its pipe closes.

use std::{
    fs::File,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::Duration,
};

use autobrowse_os::Group;
use tempfile::TempDir;

use super::{Browser, Place, obtain_executable, pause_new};
use crate::{
    cdp::{Cdp, ROOT},
    error::BrowserError,
};

const START_LIMIT: Duration = Duration::from_secs(60);
const PROFILE_PREFIX: &str = "autobrowse-browser-";
/// The browser's stderr, in its profile. It is locked for as long as this process or the browser has it open.
const LOG: &str = "browser.log";
/// A full browser downloads a PDF, as the headless shell does. Its viewer is no page that can be read.
const PREFERENCES: &str = r#"{"plugins":{"always_open_pdf_externally":true}}"#;

const FLAGS: &[&str] = &[
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-default-browser-check",
    "--no-startup-window",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-field-trial-config",
    "--disable-extensions",
    "--disable-default-apps",
    "--disable-component-extensions-with-background-pages",
    "--disable-breakpad",
    "--disable-dev-shm-usage",
    // A spare renderer belongs to one context, and so is wasted on every run. Deferring tasks would hold back the
    // effects of each input until the next frame.
    "--disable-features=Translate,MediaRouter,OptimizationHints,PaintHolding,RenderDocument,BackForwardCache,\
     WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,SpareRendererForSitePerProcess,\
     DeferRendererTasksAfterInput",
    // Tabs that are out of sight must run at full speed.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--disable-hang-monitor",
    "--disable-popup-blocking",
    // The headless shell would otherwise put every site of a tab in one process.
    "--site-per-process",
    "--password-store=basic",
    "--use-mock-keychain",
];
const HEADLESS_FLAGS: &[&str] = &[
    "--headless",
    "--disable-gpu",
    // Sessions have contexts of their own, so the profile's databases need not be made.
    "--incognito",
    "--hide-scrollbars",
    "--mute-audio",
    // Pages must see a mouse, or they hide their hover menus.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    pub executable: Option<PathBuf>,
    pub headed: bool,
    pub args: Vec<String>,
    /// A mirror of Chromium's snapshots.
    pub download_host: Option<String>,
}

/// Owns the browser's processes and its profile folder.
pub(crate) struct Process {
    child: Child,
    pub profile: TempDir,
    _log: File,
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(Group(self.child.id()));
        self.child.wait().ok();
    }
}

impl Launch {
    pub(super) async fn start(&self) -> Result<Browser, BrowserError> {
        let path = obtain_executable(self).await?;
        let failed = |cause: String| BrowserError::Launch { path: path.clone(), cause };
        let (process, cdp) = self.spawn(&path).map_err(|error| failed(error.to_string()))?;
        match tokio::time::timeout(START_LIMIT, cdp.call(ROOT, pause_new("page"))).await {
            Ok(Ok(_)) => Ok(Browser { cdp, place: Place::Launched { headed: self.headed, process } }),
            _ => {
                let log = std::fs::read_to_string(process.profile.path().join(LOG)).unwrap_or_default();
                let telling = log.lines().find(|line| line.contains("FATAL") || line.contains("$DISPLAY"));
                Err(failed(telling.or(log.lines().next_back()).unwrap_or("it gave no answer").into()))
            }
        }
    }

    pub(super) fn without_local_network_checks(&self) -> Self {
        let flag = "--disable-features=LocalNetworkAccessChecks".to_owned();
        Self { args: self.args.iter().cloned().chain([flag]).collect(), ..self.clone() }
    }

    fn flags(&self) -> Vec<String> {
        let ours = FLAGS.iter().chain(if self.headed { &[] } else { HEADLESS_FLAGS }).copied();
        // On Linux the network's own process has no sandbox, so it would only cost time and memory.
        let ours = ours.chain(cfg!(target_os = "linux").then_some("--enable-features=NetworkServiceInProcess2"));
        let ours = ours.chain(autobrowse_os::is_root().then_some("--no-sandbox"));
        let mut flags: Vec<_> = ours.map(String::from).chain(self.args.clone()).collect();
        // The browser reads only the last list of each kind, and a user's must not cancel ours.
        for list in ["--disable-features=", "--enable-features="] {
            let given: Vec<_> =
                flags.extract_if(.., |flag| flag.starts_with(list)).map(|flag| flag[list.len()..].to_owned()).collect();
            flags.push(format!("{list}{}", given.join(",")));
        }
        flags
    }

    fn spawn(&self, path: &Path) -> std::io::Result<(Process, Cdp)> {
        remove_abandoned_profiles();
        let profile = tempfile::Builder::new().prefix(PROFILE_PREFIX).tempdir()?;
        autobrowse_os::ensure_private_dir(profile.path())?;
        // The log gets its name once it is locked, so that nobody takes a new profile for an abandoned one.
        let log = tempfile::NamedTempFile::new_in(profile.path())?;
        log.as_file().lock().ok();
        let log = log.persist(profile.path().join(LOG))?;
        std::fs::create_dir(profile.path().join("Default"))?;
        std::fs::write(profile.path().join("Default/Preferences"), PREFERENCES)?;
        let mut command = Command::new(path);
        command
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .args(self.flags())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log.try_clone()?);
        let (child, writer, reader) = autobrowse_os::spawn_with_pipes(command)?;
        Ok((Process { child, profile, _log: log }, Cdp::over_pipes(writer, reader)))
    }
}

/// A process that is killed, or whose terminal closes, cannot remove its own.
fn remove_abandoned_profiles() {
    for entry in std::fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_name().to_string_lossy().starts_with(PROFILE_PREFIX)
            && autobrowse_os::is_own_dir(&path)
            && File::open(path.join(LOG)).is_ok_and(|log| log.try_lock().is_ok())
        {
            std::fs::remove_dir_all(path).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_features_join_ours() {
        let flags = Launch { args: vec!["--disable-features=Mine".into()], ..Launch::default() }.flags();
        let lists: Vec<_> = flags.iter().filter(|flag| flag.starts_with("--disable-features=")).collect();
        assert!(lists.len() == 1 && lists[0].contains("BackForwardCache") && lists[0].ends_with(",Mine"), "{lists:?}");
    }
}
