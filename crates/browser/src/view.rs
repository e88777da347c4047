//! What is shown of a page: a capped view, the lines that match, or the lines that differ.

use std::collections::{BTreeSet, HashSet};

use autobrowse_core::text::{REF, clip, count, fold};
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
    pub lines: Vec<String>,
    /// Known only for a page above the cap.
    pub on_screen: Vec<usize>,
}

fn size(line: &str) -> usize {
    line.chars().count().min(LONGEST_LINE) + 1
}

impl Page {
    fn header(&self) -> String {
        format!("Page: {} ({})", clip(&self.title, 200), clip(&self.url, 500)).replace(":  (", ": (")
    }

    pub fn whole(&self) -> String {
        let body = if self.lines.is_empty() { "(the page shows nothing)".into() } else { self.lines.join("\n") };
        format!("{}\n{body}", self.header())
    }

    pub fn is_capped(&self) -> bool {
        self.lines.iter().map(String::len).sum::<usize>() > CAP
            && self.lines.iter().map(|line| line.chars().count() + 1).sum::<usize>() > CAP
    }

    /// What is on screen, then what follows it, then what precedes it, up to the cap.
    pub fn view(&self) -> String {
        if !self.is_capped() {
            return self.whole();
        }
        // Fixed bars are on screen wherever the page is, so the reader's place is the longest unbroken stretch.
        let stretch = self.on_screen.chunk_by(|a, b| b - a <= 2).max_by_key(|run| run.len());
        let start = stretch.map_or(0, |run| run[0]);
        let order = stretch.into_iter().flatten().chain(&self.on_screen).copied();
        // A table's count and its pager stand just below it.
        let is_row = |index: usize| self.lines[index].contains(" | ");
        let table_end = (start + 1..self.lines.len()).find(|&index| is_row(index - 1) && !is_row(index));
        let below_table = table_end.into_iter().flat_map(|end| end..self.lines.len().min(end + LINES_BELOW_TABLE));
        self.with_gaps(order.chain(below_table).chain(start..self.lines.len()).chain((0..start).rev()))
    }

    /// The lines from this one on, counted from 1.
    pub fn starting_at(&self, line: usize) -> String {
        self.with_gaps(line.saturating_sub(1)..self.lines.len())
    }

    fn with_gaps(&self, by_priority: impl Iterator<Item = usize>) -> String {
        let mut shown = BTreeSet::new();
        let mut room = CAP - OUTLINE_CAP;
        for index in by_priority {
            if !shown.contains(&index) {
                let Some(left) = room.checked_sub(size(&self.lines[index])) else { break };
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
            text.extend(self.lines.get(end).map(|line| shortened(line)));
        }
        text.push(
            "[To see more: `snapshot --filter TEXT`, `snapshot --from LINE`, `snapshot TARGET` or `snapshot --full`.]"
                .into(),
        );
        text.join("\n")
    }

    fn gap(&self, start: usize, end: usize, room: usize) -> String {
        let headings = (start..end).filter(|&index| self.lines[index].starts_with('#'));
        let level = |index: &usize| self.lines[*index].chars().take_while(|c| *c == '#').count();
        let entry =
            |index: usize| format!("{} (line {})", clip(&REF.replace_all(&self.lines[index], ""), 50), index + 1);
        let mut by_rank: Vec<_> = headings.collect();
        by_rank.sort_by_key(level);
        by_rank.truncate(room / 50);
        by_rank.sort_unstable();
        let outline: String = by_rank.into_iter().map(|index| format!("; {}", entry(index))).collect();
        format!("[… lines {}-{end} of {} not shown{outline}]", start + 1, self.lines.len())
    }

    /// The lines that hold the text, each with its number and its neighbours while there are few.
    pub fn filtered(&self, filter: &str, full: bool) -> String {
        let wanted = fold(filter);
        let matches: Vec<_> =
            (0..self.lines.len()).filter(|&index| self.lines[index].to_lowercase().contains(&wanted)).collect();
        if matches.is_empty() {
            return format!("{}\nNone of its {} holds \"{filter}\".", self.header(), count(self.lines.len(), "line"));
        }
        let reach = usize::from(matches.len() <= 10);
        let around: BTreeSet<_> = matches
            .iter()
            .flat_map(|index| index.saturating_sub(reach)..self.lines.len().min(index + reach + 1))
            .collect();
        let numbered = around.iter().map(|&index| format!("{}: {}", index + 1, self.lines[index]));
        let body = if full { numbered.collect() } else { capped(numbered, "narrow the filter, or add --full") };
        format!("{}\n{}", self.header(), body.join("\n"))
    }

    /// How this page differs from an earlier state of the same document.
    pub fn changes_since(&self, before: &Page) -> String {
        let deadline = Some(std::time::Instant::now() + std::time::Duration::from_millis(200));
        let operations = similar::capture_diff_slices_deadline(Algorithm::Myers, &before.lines, &self.lines, deadline);
        let differing = || operations.iter().filter(|operation| operation.tag() != DiffTag::Equal);
        let added: Vec<_> = differing().flat_map(|operation| operation.new_range()).collect();
        let gone: HashSet<_> = differing().flat_map(|operation| &before.lines[operation.old_range()]).collect();
        let come: HashSet<_> = added.iter().map(|&index| &self.lines[index]).collect();
        let refs_added: BTreeSet<_> =
            come.iter().flat_map(|line| REF.find_iter(line)).map(|found| found.as_str()).collect();
        // A control that only changed its state is shown once, as it is now.
        let is_restated =
            |line: &&String| REF.is_match(line) && REF.find_iter(line).all(|found| refs_added.contains(found.as_str()));
        let removed: Vec<_> = differing()
            .flat_map(|operation| &before.lines[operation.old_range()])
            .filter(|line| !is_restated(line) && !come.contains(line))
            .collect();
        if removed.len() > REMOVED_LINES_SHOWN && added.len() * 2 > self.lines.len() {
            return self.view();
        }
        let mut text: Vec<_> =
            (self.url != before.url || self.title != before.title).then(|| self.header()).into_iter().collect();
        text.extend(
            removed.iter().take(REMOVED_LINES_SHOWN).map(|line| format!("- {}", clip(&REF.replace_all(line, ""), 100))),
        );
        text.extend(
            removed
                .len()
                .checked_sub(REMOVED_LINES_SHOWN + 1)
                .map(|more| format!("- … and {}", count(more + 1, "more line"))),
        );
        let entry = |&index: &usize| match index.checked_sub(1).filter(|_| gone.contains(&self.lines[index])) {
            Some(above) => {
                format!("+ {} (moved after: {})", self.lines[index], clip(&REF.replace_all(&self.lines[above], ""), 40))
            }
            None => format!("+ {}", self.lines[index]),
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
    use super::*;

    fn page(lines: &[&str]) -> Page {
        Page { lines: lines.iter().map(|line| line.to_string()).collect(), ..Page::default() }
    }

    #[test]
    fn a_changed_control_is_shown_once() {
        let before = page(&["# Form", "textbox \"A\" @e1", "Required"]);
        let after = page(&["# Form", "textbox \"A\" @e1 = \"x\""]);
        assert_eq!(after.changes_since(&before), "- Required\n+ textbox \"A\" @e1 = \"x\"");
        assert_eq!(after.changes_since(&after), "");
    }

    #[test]
    fn the_pager_below_a_long_table_is_shown() {
        let lines = (0..3000).map(|n| format!("row {n} | cell")).chain(["link \"Next\" @e9".into()]);
        let view = Page { lines: lines.collect(), on_screen: vec![0], ..Page::default() }.view();
        assert!(view.contains("not shown]\nlink \"Next\" @e9"), "{view}");
    }

    #[test]
    fn a_long_page_starts_on_screen_and_outlines_the_rest() {
        let lines = (0..3000).map(|n| if n % 500 == 0 { format!("## Part {n}") } else { format!("line number {n}") });
        let view = Page { lines: lines.collect(), on_screen: vec![0, 1600, 1601, 1602], ..Page::default() }.view();
        assert!(view.chars().count() <= CAP);
        assert!(view.contains("[… lines 2-1600 of 3000 not shown; ## Part 500 (line 501);"), "{view}");
        assert!(view.contains("]\nline number 1600\n"));
    }
}
