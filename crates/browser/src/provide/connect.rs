//! Connects to a browser that is already running.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use autobrowse_core::policy::{authority_of, is_loopback};
use chromiumoxide::cdp::browser_protocol::browser::GetVersionParams;
use serde_json::Value;
use tokio::task::AbortHandle;
use url::Url;

use super::pause_new;
use crate::{
    cdp::{Cdp, ROOT, text},
    error::{BrowserError, with_causes},
};

/// Chrome holds the handshake until its user allows the connection.
const CONNECT_LIMIT: Duration = Duration::from_secs(120);
/// Cloud services close a connection that stays silent during a long model call.
const HEARTBEAT: Duration = Duration::from_secs(60);

/// Keeps a connection open until it is dropped.
pub(crate) struct Task([AbortHandle; 2]);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.iter().for_each(AbortHandle::abort);
    }
}

/// Connects to a WebSocket address, an HTTP one that names it, or a local port. Errors show the host alone,
/// since the rest of the address may be a key.
pub(super) async fn to_endpoint(address: &str) -> Result<(Cdp, Task), BrowserError> {
    let address = address.parse::<u16>().map_or_else(|_| address.into(), |port| format!("http://127.0.0.1:{port}"));
    let url = Url::parse(&address).ok().filter(Url::has_host);
    let host = authority_of(url.as_ref());
    let failed = |cause: String| BrowserError::Connect { host: host.clone(), cause };
    let socket_url = match url {
        Some(url) if url.scheme().starts_with("http") => {
            socket_of(url).await.map_err(|error| failed(with_causes(&error.without_url())))?
        }
        Some(url) if url.scheme().starts_with("ws") => url.into(),
        _ => return Err(failed("it is not a ws://, wss:// or http:// address".into())),
    };
    let connected = tokio::time::timeout(CONNECT_LIMIT, Cdp::over_websocket(&socket_url)).await;
    let connected = connected.map_err(|_| failed("it did not answer".into()))?;
    let (cdp, connection) = connected.map_err(|error| failed(error.to_string().replace(&socket_url, &host)))?;
    let beating = cdp.clone();
    let heartbeat = tokio::spawn(async move {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            beating.send(ROOT, GetVersionParams::default());
        }
    });
    let task = Task([connection, heartbeat.abort_handle()]);
    cdp.call(ROOT, pause_new("page")).await?;
    Ok((cdp, task))
}

pub(super) fn is_local(address: &str) -> bool {
    Url::parse(address).ok().is_none_or(|url| is_loopback(&url))
}

async fn socket_of(mut url: Url) -> reqwest::Result<String> {
    url.set_path(&format!("{}/json/version", url.path().trim_end_matches('/')));
    let request = reqwest::Client::builder().timeout(CONNECT_LIMIT).build()?.get(url);
    let version: Value = request.send().await?.error_for_status()?.json().await?;
    Ok(text(&version, "webSocketDebuggerUrl").into())
}

/// Connects to the user's Chrome. Its `DevToolsActivePort` file may be stale, so only a connection is trusted.
pub(super) async fn to_running_chrome() -> Result<(Cdp, Task), BrowserError> {
    let home = directories::BaseDirs::new().map(|dirs| dirs.home_dir().to_owned()).unwrap_or_default();
    for folder in user_data_dirs(std::env::consts::OS, &home, |name| std::env::var_os(name).map(PathBuf::from)) {
        let file = std::fs::read_to_string(folder.join("DevToolsActivePort")).unwrap_or_default();
        if let [port, path, ..] = file.lines().collect::<Vec<_>>()[..]
            && let Ok(port) = port.trim().parse::<u16>()
            && let Ok(connected) = to_endpoint(&format!("ws://127.0.0.1:{port}{}", path.trim())).await
        {
            return Ok(connected);
        }
    }
    Err(BrowserError::NothingToAttach)
}

fn user_data_dirs(os: &str, home: &Path, variable: impl Fn(&str) -> Option<PathBuf>) -> Vec<PathBuf> {
    let under = |base: PathBuf, builds: [&str; 4]| builds.map(|build| base.join(build)).to_vec();
    match os {
        "macos" => under(
            home.join("Library/Application Support"),
            ["Google/Chrome", "Google/Chrome Beta", "Google/Chrome Canary", "Chromium"],
        ),
        "windows" => under(
            variable("LOCALAPPDATA").unwrap_or_else(|| home.join("AppData/Local")),
            [
                "Google/Chrome/User Data",
                "Google/Chrome Beta/User Data",
                "Google/Chrome SxS/User Data",
                "Chromium/User Data",
            ],
        ),
        _ => variable("CHROME_USER_DATA_DIR").map(|folder| vec![folder]).unwrap_or_else(|| {
            let config = variable("CHROME_CONFIG_HOME").or_else(|| variable("XDG_CONFIG_HOME"));
            under(
                config.unwrap_or_else(|| home.join(".config")),
                ["google-chrome", "google-chrome-beta", "google-chrome-unstable", "chromium"],
            )
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_has_its_own_folders() {
        let first =
            |os, set: &str| user_data_dirs(os, Path::new("/h"), |name| (name == set).then(|| "/v".into()))[0].clone();
        assert_eq!(first("linux", ""), Path::new("/h/.config/google-chrome"));
        assert_eq!(first("linux", "XDG_CONFIG_HOME"), Path::new("/v/google-chrome"));
        assert_eq!(first("linux", "CHROME_USER_DATA_DIR"), Path::new("/v"));
        assert_eq!(first("macos", ""), Path::new("/h/Library/Application Support/Google/Chrome"));
        assert_eq!(first("windows", "LOCALAPPDATA"), Path::new("/v/Google/Chrome/User Data"));
    }
}
