//! Format 1 skills, which were lists of steps, as programs.

mod actions;
mod aims;
mod branches;
mod reading;
mod signs;
mod stored;
mod templates;
#[cfg(test)]
mod tests;

use autobrowse_core::{
    FORMAT_VERSION,
    skill::{KnownCall, SignIn, Skill, Writing, program_hash},
    writes::KnownWrite,
};
use indexmap::IndexSet;

use crate::{code::string, js_helpers::program_with_helpers};
use stored::Action;
use templates::Scope;

/// Reads a format 1 `skill.json`. It keeps its hash, so that its certificate still counts.
pub fn from_format_1(text: &str) -> Result<Skill, serde_json::Error> {
    let old: stored::Skill = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
    let mut translator = Translator::new(&old);
    // Failing at once is better than failing after a write.
    let statements = translator.statements().unwrap_or_else(|Gap(why)| vec![format!("fail({});", string(&why))]);
    let calls = merged(translator.calls);
    let source = program_with_helpers(statements);
    Ok(Skill {
        unending: Vec::new(),
        version: FORMAT_VERSION,
        url: old.start().map(String::from),
        skills: called_skills(&old),
        sign_in: sign_in(&old),
        writes: known_writes(&old),
        calls,
        program_hash: program_hash(&source),
        source,
        stored_hash: Some(old.hash()),
        name: old.name,
        description: old.description,
        inputs: old.inputs,
        shape: old.shape,
        domains: old.domains,
        blocked_domains: old.blocked_domains,
        harmless: old.harmless,
        reads_only: false,
        profile: old.profile,
        rehearsed: old.rehearsed,
        checks: old.checks,
    })
}

/// Why no program can do what the skill did.
struct Gap(String);

type Translated<T> = Result<T, Gap>;

/// Writes the steps in their order. What they read goes into the program's `found`, and a download into its `file`.
struct Translator<'a> {
    skill: &'a stored::Skill,
    scope: Scope<'a>,
    calls: Vec<KnownCall>,
    /// Whether an action that always runs has taken the final condition as its `then`.
    is_done_awaited: bool,
    /// Conditions that found no room on their action, and are awaited after its dialogs.
    waits: Vec<String>,
    has_file: bool,
    /// A `finish` inside the sign-in's function leaves its answer in the program's `outcome`.
    is_in_sign_in: bool,
}

impl<'a> Translator<'a> {
    fn new(skill: &'a stored::Skill) -> Self {
        Self {
            skill,
            scope: Scope::new(skill),
            calls: Vec::new(),
            is_done_awaited: false,
            waits: Vec::new(),
            has_file: false,
            is_in_sign_in: false,
        }
    }
}

fn called_skills(old: &stored::Skill) -> Vec<String> {
    let name =
        |step: &stored::Step| if let Action::Skill { name, .. } = &step.action { Some(name.clone()) } else { None };
    old.steps.iter().filter_map(name).collect::<IndexSet<_>>().into_iter().collect()
}

fn sign_in(old: &stored::Skill) -> Option<SignIn> {
    let scope = Scope::new(old);
    let fills =
        |step: &&stored::Step| step.sign_in && matches!(step.action, Action::Fill { .. } | Action::FillSecret { .. });
    let fields =
        old.steps.iter().filter(fills).filter_map(|step| scope.aim(step.target.as_ref()?).ok()?.constant_text());
    old.steps
        .iter()
        .any(|step| step.sign_in)
        .then(|| SignIn { fields: fields.collect(), landing: old.signed_in_at.clone() })
}

/// Format 1 stopped no write of a skill that named no domains.
fn known_writes(old: &stored::Skill) -> Option<Vec<KnownWrite>> {
    old.domains.as_ref()?;
    let mut writes = Vec::new();
    for request in old.steps.iter().filter(|step| step.is_write()).flat_map(|step| &step.writes) {
        let write = KnownWrite { request: request.clone(), operation: None, carries: Vec::new() };
        if !writes.contains(&write) {
            writes.push(write);
        }
    }
    Some(writes)
}

/// One entry for steps that nothing tells apart, such as two presses of Enter, and none where nothing is known.
fn merged(all: Vec<KnownCall>) -> Vec<KnownCall> {
    let mut calls: Vec<KnownCall> = Vec::new();
    for call in all {
        match calls.iter_mut().find(|known| **known == KnownCall { writing: known.writing, ..call.clone() }) {
            Some(known) if known.writing != call.writing => known.writing = Writing::Sometimes,
            Some(_) => {}
            None => calls.push(call),
        }
    }
    calls.retain(|known| *known != KnownCall { call: known.call.clone(), ..KnownCall::default() });
    calls
}
