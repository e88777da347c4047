//! What is shown of a page: a capped view, the lines that match, or the lines that differ.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashSet},
};

use autobrowse_core::{
    page::{Line, Words},
    text::{clip, count, fold},
};
use similar::{Algorithm, DiffTag};

/// The size of a default view, in characters.
pub(crate) const CAP: usize = 12_000;
const LONGEST_LINE: usize = 2000;
const OUTLINE_CAP: usize = 1200;
const LINES_BELOW_TABLE: usize = 3;
const REMOVED_LINES_SHOWN: usize = 6;

#[derive(Clone, Debug, Default)]
pub(crate) struct Page {
    /// Identifies the document.
    pub document: String,
    pub title: String,
    pub url: String,
    pub lines: Vec<Line>,
    /// In a run that is recorded.
    pub words: Option<Words>,
    /// A modal dialog has hidden the page since it came.
    pub is_unshown: bool,
}

fn size(line: &str) -> usize {
    line.chars().count().min(LONGEST_LINE) + 1
}

impl Page {
    fn header(&self) -> String {
        format!("Page: {} ({})", clip(&self.title, 200), clip(&self.url, 500)).replace(":  (", ": (")
    }

    fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        self.lines.iter().map(|line| line.text.as_str())
    }

    pub fn reads_like(&self, other: &Self) -> bool {
        self.url == other.url && self.has_modal() == other.has_modal() && self.texts().eq(other.texts())
    }

    pub fn has_modal(&self) -> bool {
        self.lines.iter().any(|line| line.is_behind)
    }

    /// The page without what a modal dialog hides.
    pub fn in_front(&self) -> Cow<'_, Self> {
        if !self.has_modal() {
            return Cow::Borrowed(self);
        }
        let front = self.lines.iter().filter(|line| !line.is_behind).cloned();
        let lines = front.chain([Line::plain("[The page behind this dialog is not shown.]")]).collect();
        Cow::Owned(Self { lines, title: self.title.clone(), url: self.url.clone(), ..Self::default() })
    }

    pub fn whole(&self) -> String {
        let body = self.in_front().texts().collect::<Vec<_>>().join("\n");
        format!("{}\n{}", self.header(), if body.is_empty() { "(the page shows nothing)" } else { &body })
    }

    pub fn is_capped(&self) -> bool {
        let shown = self.lines.iter().filter(|line| !line.is_behind).map(|line| &line.text);
        shown.clone().map(String::len).sum::<usize>() > CAP
            && shown.map(|line| line.chars().count() + 1).sum::<usize>() > CAP
    }

    /// What is on screen, then what follows it, then what precedes it, up to the cap.
    pub fn view(&self) -> String {
        if !self.is_capped() {
            return self.whole();
        }
        let page = self.in_front();
        let (lines, total) = (&page.lines, page.lines.len());
        let on_screen: Vec<_> = (0..total).filter(|&index| lines[index].is_on_screen).collect();
        // Fixed bars are on screen wherever the page is, so the reader's place is the longest unbroken stretch.
        let stretch = on_screen.chunk_by(|a, b| b - a <= 2).max_by_key(|run| run.len());
        let start = stretch.map_or(0, |run| run[0]);
        let order = stretch.into_iter().flatten().chain(&on_screen).copied();
        // A table's count and its pager stand just below it.
        let table_end = (start + 1..total).find(|&index| lines[index - 1].is_row && !lines[index].is_row);
        let below_table = table_end.into_iter().flat_map(|end| end..total.min(end + LINES_BELOW_TABLE));
        page.with_gaps(order.chain(below_table).chain(start..total).chain((0..start).rev()))
    }

    /// The lines from this one on, counted from 1.
    pub fn starting_at(&self, line: usize) -> String {
        let page = self.in_front();
        page.with_gaps(line.saturating_sub(1)..page.lines.len())
    }

    fn with_gaps(&self, by_priority: impl Iterator<Item = usize>) -> String {
        let mut shown = BTreeSet::new();
        let mut room = CAP - OUTLINE_CAP;
        for index in by_priority {
            if !shown.contains(&index) {
                let Some(left) = room.checked_sub(size(&self.lines[index].text)) else { break };
                room = left;
                shown.insert(index);
            }
        }
        let total = self.lines.len();
        let gaps = shown.iter().chain([&total]).zip([0].into_iter().chain(shown.iter().map(|index| index + 1)));
        let outline_room = OUTLINE_CAP / gaps.clone().filter(|(end, start)| *end > start).count().max(1);
        let mut text = vec![self.header()];
        for (&end, start) in gaps {
            text.extend((end > start).then(|| self.gap(start, end, outline_room)));
            text.extend(self.lines.get(end).map(|line| shortened(&line.text)));
        }
        text.push(
            "[To see more: `snapshot --filter TEXT`, `snapshot --from LINE`, `snapshot TARGET` or `snapshot --full`.]"
                .into(),
        );
        text.join("\n")
    }

    fn gap(&self, start: usize, end: usize, room: usize) -> String {
        let entry = |index: usize| format!("{} (line {})", clip(&self.lines[index].without_refs(), 50), index + 1);
        let mut by_rank: Vec<_> = (start..end).filter(|&index| self.lines[index].heading.is_some()).collect();
        by_rank.sort_by_key(|&index| self.lines[index].heading);
        by_rank.truncate(room / 50);
        by_rank.sort_unstable();
        let outline: String = by_rank.into_iter().map(|index| format!("; {}", entry(index))).collect();
        format!("[… lines {}-{end} of {} not shown{outline}]", start + 1, self.lines.len())
    }

    /// The lines that hold the text, each with its number and its neighbours while there are few.
    pub fn filtered(&self, filter: &str, full: bool) -> String {
        let (wanted, page) = (fold(filter), self.in_front());
        let lines = &page.lines;
        let matches: Vec<_> =
            (0..lines.len()).filter(|&index| lines[index].text.to_lowercase().contains(&wanted)).collect();
        if matches.is_empty() {
            let part = if self.has_modal() { "the open dialog's" } else { "its" };
            return format!("{}\nNone of {part} {} holds \"{filter}\".", self.header(), count(lines.len(), "line"));
        }
        let reach = usize::from(matches.len() <= 10);
        let around: BTreeSet<_> =
            matches.iter().flat_map(|index| index.saturating_sub(reach)..lines.len().min(index + reach + 1)).collect();
        let numbered = around.iter().map(|&index| format!("{}: {}", index + 1, lines[index].text));
        let body = if full { numbered.collect() } else { capped(numbered, "narrow the filter, or add --full") };
        format!("{}\n{}", self.header(), body.join("\n"))
    }

    /// How this page differs from an earlier state of the same document.
    pub fn changes_since(&self, before: &Page) -> String {
        let deadline = Some(std::time::Instant::now() + std::time::Duration::from_millis(200));
        let (old, new): (Vec<_>, Vec<_>) = (before.texts().collect(), self.texts().collect());
        let operations = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
        let differing = || operations.iter().filter(|operation| operation.tag() != DiffTag::Equal);
        let added: Vec<_> = differing().flat_map(|operation| operation.new_range()).collect();
        let gone: HashSet<_> = differing().flat_map(|operation| &old[operation.old_range()]).collect();
        let come: HashSet<_> = added.iter().map(|&index| new[index]).collect();
        let refs_added: HashSet<_> =
            added.iter().flat_map(|&index| &self.lines[index].refs).map(|(reference, _)| reference).collect();
        // A control that only changed its state is shown once, as it is now.
        let is_restated = |line: &Line| {
            !line.refs.is_empty() && line.refs.iter().all(|(reference, _)| refs_added.contains(reference))
        };
        let removed: Vec<_> = differing()
            .flat_map(|operation| &before.lines[operation.old_range()])
            .filter(|line| !is_restated(line) && !come.contains(line.text.as_str()))
            .collect();
        if removed.len() > REMOVED_LINES_SHOWN && added.len() * 2 > new.len() && (self.is_unshown || !self.has_modal())
        {
            return self.view();
        }
        let mut text: Vec<_> =
            (self.url != before.url || self.title != before.title).then(|| self.header()).into_iter().collect();
        text.extend(
            removed.iter().take(REMOVED_LINES_SHOWN).map(|line| format!("- {}", clip(&line.without_refs(), 100))),
        );
        text.extend(
            removed
                .len()
                .checked_sub(REMOVED_LINES_SHOWN + 1)
                .map(|more| format!("- … and {}", count(more + 1, "more line"))),
        );
        let entry = |&index: &usize| match index.checked_sub(1).filter(|_| gone.contains(&new[index])) {
            Some(above) => {
                format!("+ {} (moved after: {})", new[index], clip(&self.lines[above].without_refs(), 40))
            }
            None => format!("+ {}", new[index]),
        };
        text.extend(capped(added.iter().map(entry), "use `snapshot --filter TEXT`"));
        text.join("\n")
    }
}

fn shortened(line: &str) -> String {
    match clip(line, LONGEST_LINE) {
        cut if cut.len() == line.len() => line.into(),
        cut => format!("{cut} [line cut: `snapshot --full` has all of it]"),
    }
}

fn capped(mut lines: impl ExactSizeIterator<Item = String>, advice: &str) -> Vec<String> {
    let mut kept = Vec::new();
    let mut used = 0;
    while used < CAP
        && let Some(line) = lines.next()
    {
        used += size(&line);
        kept.push(shortened(&line));
    }
    kept.extend((lines.len() > 0).then(|| format!("[… {} not shown: {advice}]", count(lines.len(), "more line"))));
    kept
}

#[cfg(test)]
mod tests {
    use autobrowse_core::page::Tree;
    use serde_json::{Value, json};

    use super::*;

    fn page(nodes: impl IntoIterator<Item = Value>, on_screen: &[usize]) -> Page {
        let tree = json!({ "nodes": Value::from_iter(nodes), "on_screen": on_screen });
        Page { lines: serde_json::from_value::<Tree>(tree).unwrap().lines(), ..Page::default() }
    }

    fn field(value: Option<&str>) -> Value {
        json!([{ "control": { "role": "textbox", "name": "A", "ref": 1, "value": value } }])
    }

    #[test]
    fn a_changed_control_is_shown_once() {
        let before = page([json!("Form"), field(None), json!("Required")], &[]);
        let after = page([json!("Form"), field(Some("x"))], &[]);
        assert_eq!(after.changes_since(&before), "- Required\n+ textbox \"A\" @e1 = \"x\"");
        assert_eq!(after.changes_since(&after), "");
    }

    #[test]
    fn the_pager_below_a_long_table_is_shown() {
        let rows = (0..3000).map(|n| json!({ "row": { "cells": [format!("row {n}"), "cell"] } }));
        let view = page(rows.chain([json!("Next")]), &[0]).view();
        assert!(view.contains("not shown]\nNext"), "{view}");
    }

    #[test]
    fn a_long_page_starts_on_screen_and_outlines_the_rest() {
        let line = |n| match n % 500 {
            0 => json!({ "group": [{ "heading": 2 }, [format!("Part {n}")]] }),
            _ => json!(format!("line number {n}")),
        };
        let view = page((0..3000).map(line), &[0, 1600, 1601, 1602]).view();
        assert!(view.chars().count() <= CAP);
        assert!(view.contains("[… lines 2-1600 of 3000 not shown; ## Part 500 (line 501);"), "{view}");
        assert!(view.contains("]\nline number 1600\n"));
    }
}
