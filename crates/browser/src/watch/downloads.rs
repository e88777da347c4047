//! Downloads: each is waited for, and appears under its own name only when it is complete.

use std::{
    collections::HashMap,
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::LazyLock,
};

use autobrowse_core::outcome::Notice;
use regex::Regex;
use serde_json::Value;
use tokio::time::Instant;

use super::{Busy, State, after, frames::Phase};
use crate::{cdp::text, session::Downloads};

const START_LIMIT_MS: u64 = 5000;
const LIMIT_MS: u64 = 25_000;
/// How much of a file is read to tell whether it is a web page.
const SNIFFED_BYTES: u64 = 1 << 20;
/// The kinds of file that may be HTML. Many sites export a table for Excel or Word that way.
const MAY_BE_HTML: &[&str] = &["html", "htm", "xhtml", "xls", "doc", "txt"];

/// Whose files a browser's downloads are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Disk {
    Ours,
    /// The original stays.
    Users,
    /// The paths that it names mean nothing here, and are never opened.
    Remote,
}

struct Running {
    name: String,
    url: String,
    frame: String,
    until: Instant,
}

pub(crate) struct Transfers {
    pub to: Downloads,
    pub disk: Disk,
    running: HashMap<String, Running>,
    expected_until: Option<Instant>,
    /// Whether one began during this command.
    pub began: bool,
}

impl Transfers {
    pub fn new(to: Downloads, disk: Disk) -> Self {
        Self { to, disk, running: HashMap::new(), expected_until: None, began: false }
    }

    /// Notes that a download was asked for, unless it has begun already.
    pub fn expect(&mut self) {
        self.expected_until = (!self.began).then(|| after(START_LIMIT_MS));
    }

    pub fn forget_expected(&mut self) {
        self.began = false;
        self.expected_until = None;
    }

    pub(super) fn busy(&self) -> impl Iterator<Item = Busy> {
        let running = self
            .running
            .values()
            .map(|Running { name, until, .. }| Busy { until: *until, what: Some(format!("the download of {name}")) });
        running.chain(self.expected_until.map(|until| Busy { until, what: Some("a download to begin".into()) }))
    }
}

/// A site that has ended the session, or failed, sends a page where the file should be.
fn require_no_page(file: &Path, name: &str) -> io::Result<()> {
    static PAGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?is)^\x{feff}?\s*(<\?xml[^>]*>\s*|<!--.*?-->\s*)*<(!doctype\s+html|html|head|body)[\s>]")
            .expect("a valid pattern")
    });
    static PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?i)<input\b[^>]*\stype\s*=\s*["']?password"#).expect("a valid pattern"));
    let mut start = Vec::new();
    fs::File::open(file)?.take(SNIFFED_BYTES).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    let kind = Path::new(name).extension().map(|end| end.to_string_lossy().to_lowercase());
    let cause = match kind {
        _ if !start.trim_start_matches('\u{feff}').trim_start().starts_with('<') || !PAGE.is_match(&start) => {
            return Ok(());
        }
        _ if PASSWORD.is_match(&start) => "the site sent its sign-in page in the file's place. Sign in again",
        Some(kind) if !MAY_BE_HTML.contains(&kind.as_str()) => {
            "the site sent a web page in the file's place. Check that you are still signed in"
        }
        _ => return Ok(()),
    };
    Err(io::Error::other(cause))
}

impl State {
    /// A tab's reply that is no page is announced as a download only after its navigation has ended. If the browser
    /// shows it after all, that ends the wait.
    pub(super) fn expect_download_unless_page(&mut self, params: &Value) {
        let reply = &params["response"];
        let is_tabs = text(params, "type") == "Document" && self.tabs.by_target(text(params, "frameId")).is_some();
        if is_tabs && reply["status"] == 200 && text(reply, "mimeType") != "text/html" {
            self.downloads.expect();
        }
    }

    pub(super) fn download_event(&mut self, method: &str, params: &Value) -> bool {
        let guid = text(params, "guid");
        if method == "Browser.downloadWillBegin" {
            let frame = text(params, "frameId");
            if self.frames.get(frame).is_none() {
                return false;
            }
            self.frames.set_phase(frame, Phase::Idle);
            let name = self.gate.secrets.redact(text(params, "suggestedFilename"));
            let running =
                Running { name, url: text(params, "url").into(), frame: frame.into(), until: after(LIMIT_MS) };
            self.downloads.running.insert(guid.into(), running);
            self.leave_if_for_download(frame);
            self.downloads.expected_until = None;
            self.downloads.began = true;
            self.activity += 1;
            return true;
        }
        if text(params, "state") == "inProgress" {
            return self.downloads.running.contains_key(guid);
        }
        let Some(Running { name, url, frame, .. }) = self.downloads.running.remove(guid) else { return false };
        self.close_download_tab(&frame);
        let kept = match text(params, "state") {
            "completed" if self.downloads.disk == Disk::Remote => {
                Err("the browser runs on another machine; use a local browser for downloads".into())
            }
            "completed" => self.keep(Path::new(text(params, "filePath")), &name).map_err(|error| error.to_string()),
            _ => Err("it was interrupted before it was complete".into()),
        };
        kept.iter().for_each(|(path, bytes)| self.recorder.keep_download(&url, path, *bytes));
        self.notice(match kept {
            Ok((path, bytes)) => Notice::Download { path, bytes },
            Err(cause) => Notice::DownloadFailed { name, cause },
        });
        true
    }

    /// Copies the browser's file into the session's folder, beside any file of the same name.
    fn keep(&self, source: &Path, name: &str) -> io::Result<(PathBuf, u64)> {
        require_no_page(source, name)?;
        let mut arrived = fs::File::open(source)?;
        let folder = &self.downloads.to.0;
        fs::create_dir_all(folder)?;
        let mut copy =
            tempfile::Builder::new().permissions(autobrowse_os::file_permissions(false)).tempfile_in(folder)?;
        let bytes = io::copy(&mut arrived, &mut copy)?;
        if self.downloads.disk == Disk::Ours {
            fs::remove_file(source)?;
        }
        let name = Path::new(Path::new(name).file_name().unwrap_or("download".as_ref()));
        let (stem, extension) = (name.file_stem().unwrap_or_default().display(), name.extension());
        let mut path = folder.join(name);
        for number in 2.. {
            match copy.persist_noclobber(&path) {
                Ok(_) => break,
                Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => copy = taken.file,
                Err(failed) => return Err(failed.error),
            }
            path = folder.join(format!(
                "{stem} ({number}){}",
                extension.map(|end| format!(".{}", end.display())).unwrap_or_default()
            ));
        }
        Ok((path, bytes))
    }
}
