//! Reading values and lists, and making the answer from them.

use std::sync::LazyLock;

use autobrowse_core::{
    api::{Call, Label},
    extract::{Read, Rule},
    skill::KnownCall,
};
use regex::Regex;

use super::{
    Gap, Translated, Translator,
    actions::known,
    aims::Aimed,
    branches::strings,
    stored::{Action, Binding, Listing, Place},
};
use crate::code::{indented, member, object, string};

/// The words around the pattern's value, if they are fixed and are all that it asks for.
fn label_of(pattern: &str) -> Option<Label> {
    let (after, before) = pattern.split_once("{{?}}")?;
    let after = after.strip_suffix(" | ").or(after.strip_suffix('\n')).filter(|_| before.is_empty()).unwrap_or(after);
    let is_words = |text: &str| !text.contains(['|', '\n']) && !text.contains("{{");
    let label = Label { after: after.trim().into(), before: before.trim().into() };
    (is_words(after) && is_words(before) && label != Label::default()).then_some(label)
}

fn label_code(label: &Label) -> String {
    let sides = [("after", &label.after), ("before", &label.before)];
    object(sides.into_iter().filter(|(_, words)| !words.is_empty()).map(|(side, words)| (side, string(words))))
}

/// A rule that reads a whole cell by its position follows that cell's header instead.
fn rule_code(text: &str, headers: &[String]) -> String {
    static CELL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(?:td|th)?:nth-child\(([0-9]+)\)$").expect("a valid pattern"));
    let rule = Rule::from(text);
    let position = CELL.captures(&rule.selector).and_then(|cell| cell[1].parse::<usize>().ok()?.checked_sub(1));
    let is_telling =
        |header: &&String| !header.is_empty() && headers.iter().filter(|other| other == header).count() == 1;
    match position.and_then(|position| headers.get(position)).filter(is_telling) {
        Some(header) if rule.read == Read::Text => object([("column", string(header))]),
        _ => string(text),
    }
}

impl<'a> Translator<'a> {
    pub(super) fn read(&mut self, into: &'a str, place: &Place) -> Translated<Vec<String>> {
        let element = place.element.as_deref().map(Aimed::parse).transpose()?;
        // `shown_by` can stand in only for CSS whose element holds nothing but the value.
        let shown_by =
            element.as_ref().and_then(|element| element.outline.css.clone()).filter(|_| place.within.is_none());
        let is_plain = place.header.is_none() && element.is_some() == shown_by.is_some();
        let value = match place.pattern.as_deref().and_then(label_of).filter(|_| is_plain) {
            Some(label) => {
                let call = format!("page.read({})", label_code(&label));
                self.calls.push(KnownCall { shown_by, ..known(&Call::Read { label }) });
                call
            }
            None => self.read_by_pattern(into, place, element)?,
        };
        self.scope.reads.push(into);
        Ok(vec![format!("{} = await {value};", member("found", into))])
    }

    fn read_by_pattern(&self, into: &str, place: &Place, element: Option<Aimed>) -> Translated<String> {
        let table = place.header.as_ref().map(|header| format!(", (text) => rowsUnder(text, {})", string(header)));
        let by_line =
            |pattern: &String| format!("readLine(page, {}{})", self.scope.line(pattern), table.unwrap_or_default());
        let within = place.within.as_ref().map(|pattern| format!(", {}", self.scope.line(pattern)));
        let by_element =
            |element: Aimed| format!("readElement(page, {}{})", element.code(), within.unwrap_or_default());
        match (place.pattern.as_ref().map(by_line), element.map(by_element)) {
            (Some(by_line), Some(by_element)) => Ok(format!("{by_line}.catch(() => {by_element})")),
            (Some(only), None) | (None, Some(only)) => Ok(only),
            (None, None) => Err(Gap(format!("skill.json does not say where `{into}` stands"))),
        }
    }

    pub(super) fn extract(&mut self, listing: &Listing) -> Translated<Vec<String>> {
        let rows = Aimed::parse(&listing.rows)?;
        let label = listing.total.as_deref().and_then(label_of);
        // A total that no label describes is read by the program itself.
        let total = listing.total.as_ref().filter(|_| label.is_none()).map(|pattern| self.scope.line(pattern));
        let no_rows = object([("gone", rows.code())]);
        let says_so = format!("await nothingListed(page, {})", strings(&listing.headers));
        let empty = match total {
            _ if self.skill.domains.is_none() => no_rows,
            Some(_) => format!("total === 0 ? {no_rows} : {says_so}"),
            None => says_so,
        };
        let next = listing.next.as_deref().filter(|_| listing.all_pages).map(Aimed::parse).transpose()?;
        let options = [
            next.map(|next| ("next", next.code())),
            (!listing.all_pages).then(|| ("onePage", "true".into())),
            label.map(|label| ("total", label_code(&label))),
            Some(("empty", empty)),
        ];
        let mut fields: Vec<_> =
            listing.fields.iter().map(|(name, rule)| (name.as_str(), rule_code(rule, &listing.headers))).collect();
        if fields.is_empty() {
            fields.push(("text", string("::text")));
        }
        let list = member("found", &listing.into);
        let mut lines = vec![format!("{list} = await page.extract({},", rows.code())];
        lines
            .extend(indented([format!("{},", object(fields)), format!("{});", object(options.into_iter().flatten()))]));
        let call = Call::Extract { rows: rows.outline, fields: Default::default(), options: Box::default() };
        self.calls.push(KnownCall { headers: listing.headers.clone(), ..known(&call) });

        let required = strings(&listing.required);
        let Some(total) = total else {
            lines.extend((!listing.required.is_empty()).then(|| format!("checkList({list}, {required});")));
            return Ok(lines);
        };
        lines.insert(0, format!("const total = await statedTotal(page, {total});"));
        lines.push(format!("checkList({list}, {required}, total);"));
        Ok(["{".into()].into_iter().chain(indented(lines)).chain(["}".into()]).collect())
    }

    pub(super) fn answer(&self, binding: &Binding) -> Translated<String> {
        Ok(match binding {
            Binding::Null => "null".into(),
            Binding::Done => "true".into(),
            Binding::Outcome(fixed) => fixed.to_string(),
            Binding::Input(template) => self.scope.text(template).to_string(),
            Binding::Read(name) => self.stored(name, |value| value.into()),
            Binding::Count(name) => self.stored(name, |rows| format!("{rows}.length")),
            Binding::Numbered(name) => self.stored(name, |rows| format!("numbered({rows})")),
            Binding::Joined(name) => self.stored(name, |rows| format!("joined({rows})")),
            Binding::DownloadName => self.of_file("name")?,
            Binding::DownloadPath => self.of_file("path")?,
            Binding::Url => "await page.url()".into(),
            Binding::Fields(fields) => {
                let field = |(name, binding)| Ok((name, self.answer(binding)?));
                object(fields.iter().map(field).collect::<Translated<Vec<_>>>()?)
            }
        })
    }

    /// An expression over what a step stored, which is null if that step has not run.
    fn stored(&self, name: &str, expression: impl Fn(&str) -> String) -> String {
        let step = self.skill.steps.iter().find(|step| match &step.action {
            Action::Read { into, .. } | Action::Extract(Listing { into, .. }) => into == name,
            _ => false,
        });
        let value = member("found", name);
        match step {
            Some(step) if step.when.is_none() => expression(&value),
            Some(_) if expression(&value) == value => format!("{value} ?? null"),
            Some(_) => format!("{value} ? {} : null", expression(&value)),
            None => "null".into(),
        }
    }

    fn of_file(&self, field: &str) -> Translated<String> {
        if self.has_file {
            Ok(format!("file?.{field} ?? null"))
        } else {
            Err(Gap(
                "the answer names a file that none of the skill's own clicks downloads. Teach the task again".into()
            ))
        }
    }
}
