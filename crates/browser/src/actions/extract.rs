//! Rows of data, across pages.

use std::{collections::HashSet, time::Duration};

use autobrowse_core::{
    command::Extraction,
    extract::Rule,
    outcome::Notice,
    target::Target,
    text::{clip, count},
};
use serde_json::{Value, json};

use crate::{
    error::{CommandError, Result},
    patience::Patience,
    resolve::{Handle, Need},
    session::Session,
};

/// How many rows a model is shown; its answer cites them all by name.
const ROWS_SHOWN: usize = 20;

impl Session {
    pub(super) async fn extract(&mut self, extraction: &Extraction) -> Result<()> {
        let mut page = self.rows(extraction).await?;
        if page.is_empty() {
            self.discover().await;
            page = self.rows(extraction).await?;
        }
        let mut all = page.clone();
        let (mut pages, first_length) = (1, page.len());
        let mut seen = HashSet::from([json!(page).to_string()]);
        let mut next = extraction.next.clone();
        while let Some(target) = &mut next
            && let Some(link) = self.next_link(target, pages).await?
        {
            let stopped = |cause: String| CommandError::Pagination { pages, rows: all.len(), cause };
            if pages >= extraction.page_cap() {
                return Err(stopped("there are more; raise --max-pages".into()));
            }
            self.click_element(&link, 1, "").await?;
            let following = self.rows_other_than(extraction, &page).await?;
            if let Some(trouble) = self.page_trouble() {
                return Err(stopped(trouble));
            }
            let restarts = !following.starts_with(&page)
                && pages > 1
                && first_length > 0
                && following.starts_with(&all[..first_length]);
            if restarts || !seen.insert(json!(following).to_string()) {
                return Err(stopped(format!("{link} led to a page that was already read")));
            }
            // "Load more" keeps the rows that were there.
            let kept = if following.starts_with(&page) { page.len() } else { 0 };
            all.extend_from_slice(&following[kept..]);
            page = following;
            pages += 1;
        }
        let output = self.summary(extraction, &all, pages);
        self.outcome.data = Some(all.into());
        self.say(output)
    }

    async fn rows(&mut self, extraction: &Extraction) -> Result<Vec<Value>> {
        let fields = if extraction.fields.is_empty() {
            json!({ "text": Rule::from("::text") })
        } else {
            json!(extraction.fields)
        };
        let found = self.in_frames::<Vec<Value>>("extractRows", json!([extraction.rows, fields])).await;
        Ok(found.map_err(|error| error.about(&"a selector"))?.into_iter().flat_map(|(_, rows)| rows).collect())
    }

    /// The rows, once they are there and differ from the page before.
    async fn rows_other_than(&mut self, extraction: &Extraction, before: &[Value]) -> Result<Vec<Value>> {
        let mut patience = Patience::new(Duration::from_secs(4), Duration::from_secs(10));
        loop {
            self.still_loading().map_or(Ok(()), Err)?;
            let rows = self.rows(extraction).await?;
            if (rows != before && !rows.is_empty()) || self.page_trouble().is_some() || !patience.lasts(self).await {
                return Ok(rows);
            }
        }
    }

    /// A failure on the way to a page, which would make the list silently short.
    fn page_trouble(&self) -> Option<String> {
        let own_site = |url: &str| {
            url::Url::parse(url).is_ok_and(|url| self.url().starts_with(&url.origin().ascii_serialization()))
        };
        let notices = self.watch.state().notices.clone();
        let is_fatal = |notice: &&Notice| match notice {
            Notice::HttpError { url, page, .. } | Notice::RequestFailed { url, page, .. } => *page || own_site(url),
            Notice::Blocked { page, .. } => *page,
            Notice::WriteStopped { .. } => true,
            _ => false,
        };
        notices.iter().find(is_fatal).map(Notice::to_string)
    }

    /// The control that leads on, if there is one. A ref is swapped for a target that outlives its page.
    async fn next_link(&mut self, target: &mut Target, page: u32) -> Result<Option<Handle>> {
        let handles = self.matches(target).await?.handles;
        let shown: Vec<_> = handles.into_iter().filter(|handle| handle.shown).collect();
        let name = |handle: &Handle| handle.brief.split(" @e").next().map(String::from);
        // A pager often stands both above and below the list.
        if shown.iter().any(|handle| name(handle) != name(&shown[0])) {
            self.resolve(target, Need::default()).await?;
        }
        let Some(link) = shown.into_iter().next() else { return Ok(None) };
        if page == 1 {
            self.involve(&link).await?;
            if target.is_ref() {
                let (role, name): (String, String) = self.on(&link, "roleAndName", json!([])).await?;
                *target = Target::role(&role, &name);
            }
        }
        Ok(self.on::<bool>(&link, "leadsOn", json!([])).await?.then_some(link))
    }

    fn summary(&self, extraction: &Extraction, rows: &[Value], pages: u32) -> String {
        let mut lines = vec![format!("{} from {}", count(rows.len(), "row"), count(pages as usize, "page"))];
        if rows.is_empty() {
            lines[0] += &format!(
                ": nothing visible matches {}. Unless the list is really empty, check it with `get html`",
                extraction.rows
            );
        } else if let Some(next) = extraction.next.as_ref().filter(|_| pages == 1) {
            lines[0] += &format!(" (the only one: no usable {next})");
        }
        let unmatched =
            extraction.fields.keys().filter(|name| !rows.is_empty() && rows.iter().all(|row| row[name].is_null()));
        lines.extend(unmatched.map(|name| format!("The rule for `{name}` matched nothing in any row.")));
        let shown = if self.options.is_guarded { ROWS_SHOWN } else { usize::MAX };
        let secrets = self.secrets();
        lines.extend(
            rows.iter().take(shown).map(|row| clip(&secrets.redact(&row.to_string()), shown.saturating_mul(20)).into()),
        );
        lines.extend((rows.len() > shown).then(|| format!("[… {} not shown]", count(rows.len() - shown, "more row"))));
        lines.join("\n")
    }
}
