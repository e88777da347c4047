//! Words that show a state of the site: that a write worked, that a list is empty, that a page is the input's.

use autobrowse_core::{
    policy::web_url,
    target::Target,
    task::Check,
    text::{SHORTEST_TELLING_VALUE, fold, whole_matches},
};

use super::{
    Scope,
    moves::{Move, Page, Run},
    slot::{Candidate, Origin, Slot},
    spelling::has_digit,
    targets::written,
    words::{own_words, speaks_of_lack},
};
use crate::code::{member, object, string};

fn text_sign(words: &str) -> Candidate {
    Candidate::new(object([("text", string(words))]), Origin::Constant)
}

/// What the page says in its own words. Those that speak of a lack come first; that only suggests.
pub(super) fn of_page(run: &Run, page: Page) -> Slot {
    let marks = page.marks;
    let texts = marks.messages.iter().chain(&marks.texts).chain(marks.headings.iter().map(|heading| &heading.text));
    let mut said: Vec<_> = texts.filter_map(|text| own_words(run, text)).collect();
    said.sort_by_key(|words| !speaks_of_lack(words));
    Slot::new("", said.iter().map(|words| text_sign(words)))
}

impl Scope<'_> {
    /// The `then` of the last write. `None` if a check of the task comes true by it.
    pub(super) fn confirmation(&self, position: usize) -> Option<Slot> {
        let (run, write) = (self.run, &self.run.moves[position]);
        let (before, values) = (write.before, &run.setup.values);
        let comes_true = |check: &Check| match check {
            Check::Text(text) => !before.shows(&values.fill(text)),
            Check::Url(part) => {
                [values.fill(part), values.fill_url(part)].iter().all(|part| !before.url.contains(part))
            }
            Check::Js(_) => run.trace.checked().is_some_and(|checked| !checked.held_at_start),
            Check::Command(_) => false,
        };
        if self.task.checks.iter().any(comes_true)
            || write.download().is_some()
            || write.writes.iter().any(|write| write.held)
        {
            return None;
        }
        let sent = write.writes.last().map(ToString::to_string).unwrap_or_default();
        let signs = self.new_signs(position).candidates.into_iter().chain(self.closed_dialog(write));
        Some(Slot::new(format!("a sign that {sent} has worked, or give the task a check"), signs))
    }

    /// A dialog may show what the task checks for before it is saved. Once it has closed, the page itself shows that.
    fn closed_dialog(&self, write: &Move) -> Option<Candidate> {
        let button = write.element().filter(|element| element.trait_of("layer").is_some())?;
        let has_left = !write.after.marks.controls.contains(&(button.role.clone(), button.name.clone()));
        let is_checked = self.task.checks.iter().any(|check| matches!(check, Check::Text(_) | Check::Js(_)));
        let gone = written(&Target::role(&button.role, &button.name), &[]);
        (has_left && is_checked && !has_digit(&button.name))
            .then(|| Candidate::new(object([("gone", gone)]), Origin::Constant))
    }

    /// The conditions that a move has made true, best first.
    pub(super) fn new_signs(&self, position: usize) -> Slot {
        let (run, write) = (self.run, &self.run.moves[position]);
        let (before, after) = (write.before, write.after);
        // A form's own address is also that of its refusal.
        let was_led_on =
            write.writes.iter().all(|sent| web_url(after.url).is_some_and(|url| url.path() != sent.path()));
        let is_new = |words: &String| !before.shows(words);
        // Words that an earlier page had may be a record's.
        let is_first_seen = |words: &String| run.moves[..=position].iter().all(|earlier| !earlier.before.shows(words));
        let proof =
            run.trace.checked().and_then(|checked| checked.proof.as_ref()).filter(|proof| after.shows(&proof.text));
        let said = proof
            .map(|proof| &proof.text)
            .into_iter()
            .chain(&after.marks.messages)
            .map(String::as_str)
            .chain(write.notices.iter().filter_map(|notice| notice.vanished()))
            .filter_map(|text| own_words(run, text));
        let entered =
            run.inputs().iter().filter(|(_, value)| value.len() > SHORTEST_TELLING_VALUE && !has_digit(value));
        let entered = entered
            .filter(|(_, value)| write.writes.iter().any(|sent| !sent.carries.is_empty()) && run.uses_whole(value));
        let shown = entered.filter(|(_, value)| after.shows(value) && !before.shows(value) && value.len() < 80);
        let texts = after.marks.headings.iter().map(|heading| &heading.text).chain(&after.marks.texts);
        let candidates = (said.filter(is_new).map(|words| text_sign(&words)))
            .chain(
                self.new_address(before, after)
                    .filter(|_| was_led_on)
                    .map(|part| Candidate::new(object([("url", string(&part))]), Origin::Constant)),
            )
            .chain(shown.map(|(name, _)| Candidate::new(object([("text", member("inputs", name))]), Origin::Given)))
            .chain(texts.filter_map(|text| own_words(run, text)).filter(is_first_seen).map(|words| text_sign(&words)));
        Slot::new("", candidates)
    }

    /// The start of the new path, up to its first part that may be a record's.
    fn new_address(&self, before: Page, after: Page) -> Option<String> {
        let url = web_url(after.url)?;
        let is_own =
            |segment: &&str| !has_digit(segment) && !self.run.general(&segment.replace(['-', '_'], " ")).contains("{{");
        let segments: Vec<_> = url.path_segments()?.take_while(is_own).collect();
        let is_cut = segments.len() < url.path_segments()?.count();
        let part = format!("/{}{}", segments.join("/"), if is_cut { "/" } else { "" });
        (part.contains(char::is_alphabetic) && !before.url.contains(&part)).then_some(part)
    }

    /// Waits that hold only on the page of the input's own record, whose heading names it.
    pub(super) fn identity(&self, position: usize) -> Vec<String> {
        let page = self.run.page_at(position);
        let arrival =
            (0..=position).map(|at| self.run.page_at(at)).find(|earlier| earlier.url == page.url).unwrap_or(page);
        let in_path =
            |value: &str| web_url(page.url).is_some_and(|url| url.path().split('/').any(|segment| segment == value));
        let wait = |(name, value): (&str, &str)| {
            let shows_it = |page: Page| {
                let mut headings = page.marks.headings.iter().take(2).filter(|heading| heading.css != "h3");
                headings
                    .find(|heading| whole_matches(&fold(&heading.text), &fold(value)).next().is_some())
                    .map(|heading| heading.css.clone())
            };
            let is_telling = value.chars().count() > SHORTEST_TELLING_VALUE || in_path(value);
            let css = shows_it(page).filter(|_| is_telling && !value.is_empty() && shows_it(arrival).is_some())?;
            Some(format!("await page.wait({});", object([("text", member("inputs", name)), ("within", string(&css))])))
        };
        self.run.inputs().iter().filter(|(name, _)| !self.task.is_optional(name)).filter_map(wait).take(1).collect()
    }
}
