//! What a program asks of the page, beside commands. Every text comes without secrets.

use autobrowse_core::{api::Label, element::Element, target::Target};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{error::Result, resolve::Need, session::Session, still::Stillness};

#[derive(Clone, Debug, Deserialize)]
pub struct Candidate {
    pub element: Element,
    /// The positions of the locators that match this element alone.
    pub located: Vec<usize>,
}

impl Session {
    /// What a function of the page script gives in each frame.
    async fn in_each<T: serde::de::DeserializeOwned>(&mut self, function: &str, arguments: Value) -> Result<Vec<T>> {
        let found = self.bounded(async |session| session.in_frames::<Value>(function, arguments).await).await?;
        let secrets = self.secrets();
        Ok(found.iter().filter_map(|(_, value)| secrets.redact_into(value)).collect())
    }

    /// What a function of the page script finds in any frame.
    pub(crate) async fn found_by<T: serde::de::DeserializeOwned>(
        &mut self,
        function: &str,
        arguments: Value,
    ) -> Option<T> {
        self.in_each::<Option<T>>(function, arguments).await.ok()?.into_iter().flatten().next()
    }

    /// All that a function of the page script lists, over all frames.
    pub(crate) async fn listed_by<T: serde::de::DeserializeOwned>(
        &mut self,
        function: &str,
        arguments: Value,
    ) -> Result<Vec<T>> {
        Ok(self.in_each::<Vec<T>>(function, arguments).await?.into_iter().flatten().collect())
    }

    /// How many matches a person sees.
    pub async fn count_visible(&mut self, target: &Target) -> Result<usize> {
        let counts = self.in_each::<usize>("countVisible", json!([target])).await;
        Ok(counts.map_err(|error| error.about(target))?.into_iter().sum())
    }

    /// How many matches are drawn, also behind a modal dialog.
    pub async fn count_drawn(&mut self, target: &Target) -> Result<usize> {
        let counts = self.in_each::<usize>("countDrawn", json!([target])).await;
        Ok(counts.map_err(|error| error.about(target))?.into_iter().sum())
    }

    /// How many matches an action would have to choose from.
    pub async fn count_usable(&mut self, target: &Target) -> Result<usize> {
        let found = self.bounded(async |session| session.matches(target).await).await?;
        Ok(if found.handles.iter().any(|handle| handle.shown) { found.count } else { 0 })
    }

    /// Whether anything matches, even if it is hidden.
    pub async fn has_match(&mut self, target: &Target) -> bool {
        self.bounded(async |session| session.matches(target).await).await.is_ok_and(|found| found.count > 0)
    }

    /// Looks for closed shadow roots and listeners, which targets do not find until then.
    pub async fn look_closer(&mut self) {
        self.whole_page().await.ok();
    }

    /// The text of the page, or of all that the target matches, without what fields hold.
    pub async fn visible_text(&mut self, within: Option<&Target>) -> Result<String> {
        if within.is_some() {
            return Ok(self.in_each::<String>("visibleText", json!([within])).await?.join("\n"));
        }
        self.bounded(async |session| {
            let top = session.top().await?;
            session.read_text(&top, None).await
        })
        .await
    }

    /// The text of the page's main content, on one line.
    pub async fn main_text(&mut self) -> String {
        let main = self.visible_text(Some(&Target::css("main, [role=main]"))).await.unwrap_or_default();
        let text = if main.trim().is_empty() { self.visible_text(None).await.unwrap_or_default() } else { main };
        autobrowse_core::text::one_line(&text)
    }

    /// Whether `extract` would find any row.
    pub async fn has_rows(&mut self, rows: &Target) -> Result<bool> {
        let found = self.in_each::<bool>("hasRows", json!([rows])).await;
        Ok(found.map_err(|error| error.about(rows))?.contains(&true))
    }

    /// The distinct values that stand between a label's words.
    pub async fn values_at(&mut self, label: &Label) -> Result<Vec<String>> {
        let mut stillness = Stillness::new();
        loop {
            self.bounded(async |session| stillness.look(session).await).await?;
            let values = self.listed_by("valuesAt", json!([label])).await?;
            if stillness.accepts(&values)? {
                return Ok(values);
            }
        }
    }

    /// Whether a timer that the last input started is still to run.
    pub async fn has_late_timers(&mut self) -> bool {
        self.in_each("hasLateTimers", json!([])).await.is_ok_and(|answers| answers.contains(&true))
    }

    /// The names of the links and buttons that stand just below a list.
    pub async fn controls_below(&mut self, rows: &Target) -> Vec<String> {
        self.listed_by("controlsBelow", json!([rows])).await.unwrap_or_default()
    }

    /// CSS for the one element that shows exactly this text, if its author named it.
    pub async fn selector_of_text(&mut self, text: &str) -> Option<String> {
        self.found_by("selectorOfText", json!([text])).await
    }

    /// What the queries match, each with the locators that match it alone.
    pub async fn survey(&mut self, queries: &[Target], locators: &[Target]) -> Result<Vec<Candidate>> {
        self.listed_by("survey", json!([queries, locators])).await
    }

    /// `enabled`, `options`, or `attribute` with its name.
    pub async fn property(&mut self, target: &Target, property: &str, attribute: &str) -> Result<Value> {
        let mut value = self
            .bounded(async |session| {
                let handle = session.resolve(target, Need::HIDDEN_TOO).await?;
                session.on(&handle, "stateProperty", json!([property, attribute])).await
            })
            .await?;
        self.secrets().redact_json(&mut value);
        Ok(value)
    }

    /// Whether the one match is on the page, and takes no room only because it holds nothing.
    pub async fn is_blank(&mut self, target: &Target) -> bool {
        let blank = self.bounded(async |session| match &session.matches(target).await?.handles[..] {
            [handle] => session.on(handle, "isBlank", json!([])).await,
            _ => Ok(false),
        });
        blank.await.unwrap_or(false)
    }

    /// The column headers of the table that holds these rows.
    pub async fn headers_of(&mut self, rows: &Target) -> Vec<String> {
        self.found_by("headersOf", json!([rows])).await.unwrap_or_default()
    }

    /// CSS for the rows of the one table that has most of these headers.
    pub async fn rows_under(&mut self, headers: &[String]) -> Option<String> {
        self.found_by("rowsUnder", json!([headers])).await
    }

    /// The page's alerts and messages, good or bad.
    pub async fn announcements(&mut self) -> Vec<String> {
        self.listed_by("announcements", json!([])).await.unwrap_or_default()
    }

    /// The buttons of the layer that covers the target.
    pub async fn buttons_over(&mut self, target: &Target) -> Vec<Element> {
        self.listed_by("buttonsOver", json!([target])).await.unwrap_or_default()
    }
}
