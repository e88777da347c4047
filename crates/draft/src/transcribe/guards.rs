//! Lines that stop a program where other inputs would make a lesson's steps mean something else.

use autobrowse_core::{command::Command, text::fold};
use autobrowse_skill::Source;

use super::{Scope, moves::Move};
use crate::code::{member, object, string};

/// "Select all" takes the rows of one page. If other inputs give more, the work would be done for only some.
pub(super) fn whole_list_guard(given: &Move) -> Option<String> {
    let rows = string(given.element()?.trait_of("rows")?);
    let (shown, all) =
        (format!("await page.count({rows})"), format!(r#"await page.extract({rows}, {{ text: "::text" }})"#));
    Some(format!(
        r#"if (({shown}) < ({all}).length) fail("the list has several pages, and this program ticks only the first. Have it repeat its steps until no row is left");"#
    ))
}

impl Scope<'_> {
    /// A search that found only rows with exactly its words may find longer names next time. That matters where the
    /// run goes on with all that it found.
    pub(super) fn exact_search_guard(&self, position: usize) -> Option<String> {
        let (done, rest) = self.run.moves.split_at(position);
        let search = done.iter().rposition(|given| matches!(given.command, Command::Fill { .. }))?;
        let Command::Fill { text, .. } = &done[search].command else { return None };
        let (name, _) = self.run.inputs().iter().find(|(_, value)| fold(value) == fold(text))?;
        let found_at =
            |at: usize| self.run.page_at(at).marks.shared.iter().find(|shared| fold(&shared.value) == fold(text));
        let is_first = (search..position).all(|at| found_at(at).is_none());
        let shared = found_at(position).filter(|_| is_first)?;
        let narrows = |given: &Move| match &given.command {
            Command::Compute(expression) => Source::read(expression).names(name),
            _ => given.acts() && given.element().is_some_and(|element| element.in_record && element.row.len() > 1),
        };
        if done[search..].iter().any(Move::wrote) || rest.iter().any(narrows) {
            return None;
        }
        let rows = string(&shared.rows);
        let options = object([("onePage", "true".to_owned()), ("empty", object([("gone", rows.clone())]))]);
        let found = format!("await page.extract({rows}, {}, {options})", object([("value", string(&shared.rule))]));
        let reason = format!(
            "the search also found rows of another `{name}`. Have the program compare each row with it, or remove this line"
        );
        Some(format!(
            "if (({found}).some((row) => row.value?.toLowerCase() !== {}.trim().toLowerCase())) fail({});",
            member("inputs", name),
            string(&reason)
        ))
    }
}
