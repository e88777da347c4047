//! The Markdown of task.md: title, goal and sections.

use std::{ops::Range, sync::LazyLock};

use crate::text::pattern;
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;
use serde_json::Value;

use super::{TaskError, example};
use crate::{
    inputs::{Inputs, key},
    text::one_line,
};

#[derive(Default)]
pub(super) struct Body {
    pub title: String,
    pub goal: String,
    pub brief: String,
    pub own_text: String,
    pub url: Option<String>,
    pub inputs: Inputs,
    pub output: Option<Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Title,
    Goal,
    Url,
    Inputs,
    Output,
    Other,
}

fn kind_of(heading: &str) -> Kind {
    match key(heading).trim_start_matches(|c: char| c.is_ascii_digit()) {
        "goal" | "description" | "objective" => Kind::Goal,
        "url" | "starturl" | "startingurl" | "website" => Kind::Url,
        "inputs" | "input" | "parameters" => Kind::Inputs,
        "output" | "outputs" | "expectedoutput" | "outputformat" => Kind::Output,
        _ => Kind::Other,
    }
}

struct Section {
    kind: Kind,
    heading: Range<usize>,
    content: Range<usize>,
}

/// A line such as `**Inputs**` or `URL: …`, which people write in place of a heading.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?im)^(?:#+|\*\*|__)?(url|inputs?|outputs?|steps)(?::(?:\*\*|__)?|(?:\*\*|__):?|[ \t]*$)")
});
static BULLET: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(?:[-*+•–]|\d+[.)])\s+"));
static NAME_AND_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:\*\*(?<a>[^*]+?)[:：]\*\*|__(?<b>.+?)[:：]__|(?<c>[^:：]+?)\s*[:：]|(?<d>[^=]+?)\s*=)\s*(?<value>.*)$",
    )
});
static LINK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[[^\]]*\]\(<?(\S+?)>?\)(?:[\s.,]|$)"));
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:[a-z]+://|\{\{)(?:\{\{[^{}]*\}\}|[^\s<>`*])*(?:[^{}\n]*\}\}\S*)?"));

pub(super) fn read(markdown: &str) -> Result<Body, TaskError> {
    let mut body = Body::default();
    let line_of = |offset: usize| markdown[..offset].matches('\n').count() + 1;
    for Section { kind, heading, content } in sections(markdown) {
        let text = &markdown[content.clone()];
        let mut shown = markdown[heading.start..content.end].to_owned();
        match kind {
            Kind::Title => {
                body.title = title_of(&markdown[heading]).unwrap_or(body.title);
                body.goal = format!("{} {}", body.goal, one_line(text).trim_start_matches("Goal:")).trim().into();
            }
            Kind::Goal => body.goal = one_line(text),
            Kind::Url => body.url = address_in(text),
            Kind::Inputs => shown = read_inputs(text, line_of(content.start), &mut body.inputs)?,
            Kind::Output => {
                let problem =
                    |(line, problem): (usize, String)| TaskError::Line { line: line_of(content.start) + line, problem };
                body.output = example::read(text).map_err(problem)?;
            }
            Kind::Other => {}
        }
        body.brief += &shown;
        if kind != Kind::Output {
            body.own_text += &shown;
        }
    }
    body.brief = body.brief.trim().into();
    if body.goal.is_empty() {
        body.goal.clone_from(&body.title);
    }
    if body.brief.is_empty() { Err(TaskError::Empty) } else { Ok(body) }
}

fn sections(markdown: &str) -> Vec<Section> {
    let mut headings = vec![(Kind::Title, 0..0)];
    let mut code = Vec::new();
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => {
                let kind = kind_of(&markdown[range.clone()]);
                let is_title = kind == Kind::Other && headings.len() == 1 && !LABEL.is_match(&markdown[range.clone()]);
                headings.push((if is_title { Kind::Title } else { kind }, range));
            }
            Event::Start(Tag::CodeBlock(_)) => code.push(range),
            _ => {}
        }
    }
    for label in LABEL.find_iter(markdown) {
        let kind = kind_of(label.as_str());
        let is_taken = |(other, range): &(Kind, Range<usize>)| {
            range.contains(&label.start()) || (*other == kind && kind != Kind::Other)
        };
        if !headings.iter().any(is_taken) && !code.iter().any(|range| range.contains(&label.start())) {
            headings.push((kind, label.range()));
        }
    }
    headings.sort_by_key(|(_, range)| range.start);
    let ends: Vec<_> = headings.iter().skip(1).map(|(_, range)| range.start).chain([markdown.len()]).collect();
    let section =
        |((kind, heading), end): ((Kind, Range<usize>), usize)| Section { kind, content: heading.end..end, heading };
    headings.into_iter().zip(ends).map(section).collect()
}

fn title_of(heading: &str) -> Option<String> {
    let text = heading.lines().next()?.trim_matches(['#', '*', ' ', '\t']);
    let text = text.split_once(':').filter(|(label, _)| key(label) == "task").map_or(text, |(_, title)| title);
    Some(text.trim_matches(['*', ' ']).into())
}

fn address_in(text: &str) -> Option<String> {
    let linked = LINK.captures(text).and_then(|link| link.get(1));
    let found = linked.or_else(|| ADDRESS.find(text)).map(|found| found.as_str());
    let bare = || text.lines().map(|line| BULLET.replace(line, "")).find(|line| !line.trim().is_empty());
    let address = found.map(String::from).or_else(|| bare().map(String::from))?;
    Some(address.trim().trim_matches(['`', '<', '>', '"']).trim_end_matches(['.', ',']).into())
}

/// Adds the section's `Name: value` lines to `inputs`, and returns its other text.
fn read_inputs(text: &str, first_line: usize, inputs: &mut Inputs) -> Result<String, TaskError> {
    let mut prose = String::new();
    let mut last: Option<String> = None;
    let has_bullets = text.lines().any(|line| BULLET.is_match(line));
    let rows: Vec<&str> = text.lines().collect();
    let is_rule = |line: &str| line.contains('-') && line.chars().all(|c| "|-: \t".contains(c));
    for (index, line) in rows.iter().enumerate() {
        let fail = |problem: String| TaskError::Line { line: first_line + index, problem };
        let is_table = line.trim_start().starts_with('|');
        if line.trim().is_empty()
            || is_rule(line)
            || (is_table && rows.get(index + 1).is_some_and(|next| is_rule(next)))
        {
            continue;
        }
        let is_item = is_table || BULLET.is_match(line);
        let item = match line.trim().trim_matches('|').split_once('|').filter(|_| is_table) {
            Some((name, value)) => format!("{}: {}", name.trim(), value.trim()),
            None => BULLET.replace(line, "").trim().to_owned(),
        };
        match (name_and_value(&item).filter(|_| is_item || !has_bullets), &last) {
            (Some((name, _)), _) if inputs.get(name).is_some() => {
                return Err(fail(format!("the input `{name}` is given twice. Keep one")));
            }
            (Some((name, value)), _) => {
                inputs.set(name, value);
                last = Some(name.into());
            }
            (None, _) if key(&item) == "none" => {}
            (None, _) if is_item => {
                return Err(fail("an input needs a name and a value. Write it as `- Name: value`".into()));
            }
            (None, Some(name)) if line.starts_with([' ', '\t']) => {
                let continued = format!("{} {item}", inputs.get(name).unwrap_or_default());
                inputs.set(name, continued.trim());
            }
            (None, _) => prose += &format!("{line}\n\n"),
        }
    }
    Ok(prose)
}

fn name_and_value(item: &str) -> Option<(&str, &str)> {
    let found = NAME_AND_VALUE.captures(item)?;
    let name = ["a", "b", "c", "d"].into_iter().find_map(|group| found.name(group))?.as_str();
    let value = found.name("value")?.as_str().trim();
    let bare = [("`", "`"), ("\"", "\""), ("“", "”")]
        .into_iter()
        .find_map(|(open, close)| value.strip_prefix(open)?.strip_suffix(close).filter(|inner| !inner.contains(open)));
    (!key(name).is_empty()).then_some((name, bare.unwrap_or(value)))
}
