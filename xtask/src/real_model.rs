//! Drives a real model in `llama-server` through all three wire formats, and prints what happened.

use std::{path::Path, process::Stdio};

use anyhow::{Context, Result, ensure};
use autobrowse_testkit::{Project, Reply, Site, eventually, free_port};

const MODELS: [(&str, &str, &str); 3] = [
    ("Chat Completions", "compatible/local", "/v1"),
    ("Responses", "openai/local", "/v1"),
    ("Messages", "anthropic/local", ""),
];

struct Server(std::process::Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

pub fn run(file: &Path) -> Result<()> {
    let program =
        which::which("llama-server").context("llama-server is not on PATH; conda-forge has it as llama.cpp")?;
    let mut project = Project::new(crate::build(false)?);
    let port = free_port();
    let mut command = project.program(program);
    command.arg("--model").arg(file).args([
        "--host",
        "127.0.0.1",
        "--port",
        &port.to_string(),
        "--ctx-size",
        "8192",
        "--parallel",
        "1",
        "--seed",
        "1",
        "--offline",
    ]);
    let _server = Server(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
    // It answers 503 while the model loads, which the product's own retries ride out.
    eventually("llama-server listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());

    let form = "<title>Newsletter</title><h1>Newsletter</h1><form method=post action=/join><p><label>Name <input name=name></label>\
                <p><label>City <input name=city></label><p><button>Subscribe</button></form>";
    let site = Site::with(form);
    site.route("/join", move |received| match (received.field("name").as_str(), received.field("city").as_str()) {
        ("Robin", "Oslo") => Reply::html("<title>Done</title><h1>You are subscribed</h1>"),
        _ => Reply::html(format!("<p role=alert>The name or the city is wrong.</p>{form}")).status(422),
    });
    let task = format!(
        "---\nmax_turns: 8\nchecks:\n  - text: You are subscribed\n---\n# Task: Subscribe to the newsletter\n\nFill in the name and the city, then click \
         Subscribe.\n\n## URL\n\n{}\n\n## Inputs\n\n- Name: Robin\n- City: Oslo\n\n## Output\n\n{{ \"success\": true }}\n",
        site.url("/")
    );
    project
        .set("OPENAI_API_KEY", "none")
        .set("ANTHROPIC_API_KEY", "none")
        .write("tasks/subscribe/task.md", task)
        .configure("[model.local]\nmax_tokens = 100");

    println!(
        "| format | verdict | status | turns | seconds | tokens in / out | the server received | commands |\n|---|---|---|---|---|---|---|---|"
    );
    for (format, model, path) in MODELS {
        site.clear_log();
        let result = project
            .run(&format!(
                "evaluate --task subscribe --json --no-tools --model {model} --base-url http://127.0.0.1:{port}{path}"
            ))
            .json();
        ensure!(result["tokens_out"].as_u64() > Some(0), "{format} gave no reply: {result}");
        let trace = project.read_json("traces/subscribe/latest/trace.json");
        let commands: Vec<_> =
            trace.as_array().into_iter().flatten().filter_map(|entry| entry["command"].as_str()).skip(1).collect();
        let received: Vec<_> = site.received("POST", "/join").into_iter().map(|received| received.body).collect();
        let [verdict, status] = ["verdict", "status"].map(|field| result[field].as_str().unwrap_or_default());
        let (turns, seconds) = (&result["turns"], result["duration_sec"].as_f64().unwrap_or(0.0));
        println!(
            "| {format} | {verdict} | {status} | {turns} | {seconds:.0} | {} / {} | {} | {} |",
            result["tokens_in"],
            result["tokens_out"],
            received.join("; "),
            commands.join("; ")
        );
    }
    Ok(())
}
