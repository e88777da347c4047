//! The figures of a report, from a workspace's records.

use autobrowse_core::{
    FORMAT_VERSION,
    certificate::Certificate,
    journal::{LoopEvent, StrategyVersion},
    run::{RunResult, Source, Verdict},
    usage::{Cost, Usage},
};
use serde::Serialize;

use crate::statistics::{interval, pass_all};

const K: u32 = 3;

/// What is stored about one task.
#[derive(Default)]
pub struct Records {
    pub task: String,
    pub runs: Vec<RunResult>,
    /// Runs of another tool.
    pub unverified: usize,
    pub events: Vec<LoopEvent>,
    pub history: Vec<StrategyVersion>,
    pub certificate: Option<Certificate>,
    /// Of the skill that is there now.
    pub skill_hash: Option<String>,
}

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    pub cost_usd: Cost,
    pub tasks: Vec<TaskReport>,
    /// Files that could not be read, and were left out.
    pub damaged: Vec<String>,
}

#[derive(Serialize)]
pub struct TaskReport {
    pub task: String,
    pub graduated: bool,
    pub runs: usize,
    pub passes: usize,
    pub fails: usize,
    pub errors: usize,
    pub blocked: usize,
    pub unverified: usize,
    /// Whether any of its runs played recorded replies.
    pub recorded: bool,
    pub cost_usd: Cost,
    pub inner: Usage,
    pub outer: Usage,
    pub judge: Usage,
    /// Runs of one strategy version, model and source. Rates never mix these.
    pub groups: Vec<Group>,
    pub comparisons: Vec<String>,
    pub iterations: Vec<Iteration>,
    pub strategies: Vec<Revision>,
    pub certificate: Option<Certificate>,
    /// Whether the certificate is about the skill that is there now.
    pub certified: bool,
    pub graduated_after_run: Option<u32>,
}

#[derive(Serialize)]
pub struct Group {
    pub strategy_version: Option<u32>,
    pub model: String,
    pub source: Source,
    pub passes: u32,
    pub fails: u32,
    pub errors: usize,
    pub blocked: usize,
    pub pass_rate: Option<f64>,
    pub interval_95: [f64; 2],
    /// The chance that three runs in a row pass.
    pub pass_3: Option<f64>,
    pub mean_turns: f64,
    pub mean_duration_sec: f64,
    pub usage: Usage,
}

#[derive(Serialize)]
pub struct Iteration {
    pub run: u32,
    pub case: usize,
    pub strategy_version: Option<u32>,
    pub source: Source,
    pub status: String,
    pub verdict: Verdict,
    pub reason: String,
    pub steered: bool,
    pub turns: u32,
    pub duration_sec: f64,
    pub cost_usd: Cost,
    /// What the outer model concluded from this run.
    pub hypothesis: Option<String>,
}

#[derive(Serialize)]
pub struct Revision {
    pub number: u32,
    pub hypothesis: String,
    pub fate: String,
    /// Lines that begin with `+`, `-` or a space.
    pub diff: Vec<String>,
}

impl Report {
    pub fn new(records: Vec<Records>, damaged: Vec<String>) -> Self {
        let tasks: Vec<_> = records.into_iter().map(TaskReport::new).collect();
        Self { version: FORMAT_VERSION, cost_usd: tasks.iter().map(|task| task.cost_usd).sum(), tasks, damaged }
    }
}

fn count(runs: &[&RunResult], verdict: Verdict) -> usize {
    runs.iter().filter(|run| run.ending.verdict == verdict).count()
}

impl TaskReport {
    fn new(records: Records) -> Self {
        let runs: Vec<_> = records.runs.iter().collect();
        let (mut outer, mut judge) = (Usage::default(), runs.iter().map(|run| run.judge).sum::<Usage>());
        let mut hypotheses = std::collections::HashMap::new();
        let mut graduation = None;
        for event in &records.events {
            match event {
                LoopEvent::OuterCall { usage, .. } => outer += *usage,
                LoopEvent::Certified { judge: usage, .. } => judge += *usage,
                LoopEvent::Revised { after_run, hypothesis, .. } => {
                    drop(hypotheses.insert(*after_run, hypothesis.clone()))
                }
                LoopEvent::Graduated { after_run, fingerprint, .. } => graduation = Some((*after_run, fingerprint)),
                LoopEvent::Reverted { .. } => {}
            }
        }
        // A task that has failed under another fingerprint since has changed, and has yet to graduate again.
        let stands = |(after_run, fingerprint): (u32, &String)| {
            !runs.iter().any(|run| {
                run.info.run > after_run
                    && run.failed()
                    && run.info.strategy_version.is_some()
                    && run.info.fingerprint != *fingerprint
            })
        };
        let inner: Usage = runs.iter().map(|run| run.inner).sum();
        let groups = groups(&runs);
        Self {
            graduated: graduation.is_some_and(stands),
            runs: runs.len(),
            passes: count(&runs, Verdict::Pass),
            fails: count(&runs, Verdict::Fail),
            errors: count(&runs, Verdict::Error),
            blocked: count(&runs, Verdict::Blocked),
            unverified: records.unverified + count(&runs, Verdict::Unverified),
            recorded: runs.iter().any(|run| run.info.source == Source::Recorded),
            cost_usd: inner.cost_usd + outer.cost_usd + judge.cost_usd,
            inner,
            outer,
            judge,
            comparisons: comparisons(&groups),
            groups,
            iterations: runs.iter().map(|run| Iteration::new(run, hypotheses.remove(&run.info.run))).collect(),
            strategies: records
                .history
                .iter()
                .filter(|version| version.number > 0 || !version.text.is_empty())
                .map(|version| Revision::new(version, &records.history))
                .collect(),
            certified: records
                .certificate
                .as_ref()
                .is_some_and(|certificate| certificate.skill_hash == records.skill_hash),
            graduated_after_run: graduation.map(|(after_run, _)| after_run),
            certificate: records.certificate,
            task: records.task,
        }
    }
}

impl Iteration {
    fn new(run: &RunResult, hypothesis: Option<String>) -> Self {
        Self {
            run: run.info.run,
            case: run.info.case,
            strategy_version: run.info.strategy_version,
            source: run.info.source,
            status: run.ending.status.to_string(),
            verdict: run.ending.verdict,
            reason: run.ending.reason.clone(),
            steered: run.steered,
            turns: run.turns,
            duration_sec: run.duration_sec,
            cost_usd: run.cost_usd,
            hypothesis,
        }
    }
}

impl Revision {
    fn new(version: &StrategyVersion, history: &[StrategyVersion]) -> Self {
        let parent =
            history.iter().find(|other| Some(other.number) == version.parent).map_or("", |parent| &parent.text);
        let diff = similar::TextDiff::from_lines(parent, version.text.as_str())
            .unified_diff()
            .missing_newline_hint(false)
            .to_string();
        Self {
            number: version.number,
            hypothesis: version.hypothesis.clone(),
            fate: version.reverted.as_ref().map_or("kept".into(), |why| format!("reverted: {why}")),
            diff: diff.lines().filter(|line| !line.starts_with("@@")).map(String::from).collect(),
        }
    }
}

fn groups(runs: &[&RunResult]) -> Vec<Group> {
    let key = |run: &RunResult| (run.info.strategy_version, run.info.model.clone(), run.info.source as u8);
    // A steered run says nothing about the strategy.
    let mut sorted: Vec<_> =
        runs.iter().copied().filter(|run| !run.steered && run.ending.verdict != Verdict::Unverified).collect();
    sorted.sort_by_cached_key(|run| key(run));
    let group = |members: &[&RunResult]| {
        let (passes, fails) = (count(members, Verdict::Pass) as u32, count(members, Verdict::Fail) as u32);
        let mean =
            |value: fn(&RunResult) -> f64| members.iter().map(|run| value(run)).sum::<f64>() / members.len() as f64;
        let info = &members[0].info;
        Group {
            strategy_version: info.strategy_version,
            model: info.model.clone(),
            source: info.source,
            passes,
            fails,
            errors: count(members, Verdict::Error),
            blocked: count(members, Verdict::Blocked),
            pass_rate: (passes + fails > 0).then(|| f64::from(passes) / f64::from(passes + fails)),
            interval_95: interval(passes, passes + fails),
            pass_3: pass_all(passes, passes + fails, K),
            mean_turns: mean(|run| run.turns.into()),
            mean_duration_sec: mean(|run| run.duration_sec),
            usage: members.iter().flat_map(|run| [run.inner, run.judge]).sum(),
        }
    };
    sorted.chunk_by(|a, b| key(a) == key(b)).map(group).collect()
}

/// The newest strategy against none, and models against each other under one strategy. Only live runs compare.
fn comparisons(groups: &[Group]) -> Vec<String> {
    let live: Vec<_> =
        groups.iter().filter(|group| group.source == Source::Live && group.pass_rate.is_some()).collect();
    let mut said = Vec::new();
    for (index, a) in live.iter().enumerate() {
        let newest = live.iter().rfind(|b| b.model == a.model && b.strategy_version.is_some());
        if let Some((b, version)) =
            newest.and_then(|b| Some((b, b.strategy_version?))).filter(|_| a.strategy_version.is_none())
        {
            said.push(format!(
                "With {}: {}",
                a.model,
                compare((&format!("strategy v{version}"), b), ("no strategy", a))
            ));
        }
        for b in live[index + 1..].iter().filter(|b| b.strategy_version == a.strategy_version) {
            let strategy = a.strategy_version.map_or("no strategy".into(), |version| format!("strategy v{version}"));
            said.push(format!("With {strategy}: {}", compare((&a.model, a), (&b.model, b))));
        }
    }
    said
}

fn compare((a_name, a): (&str, &Group), (b_name, b): (&str, &Group)) -> String {
    let side = |name, group: &Group| {
        format!("{name} passed {} of {} in {:.1} turns", group.passes, group.passes + group.fails, group.mean_turns)
    };
    let conclusion = match () {
        () if a.interval_95[0] > b.interval_95[1] => {
            format!("The intervals do not overlap: {a_name} passes more often.")
        }
        () if b.interval_95[0] > a.interval_95[1] => {
            format!("The intervals do not overlap: {b_name} passes more often.")
        }
        () => "The sample is too small to tell their pass rates apart.".into(),
    };
    format!("{}; {}. {conclusion}", side(a_name, a), side(b_name, b))
}
