//! Replays the bundled skills on seeded changes of the practice site, and judges by what the server received.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use anyhow::{Result, ensure};
use autobrowse_testkit::{Project, runtime};
use axum::{body::Body, extract::Request, middleware::Next, response::Response};
use serde_json::{Value, json};

const HARMLESS: [&str; 8] = ["ids", "classes", "wrappers", "order", "wording", "delays", "banners", "decoys"];
const HARMFUL: &str = "removed";
const AT_ONCE: usize = 7;
/// Each skill with the inputs that it was trained on, which recorded selectors can serve too.
const SKILLS: [(&str, &[&str]); 3] = [
    (
        "report-pothole",
        &[
            "street=Market Street",
            "house_number=12",
            "size=Large",
            "description=Deep hole in the cycle lane",
            "email=resident@example.com",
        ],
    ),
    ("library-search", &["words=Rivers"]),
    ("water-bill", &["account_number=204817", "password=otter-lantern-42", "period=November 2026"]),
];

/// What one replay said, and what it did.
#[derive(PartialEq)]
struct Replay {
    is_ok: bool,
    output: Value,
    /// The requests that change or fetch something: final submits, downloads, and anything sent to a decoy.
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
fn serve(changes: Value, effects: Arc<Mutex<Vec<String>>>) -> Result<(String, tokio::task::AbortHandle)> {
    let change = async move |request: Request, next: Next| {
        let (parts, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
        let path = parts.uri.path();
        if path == "/report/send" || path == "/decoy" || path.starts_with("/account/bills/") {
            let mut fields: Vec<_> = std::str::from_utf8(&body).unwrap_or_default().split('&').collect();
            fields.sort_unstable();
            effects.lock().expect("no panic").push(format!("{path} {}", fields.join("&")));
        }
        let (mut head, page) = next.run(Request::from_parts(parts, body.into())).await.into_parts();
        let page =
            String::from_utf8_lossy(&axum::body::to_bytes(page, usize::MAX).await.unwrap_or_default()).into_owned();
        if changes["kinds"].to_string().contains("delays") && page.contains("</body>") {
            tokio::time::sleep(std::time::Duration::from_millis(
                100 + changes["seed"].as_u64().unwrap_or(0) * 37 % 600,
            ))
            .await;
        }
        head.headers.remove("content-length");
        let script = format!("<script>{}\ndrift({changes});</script></body>", include_str!("../scripts/drift.js"));
        Response::from_parts(head, Body::from(page.replace("</body>", &script)))
    };
    let listener = runtime().block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
    let address = format!("http://{}", listener.local_addr()?);
    let router = autobrowse_playground::router().layer(axum::middleware::from_fn(move |request, next| {
        let change = change.clone();
        async move { change(request, next).await }
    }));
    Ok((address, runtime().spawn(axum::serve(listener, router).into_future()).abort_handle()))
}

fn replay(project: &Project, file: &str, inputs: &[&str], changes: &Value) -> Result<Replay> {
    let effects = Arc::<Mutex<Vec<String>>>::default();
    let (address, server) = serve(changes.clone(), effects.clone())?;
    let downloads = format!("downloads/{file}-{}", changes["seed"]);
    let mut command = project.command(&["run", file, "--downloads", &downloads]);
    let printed = command
        .args(inputs.iter().flat_map(|input| ["--input", input]))
        .env("AUTOBROWSE_PLAYGROUND", address)
        .output()?;
    server.abort();
    let mut result: Value = serde_json::from_slice(&printed.stdout)?;
    let effects = effects.lock().expect("no panic").clone();
    Ok(Replay {
        is_ok: result["status"] == "ok",
        output: result["output"].take(),
        effects,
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

pub fn run(runs: u64) -> Result<()> {
    let project = Project::new(crate::build(false)?);
    project.run("init").exits(0);
    project.run(&format!("iterate --tasks {}", SKILLS.map(|(name, _)| name).join(","))).exits(0);
    let mut truths = Vec::new();
    for (name, inputs) in SKILLS {
        // Under another name than skill.json, repairs are not saved, so every run starts from the trained skill.
        let mut skill = project.read_json(&format!("skills/{name}/skill.json"));
        skill["source"] = project.read(&format!("skills/{name}/skill.js")).into();
        project
            .write(&format!("{name}.json"), skill.to_string())
            .write(&format!("{name}-css.json"), as_recorded_css(&skill)?.to_string());
        let [ours, css] = ["", "-css"]
            .map(|kind| replay(&project, &format!("{name}{kind}.json"), inputs, &json!({ "seed": runs, "kinds": [] })));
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
                let replay = replay(&project, &format!("{name}{kind}.json"), inputs, &changes)?;
                let is_right = replay == *truth;
                let has_wrong_effect = !replay.effects.is_empty() && replay.effects != truth.effects;
                if column == 0 && !is_right && (main != HARMFUL || replay.is_ok || has_wrong_effect) {
                    eprintln!(
                        "{name} {changes}: {} {:?}",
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

    println!(
        "| change | runs | right | wrong successes | wrong requests | CSS: right | CSS: wrong successes | CSS: wrong requests |\n|---|---|---|---|---|---|---|---|"
    );
    let counts = counts.into_inner().expect("no panic");
    for (kind, [ours, css]) in &counts {
        let cells = |count: &Count| format!("{} | {} | {}", count.right, count.wrong_success, count.wrong_effect);
        println!("| {} | {} | {} | {} |", kind.trim_start_matches('~'), ours.runs, cells(ours), cells(css));
    }
    ensure!(
        counts.values().all(|[ours, _]| ours.wrong_success + ours.wrong_effect == 0),
        "a replay did the wrong thing"
    );
    Ok(())
}
