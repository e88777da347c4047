//! Rows of data, across pages and scrolling. A list that cannot be read whole is an error.

use std::{
    collections::{BTreeMap, HashSet},
    time::Duration,
};

use autobrowse_core::{
    command::{Extraction, Press},
    extract::Rule,
    outcome::Notice,
    target::Target,
    text::{clip, count},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    error::{CommandError, Obstacle, Result},
    patience::Patience,
    resolve::{Handle, Need},
    session::Session,
    still::Stillness,
};

/// How many rows a model is shown; its answer cites them all by name.
const ROWS_SHOWN: usize = 20;

/// The rows that one frame has drawn.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Drawn {
    values: Vec<Value>,
    /// Where each row stands in the whole list. Empty if the rows are simply in order.
    places: Vec<(i64, i64)>,
    is_windowed: bool,
}

#[derive(Deserialize)]
struct Pager {
    #[serde(rename = "ref")]
    reference: u32,
    test: usize,
}

/// How a list leads on. It is settled on the first page, so that two pagers never take turns.
enum Way {
    Undecided,
    Named(Target),
    /// By the page script's test of this number.
    Found(usize),
    Scrolling,
    None,
}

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
        let first_records = if extraction.turns_pages() { self.records(extraction, &page).await? } else { Vec::new() };
        let mut met: HashSet<_> = first_records.iter().flatten().cloned().collect();
        let mut way = if extraction.turns_pages() { Way::Undecided } else { Way::None };
        while !page.is_empty() && extraction.limit.is_none_or(|limit| all.len() < limit) {
            let stopped = |cause: String| CommandError::Pagination { pages, rows: all.len(), cause };
            let Some(following) = self.next_page(extraction, &mut way, &page).await? else { break };
            if let Some(trouble) = self.page_trouble() {
                return Err(stopped(trouble));
            }
            if pages >= extraction.page_cap() {
                return Err(stopped("there are more; raise --max-pages".into()));
            }
            if following.is_empty() {
                return Err(stopped("the next page has no rows".into()));
            }
            let restarts = !following.starts_with(&page) && pages > 1 && following.starts_with(&all[..first_length]);
            if restarts || !seen.insert(json!(following).to_string()) {
                return Err(stopped("the pager led to a page that was already read".into()));
            }
            // "Load more" keeps the rows that were there.
            let records = self.records(extraction, &following).await?;
            // Pinned rows head every page.
            let pinned =
                records.iter().zip(&first_records).take_while(|(own, first)| own.is_some() && own == first).count();
            let kept = if following.starts_with(&page) { page.len() } else { pinned };
            let repeats = records.into_iter().skip(kept).flatten().filter(|record| !met.insert(record.clone())).count();
            if repeats > 0 {
                return Err(stopped(format!(
                    "the next page repeats {} of earlier pages, so the site's order shifts, and others may be left out. Sort the list first",
                    count(repeats, "row")
                )));
            }
            all.extend_from_slice(&following[kept..]);
            page = following;
            pages += 1;
        }
        all.truncate(extraction.limit.unwrap_or(usize::MAX));
        let is_read_on = !matches!(way, Way::None) || extraction.limit == Some(all.len());
        let leaves_more = self.options.observes && !is_read_on && self.pager(&extraction.rows, None).await?.is_some();
        let output = self.summary(extraction, &all, pages, leaves_more);
        (self.outcome.data, self.outcome.pages) = (Some(all.into()), pages);
        self.say(output)
    }

    /// What identifies the record of each of these rows. Empty for a list that is not drawn whole.
    async fn records(&mut self, extraction: &Extraction, rows: &[Value]) -> Result<Vec<Option<String>>> {
        let found = self.in_frames::<Vec<Option<String>>>("recordsOf", json!([extraction.rows])).await?;
        let records: Vec<_> = found.into_iter().flat_map(|(_, records)| records).collect();
        Ok(if records.len() == rows.len() { records } else { Vec::new() })
    }

    /// The rows after the next step through the list, or `None` at its end.
    async fn next_page(
        &mut self,
        extraction: &Extraction,
        way: &mut Way,
        page: &[Value],
    ) -> Result<Option<Vec<Value>>> {
        if matches!(way, Way::Undecided) {
            *way = self.way_on(extraction).await?;
        }
        let link = match way {
            Way::Named(target) => self.named_link(target).await?,
            Way::Found(test) => self.pager(&extraction.rows, Some(*test)).await?.map(|(link, _)| link),
            Way::Scrolling if self.scroll_list(extraction, "end").await? => {
                let following = self.rows(extraction).await?;
                return Ok((following != page || self.page_trouble().is_some()).then_some(following));
            }
            _ => None,
        };
        let Some(link) = link else { return Ok(None) };
        match self.click_element(&link, &Press::default(), "").await {
            // A banner lies over the foot of many a page. The keyboard gets past it, and agrees to nothing.
            Err(CommandError::Obstacle { obstacle: Obstacle::Covered(_), .. })
                if self.on(&link, "takesFocus", json!([])).await? =>
            {
                self.begin_effects();
                self.stroke("Enter").await?;
                self.settle().await?;
            }
            clicked => clicked?,
        }
        self.rows_other_than(extraction, page).await.map(Some)
    }

    async fn way_on(&mut self, extraction: &Extraction) -> Result<Way> {
        if let Some(next) = &extraction.next
            && let Some(link) = self.named_link(next).await?
        {
            self.involve(&link).await?;
            // A ref is swapped for a target that outlives its page.
            let (role, name): (String, String) = self.on(&link, "roleAndName", json!([])).await?;
            return Ok(Way::Named(if next.is_ref() { Target::role(&role, &name) } else { next.clone() }));
        }
        Ok(match self.pager(&extraction.rows, None).await? {
            _ if !extraction.finds_pager => Way::None,
            Some((_, test)) => Way::Found(test),
            None => Way::Scrolling,
        })
    }

    async fn pager(&mut self, rows: &Target, test: Option<usize>) -> Result<Option<(Handle, usize)>> {
        let found = self.in_frames::<Option<Pager>>("pagerOf", json!([rows, test])).await?;
        let Some(Pager { reference, test }) = found.into_iter().find_map(|(_, pager)| pager) else { return Ok(None) };
        Ok(Some((self.resolve(&Target::reference(reference), Need::default()).await?, test)))
    }

    /// The control that leads on, if it is there and can be used.
    async fn named_link(&mut self, target: &Target) -> Result<Option<Handle>> {
        let handles = self.matches(target).await?.handles;
        let shown: Vec<_> = handles.into_iter().filter(|handle| handle.shown).collect();
        // A pager often stands both above and below the list.
        if shown.iter().any(|handle| handle.name != shown[0].name) {
            self.resolve(target, Need::default()).await?;
        }
        let Some(link) = shown.into_iter().next() else { return Ok(None) };
        Ok(self.on::<bool>(&link, "leadsOn", json!([])).await?.then_some(link))
    }

    async fn drawn_rows(&mut self, extraction: &Extraction) -> Result<Vec<Drawn>> {
        let fields = if extraction.fields.is_empty() {
            json!({ "text": Rule::from("::text") })
        } else {
            json!(extraction.fields)
        };
        let mut stillness = Stillness::new();
        loop {
            stillness.look(self).await?;
            let found = self.in_frames::<Drawn>("extractRows", json!([extraction.rows, fields])).await;
            let found = found.map_err(|error| error.about(&format!("the list {}", extraction.rows)))?;
            let drawn: Vec<_> = found.into_iter().map(|(_, drawn)| drawn).collect();
            if stillness.accepts(&drawn)? {
                return Ok(drawn);
            }
        }
    }

    /// The rows of this page. A list that draws only those in sight is scrolled through.
    async fn rows(&mut self, extraction: &Extraction) -> Result<Vec<Value>> {
        let mut frames = self.drawn_rows(extraction).await?;
        if frames.iter().all(|drawn| drawn.places.is_empty()) {
            return Ok(frames.into_iter().flat_map(|drawn| drawn.values).collect());
        }
        let is_windowed = frames.iter().any(|drawn| drawn.is_windowed);
        if is_windowed && self.scroll_list(extraction, "start").await? {
            frames = self.drawn_rows(extraction).await?;
        }
        let mut placed = BTreeMap::<(i64, i64), Value>::new();
        loop {
            for (place, row) in frames.into_iter().flat_map(|drawn| drawn.places.into_iter().zip(drawn.values)) {
                // With pinned columns, a row comes in two halves.
                let known = placed.entry(place).or_insert_with(|| row.clone());
                let filled =
                    row.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null() && *value != "");
                filled.for_each(|(name, value)| known[name] = value.clone());
            }
            let has_enough = extraction.limit.is_some_and(|limit| placed.len() >= limit);
            if !is_windowed || has_enough || !self.scroll_list(extraction, "on").await? {
                return Ok(placed.into_values().collect());
            }
            frames = self.drawn_rows(extraction).await?;
        }
    }

    /// Returns whether the list moved, once what that set off has landed.
    async fn scroll_list(&mut self, extraction: &Extraction, to: &str) -> Result<bool> {
        self.await_effects();
        let moved = self.in_frames::<bool>("scrollList", json!([extraction.rows, to])).await?;
        let has_moved = moved.into_iter().any(|(_, has_moved)| has_moved);
        self.is_unsettled = has_moved;
        self.settle().await.map(|()| has_moved)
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

    fn summary(&self, extraction: &Extraction, rows: &[Value], pages: u32, leaves_more: bool) -> String {
        let mut lines = vec![format!("{} from {}", count(rows.len(), "row"), count(pages as usize, "page"))];
        if rows.is_empty() {
            lines[0] += &format!(
                ": nothing visible matches {}. Unless the list is really empty, check it with `get html`",
                extraction.rows
            );
        } else if leaves_more {
            lines[0] += ". The list has a next page, which was not read: add --all to read every page";
        } else if let Some(next) = extraction.next.as_ref().filter(|_| pages == 1) {
            lines[0] += &format!(" (the only one: no usable {next})");
        }
        let unmatched =
            extraction.fields.keys().filter(|name| !rows.is_empty() && rows.iter().all(|row| row[name].is_null()));
        lines.extend(unmatched.map(|name| format!("The rule for `{name}` matched nothing in any row.")));
        let shown = if self.options.is_guarded { ROWS_SHOWN } else { usize::MAX };
        let secrets = self.secrets();
        let line = |row: &Value| {
            let whole = secrets.redact(&row.to_string());
            match clip(&whole, shown.saturating_mul(20)) {
                cut if cut == whole => whole.clone(),
                cut => format!("{cut} [cut here, but whole in the result]"),
            }
        };
        lines.extend(rows.iter().take(shown).map(line));
        lines.extend((rows.len() > shown).then(|| format!("[… {} not shown]", count(rows.len() - shown, "more row"))));
        lines.join("\n")
    }
}
