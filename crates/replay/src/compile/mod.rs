//! Compiles passing runs into a skill, or says why they cannot be replayed.
//!
//! Each run is cut down to the moves that mattered (`moves`), the runs are laid side by side (`align`), and each
//! column becomes a step whose every value has a known source (`sources`, `steps`). What shows success (`signs`) and
//! where the answer stands (`answers`) are then read off the recorded pages.

mod align;
mod answers;
mod moves;
mod signs;
mod sources;
mod steps;

use std::sync::{Arc, LazyLock};

use autobrowse_core::{
    FORMAT_VERSION,
    event::Trace,
    inputs::{key, placeholder, placeholders},
    policy::{HostPattern, web_url},
    skill::{Action, Aim, Condition, Parameter, Skill, Step, When},
    task::{Check, Task},
    text::mentions,
};
use indexmap::IndexMap;
use regex::Regex;

use align::Slot;
use moves::Run;
use sources::Sources;

/// Why a task graduates as SKILL.md alone.
#[derive(Debug, thiserror::Error)]
pub enum NoReplay {
    #[error("the input `{0}` is never typed, chosen or opened as it is given, so another value would change nothing")]
    UnusedInput(String),
    #[error(
        "\"{value}\" in `{step}` comes from no input, no text of the task and no labelled value on an earlier page"
    )]
    Unsourced { step: String, value: String },
    #[error(
        "`{0}` picks one of several items by judgement: no input and no text of the task names it. If it is always that one, name it in the task"
    )]
    Judged(String),
    #[error(
        "the inputs {0} had the same value, and nothing tells which one was typed. Add a case in which they differ"
    )]
    SameValue(String),
    #[error("`{0}` acts on coordinates, which say nothing about what they hit")]
    Coordinates(String),
    #[error("only some runs did `{0}`, and neither the page nor an input tells when it is needed")]
    Branch(String),
    #[error("the last action changes nothing on the page or in its address that could show success")]
    NoFinalCondition,
    #[error("the answer's `{0}` stands at no place on a page that could be read again")]
    Unbound(String),
    #[error("its runs handed over to a person")]
    NeedsPerson,
    #[error("the repaired skill {0}")]
    BadRepair(&'static str),
    #[error("there is no passing run to compile")]
    NoRuns,
}

/// Whether a button of this name does nothing but close a banner.
pub(crate) fn is_dismissal(name: &str) -> bool {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        let cookies = r"(accept|allow|reject|decline|refuse)( all| cookies| all cookies)|(only )?(essential|necessary)( only| cookies( only)?)?";
        Regex::new(&format!(r"(?i)^({cookies}|close|dismiss|skip|no,? thanks?( you)?|not now|(maybe|remind me) later|got it|(continue|go|back) to (the )?(web)?site|[×✕x])[.!]?$"))
            .expect("a valid pattern")
    });
    NAMES.is_match(name.trim())
}

/// `callable` finds the skills that the runs called.
pub fn compile(
    task: &Task,
    traces: &[Trace],
    callable: &dyn Fn(&str) -> Option<Arc<Skill>>,
) -> Result<Skill, NoReplay> {
    if traces.iter().flat_map(Trace::steps).any(|step| step.command.starts_with("handoff")) {
        return Err(NoReplay::NeedsPerson);
    }
    let mut runs: Vec<Run> = traces.iter().filter_map(Run::of).collect();
    // The longest run is the main path; shorter ones that end elsewhere are early outcomes.
    runs.sort_by_key(|run| std::cmp::Reverse(run.moves.len()));
    let main = runs.first().ok_or(NoReplay::NoRuns)?;
    let rehearsed = main.moves.iter().any(|step| step.writes.iter().any(|write| write.held));
    let slots = align::slots(&runs);
    let mut draft =
        Draft { sources: Sources::new(task, &runs, &slots), task, runs: &runs, slots: &slots, steps: Vec::new() };
    draft.add_steps()?;
    draft.add_conditions();
    let (done, output) = if rehearsed { draft.rehearsed_ending() } else { draft.endings()? };
    let steps = draft.ordered_steps();
    let called: Vec<_> = steps
        .iter()
        .filter_map(|step| if let Action::Skill { name, .. } = &step.action { callable(name) } else { None })
        .collect();
    let hosts = runs.iter().flat_map(|run| &run.hosts).filter_map(|host| host.parse().ok());
    let mut domains: Vec<HostPattern> = Vec::new();
    for host in task.allowed_domains.clone().unwrap_or_else(|| hosts.collect()) {
        domains.extend((!domains.contains(&host)).then_some(host));
    }
    Ok(Skill {
        version: FORMAT_VERSION,
        name: task.name.clone(),
        description: task.goal.clone(),
        inputs: parameters(task, main, &steps, &called)?,
        domains: Some(domains),
        blocked_domains: task.blocked_domains.clone(),
        harmless: task.harmless.clone(),
        profile: task.profile.clone(),
        signed_in_at: main.moves.iter().rfind(|step| step.signs_in).and_then(|step| draft.sources.plain_url(&step.url)),
        rehearsed,
        steps,
        done,
        checks: task.checks.iter().filter(|check| check.is_on_page()).cloned().collect::<Vec<Check>>(),
        output,
        shape: task.output.as_ref().map(autobrowse_core::answer::blank).unwrap_or_default(),
    })
}

/// A skill in the making.
struct Draft<'a> {
    task: &'a Task,
    runs: &'a [Run],
    slots: &'a [Slot],
    sources: Sources<'a>,
    /// Each step with the slot that it stands at, and its rank among the steps there.
    steps: Vec<(usize, Rank, Step)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Move,
    OutcomeRead,
    Outcome,
    Read,
}

impl Draft<'_> {
    fn ordered_steps(&mut self) -> Vec<Step> {
        self.steps.sort_by_key(|(slot, rank, _)| (*slot, *rank));
        self.steps.iter().map(|(_, _, step)| step.clone()).collect()
    }
}

/// The skill's inputs. Each of the task's must be used.
fn parameters(
    task: &Task,
    run: &Run,
    steps: &[Step],
    called: &[Arc<Skill>],
) -> Result<IndexMap<String, Parameter>, NoReplay> {
    let used = used_inputs(steps);
    let mut parameters: IndexMap<_, _> = called
        .iter()
        .flat_map(|skill| skill.inputs.clone())
        .filter(|(_, parameter)| parameter.secret.is_some())
        .collect();
    let start = task.url.as_ref().and_then(|url| web_url(&run.values.fill_url(url)));
    let site = start.or_else(|| web_url(&run.moves.first()?.url));
    for name in task.input_names().filter(|name| !parameters.contains_key(*name)).collect::<Vec<_>>() {
        let is_empty_in = |case: &autobrowse_core::task::Case| case.inputs.get(name) == Some("");
        let is_used = used.contains(&key(name));
        // With a profile, a task's sign-in may never have been needed.
        if !is_used && task.is_secret(name) {
            continue;
        }
        if !is_used && !task.cases.iter().all(is_empty_in) {
            return Err(NoReplay::UnusedInput(name.into()));
        }
        let uploads =
            |step: &Step| matches!(&step.action, Action::Upload { files } if files.contains(&placeholder(name)));
        let secret = task.secret(name, site.as_ref());
        parameters.insert(
            name.into(),
            Parameter { optional: task.is_optional(name), file: steps.iter().any(uploads), secret },
        );
    }
    Ok(parameters)
}

/// The keys of the inputs that the steps act on.
fn used_inputs(steps: &[Step]) -> Vec<String> {
    let mut used = Vec::new();
    for step in steps.iter().filter(|step| !matches!(step.action, Action::Finish { .. })) {
        let acted =
            serde_json::json!([&step.action, step.target.as_ref().map(|aim| (&aim.name, &aim.row))]).to_string();
        used.extend(placeholders(&acted).map(key));
        if let Action::FillSecret { name, .. } = &step.action {
            used.push(key(name));
        }
        if let Some(When::Given(name) | When::Input { name, .. }) = &step.when {
            used.push(key(name));
        }
    }
    used
}

/// Holds a skill that a model has edited to the rules that the draft was compiled under.
pub fn check_repair(draft: &Skill, repaired: &Skill, task: &Task) -> Result<(), NoReplay> {
    let entered = |skill: &Skill| -> Vec<String> {
        let texts = skill.steps.iter().flat_map(|step| match &step.action {
            Action::Fill { text, .. }
            | Action::Type { text }
            | Action::Open { url: text }
            | Action::Command { command: text } => vec![text.clone()],
            Action::Select { options: texts } | Action::Upload { files: texts } => texts.clone(),
            Action::Finish { output } => vec![serde_json::json!(output).to_string()],
            _ => step.target.iter().filter(|aim| aim.choice || aim.row.is_some()).map(Aim::to_string).collect(),
        });
        texts.collect()
    };
    let is_harmless_command = |text: &String| text.starts_with("wait ") || text.starts_with("press ");
    let is_sourced =
        |text: &String| entered(draft).contains(text) || is_harmless_command(text) || mentions(&task.own_text, text);
    let writes = |skill: &Skill| skill.steps.iter().flat_map(|step| step.writes.clone()).collect::<Vec<_>>();
    let frame = |skill: &Skill| Skill { steps: Vec::new(), done: Condition::default(), ..skill.clone() };
    match () {
        () if frame(draft) != frame(repaired) => {
            Err(NoReplay::BadRepair("changes more than its steps and its final condition"))
        }
        () if repaired.done == Condition::default() && !repaired.rehearsed => Err(NoReplay::NoFinalCondition),
        () if writes(draft) != writes(repaired) => {
            Err(NoReplay::BadRepair("does not mark the writes that training saw"))
        }
        () if used_inputs(&draft.steps).iter().any(|name| !used_inputs(&repaired.steps).contains(name)) => {
            Err(NoReplay::BadRepair("leaves out an input"))
        }
        () if !entered(repaired).iter().all(is_sourced) => {
            Err(NoReplay::BadRepair("holds a value that no input and no text of the task gives"))
        }
        () => Ok(()),
    }
}
