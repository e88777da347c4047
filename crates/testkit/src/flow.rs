//! The reference flow: an open and 12 actions over 4 pages. Five fills, a select, an autocomplete whose request
//! takes 300 ms, a checkbox and three submits.

use serde_json::json;

use crate::{Asked, Received, Reply, Role, Say, Site};

const FIELDS: [&str; 8] = ["first", "last", "email", "size", "street", "number", "notes", "agree"];

/// The commands of the flow, for a first name.
pub fn commands(first_name: &str) -> [String; 12] {
    let rest = [
        "fill textbox=\"Last name\" Example",
        "fill textbox=Email someone@example.com",
        "click button=Next",
        "select combobox=Size Large",
        "fill combobox=Street Market Street",
        "click option=Market Street",
        "fill textbox=Number 12",
        "click button=Next",
        "fill textbox=Notes Near the bus stop",
        "check checkbox=I agree",
        "click button=Send",
    ];
    std::array::from_fn(|index| {
        if index == 0 { format!("fill textbox=\"First name\" {first_name}") } else { rest[index - 1].into() }
    })
}

fn step(received: &Received, title: &str, action: &str, fields: &str) -> Reply {
    let carried = FIELDS.iter().filter(|name| !received.field(name).is_empty());
    let hidden: String = carried
        .map(|name| {
            format!(
                "<input type=hidden name={name} value=\"{}\">",
                received.field(name).replace('&', "&amp;").replace('"', "&quot;")
            )
        })
        .collect();
    Reply::html(format!(
        "<title>{title}</title><nav><a href=/>Home</a> <a href=/help>Help</a> <a href=/contact>Contact</a></nav>\
         <h1>{title}</h1><p>Fill in every field, then go on to the next step.</p><form method=post action={action}>{hidden}{fields}</form>"
    ))
}

pub fn site() -> Site {
    let field = |id: &str, label: &str| format!("<p><label for={id}>{label}</label> <input id={id} name={id}></p>");
    let site = Site::start();
    site.route("/", move |received| {
        step(
            received,
            "About you",
            "/place",
            &[
                field("first", "First name"),
                field("last", "Last name"),
                field("email", "Email"),
                "<button id=next1>Next</button>".into(),
            ]
            .concat(),
        )
    });
    site.route("/place", move |received| {
        let suggest = "street.oninput = async () => { const names = await (await fetch('/streets?q=' + street.value)).json();\
             list.replaceChildren(...names.map((name) => Object.assign(document.createElement('li'), { role: 'option', textContent: name,\
             onclick() { street.value = name; picked.value = 'yes'; list.replaceChildren(); } }))); };";
        let fields = format!(
            "<p><label for=size>Size</label> <select id=size name=size><option>Small<option>Medium<option>Large</select></p>\
             <p><label for=street>Street</label> <input id=street name=street role=combobox autocomplete=off><input type=hidden id=picked name=picked></p>\
             <ul id=list role=listbox></ul>{}<button id=next2>Next</button><script>{suggest}</script>",
            field("number", "Number")
        );
        step(received, "The place", "/review", &fields)
    });
    site.reply("/streets", Reply::json(&json!(["Market Street", "Market Square"])).after(300));
    site.route("/review", move |received| match received.field("picked").as_str() {
        "yes" => step(received, "Review", "/send", &(field("notes", "Notes") + "<p><label><input type=checkbox id=agree name=agree> I agree</label></p><button id=send>Send</button>")),
        _ => Reply::html("<p role=alert>Pick a street from the list.</p>").status(422),
    });
    site.route("/send", |received| match FIELDS.iter().find(|name| received.field(name).is_empty()) {
        None => Reply::html(format!(
            "<title>Done</title><h1>Request received</h1><p>Reference: <b id=reference>R-{}</b></p>",
            1000 + received.field("first").len()
        )),
        Some(name) => Reply::html(format!("<p role=alert>{name} is missing.</p>")).status(422),
    });
    site
}

/// The first names of the requests that arrived whole.
pub fn completed(site: &Site) -> Vec<String> {
    let is_whole = |received: &&Received| {
        FIELDS.iter().all(|name| !received.field(name).is_empty()) && received.field("size") == "Large"
    };
    site.received("POST", "/send").iter().filter(is_whole).map(|received| received.field("first")).collect()
}

pub fn task(site: &Site) -> String {
    format!(
        "---\nchecks:\n  - text: Request received\n---\n# Task: Send a request\n\nSend a request and return its reference. The last name is \
         Example, the email someone@example.com, the size Large, the street Market Street, number 12, and the notes \"Near the bus stop\".\n\n\
         ## URL\n\n{}\n\n## Inputs\n\n- First name: Robin\n\n## Output\n\n```json\n{{ \"success\": true, \"reference\": \"R-1\" }}\n```\n",
        site.url("/")
    )
}

/// A model that does the flow with one command a turn.
pub fn think(asked: &Asked) -> Say {
    match (asked.role, commands(&asked.input("first_name")).get(asked.turn)) {
        (Role::Inner, Some(command)) => Say::run([command]),
        (Role::Inner, None) => Say::answer(json!({ "success": true, "reference": asked.word_after("Reference:") })),
        _ => Say::no_edit(),
    }
}
