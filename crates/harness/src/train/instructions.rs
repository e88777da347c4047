//! SKILL.md: all that an agent needs to do the task, in one file.

use autobrowse_core::{
    certificate::Certificate,
    command::{Command, quote},
    event::Trace,
    inputs::placeholder,
    journal::{Purpose, StrategyVersion},
    skill::{Action, Skill, Step, When, folder_name},
    target::Target,
    task::Task,
    text::{clip, one_line},
};
use serde_json::json;

use crate::{error::Result, prompts, rig::Rig, run::known_secrets};

const REPLAY: &str = "autobrowse run ";

pub(super) struct Instructions<'a> {
    pub task: &'a Task,
    pub strategy: &'a str,
    pub history: &'a [StrategyVersion],
    pub skill: Option<&'a Skill>,
    pub certificate: Option<&'a Certificate>,
    pub passing: Option<&'a Trace>,
}

/// One word for a shell, in which nothing is expanded.
fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-./=@".contains(c));
    if is_plain { text.into() } else { format!("'{}'", one_line(text).replace('\'', r"'\''")) }
}

/// A YAML string. Validators end the front matter at three hyphens anywhere, and some hosts refuse tags.
fn yaml(text: &str) -> String {
    json!(one_line(text).replace("--", "–").replace(['<', '>'], "")).to_string()
}

/// Inline code that its text cannot close.
fn code(text: &str) -> String {
    if text.contains('`') {
        format!("`` {} ``", one_line(text).replace("``", "` `"))
    } else {
        format!("`{}`", one_line(text))
    }
}

impl Instructions<'_> {
    pub fn render(&self) -> String {
        let Self { task, skill, .. } = self;
        let examples = &task.cases[0].inputs;
        let name = folder_name(&task.name);
        let arguments: String = examples
            .iter()
            .filter(|(name, _)| !task.is_secret(name))
            .map(|(name, value)| format!(" --input {}", shell_word(&format!("{name}={value}"))))
            .collect();
        let input = |name: &str| {
            let secret = task.secret(name, None).map(|secret| secret.env);
            let example = examples.get(name).filter(|_| secret.is_none()).map(one_line);
            json!({ "name": name, "secret": secret, "example": example, "optional": task.is_optional(name) })
        };
        let site = task.url.as_ref().map(|url| {
            autobrowse_core::policy::web_url(url)
                .filter(|_| !url.starts_with("{{"))
                .map_or("the practice site".into(), |url| autobrowse_core::policy::host_of(&url).to_owned())
        });
        let mut writes: Vec<_> = self
            .passing
            .iter()
            .flat_map(|trace| trace.steps())
            .flat_map(|step| &step.outcome.writes)
            .map(|write| code(&write.to_string()))
            .collect();
        writes.dedup();
        let fixes =
            self.history.iter().filter(|version| version.purpose == Some(Purpose::Fix) && version.reverted.is_none());
        let description = format!(
            "{} Use when asked to: {}{}.",
            clip(&task.goal, 700),
            clip(&task.title, 150),
            site.iter().map(|site| format!(", on {site}")).collect::<String>()
        );
        let values = json!({
            "quoted": { "name": yaml(&name), "description": yaml(&description), "compatibility": yaml("Needs autobrowse, or another tool that drives a browser.") },
            "training": self.certificate.map_or("draft".into(), |certificate| certificate.source.to_string()),
            "task": shell_word(&task.name),
            "title": task.title,
            "goal": task.goal,
            "site": site,
            "replay": skill.map(|_| format!("{REPLAY}{name}{arguments}")),
            "by_agent": format!("{REPLAY}{name} --agent{arguments}"),
            "no_replay": self.certificate.and_then(|certificate| certificate.no_replay.as_deref()).map_or("it is a draft, and has not graduated".into(), one_line),
            "writes": writes,
            "inputs": task.input_names().map(input).collect::<Vec<_>>(),
            "steps": skill.map_or_else(|| self.recorded_steps(), |skill| skill.steps.iter().map(compiled_step).collect()),
            "strategy": self.strategy.trim().lines().map(|line| if line.starts_with('#') { format!("##{line}") } else { line.into() }).collect::<Vec<_>>().join("\n"),
            "lessons": fixes.map(|version| one_line(&version.hypothesis)).collect::<Vec<_>>(),
            "output": task.output.as_ref().map(|output| format!("{output:#}")),
        });
        prompts::render(prompts::SKILL, &values)
    }

    /// What a passing run did, with its inputs as placeholders. Its own choices are marked as examples.
    fn recorded_steps(&self) -> Vec<String> {
        let start = self.task.url.iter().map(|url| code(&format!("open {url}")));
        let inputs = self.passing.and_then(Trace::info).map(|info| info.inputs.clone()).unwrap_or_default();
        let acts = |step: &autobrowse_core::event::Step| {
            step.turn > 0
                && step.outcome.is_ok()
                && step
                    .command
                    .parse::<Command>()
                    .is_ok_and(|command| !command.only_looks() || matches!(command, Command::Extract(_)))
        };
        let steps = self.passing.iter().flat_map(|trace| trace.steps()).filter(acts).map(|step| {
            let general = inputs
                .iter()
                .filter(|(_, value)| value.len() > 2)
                .fold(step.durable(), |text, (name, value)| text.replace(value, &placeholder(name)));
            let was_chosen = step.outcome.elements.iter().any(|element| element.choice) && !general.contains("{{");
            code(&general) + if was_chosen { " (that run's choice: decide anew, as the purpose says)" } else { "" }
        });
        let finish = format!(
            "Check that the page shows success, and answer as under Output. The task in full: {}",
            one_line(&self.task.own_text.replace('#', ""))
        );
        start.chain(steps).chain([finish]).collect()
    }
}

fn compiled_step(step: &Step) -> String {
    let target = step.target.as_ref().map(|aim| {
        let named = if matches!(aim.role.as_str(), "text" | "cell") {
            Target::Text(aim.name.clone())
        } else {
            Target::role(&aim.role, &aim.name)
        };
        aim.row.as_ref().map_or(named.clone(), |cell| Target::InRow { cell: cell.clone(), target: Box::new(named) })
    });
    let target = target.map(|target| target.to_string()).unwrap_or_default();
    let action = match &step.action {
        Action::Click => code(&format!("click {target}")),
        Action::Check { checked } => code(&format!("{} {target}", if *checked { "check" } else { "uncheck" })),
        Action::Fill { text, enter } => {
            code(&format!("fill {target} {}{}", quote(text), if *enter { " --press-enter" } else { "" }))
        }
        Action::FillSecret { name, .. } => {
            format!("{} (a secret: never print it)", code(&format!("fill {target} {{{{{name}}}}}")))
        }
        Action::Select { options } => code(&format!("select {target} {}", options.join(" "))),
        Action::Extract(listing) => {
            let fields: String = listing.fields.iter().map(|(name, rule)| format!(" {name}={}", quote(rule))).collect();
            code(&format!(
                "extract {}{fields}{}",
                listing.rows,
                listing.next.iter().map(|next| format!(" --next {next}")).collect::<String>()
            ))
        }
        Action::Read { into, place } => format!(
            "Read `{into}` from {}",
            code(
                &place
                    .pattern
                    .as_ref()
                    .or(place.element.as_ref())
                    .map(|place| place.replace("{{?}}", "VALUE").replace("{{*}}", "…"))
                    .unwrap_or_default()
            )
        ),
        Action::Finish { output } => format!("Stop, and answer with the outcome {}", code(&json!(output).to_string())),
        _ => code(&step.to_string()),
    };
    let when = match &step.when {
        None => String::new(),
        Some(When::TargetShown) => ", if it is there".into(),
        Some(When::Text(text)) => format!(", if the page shows {}", code(text)),
        Some(When::Given(name)) => format!(", if `{name}` is given"),
        Some(When::Input { name, is, .. }) => format!(", if `{name}` is {}", is.join(" or ")),
    };
    format!("{action}{when}{}", if step.writes.is_empty() { "" } else { " (writes)" })
}

/// SKILL.md for a task that has not graduated.
pub fn draft_instructions(rig: &Rig, task: &str) -> Result<String> {
    let (folder, strategies) = (rig.workspace.task(task)?, rig.workspace.strategies(task));
    let passing = rig
        .workspace
        .runs(task)
        .into_iter()
        .rev()
        .filter_map(|run| run.trace().ok())
        .find(|trace| trace.ending().is_some_and(|ending| ending.verdict == autobrowse_core::run::Verdict::Pass));
    let instructions = Instructions {
        task: &folder.task,
        strategy: &strategies.peek()?.text,
        history: &strategies.history()?,
        skill: None,
        certificate: None,
        passing: passing.as_ref(),
    };
    Ok(known_secrets(rig, &folder.task).redact(&instructions.render()))
}

/// The instructions with their commands made to work from any folder: `place` is the skill's file or its workspace.
pub fn instructions_for_export(
    markdown: &str,
    name: &str,
    json: Option<&std::path::Path>,
    workspace: &std::path::Path,
) -> String {
    let elsewhere = format!("autobrowse --workspace {} ", shell_word(&workspace.display().to_string()));
    let command = json.map_or_else(
        || format!("{elsewhere}run {name}"),
        |json| format!("{REPLAY}{}", shell_word(&json.display().to_string())),
    );
    markdown.replace(&format!("{REPLAY}{name}"), &command).replace("autobrowse iterate", &format!("{elsewhere}iterate"))
}
