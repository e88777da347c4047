//! Templates and patterns as expressions.

use autobrowse_core::{
    inputs::{Part, identifier, is_built_in, key, parts, placeholder, placeholders},
    target::Words,
};

use super::stored::Skill;
use crate::code::{Piece, Text, in_pattern, member, object, string};

/// A wildcard's name in a pattern, its constant in `helpers.js`, and its meaning.
const WILDCARDS: [(&str, &str, &str); 3] =
    [("*", "ANY", r"[^|\n]*?"), ("#", "NUMBER", "[0-9][0-9.,:]*"), ("?", "VALUE", r"([^|\n]+?)")];
const LINE_FLAGS: &str = "im";

fn wildcard(name: &str) -> Option<(&'static str, &'static str)> {
    WILDCARDS.into_iter().find(|(sign, ..)| *sign == name).map(|(_, constant, source)| (constant, source))
}

pub(super) fn has_wildcard(pattern: &str) -> bool {
    placeholders(pattern).any(|name| wildcard(name).is_some())
}

/// What placeholders stand for at one point of the program.
pub(super) struct Scope<'a> {
    skill: &'a Skill,
    /// The values that have been read so far.
    pub reads: Vec<&'a str>,
}

impl<'a> Scope<'a> {
    pub fn new(skill: &'a Skill) -> Self {
        Self { skill, reads: Vec::new() }
    }

    /// The expression of a read, an input or a built-in. Any other placeholder is plain text.
    pub fn value(&self, name: &str) -> Option<String> {
        if wildcard(name).is_some() {
            return None;
        }
        let read = self.reads.iter().rfind(|read| key(read) == key(name)).map(|read| member("found", read));
        let input =
            self.skill.inputs.iter().find(|(input, parameter)| key(input) == key(name) && parameter.secret.is_none());
        read.or_else(|| input.map(|(input, _)| member("inputs", &identifier(input))))
            .or_else(|| is_built_in(name).then(|| format!("expand({})", string(&placeholder(name)))))
    }

    pub fn has_value(&self, template: &str) -> bool {
        placeholders(template).any(|name| self.value(name).is_some())
    }

    fn pieces(&self, template: &str, code: impl Fn(&str) -> Option<String>) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for part in parts(template) {
            let piece = match part {
                Part::Literal(text) => Piece::Fixed(text.into()),
                Part::Placeholder(name) => code(name).map_or_else(|| Piece::Fixed(placeholder(name)), Piece::Code),
            };
            match (pieces.last_mut(), piece) {
                (Some(Piece::Fixed(last)), Piece::Fixed(text)) => last.push_str(&text),
                (_, Piece::Fixed(text)) if text.is_empty() => {}
                (_, piece) => pieces.push(piece),
            }
        }
        pieces
    }

    pub fn text(&self, template: &str) -> Text {
        Text(self.pieces(template, |name| self.value(name)))
    }

    /// Each value is encoded, except one that the address begins with.
    pub fn address(&self, template: &str) -> Text {
        let mut pieces = self.text(template).0;
        let rest = Text(pieces.split_off(pieces.len().min(1))).through("encodeURIComponent");
        Text([pieces, rest.0].concat())
    }

    /// The pattern as a RegExp that matches a whole line.
    pub fn line(&self, pattern: &str) -> String {
        match self.constant_line(pattern) {
            Some(words) => words.to_string(),
            None => format!("line({})", self.pattern_parts(pattern).join(", ")),
        }
    }

    pub fn constant_line(&self, pattern: &str) -> Option<Words> {
        let source = |piece| match piece {
            Piece::Fixed(text) => in_pattern(&text).replace(r"\u000a", r"\n"),
            Piece::Code(source) => source,
        };
        let pieces = self.pieces(pattern, |name| Some(wildcard(name)?.1.into()));
        let whole: String = pieces.into_iter().map(source).collect();
        (!self.has_value(pattern)).then(|| Words::Pattern { pattern: format!("^{whole}$"), flags: LINE_FLAGS.into() })
    }

    fn pattern_parts(&self, pattern: &str) -> Vec<String> {
        // The page shows a value with single spaces, however it was given.
        let value = |name: &str| Some(format!("oneLine({})", self.value(name)?));
        let pieces =
            self.pieces(pattern, |name| wildcard(name).map(|(constant, _)| constant.into()).or_else(|| value(name)));
        pieces.into_iter().map(|piece| Text(vec![piece]).to_string()).collect()
    }

    /// A RegExp over the whole address, for a pattern such as `/orders/*?q={{words}}#/tab`.
    pub fn place(&self, pattern: &str) -> String {
        let (rest, route) =
            pattern.split_once('#').map_or((pattern, String::new()), |(rest, route)| (rest, format!("#{route}")));
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let value = |template: &str| {
            if has_wildcard(template) {
                format!("[{}]", self.pattern_parts(template).join(", "))
            } else {
                self.text(template).to_string()
            }
        };
        let values: Vec<_> = query
            .split('&')
            .filter_map(|pair| pair.split_once('='))
            .map(|(name, wanted)| (name, value(wanted)))
            .collect();
        let place = string(&format!("{path}{route}"));
        if values.is_empty() { format!("at({place})") } else { format!("at({place}, {})", object(values)) }
    }
}
