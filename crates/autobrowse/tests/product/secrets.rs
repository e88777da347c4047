//! Secrets in places and forms where they are easily missed, or mistaken.

use autobrowse_testkit::{Project, Provider, Reply, Site, Text};
use serde_json::json;

use crate::{lines, scripted, success, task, with_task};

const SECRET: &str = "quiet-otter-5521";
const ENTER: &str = "fill-secret label=Key token\nclick button=Enter";

/// A site that takes a key in a field of this type, and then shows a page.
fn gate(field: &str, inside: &str) -> Site {
    let form = format!(
        "<form method=post action=/in><input aria-label=Key name=key type={field}><button>Enter</button></form>"
    );
    let site = Site::with(&form);
    site.page("/in", &format!("<h1>Inside</h1>{inside}"));
    site
}

/// A project whose task has one input, and is done once the page says "Inside".
fn entering(site: &Site, provider: &Provider, input: &str) -> Project {
    let mut project =
        with_task(provider, &task(site, "checks:\n  - text: Inside", &format!("Enter.\n\n## Inputs\n\n- {input}")));
    project.set("AUTOBROWSE_TOKEN", SECRET);
    project
}

#[track_caller]
fn assert_in_no_file(project: &Project, text: &str) {
    let files = project.files("");
    assert!(files.iter().any(|(path, _)| path.ends_with("traffic.har")));
    for (path, content) in files.iter().filter(|(path, _)| !path.ends_with("task.md")) {
        assert!(!content.contains(text), "it is in {}", path.display());
    }
}

/// Trains the task, and looks for the text in all that was stored or sent to a model.
#[track_caller]
fn assert_training_hides(text: &str, site: &Site, commands: &str, input: &str) -> Project {
    let provider = scripted(lines(commands), success);
    let project = entering(site, &provider, input);
    project.run("iterate --passes 1").exits(0).lacks(text);
    assert_eq!(site.posted("/in", "key")[0], SECRET);
    assert_in_no_file(&project, text);
    provider.site.log().iter().for_each(|request| _ = request.body.lacks(text));
    project
}

#[test]
fn a_secret_in_a_field_named_event_or_kind_is_hidden() {
    let site = gate("text", &format!("<ul><li><b>{SECRET}</b></li></ul>"));
    let project = assert_training_hides(SECRET, &site, &format!("{ENTER}\nextract li event=b kind=b"), "Token:");
    project.read("traces/job/run-001/events.jsonl").has(r#""kind":"[secret:token]""#);
}

#[test]
fn a_secret_in_base64_is_hidden() {
    // The second is `ann:` and the secret.
    for encoded in ["cXVpZXQtb3R0ZXItNTUyMQ==", "YW5uOnF1aWV0LW90dGVyLTU1MjE="] {
        assert_training_hides(&encoded[8..20], &gate("text", &format!("<p>Basic {encoded}</p>")), ENTER, "Token:");
    }
}

#[test]
fn an_input_named_passwort_is_a_secret() {
    let commands = ENTER.replace("token", "passwort");
    assert_training_hides(SECRET, &gate("password", ""), &commands, &format!("Passwort: {SECRET}"));
}

#[test]
fn any_other_input_that_goes_into_a_password_field_must_be_declared() {
    let (site, provider) =
        (gate("password", ""), scripted(lines("fill label=Key {{sesame}}\nclick button=Enter"), success));
    let project = entering(&site, &provider, &format!("Sesame: {SECRET}"));
    project.run("iterate --passes 1").exits(1).has("secrets: { sesame: { env: SESAME } }").lacks(SECRET);
    assert!(site.posted("/in", "key").is_empty());
    assert_in_no_file(&project, SECRET);
}

#[test]
fn a_healed_name_keeps_no_secret() {
    let link = |name: &str| format!("<nav><a id=plan href=/plan>{name}</a></nav>");
    let site = gate("text", "");
    site.page("/in", &link("Your plan")).page("/plan", "Inside");
    let project = assert_training_hides(SECRET, &site, &format!("{ENTER}\nclick link=Your plan"), "Token:");
    site.page("/in", &link(&format!("Your plan ({SECRET})")));
    assert_eq!(project.run("run job").exits(0).json()["healed"], true);
    assert_in_no_file(&project, SECRET);
}

#[test]
fn a_three_digit_secret_leaves_an_order_number_whole() {
    let receipt = |number: &str| Reply::html(format!("<h1>Inside</h1><p>Order: {number}</p><p>Code: 747</p>"));
    let site = gate("text", "");
    site.reply("/in", receipt("K-90016"));
    let provider = scripted(lines(ENTER), |asked| json!({ "success": true, "order": asked.word_after("Order:") }));
    let output = "\n\n## Output\n\n```json\n{ \"success\": true, \"order\": \"K-1\" }\n```";
    let mut project = entering(&site, &provider, &format!("Token:{output}"));
    project.set("AUTOBROWSE_TOKEN", "747").run("iterate --passes 1").exits(0);
    provider.site.log().iter().for_each(|request| _ = request.body.lacks("Code: 747"));
    site.reply("/in", receipt("K-27475"));
    assert_eq!(project.run("run job").exits(0).json()["output"]["order"], "K-27475");
}
