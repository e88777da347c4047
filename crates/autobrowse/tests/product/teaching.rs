//! `teach`, `mcp` and `ask`: the product for someone who brings their own agent, or has one request.

use autobrowse_testkit::{Output, Project, Provider, Reply, Role, Say, Site, Text};
use serde_json::{Value, json};

use crate::{
    BINARY, drafting, node, project,
    replay::{profile_skill, run},
    task,
    training::{order_task, shop},
    with_task,
};

const ORDER: [&str; 3] = ["fill label=Item Lamp", "check label=Terms", "click button=Order"];
const ANSWER: &str = r#"{"success": true, "number": "N-7004"}"#;

fn teach(project: &Project, commands: &[&str]) -> Output {
    let briefing = project.run("teach --task job").exits(0);
    commands.iter().for_each(|command| _ = project.browse(command));
    briefing
}

#[test]
fn a_taught_pass_graduates_and_a_claimed_one_does_not() {
    let (project, site) = (project(), shop());
    project.write("tasks/job/task.md", order_task(&site, ""));
    teach(&project, &[ORDER[0], ORDER[2]]).has("Place an order").lacks("Order placed");
    project.run_with(&["browse", "eval", "1"]).exits(2).has("`eval` is not allowed");
    project.run_with(&["browse", "done", "{oops"]).exits(2).has("still open");
    assert_eq!(project.run_with(&["browse", "done", ANSWER, "--json"]).exits(1).json()["verdict"], "fail");
    assert!(!project.path("skills/job").exists());

    teach(&project, &ORDER);
    project.run_with(&["browse", "done", ANSWER]).exits(0).has("has graduated");
    let certificate = project.read_json("skills/job/certificate.json");
    assert_eq!((&certificate["source"], &certificate["teacher_asserted"]), (&json!("taught"), &json!(false)));
    site.clear_log();
    assert_eq!(project.run("run job --input item=Kettle").exits(0).json()["output"]["number"], "N-7006");
    assert_eq!(site.posted("/order", "item"), ["Kettle"]);
}

#[test]
fn with_no_checks_the_teacher_names_text_that_is_new() {
    let (project, site) = (project(), shop());
    project
        .write("tasks/job/task.md", order_task(&site, "").replace("checks:\n  - text: Order placed", "max_turns: 9"));
    teach(&project, &ORDER).has("--proof");
    project.run_with(&["browse", "done", ANSWER, "--proof", "Shipped"]).exits(1);
    teach(&project, &ORDER);
    project.run_with(&["browse", "done", ANSWER, "--proof", "Order"]).exits(1);
    assert!(!project.path("skills/job").exists());
    teach(&project, &ORDER);
    project.run_with(&["browse", "done", ANSWER, "--proof", "Order placed"]).exits(0);
    assert_eq!(project.read_json("skills/job/certificate.json")["teacher_asserted"], true);
}

#[test]
fn the_official_client_teaches_a_skill_and_calls_it_as_a_tool() {
    let (project, site) = (project(), shop());
    project.write("tasks/job/task.md", order_task(&site, ""));
    let browse = |command: &str| json!(["browse", { "command": command }]);
    let calls = json!([
        ["list"],
        ["teach", { "task": "job" }],
        browse(ORDER[0]),
        browse(ORDER[1]),
        browse(ORDER[2]),
        ["done", { "answer": ANSWER.parse::<Value>().unwrap() }],
        ["list"],
        ["job", { "item": "Kettle" }],
        ["job", {}],
        browse(&format!("open {}", site.url("/"))),
        browse("screenshot"),
        browse("eval 1"),
        browse("upload label=Item /etc/hostname"),
    ]);
    let results = node(&project, "mcp.mjs", &[BINARY, &calls.to_string()]).exits(0).json();
    let text = |call: usize| results[call]["content"][0]["text"].as_str().unwrap();
    assert_eq!(results[0]["tools"].as_array().unwrap().len(), 5);
    text(5).has("has graduated");
    let tool = &results[6]["tools"][0];
    assert_eq!((&tool["name"], &tool["inputSchema"]["required"]), (&json!("job"), &json!(["item"])));
    assert_eq!(results[7]["structuredContent"]["output"]["number"], "N-7006");
    assert_eq!(site.posted("/order", "item"), ["Lamp", "Kettle"]);
    assert_eq!(results[10]["content"][1]["mimeType"], "image/png");
    for (call, why) in [(8, "item"), (11, "not allowed"), (12, "/etc/hostname")] {
        assert_eq!(results[call]["isError"], true);
        text(call).has(why);
    }
    autobrowse_testkit::eventually("the browser has ended", || project.browser_processes().is_empty());
}

#[test]
fn a_known_job_costs_two_model_calls() {
    let (project, site, _) = profile_skill();
    let provider = Provider::start(|asked| match asked.turn {
        0 => Say::run(["skill job name=Kim"]),
        _ => Say::answer(json!({ "success": asked.latest.contains("true") })),
    });
    let result = project.with_model(&provider).run_with(&["ask", "Save the name Kim", "--json"]).exits(0).json();
    assert_eq!((&result["answer"]["success"], &result["verdict"]), (&json!(true), &json!("unverified")));
    assert_eq!(site.posted("/save", "name"), ["Kim"]);
    let asked = provider.asked(Role::Inner);
    assert_eq!(asked.len(), 2);
    asked[0].opening.has("skill job");
}

#[test]
fn a_follow_up_has_the_conversation_and_the_open_page() {
    let site = Site::with("<input aria-label=Note>");
    let provider = Provider::start(|asked| match asked.turn {
        0 => Say::run(["fill label=Note kept"]),
        2 => Say::run(["get value label=Note"]),
        _ => Say::answer(json!({ "success": true, "saw": asked.latest })),
    });
    let project = project().with_model(&provider);
    project.write("tasks/job/task.md", task(&site, "", "Unused."));
    project.run_with(&["ask", &format!("Write a note at {}", site.url("/"))]).exits(0).has("--continue 1");
    project.run("ask --continue 1 Read it back").exits(0).stdout.has("kept");
    assert_eq!(site.received("GET", "/").len(), 1);

    project.browse("stop");
    project.run("ask --continue 1 Read it back").exits(0).stdout.lacks("kept");
    assert_eq!(site.received("GET", "/").len(), 2);
    project.run("ask --continue 9 More").exits(2);
    assert!(provider.refused().is_empty());
}

#[test]
fn a_request_without_an_address_stays_on_the_public_web_once_it_is_there() {
    let (shop, private) = (Site::with("<h1>Shop</h1>"), Site::with("<h1>Router</h1>"));
    let opens = vec![format!("open http://shop.test:{}/", shop.port), format!("open {}", private.url("/"))];
    let provider = crate::guards::one_by_one(opens);
    let project = project().with_model(&provider);
    let rules = "MAP shop.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";
    project.write("autobrowse.toml", format!("[browser]\nargs = ['--disable-quic', '--host-resolver-rules={rules}']"));
    project.run("ask Look at the shop").exits(0);
    provider.asked(Role::Inner)[2].latest.has("a local or private address");
    assert!(!shop.log().is_empty() && private.log().is_empty());
}

#[test]
fn the_outer_model_betters_a_certified_draft_and_cannot_spoil_it() {
    let site = Site::with("");
    site.route("/", |received| Reply::html(if received.field("q") == "none" { "Nothing" } else { "<b id=n>7</b>" }));
    let source = task(&site, "", "Count.\n\n## Inputs\n\n- q: some\n\n## Output\n\n```json\n{\"n\": 1}\n```");
    let better = "export default async ({ page, url, inputs }) => { await page.open(url('/', { q: inputs.q }));
        return { n: (await page.count('#n')) ? await page.text('#n') : 0 }; }";
    for (program, status) in
        [(Some(better), "ok"), (Some("export default async () => ({})"), "failed"), (None, "failed")]
    {
        let provider = Provider::start(move |_| match program {
            Some(program) => Say::program(program, &[]),
            None => Say::Raw(Say::error(401, "authentication_error", "invalid x-api-key")),
        });
        let project = with_task(&provider, &source);
        drafting::teach(&project, 1, &format!("open {}\nget text #n", site.url("/?q=some")), json!({ "n": 7 }))
            .exits(0);
        assert_eq!(run(&project, &["q=other"])["output"]["n"], 7);
        assert_eq!(run(&project, &["q=none"])["status"], status);
    }
}
