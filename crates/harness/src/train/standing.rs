//! Where a task stands, worked out from its stored runs.

use autobrowse_core::{
    journal::{LoopEvent, Purpose},
    run::{RunResult, Source},
};

pub(super) struct Standing<'a> {
    /// The passes in a row under the present fingerprint, oldest first.
    pub streak: Vec<&'a RunResult>,
    pub covers_all_cases: bool,
    /// Counted from 1.
    pub next_case: usize,
    /// A failure of the present strategy that the outer model has not seen.
    pub unstudied_failure: Option<&'a RunResult>,
    /// The first pass has just happened.
    pub wants_trim: bool,
    pub has_graduated: bool,
}

impl<'a> Standing<'a> {
    pub fn new(runs: &'a [RunResult], events: &[LoopEvent], fingerprint: &str, cases: usize) -> Self {
        let graduation = events.iter().rev().find_map(|event| match event {
            LoopEvent::Graduated { after_run, fingerprint, .. } => Some((*after_run, fingerprint)),
            _ => None,
        });
        let since = graduation.map_or(0, |(after_run, _)| after_run);
        let counts = |run: &&RunResult| {
            let is_the_agents =
                matches!(run.info.source, Source::Live | Source::Recorded) && run.info.strategy_version.is_some();
            run.info.run > since && is_the_agents && !run.steered && (run.passed() || run.failed())
        };
        let counted: Vec<_> = runs.iter().filter(counts).collect();
        let is_current = |run: &RunResult| run.info.fingerprint == fingerprint;
        let streak = counted
            [counted.len() - counted.iter().rev().take_while(|run| run.passed() && is_current(run)).count()..]
            .to_vec();
        let revisions = events.iter().filter_map(|event| match event {
            LoopEvent::Revised { after_run, purpose, .. } if *after_run > since => Some((*after_run, *purpose)),
            _ => None,
        });
        let last = counted.last().copied();
        let is_covered = |case: usize| streak.iter().any(|run| run.info.case == case);
        let following = || (0..cases).map(|step| (last.map_or(0, |run| run.info.case) + step) % cases + 1);
        let of_case = |case: usize| runs.iter().filter(move |run| run.info.case == case);
        let has_written = |case: usize| of_case(case).any(RunResult::may_have_written);
        let fresh = following().find(|case| of_case(*case).next().is_none());
        Self {
            covers_all_cases: (1..=cases).all(is_covered),
            next_case: match last {
                // A case whose write has been sent may find its work done, or do it twice.
                Some(run)
                    if run.failed() && run.info.case <= cases && !(has_written(run.info.case) && fresh.is_some()) =>
                {
                    run.info.case
                }
                _ => fresh.or(following().find(|case| !is_covered(*case))).or(following().next()).unwrap_or(1),
            },
            unstudied_failure: last.filter(|run| {
                run.failed() && is_current(run) && revisions.clone().all(|(after_run, _)| after_run != run.info.run)
            }),
            wants_trim: streak.len() == 1 && revisions.clone().all(|(_, purpose)| purpose != Purpose::Trim),
            has_graduated: graduation.is_some_and(|(_, graduated)| graduated == fingerprint),
            streak,
        }
    }
}
