//! The functions of `js/helpers.js`, which a translated program carries with it.

use autobrowse_skill::Source;

use crate::code;

const HELPERS: &str = include_str!("../js/helpers.js");

/// A whole program around these statements, followed by the helpers that it uses.
pub(crate) fn program_with_helpers(statements: Vec<String>) -> String {
    let program = code::program(statements);
    let helpers: Vec<_> = HELPERS.split("\n\n").filter_map(Helper::read).collect();
    let mut users = vec![Source::read(&program)];
    let mut is_used = vec![false; helpers.len()];
    while let Some(user) = users.pop() {
        for (helper, is_used) in helpers.iter().zip(&mut is_used) {
            if !*is_used && helper.is_used_by(&user) {
                *is_used = true;
                users.push(Source::read(&helper.code));
            }
        }
    }
    let used = helpers.into_iter().zip(is_used).filter(|(_, is_used)| *is_used);
    used.fold(program, |program, (helper, _)| format!("{program}\n{}\n", helper.code))
}

struct Helper {
    name: &'static str,
    is_function: bool,
    /// As it stands beside a skill's own `skill.d.ts`.
    code: String,
}

impl Helper {
    fn read(paragraph: &'static str) -> Option<Self> {
        let (comment, declaration) = paragraph.trim_end().split_once("\nexport ")?;
        let (kind, rest) = declaration.trim_start_matches("async ").split_once(' ')?;
        Some(Self {
            name: rest.split([' ', '(']).next()?,
            is_function: kind == "function",
            code: format!("{comment}\n{declaration}").replace("../../skill/skill", "./skill"),
        })
    }

    fn is_used_by(&self, source: &Source) -> bool {
        if self.is_function { !source.calls_of(self.name).is_empty() } else { source.names(self.name) }
    }
}
