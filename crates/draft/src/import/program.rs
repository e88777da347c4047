//! The steps of an imported skill as statements.

use std::sync::LazyLock;

use autobrowse_core::{
    answer::plain,
    command::{Command, State, Wait},
    inputs::{Part, identifier, key, parts},
    skill::Parameter,
    target::Target,
};
use indexmap::IndexMap;
use regex::Regex;
use serde_json::Value;

use super::{Foreign, Imported, URL_INPUT};
use crate::{
    code::{Piece, Text, indented, member, object, string},
    js_helpers::program_with_helpers,
};

pub(super) fn write(imported: &Imported, inputs: &IndexMap<String, Parameter>) -> String {
    let mut writer = Writer { inputs, conditions: Vec::new(), refusals: Vec::new() };
    let mut body = vec!["const found = {};".to_owned()];
    if !matches!(imported.steps.first(), Some(Foreign::NavigateToUrl { .. })) {
        body.push(writer.open(&Text::fixed(&imported.address().unwrap_or_default()), URL_INPUT));
    }
    body.extend(writer.steps(&imported.steps));
    body.push("return found;".into());
    program_with_helpers([writer.refusals, body].concat())
}

struct Writer<'a> {
    inputs: &'a IndexMap<String, Parameter>,
    /// The tests of the conditionals around the step that is being written.
    conditions: Vec<String>,
    /// Statements that end a run whose inputs cannot work, before it has opened anything.
    refusals: Vec<String>,
}

impl Writer<'_> {
    fn input(&self, name: &str) -> Option<String> {
        self.inputs.keys().find(|known| key(known) == key(name)).map(|known| member("inputs", &identifier(known)))
    }

    /// `name`, or `name=='x' ? 'a' : 'b'`. An input that the skill does not take is empty.
    fn piece(&self, expression: &str) -> Piece {
        let unquoted = |text: &str| text.trim().trim_matches(['\'', '"']).to_owned();
        let choice = expression.split_once("==").and_then(|(name, rest)| {
            let (wanted, branches) = rest.trim_start_matches('=').split_once('?')?;
            let (yes, no) = branches.split_once(':')?;
            let Some(input) = self.input(name) else { return Some(Piece::Fixed(unquoted(no))) };
            let [wanted, yes, no] = [wanted, yes, no].map(|text| string(&unquoted(text)));
            Some(Piece::Code(format!("({input} === {wanted} ? {yes} : {no})")))
        });
        choice.or_else(|| self.input(expression).map(Piece::Code)).unwrap_or(Piece::Fixed(String::new()))
    }

    fn text(&self, template: &str) -> Text {
        let mut pieces = Vec::new();
        for part in parts(template) {
            let piece = match part {
                Part::Literal(text) => Piece::Fixed(text.into()),
                Part::Placeholder(expression) => self.piece(expression),
            };
            match (pieces.last_mut(), piece) {
                (Some(Piece::Fixed(last)), Piece::Fixed(text)) => last.push_str(&text),
                (_, piece) => pieces.push(piece),
            }
        }
        Text(pieces)
    }

    /// Values cannot end the string, name or number that they stand in.
    fn css(&self, template: &str) -> Text {
        static POSITION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r":nth-[a-z-]+\([^)]*$").expect("a valid pattern"));
        let mut is_position = false;
        let escaped = |piece| match piece {
            Piece::Fixed(text) => {
                is_position = POSITION.is_match(&text);
                Piece::Fixed(text)
            }
            Piece::Code(code) => Piece::Code(format!("{}({code})", if is_position { "Number" } else { "css" })),
        };
        Text(self.text(template).0.into_iter().map(escaped).collect())
    }

    fn first(&self, selector: &str) -> String {
        object([("css", self.css(selector).to_string()), ("nth", "0".into())])
    }

    fn refuse(&mut self, test: Option<String>, reason: &Text) {
        let tests: Vec<_> = self.conditions.iter().cloned().chain(test).collect();
        let guard = if tests.is_empty() { String::new() } else { format!("if ({}) ", tests.join(" && ")) };
        let refusal = format!("{guard}fail({reason});");
        if !self.refusals.contains(&refusal) {
            self.refusals.push(refusal);
        }
    }

    fn require_input(&mut self, test: Option<String>, action: &str, name: &str) {
        self.refuse(
            test,
            &Text::fixed(&format!("the step `{action}` needs the input `{name}`. Give it as --input {name}=VALUE")),
        );
    }

    /// `needed` is the input to ask for if the address turns out empty.
    fn open(&mut self, address: &Text, needed: &str) -> String {
        let mut choices = Vec::from_iter(self.input(URL_INPUT));
        choices.push(address.to_string());
        choices.retain(|choice| *choice != string(""));
        choices.dedup();
        let chosen = choices.join(" || ");
        if address.fixed_words().trim().is_empty() {
            let is_empty = if choices.len() == 1 { format!("!{chosen}") } else { format!("!({chosen})") };
            self.require_input(Some(is_empty), "navigate_to_url", needed);
        }
        format!("await page.open({chosen});")
    }

    /// An input `index` or `number` wins over the step's own.
    fn index(&mut self, written: &Value) -> String {
        let written = if written.is_null() { Text::fixed("0") } else { self.text(&plain(written)) };
        let choices: Vec<_> =
            ["index", "number"].iter().filter_map(|name| self.input(name)).chain([written.to_string()]).collect();
        let index = choices.join(" || ");
        let advice = "` is not an index. Give a whole number, counted from 0";
        let reason = Text(vec![Piece::Fixed("`".into()), Piece::Code(index.clone()), Piece::Fixed(advice.into())]);
        self.refuse(Some(format!(r"!/^\s*\d+\s*$/.test({index})")), &reason);
        format!("Number({index})")
    }

    fn wait(&self, selector: &str) -> String {
        let css = self.css(selector);
        let line = if css.is_constant() {
            let until = Wait::Selector(Target::css(css.fixed_words()), State::Attached);
            string(&Command::Wait { until, timeout_ms: None }.to_string())
        } else {
            format!("`wait selector ${{JSON.stringify({{ css: {css} }})}} --state attached`")
        };
        format!("await page.command({line});")
    }

    fn typed(&mut self, input_key: Option<&str>, text: Option<&str>) -> String {
        let Some(name) = input_key else { return self.text(text.unwrap_or_default()).to_string() };
        self.input(name).unwrap_or_else(|| {
            self.require_input(None, "type", name);
            string("")
        })
    }

    fn steps(&mut self, steps: &[Foreign]) -> Vec<String> {
        steps.iter().flat_map(|step| self.step(step)).collect()
    }

    fn step(&mut self, step: &Foreign) -> Vec<String> {
        vec![match step {
            Foreign::NavigateToUrl { url } => {
                let address = self.text(url);
                let address = if url.starts_with("{{") { address } else { address.through("encodeURIComponent") };
                self.open(&address, url.trim_matches(['{', '}']))
            }
            Foreign::NavigateBack => "await page.back();".into(),
            Foreign::PressEnter => r#"await page.press("Enter");"#.into(),
            Foreign::WaitForSelector { selector } => self.wait(selector),
            Foreign::Click { selector } => format!("await page.click({});", self.first(selector)),
            Foreign::DoubleClick { selector } => format!("await page.click({}, {{ count: 2 }});", self.first(selector)),
            Foreign::ClickElementByIndex { selector, index } => {
                format!(
                    "await page.click({});",
                    object([("css", self.css(selector).to_string()), ("nth", self.index(index))])
                )
            }
            Foreign::ClickText { text } => {
                format!("await page.click({});", object([("words", self.text(text).to_string()), ("nth", "0".into())]))
            }
            Foreign::Type { selector, input_key, text, replace, split } => {
                let whole = self.typed(input_key.as_deref(), text.as_deref());
                let typing = match split.as_deref() {
                    Some("before") => format!("await page.type(halves({whole}).before);"),
                    Some(_) => format!("await page.type(halves({whole}).after);"),
                    None => format!("await page.type({whole});"),
                };
                let field = self.first(selector);
                return if *replace {
                    vec![format!(r#"await page.fill({field}, "");"#), typing]
                } else {
                    vec![format!("await page.click({field});"), r#"await page.press("Control+End");"#.into(), typing]
                };
            }
            // Four of its quarter screens are about one of ours.
            Foreign::ScrollDown { times } => {
                format!(r#"await scroll(page, "down", {});"#, times.unwrap_or(8).div_ceil(4))
            }
            Foreign::Conditional { r#if, then } => {
                let test = format!("isSet({})", self.text(r#if));
                self.conditions.push(test.clone());
                let body = self.steps(then);
                self.conditions.pop();
                return [format!("if ({test}) {{")].into_iter().chain(indented(body)).chain(["}".into()]).collect();
            }
            Foreign::ExtractList { selector, schema, output_key } => {
                let rules = schema.iter().map(|(name, rule)| (name, string(rule)));
                let fields = if schema.is_empty() { object([("text", string("::text"))]) } else { object(rules) };
                format!(
                    "{} = numbered(await rowsShown(page, {}, {fields}));",
                    member("found", output_key),
                    self.css(selector)
                )
            }
            Foreign::ExtractFields { selector, output_key } => {
                let rules = top_level_parts(selector).into_iter().enumerate();
                let fields = object(rules.map(|(index, rule)| (format!("field_{index}"), string(rule))));
                format!(
                    r#"{} = joined(await page.extract("html", {fields}, {{ onePage: true }}));"#,
                    member("found", output_key)
                )
            }
        }]
    }
}

/// Splits at the commas that are outside brackets, as in `:is(a, b), c`.
fn top_level_parts(list: &str) -> Vec<&str> {
    let mut depth = 0_i32;
    let is_separator = |c: char| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        c == ',' && depth == 0
    };
    list.split(is_separator).map(str::trim).collect()
}
