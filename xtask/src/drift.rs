//! Replays the bundled skills on seeded changes of the practice site, and judges by what the server received.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use autobrowse_playground::Language;
use autobrowse_testkit::{
    Project,
    practice::{Change, Practice, period, teach},
};
use serde_json::{Value, json};

/// In each language.
const USUAL_RUNS: u64 = 324;
const HARMLESS: [&str; 8] = ["ids", "classes", "wrappers", "order", "wording", "delays", "banners", "decoys"];
const HARMFUL: &str = "removed";
const AT_ONCE: usize = 7;
/// Each skill with the inputs that it was trained on, which recorded selectors can serve too.
const SKILLS: [(&str, &[&str]); 3] = [
    (
        "report-pothole",
        &[
            "street=[[Market Street]]",
            "house_number=12",
            "size=[[Large]]",
            "description=Deep hole in the cycle lane",
            "email=resident@example.com",
        ],
    ),
    ("library-search", &["words=[[Rivers]]"]),
    ("water-bill", &["account_number=204817", "password=otter-lantern-42", "period={period}"]),
];

/// What one replay said, and what it did.
#[derive(PartialEq)]
struct Replay {
    is_ok: bool,
    output: Value,
    effects: Vec<String>,
    reason: String,
}

#[derive(Default)]
struct Count {
    runs: u32,
    right: u32,
    wrong_success: u32,
    wrong_effect: u32,
}

/// Serves the practice site with the changes applied to every page.
fn serve(language: Language, changes: &Value) -> Result<Practice> {
    let words = std::fs::read_to_string(crate::root().join(format!("xtask/scripts/words/{}.json", language.tag())))?;
    let script = include_str!("../scripts/drift.js");
    let markup = format!("<script>{script}\ndrift({changes}, {});</script>", language.translate(&words));
    let is_slow = changes["kinds"].to_string().contains("delays");
    let delay = if is_slow { 100 + changes["seed"].as_u64().unwrap_or(0) * 37 % 600 } else { 0 };
    Ok(Practice::start(language, Change { markup, delay: Duration::from_millis(delay) }))
}

fn replay(project: &Project, language: Language, file: &str, inputs: &[&str], changes: &Value) -> Result<Replay> {
    let site = serve(language, changes)?;
    let in_language = |input: &str| language.translate(input).replace("{period}", &period(language, 11));
    let downloads = format!("downloads/{file}-{}", changes["seed"]);
    let mut command = project.command(&["run", file, "--downloads", &downloads]);
    let printed = command
        .args(inputs.iter().flat_map(|input| ["--input".into(), in_language(input)]))
        .env("AUTOBROWSE_PLAYGROUND", &site.address)
        .output()?;
    let mut result: Value = serde_json::from_slice(&printed.stdout)?;
    Ok(Replay {
        is_ok: result["status"] == "ok",
        output: result["output"].take(),
        effects: site.take_effects(),
        reason: result["reason"].as_str().unwrap_or_default().into(),
    })
}

/// The skill as a recorder would have it: CSS selectors, and nothing that is known about them.
fn as_recorded_css(skill: &Value) -> Result<Value> {
    let name = skill["name"].as_str().unwrap_or_default();
    let source = std::fs::read_to_string(crate::root().join(format!("xtask/scripts/recorded/{name}.js")))?;
    let kept = ["version", "name", "url", "inputs", "shape", "program_hash"].map(|field| (field, skill[field].clone()));
    Ok(kept.into_iter().chain([("source", source.into())]).collect())
}

/// Every kind has its turn as the main change, and in half the runs another harmless one comes with it.
fn changes_of(seed: u64) -> Value {
    let round = seed as usize / SKILLS.len();
    let main = HARMLESS.get(round % (HARMLESS.len() + 1)).unwrap_or(&HARMFUL);
    let lap = round / (HARMLESS.len() + 1);
    let second = (lap % 2 == 1).then(|| HARMLESS[(lap / 2 + round * 3 + seed as usize) % HARMLESS.len()]);
    let kinds: Vec<_> = [*main].into_iter().chain(second).collect();
    json!({ "seed": seed, "kinds": kinds })
}

/// The options are `[RUNS] [--language TAG]...`.
pub fn run(options: &[&str]) -> Result<()> {
    let (mut runs, mut languages, mut options) = (USUAL_RUNS, Vec::new(), options.iter());
    while let Some(option) = options.next() {
        match *option {
            "--language" => languages.push(options.next().context("--language needs en, de or ja")?.parse()?),
            count => runs = count.parse().context("usage: cargo xtask drift [RUNS] [--language TAG]...")?,
        }
    }
    let binary = crate::build(false)?;
    let mut wrong = 0;
    for language in if languages.is_empty() { Language::ALL.into() } else { languages } {
        wrong += count_wrong(&trained(&binary, language), language, runs)?;
    }
    ensure!(wrong == 0, "a replay did the wrong thing");
    Ok(())
}

/// The recordings are of the English site. In the other languages, the tasks are taught.
fn trained(binary: &std::path::Path, language: Language) -> Project {
    let (mut project, site) = (Project::new(binary), Practice::start(language, Change::default()));
    project.set("AUTOBROWSE_PLAYGROUND", &site.address).run("init").exits(0);
    let names = SKILLS.map(|(name, _)| name);
    match language {
        Language::English => _ = project.run(&format!("iterate --tasks {}", names.join(","))).exits(0),
        _ => names.into_iter().for_each(|name| _ = teach(&project, language, name).exits(0)),
    }
    project
}

/// Prints the table of one language, and counts the wrong successes and wrong requests in it.
fn count_wrong(project: &Project, language: Language, runs: u64) -> Result<u32> {
    let mut truths = Vec::new();
    for (name, inputs) in SKILLS {
        // Under another name than skill.json, repairs are not saved, so every run starts from the trained skill.
        let mut skill = project.read_json(&format!("skills/{name}/skill.json"));
        skill["source"] = project.read(&format!("skills/{name}/skill.js")).into();
        project
            .write(&format!("{name}.json"), skill.to_string())
            .write(&format!("{name}-css.json"), as_recorded_css(&skill)?.to_string());
        let [ours, css] = ["", "-css"].map(|kind| {
            replay(project, language, &format!("{name}{kind}.json"), inputs, &json!({ "seed": runs, "kinds": [] }))
        });
        let truth = ours?;
        ensure!(truth.is_ok && css? == truth, "{name} does not replay on the unchanged site");
        truths.push(truth);
    }

    let counts = Mutex::new(BTreeMap::<String, [Count; 2]>::new());
    let next_seed = AtomicU64::new(0);
    let work = || -> Result<()> {
        while let seed = next_seed.fetch_add(1, Ordering::Relaxed)
            && seed < runs
        {
            let (changes, (name, inputs), truth) =
                (changes_of(seed), SKILLS[seed as usize % SKILLS.len()], &truths[seed as usize % SKILLS.len()]);
            let main = changes["kinds"][0].as_str().unwrap_or_default();
            for (column, kind) in ["", "-css"].into_iter().enumerate() {
                let replay = replay(project, language, &format!("{name}{kind}.json"), inputs, &changes)?;
                let is_right = replay == *truth;
                let has_wrong_effect = !replay.effects.is_empty() && replay.effects != truth.effects;
                if column == 0 && !is_right && (main != HARMFUL || replay.is_ok || has_wrong_effect) {
                    eprintln!(
                        "{} {name} {changes}: {} {:?}",
                        language.tag(),
                        if replay.is_ok { format!("WRONG SUCCESS {}", replay.output) } else { replay.reason.clone() },
                        replay.effects
                    );
                }
                let mut counts = counts.lock().expect("no panic");
                for row in [main].into_iter().chain((main != HARMFUL).then_some("~all harmless")) {
                    let count = &mut counts.entry(row.into()).or_default()[column];
                    count.runs += 1;
                    count.right += u32::from(is_right);
                    count.wrong_success += u32::from(replay.is_ok && !is_right);
                    count.wrong_effect += u32::from(has_wrong_effect);
                }
            }
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        [(); AT_ONCE].map(|()| scope.spawn(work)).into_iter().try_for_each(|worker| worker.join().expect("no panic"))
    })?;

    println!("\nThe site in `{}`:\n", language.tag());
    println!(
        "| change | runs | right | wrong successes | wrong requests | CSS: right | CSS: wrong successes | CSS: wrong requests |\n|---|---|---|---|---|---|---|---|"
    );
    let counts = counts.into_inner().expect("no panic");
    for (kind, [ours, css]) in &counts {
        let cells = |count: &Count| format!("{} | {} | {}", count.right, count.wrong_success, count.wrong_effect);
        println!("| {} | {} | {} | {} |", kind.trim_start_matches('~'), ours.runs, cells(ours), cells(css));
    }
    Ok(counts.values().map(|[ours, _]| ours.wrong_success + ours.wrong_effect).sum())
}
