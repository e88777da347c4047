//! Reading values and lists from the page, and making the answer from them.

use std::sync::LazyLock;

use autobrowse_core::{
    answer::{convert, number_in, plain, type_problem},
    command::{Command, Extraction, Property},
    skill::{Action, Binding, Listing, Place},
    snapshot::plain_text,
    target::Target,
    text::one_line,
};
use regex::{Captures, Regex};
use serde_json::{Map, Value};

use super::{Flow, Halt, Player, patience};

/// Replays are not held to the cap that keeps an agent from wandering.
const MAX_PAGES: u32 = 1000;

static SAYS_EMPTY: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?im)\bno\b.{0,40}\b(results?|match\w*|found|items?|records?|rows?|entries|data|yet)\b|\bnothing (was |is )?(found|match\w*|to (show|see|display)|here|yet)\b|\bfound nothing\b|\b(is|are) empty\b|^0 \w+";
    Regex::new(source).expect("a valid pattern")
});

fn parsed(text: &str) -> Flow<Target> {
    text.parse().map_err(|error| Halt::Failed(format!("{error}")))
}

/// Where each recorded column is now; `None` if that cannot be told. A header may be reworded in its place.
fn columns_now(recorded: &[String], found: &[String]) -> Option<Vec<usize>> {
    let is_in_place = found.len() == recorded.len()
        && recorded.iter().zip(found).all(|(old, new)| old == new || !(found.contains(old) || recorded.contains(new)));
    let place = |(index, header): (usize, &String)| {
        if is_in_place { Some(index) } else { found.iter().position(|other| other == header) }
    };
    recorded.iter().enumerate().map(place).collect()
}

/// The rows below a table's header, with their cells in the columns that the header had in training.
fn in_recorded_order(text: &str, header: &str) -> Option<String> {
    let cells = |line: &str| line.split(" | ").map(String::from).collect::<Vec<_>>();
    let (recorded, mut rows) = (cells(header), text.lines().map(cells));
    let is_header = |found: &Vec<String>| found.iter().any(|cell| recorded.contains(cell));
    let columns = rows.by_ref().filter(is_header).find_map(|found| columns_now(&recorded, &found))?;
    let reordered = |row: Vec<String>| columns.iter().map(|&at| row.get(at).cloned()).collect::<Option<Vec<_>>>();
    Some(rows.filter_map(reordered).map(|row| row.join(" | ")).collect::<Vec<_>>().join("\n"))
}

impl Player<'_> {
    pub(super) async fn read_value(&mut self, index: usize, into: &str, place: &Place) -> Flow {
        let mut waiting = patience();
        let value = loop {
            let text = plain_text(&self.session.lines().await.map_err(|error| Halt::Failed(error.to_string()))?);
            let text = place.header.as_ref().map_or(Some(text.clone()), |header| in_recorded_order(&text, header));
            if let Some(value) =
                place.pattern.as_ref().zip(text).and_then(|(pattern, text)| self.values.read(pattern, &text))
            {
                break value;
            }
            if (place.pattern.is_none() || waiting.elapsed().as_millis() > 800)
                && let Some(value) = self.read_element(place).await
            {
                if place.pattern.is_some() {
                    self.result
                        .repairs
                        .push(format!("the label of {into} has changed, so it is read from its element"));
                    self.skill.steps[index].action =
                        Action::Read { into: into.into(), place: Place { pattern: None, ..place.clone() } };
                }
                break value;
            }
            if !waiting.lasts(self.session).await {
                self.require_not_refused(Some(index)).await?;
                return Err(Halt::Failed("the page does not show it, or shows several".into()));
            }
        };
        self.values.inputs.set(into, &value);
        self.read.insert(into.into(), value.into());
        Ok(())
    }

    async fn read_element(&mut self, place: &Place) -> Option<String> {
        let target = place.element.as_ref()?.parse().ok()?;
        self.session.nth(&target, 0).await?;
        let shown = self.require(&Command::Get { property: Property::Text, target: Some(target) }).await.ok()?;
        self.values.read(place.within.as_deref().unwrap_or("{{?}}"), &one_line(&shown.output))
    }

    pub(super) async fn extract(&mut self, index: usize, recorded: &Listing) -> Flow {
        let mut listing = recorded.clone();
        let mut waiting = patience();
        let (has_rows, total) = loop {
            let has_rows = self.session.shows(&parsed(&listing.rows)?).await;
            let text = if has_rows && listing.total.is_none() {
                String::new()
            } else {
                plain_text(&self.session.lines().await.unwrap_or_default())
            };
            let total =
                listing.total.as_ref().and_then(|pattern| number_in(&self.values.read(pattern, &text)?)?.as_u64());
            let is_ready = !self.session.is_busy();
            if !has_rows
                && let Some(rows) = self.session.rows_under(&listing.headers).await.filter(|rows| *rows != listing.rows)
                && self.session.shows(&parsed(&rows)?).await
            {
                listing.rows = rows;
                continue;
            }
            // Words such as "no results" may stand in until the rows arrive, or until hidden ones are shown.
            let may_trust_words = !has_rows
                && total.is_none()
                && waiting.elapsed().as_millis() > 800
                && self.session.nth(&parsed(&listing.rows)?, 0).await.is_none();
            if is_ready && (has_rows || total == Some(0) || (may_trust_words && self.says_empty().await)) {
                break (has_rows, total);
            }
            if !waiting.lasts(self.session).await {
                // An imported skill knows nothing about its pages, and a table may be there with no rows in it.
                if self.skill.domains.is_none()
                    || (total.is_none()
                        && (self.says_empty().await || self.session.rows_under(&listing.headers).await.is_some()))
                {
                    break (false, None);
                }
                return Err(Halt::Failed("no row matches, and the page does not say that the list is empty".into()));
            }
        };
        let rows = if has_rows { self.all_rows(&mut listing, total).await? } else { Vec::new() };
        if listing != *recorded {
            self.result.repairs.push(format!("the list {} has moved or changed", listing.into));
            self.skill.steps[index].action = Action::Extract(listing.clone());
        }
        self.read.insert(listing.into, rows.into());
        Ok(())
    }

    /// Whether the page's main content says that there is nothing to list. Footers and menus say all sorts of things.
    async fn says_empty(&mut self) -> bool {
        let main = self.session.execute(&Command::Get { property: Property::Markdown, target: None }).await;
        main.is_ok() && SAYS_EMPTY.is_match(&main.output)
    }

    async fn all_rows(&mut self, listing: &mut Listing, total: Option<u64>) -> Flow<Vec<Value>> {
        let rows = parsed(&listing.rows)?;
        if !listing.headers.is_empty() {
            let found = self.session.headers_of(&rows).await;
            let changed = || Halt::Failed(format!("the table's columns have changed to: {}", found.join(", ")));
            let columns = columns_now(&listing.headers, &found).ok_or_else(changed)?;
            if columns.iter().enumerate().any(|(old, new)| old != *new) {
                move_columns(listing, &columns).ok_or_else(changed)?;
                listing.headers.clone_from(&found);
            }
        }
        let recorded_next = listing.next.as_deref().map(parsed).transpose()?;
        let next = match recorded_next {
            _ if !listing.all_pages => None,
            Some(next) if self.session.nth(&next, 0).await.is_some() => Some(next),
            _ => self.session.pager().await.map(|pager| Target::role(&pager.role, &pager.name)),
        };
        let fields = listing.fields.iter().map(|(name, rule)| (name.clone(), rule.as_str().into())).collect();
        let extracted =
            self.require(&Command::Extract(Extraction { rows, fields, next, max_pages: Some(MAX_PAGES) })).await?;
        let rows = extracted.data.and_then(|rows| serde_json::from_value::<Vec<Value>>(rows).ok()).unwrap_or_default();
        if let Some(name) = listing.required.iter().find(|name| rows.iter().all(|row| row[name].is_null())) {
            return Err(Halt::Failed(format!("no row has `{name}` any more")));
        }
        match total {
            Some(total) if total != rows.len() as u64 => {
                Err(Halt::Failed(format!("the site counts {total} rows, but {} were read", rows.len())))
            }
            None if listing.all_pages && self.session.pager().await.is_some() => {
                Err(Halt::Failed("there are more pages, and no control leads through them".into()))
            }
            _ => Ok(rows),
        }
    }

    /// The answer, in the types of the task's Output.
    pub(super) fn output(&self, binding: &Binding) -> Flow<Value> {
        let output = convert(self.bound(binding), &self.skill.shape);
        type_problem(&output, &self.skill.shape)
            .map_or(Ok(output), |problem| Err(Halt::Failed(format!("in what was read, {problem}"))))
    }

    fn bound(&self, binding: &Binding) -> Value {
        let stored = |name: &String| self.read.get(name).cloned().unwrap_or_default();
        let download = self.result.downloads.last();
        match binding {
            Binding::Null => Value::Null,
            Binding::Done => true.into(),
            Binding::Outcome(fixed) => fixed.clone(),
            Binding::Input(template) => self.values.fill(template).into(),
            Binding::Read(name) => stored(name),
            Binding::Count(name) => stored(name).as_array().map(Vec::len).into(),
            Binding::Numbered(name) => {
                let numbered = |(index, row): (usize, &Value)| {
                    let fields = row.as_object().cloned().unwrap_or_default();
                    Value::Object([("index".to_owned(), index.into())].into_iter().chain(fields).collect())
                };
                stored(name).as_array().into_iter().flatten().enumerate().map(numbered).collect()
            }
            Binding::Joined(name) => {
                let values = stored(name)[0].as_object().cloned().unwrap_or_default().into_values();
                values
                    .filter(|value| !value.is_null() && value != "")
                    .map(|value| plain(&value))
                    .collect::<Vec<_>>()
                    .join(" | ")
                    .into()
            }
            Binding::DownloadName => {
                download.and_then(|path| path.file_name()).map(|name| name.to_string_lossy()).into()
            }
            Binding::DownloadPath => download.map(|path| path.to_string_lossy()).into(),
            Binding::Url => self.session.secrets().redact(&self.session.url()).into(),
            Binding::Fields(fields) => {
                fields.iter().map(|(name, field)| (name.clone(), self.bound(field))).collect::<Map<_, _>>().into()
            }
        }
    }
}

/// Points rules that count cells at the columns' new places. `None` if a rule counts in a way that cannot follow.
fn move_columns(listing: &mut Listing, columns: &[usize]) -> Option<()> {
    static CELL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(td|th|):nth-child\((\d+)\)").expect("a valid pattern"));
    for rule in listing.fields.values_mut() {
        let moved = |found: Captures| {
            Some(format!(
                "{}:nth-child({})",
                &found[1],
                columns.get(found[2].parse::<usize>().ok()?.checked_sub(1)?)? + 1
            ))
        };
        match CELL.captures(rule) {
            Some(found) => *rule = CELL.replace(rule, moved(found)?).into_owned(),
            None if rule.starts_with(['.', '@', '[', 'a']) || rule.starts_with("td.") => {}
            None => return None,
        }
    }
    Some(())
}
