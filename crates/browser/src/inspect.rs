//! What verifiers, replays and profiles ask of a session, beside commands.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use autobrowse_core::{element::Element, target::Target};
use base64::{Engine, prelude::BASE64_STANDARD};
use chromiumoxide::cdp::{
    browser_protocol::page::{CaptureScreenshotParams, StartScreencastFormat, StartScreencastParams},
    js_protocol::runtime::EvaluateParams,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    cdp::{Cdp, ROOT, text},
    error::{BrowserError, CommandError, Result},
    observe::Reading,
    provide::Place,
    session::Session,
    world::result_of,
};

const LIMIT: Duration = Duration::from_secs(10);

/// Cookies, session cookies included, and the local storage of each origin.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StorageState {
    pub cookies: Vec<Value>,
    pub origins: BTreeMap<String, BTreeMap<String, String>>,
}

impl StorageState {
    pub(crate) async fn restore_cookies(&self, cdp: &Cdp, context: Option<&str>) -> Result<(), BrowserError> {
        let mut cookies = self.cookies.clone();
        for cookie in cookies.iter_mut().filter(|cookie| cookie["session"] == true).filter_map(Value::as_object_mut) {
            cookie.remove("expires");
        }
        let mut params = in_context(context);
        params["cookies"] = cookies.into();
        cdp.call_raw(ROOT, "Storage.setCookies", params).await.map(drop)
    }
}

fn in_context(context: Option<&str>) -> Value {
    context.map_or_else(|| json!({}), |id| json!({ "browserContextId": id }))
}

/// Which elements might be the one that a recorded step used.
#[derive(Debug, Default, Serialize)]
pub struct Search {
    pub roles: Vec<String>,
    /// Texts that an element of those roles, or its row, must hold.
    pub containing: Vec<String>,
    pub locators: Vec<Target>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Candidate {
    pub element: Element,
    /// The positions of the locators that match this element alone.
    pub located: Vec<usize>,
}

#[derive(Debug, Deserialize)]
pub struct Pager {
    pub role: String,
    pub name: String,
}

impl Session {
    /// Bounds a look at a page that may be blocked by a dialog or a script.
    async fn bounded<T>(&mut self, look: impl AsyncFnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if let Some(dialog) = self.tab()?.dialog {
            return Err(CommandError::DialogOpen(dialog.text));
        }
        let result = tokio::time::timeout(LIMIT, look(self)).await;
        result.unwrap_or_else(|_| Err(self.still_loading().unwrap_or(CommandError::Unresponsive)))
    }

    /// The whole page as snapshot lines, without secrets.
    pub async fn lines(&mut self) -> Result<Vec<String>> {
        self.bounded(async |session| {
            let top = session.top().await?;
            Ok(session.read_page(&top, None, Reading::Lines).await?.lines)
        })
        .await
    }

    /// Whether the page shows the text, outside the values of its fields.
    pub async fn shows_text(&mut self, text: &str) -> Result<bool> {
        Ok(autobrowse_core::snapshot::shows(&self.lines().await?, text))
    }

    /// Evaluates JavaScript in the page's own world. No command reaches this: it is for checks, and for people.
    pub async fn evaluate(&mut self, expression: &str) -> Result<Value> {
        self.bounded(async |session| {
            let evaluate = EvaluateParams {
                return_by_value: Some(true),
                await_promise: Some(true),
                ..EvaluateParams::new(expression)
            };
            let mut value = result_of(session.cdp().call(&session.tab()?.session, evaluate)).await?["value"].take();
            session.secrets().redact_json(&mut value);
            Ok(value)
        })
        .await
    }

    /// The candidates in all frames.
    pub async fn survey(&mut self, search: &Search) -> Result<Vec<Candidate>> {
        let found =
            self.bounded(async |session| session.in_frames::<Vec<Candidate>>("survey", json!([search])).await).await?;
        Ok(found.into_iter().flat_map(|(_, candidates)| candidates).collect())
    }

    /// What a function of the page script finds in any frame.
    async fn found_by<T: DeserializeOwned>(&mut self, function: &str, argument: Value) -> Option<T> {
        let found = self.bounded(async |session| session.in_frames::<Option<T>>(function, argument).await).await;
        found.ok()?.into_iter().find_map(|(_, found)| found)
    }

    /// Where the page shows a text or a list of rows; see `places.js`.
    pub async fn place_of(&mut self, value: &Value) -> Option<Value> {
        self.found_by("placeOf", json!([value])).await
    }

    /// The column headers of the table that holds these rows.
    pub async fn headers_of(&mut self, rows: &Target) -> Vec<String> {
        self.found_by("headersOf", json!([rows])).await.unwrap_or_default()
    }

    /// CSS for the rows of the one table that has most of these headers.
    pub async fn rows_under(&mut self, headers: &[String]) -> Option<String> {
        self.found_by("rowsUnder", json!([headers])).await
    }

    /// The page's own way to the next page of a list, if there is a next page.
    pub async fn pager(&mut self) -> Option<Pager> {
        self.found_by("pager", json!([])).await
    }

    /// The error messages that the page shows.
    pub async fn complaints(&mut self) -> Option<String> {
        let said: String = self.found_by("complaints", json!([])).await?;
        Some(self.secrets().redact(&said))
    }

    /// The ref of one of several matches, counted from 0.
    pub async fn nth(&mut self, target: &Target, index: usize) -> Option<u32> {
        self.found_by("nthRef", json!([target, index])).await
    }

    /// Whether any match of the target is on the page for a person.
    pub async fn shows(&mut self, target: &Target) -> bool {
        self.matches(target).await.is_ok_and(|found| found.handles.iter().any(|handle| handle.shown))
    }

    /// Takes over a sign-in that another session made.
    pub async fn adopt(&mut self, storage: &StorageState) -> Result<()> {
        let context = self.watch.state().context.clone();
        storage.restore_cookies(self.cdp(), context.as_deref()).await?;
        self.in_frames::<Value>("restoreStorage", json!([storage.origins, true])).await.map(drop)
    }

    /// Asks for a screenshot now. The future saves it, and needs the session no longer.
    pub async fn capture(&mut self, path: PathBuf) -> Result<impl Future<Output = Result<()>> + use<>> {
        if self.secrets().iter().next().is_some() {
            self.lines().await?;
        }
        if self.shows_secret {
            return Err(CommandError::SecretOnScreen);
        }
        let quick = CaptureScreenshotParams { optimize_for_speed: Some(true), ..CaptureScreenshotParams::default() };
        let reply = self.cdp().call(&self.tab()?.session, quick);
        Ok(async move {
            let reply = tokio::time::timeout(LIMIT, reply).await.map_err(|_| CommandError::Unresponsive)??;
            save(&path, text(&reply, "data")).map_err(|source| BrowserError::File { path, source }.into())
        })
    }

    /// Saves the current tab's frames as JPEG files named by the milliseconds since now.
    pub fn record(&mut self, folder: PathBuf) -> Result<()> {
        let started = std::time::Instant::now();
        let keep =
            move |frame: &str| drop(save(&folder.join(format!("{:08}.jpg", started.elapsed().as_millis())), frame));
        self.watch.state().on_frame = Some(Box::new(keep));
        let jpeg = StartScreencastParams {
            format: Some(StartScreencastFormat::Jpeg),
            quality: Some(70),
            ..Default::default()
        };
        self.cdp().send(&self.tab()?.session, jpeg);
        Ok(())
    }

    /// The signed-in state, laid over the one that the session started from.
    pub async fn storage(&mut self) -> Result<StorageState> {
        let context = self.watch.state().context.clone();
        let cookies =
            self.cdp().call_raw(ROOT, "Storage.getCookies", in_context(context.as_deref())).await?["cookies"].take();
        let mut origins =
            self.options.storage.iter().flat_map(|storage| storage.origins.clone()).collect::<BTreeMap<_, _>>();
        let open =
            self.bounded(async |session| session.in_frames::<BTreeMap<_, _>>("savedStorage", json!([])).await).await;
        origins.extend(open.into_iter().flatten().flat_map(|(_, saved)| saved));
        Ok(StorageState { cookies: serde_json::from_value(cookies).unwrap_or_default(), origins })
    }

    pub fn has_tabs(&self) -> bool {
        self.is_alive() && self.tab().is_ok()
    }

    /// Where a person can watch a cloud browser.
    pub async fn live_view(&self) -> Option<String> {
        match &self.browser.place {
            Place::Rented { lease, .. } => lease.live_view().await,
            _ => None,
        }
    }
}

fn save(path: &Path, base64: &str) -> std::io::Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    std::fs::write(path, BASE64_STANDARD.decode(base64).map_err(std::io::Error::other)?)
}
