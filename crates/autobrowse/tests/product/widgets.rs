//! Patterns of widely used widget libraries and admin sites, each in its smallest form.

use autobrowse_testkit::{Reply, Site, Text};
use serde_json::json;

use crate::{compiled, lines, opened, scripted, task};

/// A native list that a library has hidden behind its own, with a search field that opens at the end of the page.
const REPLACED_LIST: &str = "<form method=post action=/save><label for=author>Author:</label>\
    <select id=author name=author style='position:absolute;clip:rect(0,0,0,0);width:1px;height:1px'></select>\
    <span><span role=combobox id=box aria-labelledby=shown><span id=shown>-</span></span></span>\
    <ul><li><button type=button id=all>Choose all</button><li><button type=button id=none>Remove all</button></ul><button>Save</button></form><script>
    box.onclick = () => {
      const panel = document.body.appendChild(Object.assign(document.createElement('div'), { innerHTML: '<input type=search><ul></ul>' }));
      const [search, list] = panel.children;
      (search.oninput = () => list.innerHTML = (search.value ? ['Zed Press', 'Zed Press East', 'York Books'] : ['First']).filter((name) => name.includes(search.value)).map((name) => `<li role=option>${name}`).join(''))();
      list.onclick = ({ target }) => { author.innerHTML = `<option>${shown.textContent = target.textContent}`; panel.remove(); };
      search.focus();
    }</script>";

#[test]
fn a_searchable_list_and_a_confirmation_sentence_replay() {
    let site = Site::with(REPLACED_LIST);
    site.route("/save", |received| {
        Reply::html(format!(
            "<h1>Books</h1><ul class=messages><li>The book by “<a href=/b>{}</a>” was added.</li></ul>",
            received.field("author")
        ))
    });
    let provider = scripted(
        lines("select label=Author {{author}}\nclick button=Choose all\nclick button=Save"),
        |_| json!({ "message": "The book by “Zed Press” was added." }),
    );
    let project = compiled(
        &provider,
        &task(&site, "checks:\n  - text: was added", "Add a book.\n\n## Inputs\n\n- Author: Zed Press"),
    );
    let result = project.run_with(&["run", "job", "--input", "author=York Books"]).exits(0).json();
    assert_eq!(result["output"]["message"], "The book by “York Books” was added.");
    assert_eq!(site.posted("/save", "author").last().unwrap(), "York Books");
}

#[test]
fn a_custom_list_for_several_holds_exactly_what_was_selected_and_closes() {
    let (project, site, _) = opened(
        "<div role=combobox id=box aria-label=Days>Mon</div><div id=menu hidden style='position:fixed;inset:0'><ul role=listbox aria-multiselectable=true>\
         <li role=option aria-selected=true>Mon<li role=option aria-selected=false>Tue<li role=option aria-selected=false>Wed</ul></div><button onclick=report(box.textContent)>Save</button><script>
         box.onclick = () => menu.hidden = false; onkeydown = () => menu.hidden = true;
         menu.onclick = ({ target }) => { target.ariaSelected = target.ariaSelected !== 'true'; box.textContent = [...menu.querySelectorAll('[aria-selected=true]')].map((day) => day.textContent); }</script>",
    );
    project.browse("select combobox=Days Tue Wed");
    project.browse("click button=Save");
    assert_eq!(site.reports(), ["Tue,Wed"]);
}

#[test]
fn typing_into_an_autocomplete_is_not_called_a_choice() {
    let (project, _site, _) = opened("<input role=combobox aria-label=City oninput=\"ariaExpanded = true\">");
    project.browse("fill label=City Paris").has("nothing is chosen until an option is clicked");
}

#[test]
fn refs_outlast_changes_beside_them_and_quotes_match_in_any_form() {
    let (project, site, shown) = opened(
        "<div id=query>Pick</div><div id=area><span id=value>1</span><button onclick='value.textContent++; area.firstChild.textContent++'>More</button></div>\
         <div onclick='1' style='position:fixed;inset:0;z-index:-1'></div><h3><div>Title</div></h3><button onclick=report('sure')>Yes, I’m sure</button>",
    );
    shown.has("### Title").lacks("clickable");
    let more = format!("click {}", shown.ref_after("More"));
    project.browse(&more);
    project.browse(&more).has("+ 3 button");
    project.browse("click button=Yes, I'm sure");
    assert_eq!(site.reports(), ["sure"]);
}

#[test]
fn a_dragged_row_takes_the_place_of_its_target() {
    let (project, _site, _) = opened(
        "<ul id=list style='user-select:none'><li>A<li>B<li>C</ul><script>let held; list.onmousedown = ({ target }) => held = target;
         list.onmouseup = ({ target, offsetY }) => offsetY > target.clientHeight / 2 + 1 ? target.after(held) : target.before(held);</script>",
    );
    project.browse("drag text=A text=C").has("+ A (moved after: C)");
}

#[test]
fn a_page_that_rewrites_itself_is_still_guarded() {
    let (project, site, _) = opened(
        "<button onclick=\"document.open(); document.write('<button onclick=report(1)>Again</button>'); document.close()\">Rewrite</button>",
    );
    project.browse("click button=Rewrite");
    project.browse("click button=Again");
    assert_eq!(site.reports(), ["1"]);
}

#[test]
fn each_listening_part_of_a_bar_has_a_ref() {
    let part =
        |name: &str| format!("<span onclick=\"report('{name}')\"><div style=height:9px></div><div>{name}</div></span>");
    let (_, _, shown) = opened(&format!("<div style=cursor:pointer>{}{}</div>", part("Reply"), part("Forward")));
    shown.has("clickable \"Reply\" @e").has("clickable \"Forward\" @e");
}

#[test]
fn a_suggestion_is_chosen_by_its_code() {
    let option = |text: &str| {
        format!("<li role=option onclick=\"from.value = this.textContent; choices.hidden = true\">{text}</li>")
    };
    let list = option("Nashville, TN (BNA)") + &option("Shreveport, LA (SHV)");
    let (project, _site, _) = opened(&format!(
        "<input id=from role=combobox aria-controls=choices oninput='choices.hidden = false'><ul id=choices role=listbox hidden>{list}</ul>"
    ));
    project.refused("select #from port");
    project.browse("select #from SHV").has("Selected \"Shreveport, LA (SHV)\"");
}

#[test]
fn a_footnote_is_a_link() {
    opened("<p>As said<a role=doc-noteref href=#note>[1]</a>").2.has("link \"[1]\" @e");
}
