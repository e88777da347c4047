//! Taught runs on the kinds of page that real software has, and what their programs do with other inputs.

use std::sync::{Arc, Mutex};

use autobrowse_testkit::{Output, Project, Reply, Site, Text};
use serde_json::{Value, json};

use crate::{
    project,
    replay::{FIELD, NAME, SAVE, SAVED, ends, form, run},
    task,
};

pub const SEARCH: &str = "<form action=/find><input name=q aria-label=Search><button>Find</button></form>";

/// Teaches one case, with a command on each line.
pub fn teach(project: &Project, case: usize, commands: &str, answer: Value) -> Output {
    project.run(&format!("teach --task job --case {case}")).exits(0);
    commands.lines().for_each(|command| _ = project.browse(command.trim()));
    project.run_with(&["browse", "done", &answer.to_string()])
}

pub fn with_job(source: &str) -> Project {
    let project = project();
    project.write("tasks/job/task.md", source);
    project
}

/// A project whose task has graduated from one lesson with no answer.
fn taught(source: &str, commands: &str) -> Project {
    let project = with_job(source);
    teach(&project, 1, commands, json!({ "success": true })).exits(0);
    project
}

#[test]
fn a_link_that_an_input_names_is_that_records_or_none() {
    let site = Site::with(SEARCH);
    site.route("/find", |received| {
        let names = ["Ada Stone", "Ada Stonewall", "Ben Marsh"].into_iter().enumerate();
        let like = names.filter(|(_, name)| name[..3] == received.field("q")[..3] || name.starts_with("Ada Stone"));
        Reply::html(like.map(|(id, name)| format!("<li><a href=/person/{id}>{name}</a> joined")).collect::<String>())
    });
    site.route("/person/*", |received| {
        Reply::html(form(&format!("<input type=hidden name=at value={}>{SAVE}", received.path)))
    });
    site.page("/save", "<h1>Saved</h1>");
    let source = task(&site, SAVED, "Save the person.\n\n## Inputs\n\n- Name: Ada Stone");
    let project =
        taught(&source, "fill label=Search Ada Stone --press-enter\nclick li:first-child a\nclick button=Save");
    ends(&run(&project, &["name=Ben Marsh"]), "ok", "");
    ends(&run(&project, &["name=Ada Ston"]), "failed", "it is not on the page");
    assert_eq!(site.posted("/save", "at"), ["/person/0", "/person/2"]);
}

#[test]
fn a_count_in_a_controls_name_may_be_another() {
    let page = |left: u32| {
        form(&format!(
            "<label>Quantity ({left} in stock) <input name=quantity value=1></label><button>Order ({left})</button>"
        ))
    };
    let site = Site::with(&page(12));
    site.page("/save", "<h1>Saved</h1>");
    let source = task(&site, SAVED, "Order some.\n\n## Inputs\n\n- Quantity: 2");
    let project = taught(&source, "fill textbox=\"Quantity (12 in stock)\" 2\nclick button=Order (12)");
    site.page("/", &page(66));
    let result = run(&project, &["quantity=7"]);
    assert_eq!((&result["status"], &result["healed"]), (&json!("ok"), &json!(false)));
    assert_eq!(site.posted("/save", "quantity"), ["2", "7"]);
}

#[test]
fn a_lesson_that_found_its_work_done_does_not_replace_the_one_that_wrote() {
    let site = Site::with(&form(&[FIELD, SAVE].concat()));
    site.page("/save", "<h1>Saved</h1>");
    let project = taught(&task(&site, SAVED, NAME), "fill label=Name Robin\nclick button=Save");
    site.page("/", &format!("<p>Saved</p>{}", form(&[FIELD, SAVE].concat())));
    teach(&project, 1, "get text p", json!({ "success": true })).exits(0);
    site.page("/", &form(&[FIELD, SAVE].concat()));
    ends(&run(&project, &["name=Kim"]), "ok", "");
    assert_eq!(site.posted("/save", "name"), ["Robin", "Kim"]);
}

#[test]
fn creating_and_updating_both_work_once_both_are_taught() {
    let (site, people) = (Site::with(SEARCH), Arc::new(Mutex::new(vec!["ann".to_owned(), "bob".into()])));
    let known = people.clone();
    site.route("/find", move |received| {
        let name = received.field("q");
        let found = format!("<table><tr><td>{name}<td><a href='/edit?name={name}'>Change</a></table>");
        let found = if known.lock().unwrap().contains(&name) { found } else { "<p>Nobody has that name.</p>".into() };
        Reply::html(found + "<p><a href=/new>New person</a>")
    });
    let editor = |inside: String, button: &str| {
        form(&format!("{inside}<input name=city aria-label=City><button name=op value={button}>{button}</button>"))
    };
    site.route("/edit", move |received| {
        Reply::html(editor(format!("<input type=hidden name=name value={}>", received.field("name")), "Update"))
    });
    site.page("/new", &editor(FIELD.into(), "Create")).route("/save", move |received| {
        people.lock().unwrap().push(received.field("name"));
        Reply::html("<h1>Saved</h1>")
    });
    let front = format!("{SAVED}\ncases:\n  - inputs: {{ name: cyd, city: Rome }}");
    let project = with_job(&task(&site, &front, "Set the city.\n\n## Inputs\n\n- Name: ann\n- City: Oslo"));
    teach(
        &project,
        1,
        "fill label=Search ann --press-enter\nclick link=Change\nfill label=City Oslo\nclick button=Update",
        json!({}),
    );
    let create = "fill label=Search cyd --press-enter\nclick link=New person\nfill label=Name cyd\nfill label=City Rome\nclick button=Create";
    teach(&project, 2, create, json!({})).exits(0).has("page.which");
    for inputs in [["name=bob", "city=Bern"], ["name=dot", "city=Graz"], ["name=dot", "city=Linz"]] {
        ends(&run(&project, &inputs), "ok", "");
    }
    let sent: Vec<_> = site
        .received("POST", "/save")
        .iter()
        .map(|post| ["op", "name", "city"].map(|field| post.field(field)).join(" "))
        .collect();
    assert_eq!(sent, ["Update ann Oslo", "Create cyd Rome", "Update bob Bern", "Create dot Graz", "Update dot Linz"]);
}

#[test]
fn buttons_that_differ_only_in_their_value_are_told_apart() {
    let site = Site::with(&form(&format!(
        "{FIELD}<button name=op value=0>Save</button><button name=op value=1>Save</button>"
    )));
    site.page("/save", "<h1>Saved</h1>");
    let project = taught(&task(&site, SAVED, NAME), "fill label=Name Robin\nclick button[value='1']");
    ends(&run(&project, &["name=1"]), "ok", "");
    assert_eq!(site.posted("/save", "op"), ["1", "1"]);
}

#[test]
fn one_button_may_have_two_names() {
    let page = |name: &str| form(&format!("{FIELD}<button id=submit>{name}</button>"));
    let site = Site::with(&page("Save page"));
    site.page("/save", "<h1>Saved</h1>");
    let project = taught(
        &task(&site, &format!("{SAVED}\ncases:\n  - inputs: {{ name: Sam }}"), NAME),
        "fill label=Name Robin\nclick button=Save page",
    );
    site.page("/", &page("Save changes"));
    teach(&project, 2, "fill label=Name Sam\nclick button=Save changes", json!({ "success": true })).exits(0);
    for name in ["Save page", "Save changes"] {
        site.page("/", &page(name));
        assert_eq!(run(&project, &["name=Kim"])["status"], "ok");
    }
}

#[test]
fn a_confirmation_is_never_a_records_data_or_a_date() {
    let site = Site::with(&form(&[FIELD, SAVE].concat()));
    let list = |title: &str, when: &str, said: &str| {
        format!(
            "<h2>{when}</h2><table><tr><td>{title}<td>open<tr><td>Paint the door<td>open</table><nav>Page 1 of 2 Older</nav><p>{said}</p>"
        )
    };
    site.page("/save", &list("Quarterly figures", "March 3, 4:05 PM", "Your entry is stored"));
    let project = taught(&task(&site, "", NAME), "fill label=Name Robin\nclick button=Save");
    project.read("skills/job/skill.js").has("then: { text: \"Your entry is stored\" }");
    site.page("/save", &list("Other things", "April 4, 9:00 AM", "Your entry is stored"));
    ends(&run(&project, &["name=Kim"]), "ok", "");

    site.page("/save", &list("Quarterly figures", "March 3, 4:05 PM", ""));
    let project = with_job(&task(&site, "", NAME));
    teach(&project, 1, "fill label=Name Robin\nclick button=Save", json!({ "success": true }))
        .exits(1)
        .has("a sign that POST /save has worked");
}

#[test]
fn a_page_that_falls_back_to_another_record_stops_the_run() {
    let site = Site::with(SEARCH);
    site.route("/find", |received| {
        let (name, left) = if received.field("q") == "Desk" { ("Desk", 52) } else { ("Lamp", 41) };
        Reply::html(format!("<h1>{name}</h1><p>In stock: <b id=left>{left}</b></p>"))
    });
    let project = with_job(&task(&site, "", "How many?\n\n## Inputs\n\n- Item: Lamp\n\n## Output\n\n{ \"left\": 1 }"));
    teach(&project, 1, "fill label=Search Lamp --press-enter", json!({ "left": 41 })).exits(0);
    assert_eq!(run(&project, &["item=Desk"])["output"]["left"], 52);
    ends(&run(&project, &["item=Sofa"]), "failed", "Sofa");
}

#[test]
fn an_optional_input_may_be_blank_and_an_optional_field_is_a_number() {
    let site = Site::with(&form(&format!("{FIELD}<input name=note aria-label=Note>{SAVE}")));
    site.route("/save", |received| {
        let fee = if received.field("note").is_empty() { "" } else { "$2.50" };
        Reply::html(format!("<h1>Saved</h1><p>Fee <b id=fee>{fee}</b></p>"))
    });
    let rest =
        "Save it.\n\n## Inputs\n\n- Name: Robin\n- Note (optional): Ring twice\n\n## Output\n\n{ \"fee\": null }";
    let project = with_job(&task(&site, SAVED, rest));
    teach(
        &project,
        1,
        "fill label=Name Robin\nfill label=Note Ring twice\nclick button=Save\nget text #fee",
        json!({ "fee": 2.5 }),
    )
    .exits(0);
    assert_eq!(run(&project, &["name=Kim"])["output"], json!({ "fee": null }));
    assert_eq!(run(&project, &["name=Kim", "note optional=Knock"])["output"], json!({ "fee": 2.5 }));
    assert_eq!(site.posted("/save", "note"), ["Ring twice", "", "Knock"]);
}

#[test]
fn two_sites_on_one_host_get_neither_skills_nor_secrets_of_each_other() {
    let gate = "<form action=/in><input type=password name=key aria-label=Key><button>Enter</button></form>";
    let (own, other) = (Site::with(gate), Site::with(gate));
    own.page("/in", "<h1>Inside</h1>");
    let mut project = with_job(&task(&own, "checks:\n  - text: Inside\nsecrets:\n  key: { env: DOOR_KEY }", "Go in."));
    project.set("DOOR_KEY", "quiet-heron-77");
    teach(&project, 1, "fill-secret label=Key key\nclick button=Enter", json!({})).exits(0);
    project
        .write("tasks/same/task.md", task(&own, "", "Look."))
        .write("tasks/other/task.md", task(&other, "", "Look."));
    project.run("teach --task same").exits(0).has("skill job");
    project.browse("stop");
    project.run("teach --task other").exits(0).lacks("skill job").lacks("Secrets");
    project.refused("fill-secret label=Key key");
    project.browse("stop");
    project.run("teach --task job").exits(0);
    project.browse(&format!("open {}", other.url("/")));
    project.refused("fill-secret label=Key key");
}

#[test]
fn only_the_account_that_every_case_shares_may_be_left_out() {
    let site = Site::with(
        "<form method=post action=/login><input name=user aria-label=User><input type=password name=key aria-label=Password><button>Sign in</button></form>",
    );
    site.reply("/login", Reply::redirect("/in"))
        .page("/in", &form(&format!("{FIELD}<input name=city aria-label=City>{SAVE}")))
        .page("/save", "<h1>Saved</h1>");
    let rest = "Save it.\n\n## Inputs\n\n- User: office\n- Password:\n- Name: Robin\n- City: Oslo";
    let mut project = with_job(&task(&site, &format!("{SAVED}\ncases:\n  - inputs: {{ name: Sam }}"), rest));
    project.set("AUTOBROWSE_PASSWORD", "quiet-heron-77");
    let commands = "fill label=User office\nfill-secret label=Password password\nclick button=Sign in\nfill label=Name Robin\nfill label=City Oslo\nclick button=Save";
    teach(&project, 1, commands, json!({})).exits(0);
    project.run("run job --input name=Kim").exits(2).has("`city` is missing");
    site.clear_log();
    ends(&run(&project, &["name=Kim", "city=Rome"]), "ok", "");
    ends(&run(&project, &["name=Kim", "city=Rome", "user=night"]), "ok", "");
    assert_eq!(site.posted("/login", "user"), ["office", "night"]);
}

#[test]
fn ticking_all_rows_stops_where_the_list_has_more_pages() {
    let table = |names: &str, more: &str| {
        let rows: String = names
            .split(' ')
            .map(|name| format!("<tr><td><input type=checkbox name=id value={name}><td>{name}"))
            .collect();
        let all = "<input type=checkbox aria-label=All onclick='form.id.forEach((box) => (box.checked = true))'>";
        form(&format!("<table><thead><tr><th>{all}<th>Name</thead>{rows}</table>{more}{SAVE}"))
    };
    let site = Site::with(&table("ash birch", ""));
    site.page("/save", "<h1>Saved</h1>").page("/more", &table("elm fir", ""));
    let project = taught(&task(&site, SAVED, "Save them all."), "check label=All\nclick button=Save");
    site.page("/", &table("ash birch cedar", ""));
    ends(&run(&project, &[]), "ok", "");
    site.page("/", &table("ash birch cedar", "<a rel=next href=/more>Next</a>"));
    ends(&run(&project, &[]), "failed", "several pages");
    assert_eq!(site.received("POST", "/save").len(), 2);
}

#[test]
fn a_computed_answer_is_drafted_as_its_expression() {
    let site = Site::with(SEARCH);
    site.route("/find", |received| {
        let prices = if received.field("q") == "lamps" { ["0.10", "0.20", "7.00"] } else { ["9.10", "1.15", "2.00"] };
        Reply::html(format!(
            "<table>{}</table>",
            prices.map(|price| format!("<tr><td>Model {price}<td>${price}")).concat()
        ))
    });
    let rest = "Total what costs under $5.\n\n## Inputs\n\n- Kind: lamps\n\n## Output\n\n{ \"total\": 1.5 }";
    let project = with_job(&task(&site, "", rest));
    project.run("teach --task job").exits(0);
    project.browse("fill label=Search lamps --press-enter");
    project.browse("extract tr price=td:nth-child(2)");
    project.refused("compute x7.length").has("x7");
    project.browse("compute sum(x1.map((row) => number(row.price)).filter((price) => price < 5))").has("x2: 0.3");
    project.run_with(&["browse", "done", r#"{"total": {"$from": "x2"}}"#]).exits(0).has("price < 5");
    assert_eq!(run(&project, &["kind=desks"])["output"]["total"], 3.15);
}

#[test]
fn skill_md_has_the_method_and_no_value_of_training() {
    let site = Site::with(SEARCH);
    site.page("/find", "<h1>Found</h1><p>Code: <b id=code>ZX-4471</b></p>");
    let rest = "Find the code.\n\n## Inputs\n\n- Item: Brass lantern\n\n## Output\n\n{ \"code\": \"A-1\" }";
    let project = with_job(&task(&site, "", rest));
    teach(&project, 1, "fill label=Search Brass lantern --press-enter\nget text #code", json!({ "code": "ZX-4471" }))
        .exits(0);
    let instructions = project.read("skills/job/SKILL.md");
    instructions.has("page.fill(\"label=Search\", inputs.item").has("page.text(\"#code\")").has(&site.url("/"));
    instructions.lacks("Brass").lacks("ZX-4471");
}

fn inbox() -> Site {
    let site = Site::with(SEARCH);
    site.route("/find", |received| {
        let senders =
            ["piet@a.test", "piet@a.test", "ann@a.test", "joann@a.test", "zoe@a.test", "zoe@a.test", "zoe@a.test"];
        let found: Vec<_> = senders.into_iter().filter(|sender| sender.contains(&received.field("q"))).collect();
        let rows: String =
            found.iter().map(|sender| format!("<tr><td><span title={sender}>Someone</span><td>Hello")).collect();
        Reply::html(format!("<table id=mail>{rows}</table><p id=count>Messages 1 to {0} of {0}", found.len()))
    });
    site
}

fn counting(site: &Site) -> Project {
    with_job(&task(site, "", "Count.\n\n## Inputs\n\n- Sender: piet@a.test\n\n## Output\n\n```json\n{\"n\": 1}\n```"))
}

#[test]
fn a_search_that_was_exact_in_the_lesson_stops_at_a_longer_name() {
    let site = inbox();
    let project = counting(&site);
    teach(&project, 1, "fill label=Search piet@a.test --press-enter\nextract tr subject=td+td", json!({ "n": 2 }))
        .exits(0);
    assert_eq!(run(&project, &["sender=zoe@a.test"])["output"]["n"], 3);
    ends(&run(&project, &["sender=ann@a.test"]), "failed", "rows of another `sender`");
}

#[test]
fn a_number_that_stands_twice_in_a_text_is_a_question() {
    let site = inbox();
    teach(&counting(&site), 1, "fill label=Search piet@a.test --press-enter\nget text #count", json!({ "n": 2 }))
        .exits(1)
        .has("teach a case that tells them apart");
}

#[test]
fn a_text_that_was_read_for_itself_outweighs_one_that_holds_it() {
    let site = Site::with(SEARCH);
    site.route("/find", |received| {
        Reply::html(format!("<b id=from>Maker of {0}</b><p id=body>Regards, Maker of {0}", received.field("q").len()))
    });
    let project =
        with_job(&task(&site, "", "Who.\n\n## Inputs\n\n- q: abcd\n\n## Output\n\n```json\n{\"who\": \"x\"}\n```"));
    let lesson = "fill label=Search abcd --press-enter\nget text #from\nget text #body";
    teach(&project, 1, lesson, json!({ "who": "Maker of 4" })).exits(0).has("#from").lacks("#body");
}

#[test]
fn a_link_in_a_forms_line_is_no_record_and_a_widget_has_its_fields_name() {
    let line = |name: &str, more: &str| {
        format!(
            "<div class=line><label for={name}>{name}</label><textarea id={name} name={name} style='position:absolute;left:-5000px;opacity:0'></textarea>\
             <span><input oninput='{name}.value = value'></span><a href=#pick>Pick {name}</a>{more}</div>"
        )
    };
    let site = Site::with(&form(&(line("To", "<a href=#more>More</a>") + &line("Cc", "") + SAVE)));
    site.page("/save", "<h1>Saved</h1>");
    let project = taught(&task(&site, SAVED, NAME), "fill textbox=To Robin\nclick link=More\nclick button=Save");
    ends(&run(&project, &["name=Kim"]), "ok", "");
    assert_eq!(site.posted("/save", "To"), ["Robin", "Kim"]);
}

#[test]
fn an_address_that_the_task_gives_is_no_part_of_a_date() {
    let site = Site::with("");
    site.page("/add/*", &form("<input name=day aria-label=Day><button>Save</button>")).page("/save", "<h1>Saved</h1>");
    let source = task(&site, SAVED, "Add it at /add/3\n\n## Inputs\n\n- Day: 2027-03-15");
    let lesson = format!("open {}\nfill label=Day 2027-03-15\nclick button=Save", site.url("/add/3"));
    ends(&run(&taught(&source, &lesson), &["day=2027-04-20"]), "ok", "");
    assert!(site.received("GET", "/add/4").is_empty());
}

#[test]
fn an_example_in_a_placeholder_is_not_the_input() {
    let site = Site::with(&form(&format!("<input name=name placeholder='Such as Robin or Sam'>{SAVE}")));
    site.page("/save", "<h1>Saved</h1>");
    let project = taught(&task(&site, SAVED, NAME), "fill textbox=\"Such as Robin or Sam\" Robin\nclick button=Save");
    project.read("skills/job/skill.js").has("Such as Robin or Sam");
    ends(&run(&project, &["name=Kim"]), "ok", "");
}
