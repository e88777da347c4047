//! One use of a skill: its replay, and the help of a model where that is allowed.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use autobrowse_browser::{Downloads, Options, Session};
use autobrowse_core::{
    FORMAT_VERSION,
    command::Command,
    element::Element,
    event::Event,
    inputs::Moment,
    outcome::{Notice, Outcome, Write},
    policy::WriteMode,
    run::{Ending, RunInfo, Source, Status, Verdict},
    secret::Secrets,
    skill::{Skill, Step},
    task::{Case, PLAYGROUND},
    usage::{Role, Usage},
};
use autobrowse_replay::{Bound, Host, ReplayStatus, Replayed, SignIns, replay};
use autobrowse_workspace::{Recorder, TaskFolder};
use futures::{FutureExt, future::BoxFuture};

use super::{Kind, Playable, Played, RowResult};
use crate::{
    error::{HarnessError, Result},
    job::{Attempt, Claims, Driver, Row},
    models::{Question, cue},
    prompts::{self, as_data},
    rig::{Progress, Rig},
    run::{Run, Start, write_derived},
    train::Plan,
};

struct InUse<'a> {
    rig: &'a Rig,
    playable: &'a Playable,
    row: &'a Row,
    claims: &'a dyn Claims,
    secrets: Secrets,
    /// Kept in memory, and written only if the replay does not end well.
    recorder: Recorder,
    usage: Mutex<Usage>,
}

impl Host for InUse<'_> {
    fn record(&self, command: &Command, outcome: &Outcome) {
        self.recorder
            .record(Event::Command {
                turn: 0,
                command: self.secrets.redact(&command.to_string()),
                outcome: Box::new(outcome.clone()),
            })
            .ok();
    }

    fn skill(&self, name: &str) -> Option<Arc<Skill>> {
        self.playable.called.iter().find(|skill| skill.name == name).cloned().map(Arc::new)
    }

    fn claim_write<'a>(&'a self, step: &'a str) -> BoxFuture<'a, Result<(), String>> {
        self.claims.claim(step)
    }

    fn can_choose(&self) -> bool {
        self.row.heals
    }

    fn choose<'a>(&'a self, step: &'a Step, candidates: &'a [Element], page: &'a str) -> BoxFuture<'a, Option<usize>> {
        async move {
            let listed: String = candidates
                .iter()
                .enumerate()
                .map(|(index, element)| format!("{}. {element} {}\n", index + 1, serde_json::json!(element.traits)))
                .collect();
            let text = format!(
                "# The step\n\n{step}\n\n# Controls\n\n{}\n\n# The page\n\n{}",
                as_data(&listed),
                as_data(page)
            );
            let question = Question {
                task: "",
                system: prompts::HEAL,
                tool: prompts::choose_tool(),
                text: self.secrets.redact(&text),
                cue: cue(Role::Inner, "", 0),
            };
            let count = |reply: &autobrowse_model::Reply| {
                *self.usage.lock().unwrap_or_else(PoisonError::into_inner) += reply.usage;
                Ok(())
            };
            let model = self.rig.model(&self.row.models, Role::Inner, None).ok()?;
            let number = self
                .rig
                .ask(&model, question, count, |input| Ok(input["number"].as_u64().unwrap_or(0)))
                .await
                .ok()??;
            (number as usize).checked_sub(1)
        }
        .boxed()
    }

    fn sign_ins(&self) -> Option<&SignIns> {
        Some(&self.playable.sign_ins)
    }
}

pub(crate) async fn row(
    rig: &Arc<Rig>,
    playable: &Playable,
    row: &Row,
    downloads: PathBuf,
    claims: Arc<dyn Claims>,
) -> Result<Played> {
    let started = Instant::now();
    let mut bound = playable.bind(rig, &row.inputs, Moment { today: row.today, ..rig.moment() })?;
    let inputs = bound.values.inputs.clone();
    let skill = match playable.kind() {
        Kind::Compiled(skill) => Some(skill),
        Kind::Imported(imported, _) => {
            let skill = imported.for_inputs(&std::mem::take(&mut bound.values.inputs));
            Some(Arc::new(skill.map_err(|source| HarnessError::Import { path: imported.name.clone().into(), source })?))
        }
        Kind::Agent => None,
    };
    let mut played = match skill {
        Some(skill) => replayed(rig, playable, &skill, row, bound, downloads, claims).await?,
        None => by_agent(rig, playable, row, &bound, None, &downloads, claims).await?,
    };
    played.result.inputs = inputs;
    played.result.duration_sec = started.elapsed().as_millis() as f64 / 1000.0;
    Ok(played)
}

async fn replayed(
    rig: &Arc<Rig>,
    playable: &Playable,
    skill: &Skill,
    row: &Row,
    mut bound: Bound,
    downloads: PathBuf,
    claims: Arc<dyn Claims>,
) -> Result<Played> {
    bound.values.playground =
        rig.playground_if(skill.start().is_some_and(|start| start.starts_with(PLAYGROUND))).await?;
    let options = Options {
        policy: skill.policy(),
        secrets: bound.secrets.clone(),
        harmless: playable.called.iter().chain([skill]).flat_map(|skill| skill.harmless.clone()).collect(),
        downloads: Downloads(downloads.clone()),
        uploads: bound.files.iter().cloned().chain(playable.files()).collect(),
        is_guarded: true,
        ..rig.options_with_profile(skill.profile.as_deref(), skill.steps.iter().any(|step| step.sign_in))?
    };
    let mut session = rig.browsers.session(options).await?;
    let host = InUse {
        rig,
        playable,
        row,
        claims: &*claims,
        secrets: bound.secrets.clone(),
        recorder: Recorder::default(),
        usage: Mutex::default(),
    };
    let info = RunInfo {
        version: FORMAT_VERSION,
        task: skill.name.clone(),
        inputs: bound.values.inputs.clone(),
        model: "replay".into(),
        source: Source::Replay,
        today: row.today,
        started_at: chrono::Utc::now(),
        ..RunInfo::default()
    };
    host.recorder.record(Event::Started(info))?;
    let ended = rig.cancel.run_until_cancelled(replay(&mut session, skill, bound.values.clone(), &host)).await;
    let replayed = ended.unwrap_or_else(|| interrupted(&mut session, &host.recorder));
    let usage = *host.usage.lock().unwrap_or_else(PoisonError::into_inner);
    let mut played = Played {
        result: RowResult {
            status: replayed.status,
            output: replayed.output,
            downloads: replayed.downloads,
            reason: replayed.reason,
            healed: replayed.healed.is_some(),
            model_calls: usage.calls,
            writes: replayed.writes.iter().map(ToString::to_string).collect(),
            page: replayed.last_page,
            ..RowResult::default()
        },
        healed: replayed.healed,
        sign_in_rejected: replayed.sign_in_rejected,
        cost_usd: usage.cost_usd,
    };
    if played.result.status == ReplayStatus::Ok {
        keep_sign_in(rig, skill, &mut session, &host.recorder).await;
    } else if row.heals
        && playable.task.is_some()
        && played.result.writes.is_empty()
        && !played.sign_in_rejected
        && !rig.cancel.is_cancelled()
        && session.is_alive()
    {
        let mut taken_over = by_agent(rig, playable, row, &bound, Some(session), &downloads, claims.clone()).await?;
        taken_over.result.model_calls += usage.calls;
        taken_over.cost_usd = taken_over.cost_usd + usage.cost_usd;
        taken_over.result.healed = taken_over.result.status == ReplayStatus::Ok;
        return Ok(taken_over);
    } else {
        // The result matters more than its trace.
        played.result.trace_dir = keep_trace(rig, skill, &mut session, &host.recorder, &played.result).await.ok();
    }
    session.close().await;
    Ok(played)
}

fn interrupted(session: &mut Session, recorder: &Recorder) -> Replayed {
    let mut writes: Vec<_> =
        recorder.with_trace(|trace| trace.steps().flat_map(|step| step.outcome.writes.clone()).collect());
    writes.extend(session.late_effects().writes);
    let status = if writes.is_empty() { ReplayStatus::Failed } else { ReplayStatus::InDoubt };
    Replayed { status, reason: Some("interrupted".into()), writes, ..Replayed::default() }
}

/// Saves a new sign-in to the profile, unless another process is writing it.
async fn keep_sign_in(rig: &Rig, skill: &Skill, session: &mut Session, recorder: &Recorder) {
    let signed_in =
        recorder.with_trace(|trace| trace.steps().any(|step| step.outcome.notices.contains(&Notice::SignIn)));
    if let Some(name) =
        rig.profile.as_ref().or(skill.profile.as_ref()).filter(|_| signed_in && rig.browsers.is_launched())
        && let (Ok(lock), Ok(state)) = (rig.profiles.lock(name), session.storage().await)
        && let Err(error) = rig.profiles.write(name, state, &lock)
    {
        rig.observer.progress(&skill.name, Progress::Warning(format!("the sign-in was not saved: {error}")));
    }
}

async fn keep_trace(
    rig: &Rig,
    skill: &Skill,
    session: &mut Session,
    recorder: &Recorder,
    result: &RowResult,
) -> Result<PathBuf> {
    let dir = rig.workspace.new_replay_trace(&skill.name)?;
    if !session.is_busy() && !rig.cancel.is_cancelled() {
        let snapshot = Command::Snapshot(Default::default());
        recorder.record(Event::Command {
            turn: 0,
            command: snapshot.to_string(),
            outcome: Box::new(session.execute(&snapshot).await),
        })?;
        let path = PathBuf::from("screenshots/final.png");
        if let Ok(saving) = session.capture(dir.join(&path)).await
            && saving.await.is_ok()
        {
            recorder.record(Event::Screenshot { turn: 0, path })?;
        }
    }
    recorder.record(Event::Ended(Ending {
        verdict: Verdict::Fail,
        ..Ending::stopped(Status::Completed, result.reason.as_deref().unwrap_or_default())
    }))?;
    recorder.save_to(&dir)?;
    recorder.with_trace(|trace| write_derived(trace, &dir))?;
    Ok(dir)
}

/// A model performs the skill, from the start or from where `session` stands. The verifier still decides.
async fn by_agent(
    rig: &Arc<Rig>,
    playable: &Playable,
    row: &Row,
    bound: &Bound,
    session: Option<Session>,
    downloads: &std::path::Path,
    claims: Arc<dyn Claims>,
) -> Result<Played> {
    let Some((folder, instructions)) = &playable.task else {
        return Err(HarnessError::NoModel("a skill without its task".into()));
    };
    let secrets = bound.secrets.iter().map(|secret| (secret.name.as_str(), secret.value.as_str()));
    let mut task = folder.task.clone();
    task.cases = vec![Case { inputs: bound.values.inputs.iter().chain(secrets).collect(), ..Case::default() }];
    if let Kind::Compiled(skill) = playable.kind() {
        task.allowed_domains.clone_from(&skill.domains);
    }
    let workflow = instructions.find("## Workflow").map_or(instructions.as_str(), |start| &instructions[start..]);
    let note = if session.is_some() {
        "A replay of these steps stopped at the page that is open, with nothing sent. Go on from there.\n\n"
    } else {
        ""
    };
    let attempt = Attempt {
        run: 0,
        case: 1,
        driver: Driver::Agent { strategy: format!("{note}{workflow}"), version: None },
        fingerprint: String::new(),
        models: row.models.clone(),
        writes: Some(WriteMode::Allow),
        harmless: Vec::new(),
        max_turns: task.max_turns.unwrap_or(Plan::MAX_TURNS),
        today: row.today,
        skills: playable.called.clone(),
        is_real_use: true,
    };
    let dir = rig.workspace.new_replay_trace(&task.name)?;
    let folder = Arc::new(TaskFolder { task, ..(**folder).clone() });
    let (result, downloaded) = match Run::start(rig.clone(), folder, attempt, dir, claims, session).await? {
        Start::Running(mut run) => {
            run.download_to(downloads);
            let conclusion = run.drive(Vec::new()).await;
            let downloaded = run.downloads();
            let (result, session) = run.finish(conclusion, None).await?;
            session.close().await;
            (result, downloaded)
        }
        Start::Ended(result) => (*result, Vec::new()),
    };
    let status = match result.passed() {
        true => ReplayStatus::Ok,
        false if result.writes.last().is_none_or(Write::was_refused) => ReplayStatus::Failed,
        false => ReplayStatus::InDoubt,
    };
    let row = RowResult {
        status,
        output: if result.passed() { result.ending.answer.clone() } else { serde_json::Value::Null },
        downloads: downloaded,
        reason: (!result.passed()).then(|| result.ending.reason.clone()),
        model_calls: result.inner.calls + result.judge.calls,
        writes: result.writes.iter().map(ToString::to_string).collect(),
        trace_dir: Some(result.trace_dir),
        ..RowResult::default()
    };
    Ok(Played { result: row, cost_usd: result.cost_usd, ..Played::default() })
}
