//! A program's text as words and literals, without its comments.

use std::sync::LazyLock;

use autobrowse_core::{inputs::placeholders, task::Task, text::pattern};
use regex::Regex;

/// A string, a piece of a template, a regular expression or a number.
#[derive(Clone, Debug, PartialEq)]
pub struct Literal {
    pub line: u32,
    pub text: String,
    pub is_number: bool,
    /// It follows a comparison or `case`, and so is tested for rather than used.
    pub is_compared: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Source {
    pub literals: Vec<Literal>,
    /// Names and signs, each with its line. A literal stands here as an empty token.
    tokens: Vec<(u32, String)>,
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?xs)^(?:
          (?<skipped>\s+ | //[^\n]* | /\*.*?\*/)
        | "(?<double>(?:[^"\\]|\\.)*)" | '(?<single>(?:[^'\\]|\\.)*)'
        | (?<number>[0-9][0-9_]*(?:\.[0-9]+)?)
        | [A-Za-z_$][A-Za-z0-9_$]* | [=!]==? | .)"#,
    )
});
static REGEXP: LazyLock<Regex> = LazyLock::new(|| pattern(r"^/((?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])+)/"));
static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)^.((?:[^`\\]|\\.)*?)(`|\$\{)"));
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\\(?:u([0-9a-fA-F]{4})|(.))"));

fn unescaped(text: &str) -> String {
    let character = |found: &regex::Captures| match found.get(2).map(|plain| plain.as_str()) {
        Some("n") => "\n".to_owned(),
        Some("t") => "\t".to_owned(),
        Some(plain) => plain.to_owned(),
        None => u32::from_str_radix(&found[1], 16).ok().and_then(char::from_u32).map(String::from).unwrap_or_default(),
    };
    ESCAPE.replace_all(text, character).into()
}

impl Source {
    /// Each question that the program leaves open, with its line.
    pub fn todos(&self) -> Vec<String> {
        let asked = self.calls_of("todo").into_iter();
        asked.map(|(line, asked)| format!("line {line}: todo: {}", asked.unwrap_or_default())).collect()
    }

    /// The inputs that neither the program nor the task's address uses.
    pub fn unread_inputs<'a>(&self, task: &'a Task) -> impl Iterator<Item = &'a str> {
        let is_in_url = |name: &str| task.url.iter().flat_map(|url| placeholders(url)).any(|own| own == name);
        task.input_names().filter(move |name| !task.is_secret(name) && !is_in_url(name) && !self.names(name))
    }

    /// Reads a program that parses.
    pub fn read(mut rest: &str) -> Self {
        let (mut source, mut line) = (Self::default(), 1);
        // For each open brace, whether it began an expression inside a template.
        let mut braces: Vec<bool> = Vec::new();
        while let Some(token) = TOKEN.captures(rest) {
            let mut length = token[0].len();
            let resumes_template = &token[0] == "}" && braces.pop() == Some(true);
            if let Some(piece) = TEMPLATE.captures(rest).filter(|_| resumes_template || &token[0] == "`") {
                source.add_literal(line, unescaped(&piece[1]), false);
                if &piece[2] != "`" {
                    braces.push(true);
                    source.tokens.push((line, "{".into()));
                }
                length = piece[0].len();
            } else if let Some(regexp) =
                (&token[0] == "/" && source.expects_value()).then(|| REGEXP.captures(rest)).flatten()
            {
                source.add_literal(line, regexp[1].into(), false);
                length = regexp[0].len();
            } else if let Some(string) = token.name("double").or(token.name("single")) {
                source.add_literal(line, unescaped(string.as_str()), false);
            } else if token.name("number").is_some() {
                source.add_literal(line, token[0].replace('_', ""), true);
            } else if token.name("skipped").is_none() {
                braces.extend((&token[0] == "{").then_some(false));
                source.tokens.push((line, token[0].into()));
            }
            line += rest[..length].matches('\n').count() as u32;
            rest = &rest[length..];
        }
        source
    }

    fn last_token(&self) -> Option<&str> {
        self.tokens.last().map(|(_, token)| token.as_str())
    }

    /// Whether a `/` here begins a regular expression, rather than dividing.
    fn expects_value(&self) -> bool {
        let ends_value = |token: &str| token.chars().all(|c| c.is_alphanumeric() || "_$)]".contains(c));
        self.last_token().is_none_or(|token| ["return", "case", "of"].contains(&token) || !ends_value(token))
    }

    fn add_literal(&mut self, line: u32, text: String, is_number: bool) {
        let is_compared = self.last_token().is_some_and(|token| ["==", "===", "!=", "!==", "case"].contains(&token));
        self.literals.push(Literal { line, text, is_number, is_compared });
        self.tokens.push((line, String::new()));
    }

    /// Whether the text is written in the program, rather than made while it runs.
    pub fn spells(&self, text: &str) -> bool {
        self.literals.iter().any(|literal| !literal.is_number && literal.text.contains(text))
    }

    /// Whether the name stands in the code, or is the whole of a string.
    pub fn names(&self, name: &str) -> bool {
        let code: String = self.tokens.iter().map(|(_, token)| token.as_str()).collect();
        let is_token = self.tokens.iter().any(|(_, token)| token == name) || (!name.is_ascii() && code.contains(name));
        is_token || self.literals.iter().any(|literal| literal.text == name)
    }

    /// Each call of the function: its line, and its first argument if that is a literal.
    pub fn calls_of(&self, function: &str) -> Vec<(u32, Option<&str>)> {
        let is_call =
            |at: &usize| self.tokens[*at].1 == function && self.tokens.get(at + 1).is_some_and(|next| next.1 == "(");
        let call = |at: usize| {
            let literals_before = self.tokens[..at].iter().filter(|(_, token)| token.is_empty()).count();
            let has_literal = self.tokens.get(at + 2).is_some_and(|(_, token)| token.is_empty());
            (self.tokens[at].0, has_literal.then(|| self.literals[literals_before].text.as_str()))
        };
        (0..self.tokens.len()).filter(is_call).map(call).collect()
    }

    /// The lines on which a method of `page` is called.
    pub fn page_lines(&self) -> Vec<u32> {
        let calls = self.tokens.windows(4).filter(|run| run[0].1 == "page" && run[1].1 == "." && run[3].1 == "(");
        let mut lines: Vec<_> = calls.map(|run| run[2].0).collect();
        lines.dedup();
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(code: &str) -> Vec<String> {
        Source::read(code).literals.into_iter().map(|literal| literal.text).collect()
    }

    #[test]
    fn comments_hold_no_literals_and_strings_no_comments() {
        assert_eq!(texts("// 'a'\nf(\"http://b\\\"\") /* `c` */"), ["http://b\""]);
    }

    #[test]
    fn a_template_is_read_around_its_expressions() {
        assert_eq!(texts("`a${f({ b: `c` })}d`"), ["a", "c", "d"]);
    }

    #[test]
    fn a_quote_in_a_regular_expression_opens_no_string() {
        assert_eq!(texts("x = a / b; y = /['\"/]/.test('c')"), ["['\"/]", "c"]);
    }

    #[test]
    fn a_call_is_found_with_its_line_and_argument() {
        assert_eq!(Source::read("f('a');\n// todo('b')\ntodo('c')").calls_of("todo"), [(3, Some("c"))]);
    }
}
