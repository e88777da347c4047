//! Reports as Markdown and JUnit XML, in which page text and model text stay text.

use autobrowse_core::text::{one_line, printable};
use serde::Serialize;
use tera::{Context, Kwargs, State, Tera, Value};

use crate::Report;

/// The text on one line, with nothing that Markdown would act on.
pub(crate) fn escaped(text: &str) -> String {
    let escape = |c: char| if "\\`*_[]<>|&~".contains(c) { format!("\\{c}") } else { c.to_string() };
    one_line(&printable(text)).chars().map(escape).collect()
}

/// A fenced block that the text cannot close.
pub(crate) fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", printable(text).trim_end())
}

fn xml(text: &str) -> String {
    let escape = |c: char| if "<>&\"'\n".contains(c) { format!("&#{};", u32::from(c)) } else { c.to_string() };
    printable(text).chars().filter(|c| !matches!(c, '\u{fffe}' | '\u{ffff}')).map(escape).collect()
}

pub(crate) fn render(template: &str, values: &impl Serialize) -> String {
    let mut tera = Tera::new();
    tera.register_filter("md", |text: &str, _: Kwargs, _: &State| escaped(text));
    tera.register_filter("fenced", |text: &str, _: Kwargs, _: &State| fenced(text));
    tera.register_filter("xml", |text: &str, _: Kwargs, _: &State| xml(text));
    tera.register_filter("usd", |cost: Value, _: Kwargs, _: &State| {
        autobrowse_core::usage::Cost(cost.as_f64()).to_string()
    });
    tera.register_filter("percent", |share: Value, _: Kwargs, _: &State| {
        share.as_f64().map_or("–".into(), |share| format!("{:.0}%", share * 100.0))
    });
    tera.register_filter("tenths", |number: f64, _: Kwargs, _: &State| format!("{number:.1}"));
    let rendered = Context::from_serialize(values).and_then(|context| tera.render_str(template, &context, false));
    rendered.expect("the bundled templates fit the report's types")
}

pub fn to_markdown(report: &Report) -> String {
    render(include_str!("../templates/report.md.tera"), report)
}

pub fn to_junit(report: &Report) -> String {
    render(include_str!("../templates/junit.xml.tera"), report)
}
